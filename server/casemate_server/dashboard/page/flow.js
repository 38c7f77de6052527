// Draws the Markov chain from left to right, with the preferred line along the top.

import { svg } from "./dom.js";
import { count, percent } from "./format.js";

const [WIDTH, HEIGHT, TERMINAL, ACROSS, DOWN, MARGIN] = [138, 46, 48, 54, 22, 30];
const [MOST_PLANS, LONGEST_LINE, TALLEST] = [9, 5, 4];
// Less likely transitions are left out, unless they are how a plan is reached.
const FAINTEST = 0.2;
// The same, for one that does not lead to the next column.
const FAINTEST_FAR = 0.5;
// Not strings, so that no plan's id can be taken for them.
const [START, END] = [Symbol("Start"), Symbol("End")];

/** Each plan goes one column right of the placed plan that most often leads to it. */
function arrange(plans, edges, line) {
  const columns = [[START], ...line.map((plan) => [plan])];
  const depth = new Map(columns.map(([node], column) => [node, column]));
  const waiting = new Set(plans.map((plan) => plan.planId).filter((plan) => !depth.has(plan)).slice(0, MOST_PLANS - line.length));
  const entries = new Set();
  while (waiting.size) {
    const entry = edges.find(({ source, target }) => depth.has(source) && waiting.has(target));
    const plan = entry?.target ?? [...waiting][0];
    const [wanted, last] = [entry ? depth.get(entry.source) + 1 : 1, Math.max(line.length, 3)];
    const free = Array.from({ length: last }, (_, at) => last - at).filter((at) => (columns[at]?.length ?? 0) < TALLEST);
    const [column] = free.sort((one, other) => Math.abs(one - wanted) - Math.abs(other - wanted));
    // The top row is the preferred line's alone.
    (columns[column] ??= [null]).push(plan);
    depth.set(plan, column);
    waiting.delete(plan);
    entries.add(entry);
  }
  const ends = edges.filter(({ source, target }) => target === END && depth.has(source));
  const likeliest = (edge) => edge === edges.find(({ source }) => source === edge.source);
  if (ends.some(likeliest)) columns.push([END]);
  entries.add(ends.find(likeliest));
  const boxes = new Map();
  let x = 2;
  columns.forEach((nodes, column) => {
    const width = typeof nodes[0] === "symbol" ? TERMINAL : WIDTH;
    nodes.forEach((node, row) => node !== null && boxes.set(node, { x, y: MARGIN + row * (HEIGHT + DOWN), width, column, row }));
    x += width + ACROSS;
  });
  const height = 2 * MARGIN + Math.max(...columns.map((nodes) => nodes.length)) * (HEIGHT + DOWN) - DOWN;
  return { boxes, entries, width: x - ACROSS + MARGIN, height };
}

/** A path, and where its label goes. Long edges run in the gaps between the rows, so that they cross no box. */
function route(from, to, preferred) {
  const [x1, y1, x2, y2] = [from.x + from.width, from.y + HEIGHT / 2, to.x - 6, to.y + HEIGHT / 2];
  const bend = (xa, ya, xb, yb) => `C${(xa + xb) / 2} ${ya} ${(xa + xb) / 2} ${yb} ${xb} ${yb}`;
  const alongTop = preferred && from.row + to.row === 0 && to.column > from.column;
  if (to.column === from.column + 1 || alongTop) return [`M${x1} ${y1} ${bend(x1, y1, x2, y2)}`, (x1 + x2) / 2, (y1 + y2) / 2 - 7];
  if (to.column === from.column) return [`M${x1} ${y1 + 8} C${x1 + 34} ${y1 + 8} ${x1 + 34} ${y2 + 8} ${x1 + 6} ${y2 + 8}`, x1 + 26, (y1 + y2) / 2];
  if (to.column > from.column) {
    const [lane, xa, xb] = [Math.max(from.y, to.y) - DOWN / 2 - 3, x1 + ACROSS - 6, x2 - ACROSS + 12];
    return [`M${x1} ${y1} ${bend(x1, y1, xa, lane)} H${xb} ${bend(xb, lane, x2, y2)}`, (xa + xb) / 2, lane - 5];
  }
  // Backwards: over the top row, or else under the box that it comes to.
  const [xa, xb, over] = [from.x + 24, to.x + to.width - 24, from.row + to.row === 0];
  const [lane, end] = over ? [to.y - DOWN, to.y - 6] : [to.y + HEIGHT + DOWN / 2 + 5, to.y + HEIGHT + 6];
  const start = over ? `M${xa} ${from.y} Q${xa} ${lane} ${xa - 20} ${lane}` : `M${from.x} ${y1 + 8} ${bend(from.x, y1 + 8, from.x - ACROSS + 10, lane)}`;
  return [`${start} H${xb + 14} Q${xb} ${lane} ${xb} ${end}`, (xa + xb) / 2, lane + 4];
}

