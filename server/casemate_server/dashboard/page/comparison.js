// Is it better than our old AI? Reward against the baseline and between variants, with intervals.

import { card, el, figure, fill, intervals, meanings, note, table } from "./dom.js";
import { amount, count, counted, percent, signed } from "./format.js";
import { howToStart, readStart } from "./start.js";

const between = ({ low, high }) => `${signed(low)} to ${signed(high)}`;
const sideOf = ({ low = 0, high = 0 }) => (low > 0 ? "more" : high < 0 ? "less" : "");

function againstBaseline({ reward, baseline, matches }) {
  if (!baseline) {
    return card("Against the baseline", null, note("Pass what your own AI would do, as in ", el("code", null, 'match.retrieve(goal, situation, baseline="slam")'), ", and this compares the two."));
  }
  const { lead, reason, departures, decisions, assumptions = [] } = baseline;
  const side = lead && sideOf(lead);
  const verdict = !lead
    ? `The log cannot tell: ${reason}.`
    : side
      ? `${side === "more" ? "Yes" : "No"}: play has earned ${amount(Math.abs(lead.mean))} ${side} a match than the baseline would have.`
      : "It is too close to call so far: the difference may be either way.";
  const direct = note("To measure it directly, let your own AI play some matches through ", el("code", null, "observe"), ", under a variant of their own.");
  return [
    card("Against the baseline", `Over the last ${counted(matches, "match", "matches")}, exploring included. Each range has 95% confidence.`, el("p", { class: "lead" }, verdict), assumptions.map((each) => note(each)), !lead && direct),
    el(
      "div",
      { class: "figures" },
      reward && figure("Play earned", signed(reward.mean), `a match; ${between(reward)}`),
      lead && figure("The baseline would have", signed(baseline.reward.mean), `estimated from this play; ${between(baseline.reward)}`),
      lead && figure("The difference", signed(lead.mean), `in Casemate's favour; ${between(lead)}`),
      figure("Departures", percent(departures), `of ${counted(decisions, "decision")} took another plan than the baseline`),
    ),
  ];
}

function betweenVariants({ variants }) {
  if (!variants) return card("Between variants", null, note("Label matches, as in ", el("code", null, 'planner.episode(variant="B")'), ", and this compares them as an A/B test."));
  const nameOf = ({ name }) => name ?? "(no variant)";
  const interval = intervals(variants.flatMap(({ mean = 0, reward }) => [reward?.low ?? mean, reward?.high ?? mean]));
  const columns = [
    ["Variant", nameOf, "name"],
    ["Matches", (each) => count(each.matches), "number"],
    ["Reward", (each) => signed(each.mean), "number", "The mean for a match."],
    ["Range", ({ reward }) => (reward ? between(reward) : "too few matches"), "number", "Where the true mean lies, with 95% confidence."],
    ["", ({ mean = 0, reward }) => interval(mean, reward ? (reward.high ?? 0) - mean : 0), "short"],
    ["Difference", ({ difference }) => (difference ? `${signed(difference.mean)} (${between(difference)})` : "–"), "number", `Its reward less that of ${nameOf(variants[0])}.`],
    ...(variants.some((each) => each.departures !== undefined)
      ? [["Departures", (each) => (each.departures === undefined ? "–" : percent(each.departures)), "number", "How often it took another plan than the baseline."]]
      : []),
  ];
  const clear = variants.filter(({ difference }) => difference && sideOf(difference));
  const sentences = clear.slice(0, 3).map((each) => `${nameOf(each)} earns ${amount(Math.abs(each.difference.mean))} ${sideOf(each.difference)} a match than ${nameOf(variants[0])}.`);
  const verdict = variants.length < 2 ? "Only one variant has been played." : sentences.join(" ") || `No variant clearly differs from ${nameOf(variants[0])} yet.`;
  return card("Between variants", null, el("p", { class: "lead" }, verdict), table("Variants", columns, variants), meanings(columns));
}

async function read(context) {
  const compared = await context.call("GetComparison");
  return { compared, start: !compared.matches && (await readStart(context)) };
}

const create = (body) => ({ compared, start }, context) =>
  fill(body, compared.matches ? [againstBaseline(compared), betweenVariants(compared)] : howToStart("No whole match has ended yet", start, context));

export default { tab: "Comparison", title: "Is it better than our old AI?", read, create };
