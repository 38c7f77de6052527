// Builds elements. Text only ever becomes text nodes, so a name such as <b>x</b> stays as it is.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export const el = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Changes only what differs, so that a refresh keeps the focus and the scrolling. It keeps no new listeners. */
export function fill(element, ...children) {
  patchChildren(element, el("div", null, children));
}

function patchChildren(old, wanted) {
  const children = [...wanted.childNodes];
  children.forEach((child, position) => {
    const present = old.childNodes[position];
    if (!present) old.append(child);
    else if (present.nodeName !== child.nodeName) present.replaceWith(child);
    else if (!present.isEqualNode(child)) patch(present, child);
  });
  while (old.childNodes.length > children.length) old.lastChild.remove();
}

function patch(old, wanted) {
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = wanted.data);
  for (const name of old.getAttributeNames()) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, wanted);
}

export const note = (...text) => el("p", { class: "note" }, text);
export const tag = (text) => el("span", { class: "tag" }, text);
export const card = (title, hint, ...body) =>
  el("section", { class: "card" }, title && el("h2", null, title), hint && note(hint), body);
export const options = (values) => values.map((value) => el("option", { value }, value));
export const scrolling = (label, content) =>
  el("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, content);

export const figure = (label, value, meaning) =>
  el("div", { class: "card" }, el("span", { class: "note" }, label), el("strong", null, value), el("span", { class: "note" }, meaning));

/** Each column is [title, a function from a row to its cell's content, class, what it means]. On a phone, rows stack. */
export function table(label, columns, rows) {
  const head = columns.map(([title, , kind, meaning]) => el("th", { scope: "col", class: kind, title: meaning }, title));
  const body = rows.map((row) => el("tr", null, columns.map(([title, cell, kind]) => el("td", { class: kind, "data-title": title }, cell(row)))));
  return scrolling(label, el("table", { class: columns.length > 4 && "stacking" }, el("thead", null, el("tr", null, head)), el("tbody", null, body)));
}

/** Says what a table's figures mean. */
export const meanings = (columns) =>
  el("dl", { class: "meanings note" }, columns.map(([title, , , meaning]) => meaning && el("div", null, el("dt", null, title), " ", el("dd", null, meaning))));

const span = (kind, from, to) => el("i", { class: kind, style: `left:${from * 100}%;${to === undefined ? "" : `width:${(to - from) * 100}%`}` });
const meter = (...parts) => el("span", { class: "meter", "aria-hidden": "true" }, parts);

export const bar = (share) => meter(span(null, 0, share));

/** Draws each value as a dot with its uncertainty, on one scale that the values decide. */
export function intervals(values) {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const margin = (most - least) / 4 || 1;
  const place = (value) => Math.min(Math.max((value - least + margin) / (most - least + 2 * margin), 0), 1);
  return (value, uncertainty) =>
    meter(span("zero", place(0)), span("band", place(value - uncertainty), place(value + uncertainty)), span("dot", place(value)));
}