const nameOf = (node) => (typeof node === "symbol" ? node.description : node);
const clipped = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);

function arrow(edge, boxes, preferred) {
  const [d, x, y] = route(boxes.get(edge.source), boxes.get(edge.target), preferred);
  return svg(
    "g",
    { class: preferred && "preferred" },
    svg("title", null, `${nameOf(edge.source)} → ${nameOf(edge.target)}: ${percent(edge.probability)}, seen ${count(edge.count)} times`),
    svg("path", { class: "edge", d, "stroke-width": 1 + 2.5 * edge.probability, "marker-end": `url(#${preferred ? "preferred-" : ""}arrow)` }),
    preferred && svg("text", { class: "small chance", x, y, "text-anchor": "middle" }, percent(edge.probability)),
  );
}

function box(node, { x, y, width }, plan, repeats, preferred) {
  const middle = { x: x + width / 2, "text-anchor": "middle" };
  if (!plan) return svg("g", null, svg("rect", { x, y: y + 9, width, height: HEIGHT - 18, rx: 14 }), svg("text", { ...middle, y: y + 27 }, nameOf(node)));
  const facts = `${percent(plan.share)}${repeats ? ` · repeats ${percent(repeats.probability)}` : " of decisions"}`;
  return svg(
    "g",
    { class: preferred && "preferred" },
    svg("title", null, `${node}, for ${plan.goal}`),
    svg("rect", { x, y, width, height: HEIGHT, rx: 7 }),
    svg("text", { ...middle, y: y + 19 }, clipped(node, 17)),
    svg("text", { ...middle, y: y + 35, class: "small" }, facts),
  );
}

export function flow({ plans, transitions, preferredLine = [] }) {
  const line = preferredLine.slice(0, LONGEST_LINE);
  const all = transitions.map((edge) => ({ ...edge, source: edge.source ?? START, target: edge.target ?? END }));
  const edges = all.filter(({ source, target }) => source !== target);
  const { boxes, entries, width, height } = arrange(plans, edges, line);
  // A line that is cut short has no last arrow.
  const likeliest = (node) => line.length === preferredLine.length && edges.find(({ source }) => source === node);
  const onLine = [START, ...line].map((node, at) => edges.find(({ source, target }) => source === node && target === line[at]) ?? likeliest(node));
  const drawn = edges.filter(({ source, target }) => boxes.has(source) && boxes.has(target));
  const faintest = ({ source, target }) => (boxes.get(target).column === boxes.get(source).column + 1 ? FAINTEST : FAINTEST_FAR);
  const minor = drawn.filter((edge) => !onLine.includes(edge) && (entries.has(edge) || edge.probability >= faintest(edge)));
  const head = (id) =>
    svg("marker", { id, markerUnits: "userSpaceOnUse", markerWidth: 8, markerHeight: 8, refX: 2, refY: 4, orient: "auto" }, svg("path", { d: "M0 0 L8 4 L0 8z" }));
  const style = `width:100%;max-width:${width * 1.15}px;min-width:${width * 0.78}px`;
  return svg(
    "svg",
    { class: "flow", viewBox: `0 0 ${width} ${height}`, style, role: "img", "aria-label": "Which plan follows which" },
    svg("defs", null, head("arrow"), head("preferred-arrow")),
    minor.map((edge) => arrow(edge, boxes, false)),
    drawn.filter((edge) => onLine.includes(edge)).map((edge) => arrow(edge, boxes, true)),
    [...boxes].map(([node, place]) => {
      const repeats = all.find(({ source, target }) => source === node && target === node);
      return box(node, place, plans.find((plan) => plan.planId === node), repeats, line.includes(node));
    }),
  );
}
