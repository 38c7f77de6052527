// What is its strategy? Which plan follows which, and each plan's share in the long run.

import { bar, card, fill, scrolling, table, tag } from "./dom.js";
import { flow } from "./flow.js";
import { percent } from "./format.js";
import { howToStart } from "./start.js";

function shares({ plans, transitions, preferredLine = [] }) {
  const successors = ({ planId }) =>
    transitions
      .filter(({ source }) => source === planId)
      .slice(0, 3)
      .map(({ target, probability }) => `${target === planId ? "itself" : (target ?? "the end")} ${percent(probability)}`)
      .join(", ");
  const columns = [
    ["Plan", ({ planId }) => [planId, preferredLine.includes(planId) && tag("preferred")]],
    ["Goal", (plan) => plan.goal],
    ["Share", (plan) => percent(plan.share), "number"],
    ["", (plan) => bar((plan.share ?? 0) / plans[0].share), "short"],
    ["Most often followed by", successors, "note successors"],
  ];
  return table("Long-run shares", columns, plans);
}

function create(body, context) {
  return async () => {
    const chain = await context.call("GetStrategy");
    if (!chain.plans) return fill(body, howToStart("No plan has been played yet", context));
    const hint =
      "As seen in play, with later play counting for more. The preferred line, in blue, takes the likeliest next plan at each step. " +
      "Thicker arrows are likelier; rare plans and arrows are left out.";
    fill(
      body,
      card("Which plan follows which", hint, scrolling("Flow diagram", flow(chain))),
      card("Long-run share", "Of all decisions, if play went on like this.", shares(chain)),
    );
  };
}

export default { tab: "Strategy", title: "What is its strategy?", create };
