// What does it prefer? A goal's plans by certainty, and the paper's Figures 7 and 8.

import { chart, colourOf, draw, literal, swatch } from "./charts.js";
import { card, el, fill, intervals, note, table } from "./dom.js";
import { amount, count, percent, rough, signed } from "./format.js";

// How many plans are drawn until the user chooses.
const LINES = 4;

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
  let [lines, chosen] = [[], null];
  const drawn = () => chosen ?? new Set(lines.slice(0, LINES).map((line) => line.planId));
  const toggle = ({ target }) => {
    const plan = target.closest("button")?.value;
    if (plan === undefined) return;
    chosen = drawn();
    if (!chosen.delete(plan)) chosen.add(plan);
    plot();
  };
  const [ranks, legend] = [el("div", { class: "tall" }), el("div", { class: "legend", click: toggle })];
  const [certainty, eligibility] = [chart("Certainty over time", 260), chart("Eligibility over time", 150)];
  const history = el(
    "div",
    { hidden: true },
    card(
      "Certainty over time",
      "The mean of each plan's cases, by visits, as all profiles share it. Choose which plans to draw.",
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

  async function plot() {
    const on = drawn();
    const key = (plan) =>
      el("button", { type: "button", value: plan, "aria-pressed": String(on.has(plan)) }, swatch(on.has(plan) ? colourOf(goal, plan) : "none"), plan);
    fill(legend, lines.map((line) => line.planId).sort().map(key));
    const traces = (field, width) =>
      lines
        .filter((line) => on.has(line.planId))
        .map((line) => ({
          x: line.decision,
          y: line[field] ?? [],
          name: literal(line.planId),
          mode: "lines",
          line: { color: colourOf(goal, line.planId), width },
        }));
    const xaxis = { title: { text: "decision" }, range: [0, lines[0].decision.at(-1)] };
    await draw(certainty, traces("certainty", 2), xaxis);
    await draw(eligibility, traces("eligibility", 1), xaxis, { rangemode: "nonnegative" });
  }

  return async () => {
    fill(ranks, ranking(await call("GetPreferences", { goal })));
    lines = (await call("GetPlanHistory", { goal })).lines ?? [];
    history.hidden = !lines.length;
    if (lines.length) await plot();
  };
}

export default { tab: "Preferences", title: "What does it prefer?", perGoal: true, create };
