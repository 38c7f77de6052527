// Where does the choice flip? The best plan over two features, and which features matter.

import { colourOf, swatch } from "./charts.js";
import { bar, card, el, fill, note, options, scrolling, table } from "./dom.js";
import { amount, pairs, percent, rough, shown, signed } from "./format.js";
import { situationForm, situationIn } from "./situation.js";

const NAMED_COLUMNS = 5;
const LISTED = 30;

function cellsOf(map, x, y) {
  const width = map.xValues.length;
  return map.planIds.map((plan, at) => ({
    plan,
    decided: plan && map.lead[at] !== 0,
    lead: map.lead[at],
    facts: `certainty ${signed(map.certainty[at])}, evidence ${rough(map.evidence[at])}`,
    varied: { [x]: map.xValues[at % width], ...(y && { [y]: map.yValues[Math.floor(at / width)] }) },
  }));
}

function grid(map, x, y, { goal, link, recording }) {
  const [cells, width, yValues] = [cellsOf(map, x, y), map.xValues.length, map.yValues ?? [""]];
  const plans = [...new Set(cells.filter((cell) => cell.decided).map((cell) => cell.plan))].sort();
  // Small cells carry a number as well as a colour.
  const named = width <= NAMED_COLUMNS;
  const widest = Math.max(...cells.map((cell) => cell.lead));
  const height = Math.min(Math.round(420 / yValues.length), 72);

  const draw = ({ plan, decided, lead, facts, varied }, first) => {
    const strength = lead < 0 ? 60 : Math.round(22 + (38 * lead) / widest);
    const colour = decided ? `color-mix(in srgb, ${colourOf(goal, plan)} ${strength}%, var(--card))` : "var(--page)";
    const choice = decided ? `${plan}, ${facts}${lead > 0 ? `, ahead by ${amount(lead)}` : ""}` : plan ? "a tie" : "no plan on offer";
    const title = `${pairs(varied)}: ${choice}`;
    const href = !recording && link({ view: "why", goal, situation: JSON.stringify({ ...map.situation, ...varied }) });
    const style = `background:${colour};line-height:${height}px`;
    const text = decided ? (named ? plan : plans.indexOf(plan) + 1) : plan ? "=" : "·";
    return el("td", null, el("a", { href, title, "aria-label": title, style, tabindex: first ? 0 : -1 }, text));
  };
  const rows = yValues.map((value, row) =>
    el(
      "tr",
      null,
      el("th", { scope: "row", title: shown(value) }, shown(value)),
      cells.slice(row * width, (row + 1) * width).map((cell, column) => draw(cell, !column && row === yValues.length - 1)),
    ),
  );
  const labels = el("tr", null, el("td"), map.xValues.map((value) => el("th", { scope: "col", title: shown(value) }, shown(value))));
  const gutter = Math.min(Math.max(...yValues.map((value) => shown(value).length)), 14) + 2;
  const sizes = el("colgroup", null, el("col", { style: `width:${y ? gutter : 0}ch` }));
  return [
    el(
      "div",
      { class: "legend" },
      plans.map((plan, at) => el("span", null, swatch(colourOf(goal, plan)), !named && `${at + 1} `, plan)),
      cells.some((cell) => cell.plan && !cell.decided) && el("span", { class: "note" }, "= a tie"),
      cells.some((cell) => !cell.plan) && el("span", { class: "note" }, "· no plan on offer"),
    ),
    y && el("p", { class: "axis" }, `↑ ${y}`),
    scrolling("Map of the best plan", el("table", { class: "map", style: `min-width:${width * 1.9}rem` }, sizes, el("tbody", null, rows.reverse(), labels))),
    el("p", { class: "axis number" }, `${x} →`),
    Object.keys(map.situation ?? {}).length > 0 && note(`Held at ${pairs(map.situation)}.`),
  ];
}

