// Searching and sorting cases. A comparison means what it would in a plan's `requires`.

import { own, typed } from "./format.js";
import { numeric } from "./situation.js";

const QUOTED = String.raw`"[^"]*"?|“[^”]*”?`;
const PART = String.raw`(?:${QUOTED}|\[[^\]]*\]?|[^\s"“<>=!]|!(?!=))`;
const TERM = new RegExp(String.raw`(${PART}*)\s*(<=|>=|!=|==|=|<|>)\s*(${PART}*)|(${PART}+)`, "g");
const VALUE = new RegExp(String.raw`(?:${QUOTED}|\[[^\]]*\]?|[^,])+`, "g");
const TRUTHS = { true: 1, yes: 1, on: 1, 1: 1, false: 0, no: 0, off: 0, 0: 0 };
const BOUNDS = { "<": (x, y) => x < y, ">": (x, y) => x > y, "<=": (x, y) => x <= y, ">=": (x, y) => x >= y };
const LISTED = 12;

export class BadSearch extends Error {}

const unquoted = (text) => text.replace(/^["“]|["”]$/g, "");
const some = (names) => [...names].slice(0, LISTED).join(", ") + ([...names].length > LISTED ? ", …" : "");

/** Capitals matter only between names that differ in nothing else. */
function among(text, names, complaint) {
  const found = names.includes(text) ? text : names.find((name) => name.toLowerCase() === text.toLowerCase());
  if (found === undefined) throw new BadSearch(`${complaint} It can be: ${some(names)}.`);
  return found;
}

/** What a column's value is ordered by: a number, a list of numbers or a text. Nothing if it is missing. */
function rank({ type, values = [], numeric: isNumber }, value) {
  if (value === undefined || isNumber || type === "position" || type === "vector") return value;
  if (type === "levels") return values.map(String).indexOf(String(value));
  return type === "boolean" ? Number(value) : typed(value);
}

const isOrdered = (column) => column.numeric || column.type === "levels" || column.type === "boolean";

/** A typed value, in the terms of `rank`. */
function wantedOf(column, text, rows) {
  const { name, type, values = [], parents = {} } = column;
  if (column.numeric || type === "position" || type === "vector") {
    const numbers = text.replace(/^\[|\]$/g, "").split(",").map(numeric);
    if (numbers.some((each) => typeof each !== "number") || (column.numeric ? numbers.length > 1 : numbers.length < 2)) {
      throw new BadSearch(column.numeric ? `${name} is a number, and “${text}” is not.` : `Write ${name} as in ${name}=[3, 4].`);
    }
    return column.numeric ? numbers[0] : numbers;
  }
  if (type === "boolean") return TRUTHS[among(text, Object.keys(TRUTHS), `${name} is never “${text}”.`)];
  if (type === "levels") return rank(column, among(text, values.map(String), `${name} has no level “${text}”.`));
  const known = [...new Set([...values.flat(), ...Object.entries(parents).flat(), ...rows.flatMap((row) => column.read(row) ?? [])].map(String))];
  const members = type === "set" && text.startsWith("[") ? text.slice(1).replace(/\]$/, "").split(",").map((each) => each.trim()).filter(Boolean) : [text];
  const found = members.map((each) => among(each, known, `${name} is never “${each}”.`));
  return type === "set" ? found : found[0];
}

/** A set matches what it contains, and a symbol in a taxonomy matches those above it. */
function matches(column, value, wanted) {
  if (column.type === "set") return [wanted].flat().every((member) => value.map(String).includes(String(member)));
  let found = rank(column, value);
  while (column.parents && found !== wanted && found !== undefined) found = own(column.parents, found);
  return found !== undefined && String(found) === String(wanted);
}

function comparison(column, sign, text, columns, rows) {
  if (sign === "!=") {
    const equal = comparison(column, "=", text, columns, rows);
    return (row) => !equal(row);
  }
  if (!text) throw new BadSearch(`Give ${column.name} a value to compare with.`);
  if (BOUNDS[sign] && !isOrdered(column)) throw new BadSearch(`${column.name} has no order, so compare it with = or !=.`);
  const tests = (BOUNDS[sign] ? [text] : (text.match(VALUE) ?? [text])).map((each) => {
    const other = each.startsWith("$") && columns.find(({ name }) => name === unquoted(each.slice(1)));
    const fixed = other ? undefined : wantedOf(column, unquoted(each), rows);
    return (value, row) => {
      const wanted = !other ? fixed : other.type === "set" ? other.read(row) : rank(other, other.read(row));
      return wanted !== undefined && (BOUNDS[sign] ? BOUNDS[sign](rank(column, value), wanted) : matches(column, value, wanted));
    };
  });
  return (row) => column.read(row) !== undefined && tests.some((holds) => holds(column.read(row), row));
}

/** The rows for which every term holds: a word anywhere in a row's text, or a comparison such as visits>10. */
export function searched(rows, columns, search) {
  const texts = columns.filter((each) => !each.numeric);
  const tests = [...search.matchAll(TERM)].map(([, left, sign, right, word]) => {
    if (!sign) return (row) => (row.text ??= texts.map((each) => typed(each.read(row))).join("\n").toLowerCase()).includes(unquoted(word).toLowerCase());
    const name = among(unquoted(left), columns.map((each) => each.name), `There is no column “${unquoted(left)}”.`);
    return comparison(columns.find((each) => each.name === name), sign, right, columns, rows);
  });
  return tests.reduce((kept, holds) => kept.filter(holds), rows);
}

const { compare: collated } = new Intl.Collator("en", { numeric: true });

function compared(one, other) {
  if (Array.isArray(one)) return one.map((each, axis) => each - other[axis]).find(Boolean) ?? 0;
  return typeof one === "string" ? collated(one, other) : one - other;
}

/** Rows without a value come last in either direction. */
export function sorted(rows, column, direction) {
  const keyed = rows.map((row) => [rank(column, column.read(row)), row]);
  const present = keyed.filter(([key]) => key !== undefined).sort(([one], [other]) => direction * compared(one, other));
  return present.concat(keyed.filter(([key]) => key === undefined)).map(([, row]) => row);
}
