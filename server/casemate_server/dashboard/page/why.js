// Why this plan? The candidates for a situation, their nearest cases, and the plans that were not on offer.

import { card, el, fill, intervals, note, table, tag } from "./dom.js";
import { amount, count, own, percent, rough, shown, signed } from "./format.js";
import { situationForm, situationIn } from "./situation.js";

const COMPARED = 4;
const LISTED = 200;

function ranking(candidates) {
  const interval = intervals(candidates.map((each) => each.value));
  const columns = [
    ["Plan", (each) => [each.planId, each.chosen && tag("chosen")]],
    ["Value", (each) => signed(each.value), "number"],
    ["Uncertainty", (each) => `± ${amount(each.uncertainty)}`, "number"],
    ["", (each) => interval(each.value, each.uncertainty), "short"],
    ["Evidence", (each) => rough(each.evidence), "number"],
    ["Nearest case", (each) => each.nearestCase?.id ?? "none yet", "note"],
    ["Similarity", (each) => (each.nearestCase ? percent(each.similarity) : "–"), "number"],
  ];
  return el("div", { class: "tall" }, table("Candidates", columns, candidates));
}

function comparison(candidates, situation, features) {
  const compared = candidates.filter((each) => each.nearestCase).slice(0, COMPARED);
  const names = features.map(({ name }) => name).filter((name) => compared.some((each) => own(each.featureSimilarities, name) !== undefined));
  const cell = ({ nearestCase, featureSimilarities }, name) => {
    const similarity = own(featureSimilarities, name);
    const value = shown(own(nearestCase.situation, name)) || "–";
    return [value, similarity !== undefined && el("span", { class: similarity < 0.75 ? "note bad" : "note" }, ` · ${percent(similarity)}`)];
  };
  const rows = [
    ...names.map((name) => [name, shown(own(situation, name)) || "–", ...compared.map((each) => cell(each, name))]),
    [el("strong", null, "Case's certainty"), "", ...compared.map((each) => signed(each.nearestCase.certainty))],
    [el("strong", null, "Case's visits"), "", ...compared.map((each) => count(each.nearestCase.visits))],
  ];
  const columns = ["Feature", "This situation", ...compared.map((each) => each.planId)].map((title, at) => [title, (row) => row[at]]);
  const hint = "For the leading plans: each feature's value in the most similar case, and how similar that is.";
  return compared.length > 0 && card("Nearest cases", hint, table("Nearest cases", columns, rows));
}

function verdict([first, second], chosen) {
  if (!second) return `${chosen} is the only plan on offer.`;
  if (first.value === second.value) return `${chosen} ties for the highest value. Ties go to the more similar case, then to the lowest id.`;
  const close = first.value - second.value < Math.hypot(first.uncertainty, second.uncertainty);
  return `${chosen} leads ${second.planId} by ${amount(first.value - second.value)}${close ? ", which is within the uncertainty" : ""}.`;
}

function account({ plan, explanation: { candidates, excluded } }, situation, features) {
  const reasons = [["Plan", (each) => each.planId], ["Why not", (each) => each.reason, "wrap"]];
  return [
    card(
      "Candidates",
      null,
      el("p", { id: "verdict" }, verdict(candidates, plan.id)),
      ranking(candidates.slice(0, LISTED)),
      candidates.length > LISTED && note(`The best ${LISTED} of ${count(candidates.length)}.`),
    ),
    comparison(candidates, situation, features),
    excluded && card("Not on offer", null, el("div", { class: "tall" }, table("Plans not on offer", reasons, excluded.slice(0, LISTED)))),
  ];
}

function create(body, context) {
  const { call, goal, features, place, go } = context;
  const form = situationForm(context, "Explain", (situation) => go({ situation: JSON.stringify(situation) }));
  const answer = el("div");
  const hint = "The choice is the best known, with no exploring, and asking teaches nothing. An empty feature takes its default, or is missing.";
  body.append(card("Situation", hint, form.element), answer);
  let common, inForm;

  return async () => {
    if (!common?.length) common = (await call("ListSituations", { goal })).situations ?? [];
    const situation = situationIn(place()) ?? common[0] ?? {};
    if (inForm !== JSON.stringify(situation)) form.show(situation, common);
    inForm = JSON.stringify(situation);
    try {
      fill(answer, account(await call("RetrieveCase", { goal, situation, frozen: true, explain: true }), situation, features));
    } catch (error) {
      if (!["invalid_argument", "failed_precondition"].includes(error.code)) throw error;
      fill(answer, card("No choice", null, el("p", { role: "alert" }, error.message)));
    }
  };
}

export default { tab: "Why", title: "Why this plan?", perGoal: true, create };
