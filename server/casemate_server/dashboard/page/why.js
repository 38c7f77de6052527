// Why this plan? The candidates for a situation, their nearest cases, and the plans that were not on offer.

import { card, el, fill, intervals, meanings, note, table, tag } from "./dom.js";
import { amount, count, own, percent, rough, shown, signed } from "./format.js";
import { go, parsed, pin } from "./place.js";
import { guesswork, situationForm, tried } from "./situation.js";

const COMPARED = 4;
const LISTED = 200;

function ranking(candidates) {
  const interval = intervals(candidates.map((each) => each.value));
  const columns = [
    ["Plan", (each) => [each.planId, each.chosen && tag("chosen")], "name"],
    ["Value", (each) => signed(each.value), "number", "The reward expected from choosing it here."],
    ["Uncertainty", (each) => `± ${amount(each.uncertainty)}`, "number", "How far off that may be."],
    ["", (each) => interval(each.value, each.uncertainty), "short"],
    ["Evidence", (each) => rough(each.evidence), "number", "About how many outcomes it rests on."],
    ["Nearest case", (each) => each.nearestCase?.id ?? "none yet", "note long"],
    ["Similarity", (each) => (each.nearestCase ? percent(each.similarity) : "–"), "number", "How like this situation the nearest case is."],
  ];
  return [el("div", { class: "tall" }, table("Candidates", columns, candidates)), meanings(columns)];
}

function comparison(candidates, situation, features, readsPlayer) {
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
  const columns = ["Feature", "This situation", ...compared.map((each) => each.planId)].map((title, at) => [title, (row) => row[at], !at && "name"]);
  const apart = readsPlayer ? " Unlike the values above, a case's certainty does not allow for what the player is expected to do." : "";
  const hint = `For the leading plans: each feature's value in the most similar case, and how similar that is.${apart}`;
  return compared.length > 0 && card("Nearest cases", hint, table("Nearest cases", columns, rows));
}

function verdict([first, second], chosen) {
  if (!second) return `${chosen} is the only plan on offer.`;
  if (!first.chosen) return `${chosen} is chosen. ${first.planId} has a higher value, but has not yet been shown to be better than the game's own choice.`;
  if (first.value === second.value) return `${chosen} ties for the highest value. Ties go to the more similar case, then to the lowest id.`;
  const close = first.value - second.value < Math.hypot(first.uncertainty, second.uncertainty);
  return `${chosen} leads ${second.planId} by ${amount(first.value - second.value)}${close ? ", which is within the uncertainty" : ""}.`;
}

function expectation(actions) {
  const chances = actions.slice(0, COMPARED).map(({ action, probability }) => `${action} (${percent(probability)})`);
  return el("p", { id: "expected" }, `It expects the player to choose ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(chances)}.`);
}

function account({ plan, explanation: { candidates, excluded, expectedActions } }, situation, features) {
  const reasons = [["Plan", (each) => each.planId, "name"], ["Why not", (each) => each.reason]];
  return [
    card(
      "Candidates",
      null,
      guesswork(features, situation),
      el("p", { id: "verdict", class: "lead" }, verdict(candidates, plan.id)),
      expectedActions && expectation(expectedActions),
      ranking(candidates.slice(0, LISTED)),
      candidates.length > LISTED && note(`The best ${LISTED} of ${count(candidates.length)}.`),
    ),
    comparison(candidates, situation, features, Boolean(expectedActions)),
    excluded && card("Not on offer", null, el("div", { class: "tall" }, table("Plans not on offer", reasons, excluded.slice(0, LISTED)))),
  ];
}

async function read({ call, goal, at }) {
  const { situations: common = [], example = {} } = await call("ListSituations", { goal });
  const situation = parsed(at.situation) ?? common[0] ?? example;
  return { common, situation, choice: await tried(call("RetrieveCase", { goal, situation, frozen: true, explain: true })) };
}

function create(body, context) {
  const form = situationForm(context, "Explain", (situation) => go({ situation: JSON.stringify(situation) }));
  const answer = el("div");
  const hint = "The choice is the best known, with no exploring, and asking teaches nothing. An empty feature takes its default, or is missing.";
  body.append(card("Situation", hint, form.element), answer);

  return ({ common, situation, choice }) => {
    if (common.length) pin({ situation: JSON.stringify(situation) });
    const placed = form.show(situation, common, choice.refusal);
    if (!choice.refusal) return fill(answer, account(choice, situation, context.features));
    fill(answer, card("No choice", null, el("p", { role: "alert" }, placed ? "Correct the value that is marked above." : choice.refusal)));
  };
}

export default { tab: "Why", title: "Why this plan?", perGoal: true, read, create };
