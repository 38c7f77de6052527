// The case table. It reads one snapshot, in small pages, and searches and sorts that in the browser.

import { download } from "./csv.js";
import { card, el, fill, meanings, note, scrolling } from "./dom.js";
import { count, counted, own, shown, signed } from "./format.js";
import { go, place } from "./place.js";
import { BadSearch, searched, sorted } from "./search.js";
import { sleep } from "./sources.js";

// The server builds a page while play waits.
const PAGE_SIZE = 200;
const ROWS = 50;
// A table of up to this many cases follows play. A larger one is read again only when asked.
const FOLLOWED = 1000;

function columnsOf(features) {
  const column = (name, read, show = shown, numeric = false) => ({ name, read, show, numeric });
  return [
    column("goal", (row) => row.goal),
    column("plan", (row) => row.planId),
    column("id", (row) => row.id),
    column("certainty", (row) => row.certainty ?? 0, signed, true),
    column("visits", (row) => Number(row.visits ?? 0), count, true),
    ...features.map((feature) => ({ ...feature, ...column(feature.name, (row) => own(row.situation, feature.name), shown, Boolean(feature.range)) })),
  ];
}

/** Reads on from a table's last page, until `enough` says so. */
async function readOn(table, call, enough) {
  while (table.more && !enough()) {
    const { cases = [], nextPageToken, ...rest } = await call("Snapshot", { pageSize: PAGE_SIZE, pageToken: table.token });
    for (const row of cases) table.rows.push(row);
    Object.assign(table, rest, { token: nextPageToken, more: Boolean(nextPageToken) });
  }
  return table;
}

// A large table, with what it is of. It outlasts refreshes, and is read on in the background.
let large = null;

// The server has let go of the snapshot that the first pages were of.
const isStale = (error) => error.code === "aborted" && Boolean(error.message);

async function read({ call, edition, profile, forget }) {
  if (large?.edition === edition && large.profile === profile) return large;
  const table = { rows: [], more: true, edition, profile };
  return readOn(table, call, () => table.rows.length > FOLLOWED).catch((error) => {
    if (isStale(error)) forget("Snapshot");
    throw error;
  });
}

function create(body, { features, recording, profile, redraw }) {
  const columns = columnsOf(features);
  let [found, foundFor] = [[], null];
  if (!place().paused) large = null;

  const button = (text, click) => el("button", { type: "button", click }, text);
  const turn = (pages) => () => go({ row: String(Number(place().row ?? 0) + pages * ROWS || "") });
  const search = el("input", { type: "search", size: 34, placeholder: "a word, or visits>10", "aria-describedby": "search-problem", input: () => go({ search: search.value, row: "" }, { replaces: true }) });
  const save = button("Download CSV", () => download("cases.csv", [columns.map(({ name }) => name), ...found.map((row) => columns.map((column) => column.read(row)))]));
  const [reload, previous, next] = [button("Read again", () => ((large = null), redraw())), button("Previous", turn(-1)), button("Next", turn(1))];
  const [rows, range, notes, problem] = [el("tbody"), el("span", { class: "note", id: "range" }), el("div"), el("p", { id: "search-problem", class: "note bad", "aria-live": "polite" })];
  const sortBy = ({ name, numeric }) => () => {
    const first = `${numeric ? "-" : "+"}${name}`;
    go({ sort: place().sort === first ? `${numeric ? "+" : "-"}${name}` : first, row: "" });
  };
  const heads = columns.map((column) => el("th", { scope: "col", class: column.numeric && "number" }, button(column.name, sortBy(column))));
  body.append(
    card(
      null,
      null,
      el("div", { class: "controls" }, el("label", null, "Search ", search), save, reload),
      problem,
      el("div", { class: "controls" }, previous, next, range),
      notes,
      scrolling("Cases", el("table", { class: "wide stacking" }, el("thead", null, el("tr", null, heads)), rows)),
      meanings([
        ["Certainty", null, null, `The reward expected of the plan in that situation${profile ? `, against ${profile}` : ""}.`],
        ["Visits", null, null, "How often everybody's play has used the case."],
      ]),
    ),
  );

  function find(table, { search: text = "", sort = "" }) {
    const key = [table, table.rows.length, text, sort];
    if (key.every((each, at) => each === foundFor?.[at])) return;
    foundFor = key;
    try {
      found = searched(table.rows, columns, text);
      fill(problem);
    } catch (error) {
      if (!(error instanceof BadSearch)) throw error;
      found = null;
      return fill(problem, error.message);
    }
    const column = columns.find(({ name }) => name === sort.slice(1));
    if (column) found = sorted(found, column, sort[0] === "-" ? -1 : 1);
  }

  /** It is not awaited, so that a long read keeps the user from nothing. After a failure, the next refresh goes on. */
  async function readRest(table, { source, at, forget }) {
    const isWanted = () => large === table && body.isConnected;
    const drawAt = performance.now() + 700;
    table.reading = true;
    try {
      await readOn(table, (method, request) => source.call(method, request, at, isWanted), () => !isWanted() || performance.now() > drawAt);
    } catch (error) {
      if (isStale(error) && large === table) {
        large = null;
        forget("Snapshot");
      } else await sleep(1000);
    }
    table.reading = false;
    if (body.isConnected) redraw();
  }

  return (table, context) => {
    const at = place();
    if (table.rows.length > FOLLOWED) large = table;
    if (table.more && !table.reading) readRest(table, context);
    if (document.activeElement !== search) search.value = at.search ?? "";
    find(table, at);
    search.ariaInvalid = !found;
    const total = found?.length ?? 0;
    const start = Number(at.row) > 0 && Number(at.row) < total ? Number(at.row) : 0;
    const page = found?.slice(start, start + ROWS) ?? [];
    fill(rows, page.map((row) => el("tr", null, columns.map((column) => el("td", { class: column.numeric && "number", "data-title": column.name }, column.show(column.read(row)))))));
    heads.forEach((head, position) => (head.ariaSort = at.sort?.slice(1) === columns[position].name ? (at.sort[0] === "-" ? "descending" : "ascending") : null));
    const stale = large && !recording && table.revision !== context.revision;
    const among = total < table.rows.length ? `, found among ${count(table.rows.length)}` : "";
    const span = page.length ? `${count(start + 1)}–${count(start + page.length)} of ` : "";
    fill(range, found && [span, counted(total, "case"), among, table.more ? ", and still reading…" : stale && ", as they were when read"]);
    [previous.disabled, next.disabled, save.disabled] = [!start, start + ROWS >= total, table.more || !found];
    reload.hidden = !stale || table.more || Boolean(at.paused);
    fill(
      notes,
      !table.rows.length && note("There are no cases yet. Play retains them, or the case base file can seed some."),
      table.fullGoals && note(`At their cap, and storing no new situations: ${table.fullGoals.join(", ")}.`),
    );
  };
}

export default { tab: "Cases", title: "Cases", read, create };
