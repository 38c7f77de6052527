// Where does the choice flip? The best plan over two features, and which features matter.

import { colourOf, swatch } from "./charts.js";
import { bar, card, el, fill, note, options, scrolling, table } from "./dom.js";
import { amount, pairs, percent, rough, shown, signed } from "./format.js";
import { go, link, parsed, pin } from "./place.js";
import { guesswork, situationForm, tried } from "./situation.js";

const [NAMED_COLUMNS, NAMED_LETTERS] = [5, 40];
const LISTED = 30;

const letterOf = (position) => "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"[position] ?? "*";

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

function grid(map, x, y, { goal, recording }) {
  const [cells, width, yValues] = [cellsOf(map, x, y), map.xValues.length, map.yValues ?? [""]];
  const plans = [...new Set(cells.filter((cell) => cell.decided).map((cell) => cell.plan))].sort();
  // Small cells carry a letter as well as a colour.
  const named = width <= NAMED_COLUMNS && plans.every((plan) => plan.length * width <= NAMED_LETTERS);
  const widest = Math.max(...cells.map((cell) => cell.lead));
  const height = Math.min(Math.round(420 / yValues.length), 72);

  const draw = ({ plan, decided, lead, facts, varied }, first) => {
    const strength = lead < 0 ? 60 : Math.round(22 + (38 * lead) / widest);
    const colour = decided ? `color-mix(in srgb, ${colourOf(goal, plan)} ${strength}%, var(--card))` : "var(--page)";
    const choice = decided ? `${plan}, ${facts}${lead > 0 ? `, ahead by ${amount(lead)}` : ""}` : plan ? "a tie" : "no plan on offer";
    const title = `${pairs(varied)}: ${choice}`;
    const target = !recording && link({ view: "why", goal, situation: JSON.stringify({ ...map.situation, ...varied }) });
    const style = `background:${colour};min-height:${height}px`;
    const text = decided ? (named ? plan : letterOf(plans.indexOf(plan))) : plan ? "=" : "·";
    return el("td", null, el("a", { ...target, title, "aria-label": title, style, tabindex: first ? 0 : -1 }, text));
  };
  const rows = yValues.map((value, row) =>
    el(
      "tr",
      null,
      el("th", { scope: "row" }, shown(value)),
      cells.slice(row * width, (row + 1) * width).map((cell, column) => draw(cell, !column && row === yValues.length - 1)),
    ),
  );
  const labels = el("tr", null, el("td"), map.xValues.map((value) => el("th", { scope: "col" }, el("span", null, shown(value)))));
  // Labels that would not fit side by side stand upright.
  const room = width * Math.max(...map.xValues.map((value) => shown(value).length));
  const kind = `map ${room > 80 ? "crowded" : room > 24 ? "full" : ""} ${width > 10 ? "dense" : ""}`;
  const gutter = Math.min(Math.max(...yValues.map((value) => shown(value).length)), 10) + 2;
  const sizes = el("colgroup", null, el("col", { style: `width:${y ? gutter : 0}ch` }));
  return [
    el(
      "div",
      { class: "legend" },
      plans.map((plan, at) => el("span", null, swatch(colourOf(goal, plan)), !named && `${letterOf(at)}: `, plan)),
      cells.some((cell) => cell.plan && !cell.decided) && el("span", { class: "note" }, "= a tie"),
      cells.some((cell) => !cell.plan) && el("span", { class: "note" }, "· no plan on offer"),
    ),
    y && el("p", { class: "axis" }, `↑ ${y}`),
    scrolling("Map of the best plan", el("table", { class: kind }, sizes, el("tbody", null, rows.reverse(), labels))),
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
    ["Feature", ({ name }) => name, "name"],
    ["", (feature) => bar(feature.flips ?? 0), "short"],
    ["Flips", (feature) => el("span", { title: `Ignoring it loses ${amount(feature.loss)}` }, feature.trials ? percent(feature.flips) : "–"), "number"],
  ];
  return table("Features by importance", columns, features.slice(0, LISTED));
}

async function read({ call, goal, features, recording, at }) {
  if (!features.length) return {};
  const ranked = (await call("GetFeatureImportance", { goal })).features;
  const leading = ranked.map(({ name }) => name).filter((x) => !recording || recording.has("GetChoiceMap", { goal, x }));
  const x = leading.includes(at.x) ? at.x : leading[0];
  // In the URL, a map of one row has the same feature twice.
  const other = leading.includes(at.y) ? at.y : leading.find((name) => name !== x);
  const y = other === x ? undefined : other;
  const common = (await call("ListSituations", { goal })).situations ?? [];
  const situation = recording ? undefined : (parsed(at.situation) ?? common[0]);
  const flipped = recording && !recording.has("GetChoiceMap", { goal, x, y });
  const map = await tried(call("GetChoiceMap", flipped ? { goal, x: y, y: x } : { goal, x, y, situation }));
  return { ranked, leading, x, y, common, situation, map: flipped ? transposed(map) : map };
}

function create(body, context) {
  const { features, recording } = context;
  if (!features.length) return () => fill(body, card("This case base has no features", "So each goal has one best plan: see Preferences."));
  const [across, up] = [0, 1].map(() => el("select", { change: () => go({ x: across.value, y: up.selectedIndex ? up.value : across.value }) }));
  const [drawing, ranks] = [el("div", { keydown: move }), el("div")];
  const form = situationForm(context, "Redraw", (situation) => go({ situation: JSON.stringify(situation) }));
  const controls = el("div", { class: "controls" }, el("label", null, "Across ", across), el("label", null, "Up ", up));
  const held = el("details", { hidden: Boolean(recording) }, el("summary", { class: "note" }, "Hold the other features elsewhere"), form.element);
  const hint = `Stronger colour is a wider lead over the next plan.${recording ? "" : " Choose a cell to see why."}`;
  const matters = "Flips is how often the best plan changes when that feature alone takes another value that was met in play.";
  body.append(el("div", { class: "split" }, card("The best plan", hint, controls, held, drawing), card("Which features matter", matters, ranks)));

  return ({ ranked, leading, x, y, common, situation, map }) => {
    // The map stays as it opened, even if the ranking or the commonest situation moves.
    pin({ x, y: y ?? x, ...(situation && { situation: JSON.stringify(situation) }) });
    const names = features.map(({ name }) => name).filter((name) => leading.includes(name));
    fill(across, options(names));
    fill(up, el("option", { value: "" }, "nothing"), options(names));
    [across.value, up.value] = [x, y ?? ""];
    fill(ranks, importance(ranked));
    const placed = form.show(situation ?? {}, common, map.refusal);
    held.open ||= placed;
    const refusal = el("p", { role: "alert" }, placed ? "Correct the value that is marked above." : map.refusal);
    fill(drawing, map.refusal ? refusal : [guesswork(features, map.situation), grid(map, x, y, context)]);
  };
}

/** A report holds each pair of features once. */
function transposed(map) {
  const turn = (cells) => map.xValues.flatMap((_, x) => map.yValues.map((_, y) => cells[y * map.xValues.length + x]));
  const lists = ["planIds", "certainty", "evidence", "lead"].map((field) => [field, turn(map[field])]);
  return { ...map, ...Object.fromEntries(lists), xValues: map.yValues, yValues: map.xValues };
}

export default { tab: "Map", title: "Where does the choice flip?", perGoal: true, read, create };
