// Is it learning? Reward per episode with a moving average, and how often it explores.

import { chart, draw, themed, zoomNote } from "./charts.js";
import { card, el, figure, fill, note } from "./dom.js";
import { count, counted, percent, signed } from "./format.js";
import { link } from "./place.js";
import { howToStart, readStart } from "./start.js";

// So many episodes are "at first", however many follow. The server never merges them.
const FIRST = 10;

/** A function from a span of episodes to the sum of `totals` over it. A point that it cuts counts in part. */
function sums(ended, totals) {
  let sum = 0;
  const running = totals.map((total) => (sum += total));
  const upTo = (episode) => {
    const point = ended.findIndex((end) => end >= episode);
    return running[point] - (totals[point] * (ended[point] - episode)) / (ended[point] - (ended[point - 1] ?? 0));
  };
  return (from, to) => upTo(to) - upTo(Math.max(from, 0));
}

async function read(context) {
  const curve = await context.call("GetLearningCurve");
  const { findings = [] } = await context.call("ListFindings");
  return { curve, findings, start: !curve.ended && (await readStart(context)) };
}

function create(body) {
  const [top, figures, hint, zoomed] = [el("div"), el("div", { class: "figures" }), note(), el("div")];
  const [rewards, exploration] = [chart("Reward per episode", 300), chart("Share of decisions that explored", 150)];
  const full = el(
    "div",
    { hidden: true },
    figures,
    card("Reward per episode", null, hint, zoomed, rewards),
    card("How often it explores", "The share of decisions that passed over the plan with the highest value: to learn about another, to keep to the baseline, or to meet a win rate.", exploration),
  );
  body.append(top, full);

  return async ({ curve: { ended, episodes, reward, decisions, explored, won, lost }, findings, start }, context) => {
    full.hidden = !ended;
    const warning = el("p", { class: "banner" }, findings[0]?.seen, " ", el("a", link({ view: "checks" }), findings.length > 1 ? `See all ${findings.length} findings` : "See what to do"));
    fill(top, findings.length > 0 && warning, !ended && howToStart("No episode has ended yet", start, context));
    if (!ended) return;
    const last = ended.at(-1);
    const [first, window] = [Math.min(FIRST, last), Math.min(Math.max(Math.round(last / 10), 5), last)];
    const [earned, decided, tried, wins] = [reward.map((mean, at) => mean * episodes[at]), decisions, explored, won].map((each) => sums(ended, each));
    const mean = (end) => earned(end - window, end) / Math.min(window, end);
    const share = (end, span = window) => tried(end - span, end) / (decided(end - span, end) || 1);
    // Matches from before results were kept have neither.
    const decisive = sums(ended, won.map((each, at) => each + lost[at]))(last - window, last) > window / 2;

    fill(
      figures,
      figure("Episodes", count(last), `matches that ended, with ${counted(decided(0, last), "decision")}`),
      figure("Reward at first", signed(earned(0, first) / first), `mean of the first ${count(first)}`),
      figure("Reward now", signed(mean(last)), `mean of the last ${count(window)}`),
      decisive && figure("Wins now", percent(wins(last - window, last) / window), `of the last ${count(window)} had a positive final reward`),
      figure("Exploring now", percent(share(last)), `of decisions; ${percent(share(first, first))} at first`),
    );
    const merged = episodes.some((each) => each > 1) ? " Some older dots are means of several episodes." : "";
    fill(hint, `A dot is all that one match paid, and the line is the mean of the last ${counted(window, "episode")}.${merged}`);
    fill(zoomed, zoomNote());
    const line = { x: ended, mode: last > 1 ? "lines" : "markers", line: { color: themed("accent"), width: 2 } };
    const dots = { x: ended, y: reward, name: "reward", mode: "markers", marker: { color: themed("faint"), size: 5, opacity: 0.7 } };
    const xaxis = { title: { text: "episode" }, range: [0, last * 1.01 + 0.2], dtick: last < 10 ? 1 : undefined };
    await draw(rewards, [dots, { ...line, y: ended.map(mean), name: "moving average" }], xaxis);
    const shares = ended.map((end) => share(end));
    const range = [0, Math.max(0.1, ...shares) * 1.05];
    await draw(exploration, [{ ...line, y: shares, name: "explored" }], xaxis, { tickformat: ".0%", hoverformat: ".0%", range });
  };
}

export default { tab: "Learning", title: "Is it learning?", read, create };
