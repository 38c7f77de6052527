// A form for a situation: one of the goal's common ones, or typed in.

import { el, fill, options } from "./dom.js";
import { own, pairs, shown, typed } from "./format.js";

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const LISTS = { set: "a, b, or [] for none", position: "x, y", vector: "0.1, 0.2, …" };
export const numeric = (text) => (NUMBER.test(text.trim()) ? Number(text) : text);

/** What is not a number goes as it is, so that the server can say what is wrong with it. */
function valueOf({ type, range }, text) {
  if (!own(LISTS, type)) return range ? numeric(text) : text.trim();
  const parts = text.replace(/^\s*[[(]|[\])]\s*$/g, "").split(",").map((part) => part.trim()).filter(Boolean);
  return type === "set" ? parts : parts.map(numeric);
}

/** The ranges that a value is outside of, in words. */
function outside({ range, axes = range }, value) {
  const spans = [value].flat().map((each, axis) => [each, axes?.[2 * axis], axes?.[2 * axis + 1]]);
  return spans.filter(([each, low, high]) => each < low || each > high).map(([, low, high]) => `${shown(low)} to ${shown(high)}`).join(" and ");
}

/** A warning for an answer about a situation that has values out of range. */
export function guesswork(features, situation) {
  const names = features.filter((each) => outside(each, own(situation, each.name))).map(({ name }) => name);
  return names.length > 0 && el("p", { class: "banner" }, `Out of range: ${names.join(", ")}. This answer is a guess from beyond what the case base describes.`);
}

/** Runs a call about a situation. A refusal that the user can put right is given back, and not thrown. */
export const tried = (answer) =>
  answer.catch((error) => (["invalid_argument", "failed_precondition"].includes(error.code) ? { refusal: error.message } : Promise.reject(error)));

function field(feature, position) {
  const { name, type, range, values } = feature;
  const placeholder = range ? `${shown(range[0])} to ${shown(range[1])}` : own(LISTS, type);
  const input = el("input", { id: `field-${position}`, placeholder, autocomplete: "off", list: values && `values-${position}`, "aria-describedby": `remark-${position}` });
  const list = values && el("datalist", { id: `values-${position}` }, options(values.map(typed)));
  const remark = el("div", { id: `remark-${position}`, class: "note bad", "aria-live": "polite" });
  return { feature, input, remark, element: el("div", null, el("label", { for: input.id }, name), input, list, remark) };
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
        return [feature.name, input.value === typed(before) ? before : valueOf(feature, input.value)];
      });
    changed(Object.fromEntries(entries));
  };
  const element = el(
    "form",
    { submit },
    el("div", { class: "controls" }, el("label", null, "Common situations ", choice)),
    fields.length > 0 && [el("div", { class: "fields", change: submit }, fields.map((each) => each.element)), el("button", null, action)],
  );

  /** True if the server's `refusal` is now shown beside the field that it is about. */
  function show(situation, situations, refusal = "") {
    // The list stays still while it is in use.
    if (document.activeElement !== choice || pairs(situation) !== pairs(current)) common = situations;
    const listed = common.findIndex((each) => pairs(each) === pairs(situation));
    fill(choice, common.map((each, value) => el("option", { value }, pairs(each) || "no features")), listed < 0 && el("option", { value: -1 }, "As entered"));
    choice.value = listed;
    choice.parentElement.parentElement.hidden = !common.length;
    let placed = false;
    for (const { feature, input, remark } of fields) {
      const [value, prefix] = [own(situation, feature.name), `situation.${feature.name}: `];
      // What is being typed in a field whose value has not changed is left alone.
      if (typed(value) !== typed(own(current, feature.name))) input.value = typed(value);
      const wrong = refusal.startsWith(prefix);
      fill(remark, wrong ? refusal.slice(prefix.length) : outside(feature, value) && `Outside its range, ${outside(feature, value)}.`);
      input.ariaInvalid = wrong;
      placed ||= wrong;
    }
    current = situation;
    return placed;
  }

  return { element, show };
}
