// What is its strategy? The line of plans that it prefers now, and which plan has followed which.

import { bar, card, el, fill, meanings, table, tag } from "./dom.js";
import { percent } from "./format.js";
import { howToStart, readStart } from "./start.js";

const SUCCESSORS = 3;

const after = (transitions, plan) => transitions.filter(({ source }) => source === plan);
const nameOf = ({ source, target }) => (target === undefined ? "the end" : target === source ? "itself" : target);

/** One step under another, which suits any number of steps, any names and any width. */
function line({ plans, transitions, preferredLine = [] }) {
  const step = (plan, at) => {
    const seen = after(transitions, preferredLine[at - 1]);
    const taken = seen.find(({ target }) => target === plan);
    const others = seen.filter((each) => each !== taken).slice(0, SUCCESSORS);
    const share = taken ? `${percent(taken.probability)} of play ${at ? "went on" : "opened"} with it` : "play has not gone this way yet";
    return el(
      "li",
      null,
      el("div", { class: "step" }, el("strong", null, plan), el("span", { class: "note" }, `for ${plans.find(({ planId }) => planId === plan).goal} · ${share}`)),
      el("div", { class: "others note" }, others.length > 0 && ["Otherwise", others.map((each) => el("span", null, `${each.target === each.source ? `${each.source} again` : nameOf(each)} ${percent(each.probability)}`))]),
    );
  };
  return el("ol", { class: "line" }, preferredLine.map(step));
}

function shares({ plans, transitions, preferredLine = [] }) {
  const successors = ({ planId }) => after(transitions, planId).slice(0, SUCCESSORS).map((each) => `${nameOf(each)} ${percent(each.probability)}`).join(", ");
  const columns = [
    ["Plan", ({ planId }) => [planId, preferredLine.includes(planId) && tag("preferred")], "name"],
    ["Goal", (plan) => plan.goal],
    ["Share", (plan) => percent(plan.share), "number", "Of all decisions in the long run, if play went on as it has."],
    ["", (plan) => bar((plan.share ?? 0) / plans[0].share), "short"],
    ["Most often followed by", successors, "note long"],
  ];
  return [table("Long-run shares", columns, plans), meanings(columns)];
}

async function read(context) {
  const chain = await context.call("GetStrategy");
  return { chain, start: !chain.plans && (await readStart(context)) };
}

function create(body) {
  return ({ chain, start }, context) => {
    if (!chain.plans) return fill(body, howToStart("No plan has been played yet", start, context));
    const hint = "At each step, the plan that it prefers now in the situations that followed the step before. The percentages are of past play, and lag behind a change of mind.";
    fill(body, chain.preferredLine && card("The preferred line", hint, line(chain)), card("Which plan follows which", "As seen in play, with later play counting for more.", shares(chain)));
  };
}

export default { tab: "Strategy", title: "What is its strategy?", read, create };
