// Line charts in the page's colours.

import { el } from "./dom.js";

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

export function draw(element, traces, xaxis, yaxis = {}) {
  const axis = { gridcolor: themed("line"), zerolinecolor: themed("faint"), automargin: true, fixedrange: true };
  const layout = {
    margin: { l: 48, r: 8, t: 8, b: 24 },
    font: { family: getComputedStyle(element).fontFamily, color: themed("soft"), size: 12 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: themed("card"), bordercolor: themed("line"), font: { color: themed("text") }, namelength: 40 },
    // A zoom outlasts a refresh.
    uirevision: true,
    xaxis: { ...axis, showgrid: false, zeroline: false, fixedrange: false, ...xaxis },
    yaxis: { ...axis, hoverformat: ".3~g", ...yaxis },
  };
  return Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true, showTips: false });
}

export function release(container) {
  for (const element of container.querySelectorAll(".chart")) Plotly.purge(element);
}
