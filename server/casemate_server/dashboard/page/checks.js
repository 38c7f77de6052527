// Is something wrong? What the server has found, each with what to do.

import { card, el, fill } from "./dom.js";
import { counted } from "./format.js";
import { howToStart, readStart } from "./start.js";

const TITLES = {
  KIND_CHANGE: "A change in the game",
  KIND_CONSTANT_REWARD: "Rewards that are always the same",
  KIND_NO_RESULT: "A plan that never gets a result",
  KIND_OUT_OF_RANGE: "A feature that is often out of range",
  KIND_NEVER_ON_OFFER: "A plan that is never on offer",
  KIND_CONSTANT_FEATURE: "A feature that never varies",
};
// With fewer decisions, most checks say nothing.
const ENOUGH = 50;

async function read(context) {
  const found = await context.call("ListFindings");
  return { ...found, start: !found.decisions && (await readStart(context)) };
}

function create(body) {
  return ({ findings = [], decisions, start }, context) => {
    if (!decisions && !findings.length) return fill(body, howToStart("There is no play to check yet", start, context));
    const byKind = Map.groupBy(findings, (each) => each.kind);
    const finding = ({ seen, advice }) => el("li", null, el("div", null, seen), el("div", { class: "note" }, el("strong", null, "What to do: "), advice));
    const clear = Object.entries(TITLES).filter(([kind]) => !byKind.has(kind));
    const hint = `${decisions < ENOUGH ? `Most checks need ${ENOUGH} decisions. ` : ""}In the last ${counted(decisions, "decision")}, it looked for:`;
    fill(
      body,
      [...byKind].map(([kind, own]) => el("div", { class: "finding" }, card(TITLES[kind], null, el("ul", { class: "rules" }, own.map(finding))))),
      clear.length > 0 && card(findings.length ? "No sign of these" : "Nothing was found", hint, el("ul", { class: "note" }, clear.map(([, title]) => el("li", null, title)))),
    );
  };
}

export default { tab: "Checks", title: "Is something wrong?", read, create };
