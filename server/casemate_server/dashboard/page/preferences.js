// What has it learned? A goal's rules, its plans in order, and the paper's Figures 7 and 8.

import { chart, colourOf, draw, literal, swatch, zoomNote } from "./charts.js";
import { card, el, fill, intervals, meanings, note, table } from "./dom.js";
import { amount, count, percent, rough, signed } from "./format.js";
import { go, parsed, place } from "./place.js";
import { learned } from "./rules.js";

// How many plans are drawn until the user chooses.
const LINES = 4;

function ranking({ plans = [], total }, { profile }) {
  const interval = intervals(plans.map((plan) => plan.advantage ?? 0));
  const given = (field, show) => (plan) => (plan[field] === undefined ? "–" : show(plan[field]));
  const picture = ({ advantage, uncertainty }) =>
    advantage !== undefined ? interval(advantage, uncertainty) : uncertainty === undefined ? "not on offer lately" : "never on offer beside another";
  const columns = [
    ["Plan", (plan) => plan.planId, "name"],
    ["Advantage", given("advantage", signed), "number", "How much more it is expected to earn than the average plan, where they were on offer together."],
    ["Uncertainty", given("uncertainty", (value) => `± ${amount(value)}`), "number", "How far off its expected reward may be."],
    ["", picture, "short note"],
    ["Best in", (plan) => percent(plan.bestShare), "number", "The share of recent situations in which it leads."],
    ["Certainty", given("certainty", signed), "number", "The reward expected of it where it has been used: the mean of its cases, by their visits."],
    ["Evidence", given("evidence", rough), "number", "About how many outcomes one of its estimates rests on."],
    ["Times used", (plan) => count(plan.uses), "number", profile ? `By ${profile}.` : "By everybody."],
  ];
  return [table("Plans in order", columns, plans), total > plans.length && note(`The best ${plans.length} of ${count(total)} plans.`), meanings(columns)];
}

const read = async ({ call, goal }) => ({
  preferences: await call("GetPreferences", { goal }),
  lines: (await call("GetPlanHistory", { goal })).lines ?? [],
  rules: await call("GetRules", { goal }),
});

function create(body, { goal, usesEligibility, profile }) {
  let drawn = [];
  const toggle = ({ target }) => {
    const plan = target.closest("button")?.value;
    if (plan !== undefined) go({ plans: JSON.stringify(drawn.includes(plan) ? drawn.filter((each) => each !== plan) : [...drawn, plan]) }, { replaces: true });
  };
  const [top, legend, zoomed] = [el("div"), el("div", { class: "legend", click: toggle }), el("div")];
  const [certainty, eligibility] = [chart("Certainty over time", 260), chart("Eligibility over time", 150)];
  const history = card(
    "Certainty over time",
    `The reward expected of each plan where it has been used${profile ? `, for everybody and not only ${profile}` : ", as in the table"}. Choose which plans to draw.`,
    legend,
    zoomed,
    certainty,
    usesEligibility && [el("h2", null, "Eligibility over time"), note("Each plan's share in the next update. It rises when the plan is used, and then fades."), eligibility],
  );
  history.hidden = true;
  body.append(top, history);

  return async ({ preferences, lines, rules }, context) => {
    fill(top, learned(preferences.plans ?? [], rules, context), card("Plans in order", null, ranking(preferences, context)));
    history.hidden = !lines.length;
    if (!lines.length) return;
    const chosen = parsed(place().plans);
    drawn = Array.isArray(chosen) ? chosen : lines.slice(0, LINES).map((line) => line.planId);
    const key = (plan) =>
      el("button", { type: "button", value: plan, "aria-pressed": String(drawn.includes(plan)) }, swatch(drawn.includes(plan) ? colourOf(goal, plan) : "none"), plan);
    fill(legend, lines.map((line) => line.planId).sort().map(key));
    fill(zoomed, zoomNote());
    const traces = (field, width) =>
      lines
        .filter((line) => drawn.includes(line.planId))
        .map((line) => ({ x: line.decision, y: line[field] ?? [], name: literal(line.planId), mode: "lines", line: { color: colourOf(goal, line.planId), width } }));
    const xaxis = { title: { text: "decision" }, range: [0, lines[0].decision.at(-1)] };
    await draw(certainty, traces("certainty", 2), xaxis);
    if (usesEligibility) await draw(eligibility, traces("eligibility", 1), xaxis, { rangemode: "nonnegative" });
  };
}

export default { tab: "Preferences", title: "What has it learned?", perGoal: true, read, create };
