// What does it prefer? A goal's plans by certainty, and the paper's Figures 7 and 8.

import { chart, colourOf, draw, literal, swatch } from "./charts.js";
import { card, el, fill, intervals, note, table } from "./dom.js";
import { amount, count, percent, rough, signed } from "./format.js";

const LINES = 6;

function ranking({ plans = [], total }) {
  const interval = intervals(plans.map((plan) => plan.certainty ?? 0));
  const known = (cell) => (plan) => (plan.certainty === undefined ? "–" : cell(plan));
  const columns = [
    ["Plan", (plan) => plan.planId],
    ["Certainty", known((plan) => signed(plan.certainty)), "number"],
    ["Uncertainty", known((plan) => `± ${amount(plan.uncertainty)}`), "number"],
    ["", (plan) => (plan.certainty === undefined ? "not on offer so far" : interval(plan.certainty, plan.uncertainty)), "wide note"],
    ["Evidence", known((plan) => rough(plan.evidence)), "number"],
    ["Best in", (plan) => percent(plan.bestShare), "number"],
    ["Times used", (plan) => count(plan.visits), "number"],
  ];
  return [table("Plans by certainty", columns, plans), total > plans.length && note(`The best ${plans.length} of ${count(total)} plans.`)];
}

function create(body, { call, goal }) {
  const [ranks, legend] = [el("div", { class: "tall" }), el("div", { class: "legend" })];
  const [certainty, eligibility] = [chart("Certainty over time", 260), chart("Eligibility over time", 150)];
  const history = el(
    "div",
    { hidden: true },
    card(
      "Certainty over time",
      "For the most used plans: the mean of their cases, by visits, as all profiles share it.",
      legend,
      certainty,
      el("h2", null, "Eligibility over time"),
      note("Each plan's share in the next update. It rises when the plan is used, and then fades."),
      eligibility,
    ),
  );
  const hint =
    "Certainty is the reward expected from a plan, and evidence about how many outcomes that rests on. " +
    "Both are means over the situations met in play; “best in” is the share of them in which the plan leads.";
  body.append(card("Plans by certainty", hint, ranks), history);

  return async () => {
    fill(ranks, ranking(await call("GetPreferences", { goal })));
    const lines = ((await call("GetPlanHistory", { goal })).lines ?? []).slice(0, LINES);
    history.hidden = !lines.length;
    if (!lines.length) return;
    fill(legend, lines.map(({ planId }) => el("span", null, swatch(colourOf(goal, planId)), planId)));
    const traces = (field, width) =>
      lines.map((line) => ({
        x: line.decision,
        y: line[field] ?? [],
        name: literal(line.planId),
        mode: "lines",
        line: { color: colourOf(goal, line.planId), width },
      }));
    const xaxis = { title: { text: "decision" }, range: [0, lines[0].decision.at(-1)] };
    await draw(certainty, traces("certainty", 2), xaxis);
    await draw(eligibility, traces("eligibility", 1), xaxis, { rangemode: "nonnegative" });
  };
}

export default { tab: "Preferences", title: "What does it prefer?", perGoal: true, create };
