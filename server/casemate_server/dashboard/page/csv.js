// Saves rows as a CSV file, by the same rules as `casemate snapshot --csv`.

import { el } from "./dom.js";

// A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
const FORMULA_STARTS = /^[=+\-@\t\r]/;

function cell(value) {
  if (value == null) return "";
  const text = typeof value === "string" ? value.replace(FORMULA_STARTS, "'$&") : JSON.stringify(value);
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function download(name, rows) {
  // Without a byte order mark, Excel does not read UTF-8.
  const file = new Blob(["\ufeff", rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")], { type: "text/csv" });
  const href = URL.createObjectURL(file);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
