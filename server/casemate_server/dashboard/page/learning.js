// Is it learning? Reward per episode with a moving average, and how often it explores.

import { chart, draw, themed } from "./charts.js";
import { card, el, fill, note } from "./dom.js";
import { count, counted, percent, signed } from "./format.js";
import { howToStart } from "./start.js";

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

const figure = (label, value, hint) =>
  el("div", { class: "card" }, el("span", { class: "note" }, label), el("strong", null, value), el("span", { class: "note" }, hint));

function create(body, context) {
  const [empty, figures, hint] = [el("div"), el("div", { class: "figures" }), note()];
  const [rewards, exploration] = [chart("Reward per episode", 300), chart("Share of decisions that explored", 150)];
  const full = el(
    "div",
    { hidden: true },
    figures,
    card("Reward per episode", null, hint, rewards),
    card("How often it explores", "The share of decisions that passed over the plan with the highest value.", exploration),
  );
  body.append(empty, full);

  return async () => {
    const { ended, episodes, reward, decisions, explored } = await context.call("GetLearningCurve");
    full.hidden = !ended;
    fill(empty, !ended && howToStart("No episode has ended yet", context));
    if (!ended) return;
    const last = ended.at(-1);
    const window = Math.min(Math.max(Math.round(last / 10), 5), last);
    const [earned, decided, tried] = [reward.map((mean, at) => mean * episodes[at]), decisions, explored].map((each) => sums(ended, each));
    const mean = (end) => earned(end - window, end) / Math.min(window, end);
    const share = (end) => tried(end - window, end) / (decided(end - window, end) || 1);

    fill(
      figures,
      figure("Episodes", count(last), counted(decided(0, last), "decision")),
      figure("Reward at first", signed(mean(window)), `mean of the first ${count(window)}`),
      figure("Reward now", signed(mean(last)), `mean of the last ${count(window)}`),
      figure("Exploring now", percent(share(last)), `${percent(share(window))} at first`),
    );
    const merged = episodes.some((each) => each > 1) ? " Older dots are means of several episodes." : "";
    fill(hint, `The line is the mean of the last ${counted(window, "episode")}.${merged}`);
    const line = { x: ended, mode: last > 1 ? "lines" : "markers", line: { color: themed("accent"), width: 2 } };
    const dots = { x: ended, y: reward, name: "reward", mode: "markers", marker: { color: themed("faint"), size: 5, opacity: 0.7 } };
    const xaxis = { title: { text: "episode" }, range: [0, last * 1.01 + 0.2], dtick: last < 10 ? 1 : undefined };
    await draw(rewards, [dots, { ...line, y: ended.map(mean), name: "moving average" }], xaxis);
    const shares = ended.map(share);
    const range = [0, Math.max(0.1, ...shares) * 1.05];
    await draw(exploration, [{ ...line, y: shares, name: "explored" }], xaxis, { tickformat: ".0%", hoverformat: ".0%", range });
  };
}

export default { tab: "Learning", title: "Is it learning?", create };
