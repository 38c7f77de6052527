// What a goal has learned, in a sentence and a few rules.

import { colourOf, swatch } from "./charts.js";
import { card, el, note } from "./dom.js";
import { amount, count, counted, listed, percent, signed } from "./format.js";
import { link } from "./place.js";

/** From the plans' shares of the situations in which they lead. */
function sentence(plans, { goal, profile }) {
  const leaders = plans.filter((plan) => plan.bestShare).sort((one, other) => other.bestShare - one.bestShare);
  const whom = profile ? ` against ${profile}` : "";
  if (!leaders.length) return `For ${goal}, no plan is ahead of the others yet.`;
  if (!plans.some((plan) => plan.uses)) return `${goal} has not been played${whom} yet. So far it would mostly choose ${leaders[0].planId}.`;
  if (leaders[0].bestShare === 1) return `For ${goal}${whom}, it now chooses ${leaders[0].planId} in all the situations that it has met lately.`;
  const shares = leaders.slice(0, 3).map(({ planId, bestShare }, at) => `${planId} in ${percent(bestShare)}${at ? "" : " of recent situations"}`);
  const rest = leaders.length > 3 ? [`${counted(leaders.length - 3, "other plan")} in the rest`] : [];
  return `For ${goal}${whom}, it now chooses ${listed([...shares, ...rest])}.`;
}

function rule({ conditions, planId, runnerUp, margin, share, decisions, followed, meanReward, agreement, situation = {} }, plans, goal) {
  const [own, next] = [planId, runnerUp].map((id) => plans.find((plan) => plan.planId === id));
  // A plan with a cooldown or conditions often gives way to the next best.
  const otherwise = next && own?.offeredShare < 0.95 && [" if on offer, or else ", swatch(colourOf(goal, runnerUp)), el("strong", null, runnerUp)];
  const evidence = [
    `Covers ${percent(share)} of situations.`,
    followed ? `Played in ${count(followed)} of ${counted(decisions, "such decision")}, for a mean reward of ${signed(meanReward)}.` : "Not played there lately.",
    own?.advantage !== undefined && next?.advantage !== undefined && `Expected to earn ${amount(margin)} more than ${runnerUp}.`,
    !(agreement > 0.95) && `Casemate itself chooses it ${percent(agreement)} of the time that it is on offer there.`,
  ];
  return el(
    "li",
    null,
    el("div", null, conditions ? `When ${listed(conditions)}: ` : "Everywhere: ", swatch(colourOf(goal, planId)), el("strong", null, planId), otherwise),
    el("div", { class: "note" }, evidence.filter(Boolean).join(" "), " ", el("a", link({ view: "why", goal, situation: JSON.stringify(situation) }), "Why?")),
  );
}

export function learned(plans, { rules = [], agreement }, context) {
  const known = plans.some((plan) => plan.bestShare) && rules.length > 0;
  const hint = [
    "These are like the rules that ", el("code", null, "casemate compile --max-rules 6"), ` would write${context.profile ? ", for everybody" : ""}. `,
    `They choose as Casemate does ${percent(agreement)} of the time.`,
  ];
  return card(null, null, el("p", { class: "lead" }, sentence(plans, context)), known && [el("ol", { class: "rules" }, rules.map((each) => rule(each, plans, context.goal))), note(hint)]);
}
