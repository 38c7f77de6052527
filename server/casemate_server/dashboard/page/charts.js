// Line charts in the page's colours.

import { el, note } from "./dom.js";
import { count } from "./format.js";
import { go, link, parsed, place } from "./place.js";

const PALETTE = ["#3b82c9", "#e08a3c", "#3f9f7c", "#c9566b", "#9171c7", "#b3a233", "#4bb3c4", "#d383bd", "#8d6e5a", "#7fae4b"];
const colours = new Map();

export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** A plan keeps its colour from view to view. */
export function colourOf(goal, plan) {
  if (!colours.has(goal)) colours.set(goal, new Map());
  const taken = colours.get(goal);
  if (!taken.has(plan)) taken.set(plan, PALETTE[taken.size] ?? `hsl(${Math.round(taken.size * 137.5) % 360}, 40%, 55%)`);
  return taken.get(plan);
}

export const swatch = (colour) => el("span", { class: "swatch", style: `background:${colour}` });

/** Plotly reads some HTML in its text. */
export const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const chart = (label, height) => el("div", { class: "chart", role: "img", "aria-label": label, style: `height:${height}px` });

function zoom() {
  const range = parsed(place().zoom);
  return range?.length === 2 && range.every(Number.isFinite) ? range : undefined;
}

export const zoomNote = () => zoom() && note(`Zoomed to ${count(zoom()[0])}–${count(zoom()[1])}, which stays as play goes on. `, el("a", link({ zoom: "" }), "Show all"));

// Drawing a chart while it is being dragged across would lose the drag.
let dragging = false;
addEventListener("pointerdown", ({ target }) => (dragging = Boolean(target.closest?.(".chart"))), true);
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (dragging = false), true);

/** A view's charts zoom together, and the URL says how far. */
function followZoom(element) {
  element.on("plotly_relayout", (change) => {
    const range = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
    if (range.every(Number.isFinite)) go({ zoom: JSON.stringify(range.map((end) => Math.round(end * 100) / 100)) });
  });
  element.on("plotly_doubleclick", () => go({ zoom: "" }));
}

export async function draw(element, traces, xaxis, yaxis = {}) {
  const first = !element.data;
  if (dragging && !first) return;
  const axis = { gridcolor: themed("line"), zerolinecolor: themed("faint"), automargin: true, fixedrange: true };
  const layout = {
    margin: { l: 48, r: 8, t: 8, b: 24 },
    font: { family: getComputedStyle(element).fontFamily, color: themed("soft"), size: 12 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: themed("card"), bordercolor: themed("line"), font: { color: themed("text") }, namelength: 40 },
    xaxis: { ...axis, showgrid: false, zeroline: false, fixedrange: false, ...xaxis, range: zoom() ?? [...xaxis.range] },
    yaxis: { ...axis, hoverformat: ".3~g", ...yaxis },
  };
  await Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true, showTips: false, doubleClick: false });
  if (first && element.isConnected) followZoom(element);
}

export function release(container) {
  for (const element of container.querySelectorAll(".chart")) Plotly.purge(element);
}