/** The map is one stop for Tab, and the arrow keys move inside it. */
function move(event) {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  const cell = event.target.closest("td");
  if (!step || !cell) return;
  event.preventDefault();
  const row = cell.closest("table").rows[cell.parentElement.rowIndex + step[0]];
  row?.cells[cell.cellIndex + step[1]]?.querySelector("a")?.focus();
}

function importance(features) {
  if (!features.some((feature) => feature.trials)) return note("None so far: the situations met in play do not differ, or no plan leads in them.");
  const columns = [
    ["Feature", ({ name }) => el("span", { title: name }, name)],
    ["", (feature) => bar(feature.flips ?? 0), "short"],
    ["Flips", (feature) => el("span", { title: `Ignoring it loses ${amount(feature.loss)}` }, feature.trials ? percent(feature.flips) : "–"), "number"],
  ];
  return table("Features by importance", columns, features.slice(0, LISTED));
}

function create(body, context) {
  const { call, goal, features, place, go, recording } = context;
  if (!features.length) return async () => fill(body, card("This case base has no features", "So each goal has one best plan: see Preferences."));
  const choose = (changes) => go({ situation: place().situation, x: across.value, y: up.selectedIndex ? up.value : across.value, ...changes });
  const [across, up] = [0, 1].map(() => el("select", { change: () => choose() }));
  const [drawing, ranks] = [el("div", { keydown: move }), el("div")];
  const form = situationForm(context, "Redraw", (situation) => choose({ situation: JSON.stringify(situation) }));
  const controls = el("div", { class: "controls" }, el("label", null, "Across ", across), el("label", null, "Up ", up));
  const held = !recording && el("details", null, el("summary", { class: "note" }, "Hold the other features elsewhere"), form.element);
  const hint = `Stronger colour is a wider lead over the next plan.${recording ? "" : " Choose a cell to see why."}`;
  const matters = "How often the best plan changes when one feature takes a different value that was met in play.";
  body.append(el("div", { class: "split" }, card("The best plan", hint, controls, drawing, held), card("Which features matter", matters, ranks)));
  let names, leading, common, inForm, rankedAt;

  async function rank(revision) {
    const ranked = (await call("GetFeatureImportance", { goal })).features;
    fill(ranks, importance(ranked));
    rankedAt = revision;
    return ranked;
  }

  return async (revision) => {
    if (!names) {
      const ranked = await rank(revision);
      // The axes stay as they opened, even if the ranking moves.
      leading = ranked.map(({ name }) => name).filter((x) => !recording || recording.has("GetChoiceMap", { goal, x }));
      names = features.map(({ name }) => name).filter((name) => leading.includes(name));
      across.append(...options(names));
      up.append(el("option", { value: "" }, "nothing"), ...options(names));
    }
    if (!common?.length) common = (await call("ListSituations", { goal })).situations ?? [];
    const at = place();
    const x = names.includes(at.x) ? at.x : leading[0];
    const other = names.includes(at.y) ? at.y : leading.find((name) => name !== x);
    const y = other === x ? undefined : other;
    [across.value, up.value] = [x, y ?? ""];
    const situation = situationIn(at);
    if (inForm !== JSON.stringify([situation, common])) form.show(situation ?? common[0] ?? {}, common);
    inForm = JSON.stringify([situation, common]);
    const flipped = recording && !recording.has("GetChoiceMap", { goal, x, y });
    const map = await call("GetChoiceMap", flipped ? { goal, x: y, y: x } : { goal, x, y, situation });
    fill(drawing, grid(flipped ? transposed(map) : map, x, y, context));
    // Last, since it takes longest.
    if (rankedAt !== revision) await rank(revision);
  };
}

/** A report holds each pair of features once. */
function transposed(map) {
  const turn = (cells) => map.xValues.flatMap((_, x) => map.yValues.map((_, y) => cells[y * map.xValues.length + x]));
  const lists = ["planIds", "certainty", "evidence", "lead"].map((field) => [field, turn(map[field])]);
  return { ...map, ...Object.fromEntries(lists), xValues: map.yValues, yValues: map.xValues };
}

export default { tab: "Map", title: "Where does the choice flip?", perGoal: true, create };
