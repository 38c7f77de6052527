// A plan tree as nested lists.

import { el } from "./dom.js";
import { pairs, word } from "./format.js";

export const tone = (state) => ({ succeeded: "good", failed: "bad", running: "tag" })[state] ?? "";

export function tree(nodes) {
  const children = Map.groupBy(nodes, (node) => node.parentId);
  const item = (node) =>
    el(
      "li",
      null,
      el("span", { class: "note" }, `${word(node.kind)} `),
      el(node.kind === "KIND_PLAN" ? "strong" : "span", null, node.name),
      pairs(node.args) && el("span", { class: "note" }, ` (${pairs(node.args)})`),
      " ",
      el("span", { class: `note ${tone(word(node.state))}` }, word(node.state)),
      node.reason && el("span", { class: "note" }, ` · ${node.reason}`),
      children.has(node.id) && el("ul", null, children.get(node.id).map(item)),
    );
  return el("ul", { class: "tree" }, (children.get(undefined) ?? []).map(item));
}
