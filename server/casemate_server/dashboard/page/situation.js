// A form for a situation: one of the goal's common ones, or typed in.

import { el, options } from "./dom.js";
import { own, pairs, shown, typed } from "./format.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const numeric = (text) => (NUMBER.test(text.trim()) ? Number(text) : text);

/** What is not a number goes as it is, so that the server can say what is wrong with it. */
function parsed({ type, range }, text) {
  if (type !== "set" && type !== "position") return range ? numeric(text) : text;
  const parts = text.replace(/^\s*\[|\]\s*$/g, "").split(",").map((part) => part.trim()).filter(Boolean);
  return type === "position" ? parts.map(numeric) : parts;
}

function field(feature, position) {
  const { name, type, range, values } = feature;
  const hints = { set: "a, b", position: "x, y" };
  const placeholder = range ? `${shown(range[0])} to ${shown(range[1])}` : own(hints, type);
  const input = el("input", { placeholder, autocomplete: "off", list: values && `values-${position}` });
  const list = values && el("datalist", { id: `values-${position}` }, options(values.map(typed)));
  return { feature, input, element: el("label", null, name, input, list) };
}

/** `changed` is given each situation that the user chooses. A report can offer only the common ones. */
export function situationForm({ features, recording }, action, changed) {
  let [common, current] = [[], {}];
  const fields = recording ? [] : features.map(field);
  const choice = el("select", { change: () => changed(common[choice.value] ?? current) });
  const submit = (event) => {
    event.preventDefault();
    const entries = fields
      .filter(({ input }) => input.value.trim())
      .map(({ feature, input }) => {
        // An untouched value keeps its exact form.
        const before = own(current, feature.name);
        return [feature.name, input.value === typed(before) ? before : parsed(feature, input.value)];
      });
    changed(Object.fromEntries(entries));
  };
  const element = el(
    "form",
    { submit },
    el("div", { class: "controls" }, el("label", null, "Common situations ", choice)),
    fields.length > 0 && [el("div", { class: "fields" }, fields.map((each) => each.element)), el("button", null, action)],
  );

  function show(situation, situations) {
    [common, current] = [situations, situation];
    const listed = common.findIndex((each) => pairs(each) === pairs(situation));
    const entries = common.map((each, value) => el("option", { value }, pairs(each) || "no features"));
    choice.replaceChildren(...entries, ...(listed < 0 ? [el("option", { value: -1 }, "As entered")] : []));
    choice.value = listed;
    choice.parentElement.parentElement.hidden = !common.length;
    for (const { feature, input } of fields) input.value = typed(own(situation, feature.name));
  }

  return { element, show };
}

/** The situation in the page's URL, if there is one. */
export function situationIn(place) {
  try {
    const situation = JSON.parse(place.situation);
    return situation && typeof situation === "object" ? situation : undefined;
  } catch {
    return undefined;
  }
}
