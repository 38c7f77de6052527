// The case table. It reads one snapshot, in small pages, and searches and sorts that in the browser.

import { download } from "./csv.js";
import { card, el, fill, note, scrolling } from "./dom.js";
import { count, counted, own, shown, signed, typed } from "./format.js";

// The server builds a page while play waits.
const PAGE_SIZE = 200;
const ROWS = 50;
// A table of up to this many cases follows play. A larger one is read again only when asked.
const FOLLOWED = 1000;
const COMPARISON = /^(.+?)(<=|>=|=|<|>)(.+)$/;

function columnsOf(features) {
  const column = (name, read, show = shown, numeric = false) => ({ name, read, show, numeric });
  return [
    column("goal", (row) => row.goal),
    column("plan", (row) => row.planId),
    column("id", (row) => row.id),
    column("certainty", (row) => row.certainty, signed, true),
    column("visits", (row) => row.visits, count, true),
    ...features.map(({ name, range }) => column(name, (row) => own(row.situation, name), shown, Boolean(range))),
  ];
}

/** A test of a row: a word anywhere in its text, or a comparison such as visits>10. */
function criterion(term, columns) {
  const [, name, sign, wanted] = COMPARISON.exec(term) ?? [];
  const column = columns.find((each) => each.name.toLowerCase() === name);
  if (!column) {
    const texts = columns.filter((each) => !each.numeric);
    return (row) => (row.text ??= texts.map((each) => typed(each.read(row))).join("\n").toLowerCase()).includes(term);
  }
  if (!column.numeric && sign === "=") return (row) => typed(column.read(row)).toLowerCase() === wanted;
  const limit = Number(wanted);
  const holds = { "=": (x) => x === limit, "<": (x) => x < limit, ">": (x) => x > limit, "<=": (x) => x <= limit, ">=": (x) => x >= limit }[sign];
  return (row) => holds(column.read(row));
}

function sorted(rows, { read, numeric }, direction) {
  const keyed = rows.map((row) => [numeric ? read(row) : typed(read(row)).toLowerCase() || undefined, row]);
  const present = keyed.filter(([key]) => key !== undefined);
  present.sort(([one], [other]) => (one < other ? -direction : one > other ? direction : 0));
  return present.concat(keyed.filter(([key]) => key === undefined)).map(([, row]) => row);
}

function create(body, { call, features, guarded, recording }) {
  const columns = columnsOf(features);
  let [all, found, start, order, loading, held, latest] = [[], [], 0, null, false, null, null];

  const button = (text, click) => el("button", { type: "button", click }, text);
  const turn = (pages) => () => ((start += pages * ROWS), draw());
  const search = el("input", { type: "search", size: 34, placeholder: "a word, or visits>10", input: () => ((start = 0), find()) });
  const save = button("Download CSV", () => download("cases.csv", [columns.map(({ name }) => name), ...found.map((row) => columns.map(({ read }) => read(row)))]));
  const [reload, previous, next] = [button("Read again", () => guarded(load)), button("Previous", turn(-1)), button("Next", turn(1))];
  const [rows, range, notes] = [el("tbody"), el("span", { class: "note", id: "range" }), el("div")];
  const sortBy = (column) => () => {
    order = { column, direction: order?.column === column ? -order.direction : column.numeric ? -1 : 1 };
    start = 0;
    find();
  };
  const heads = columns.map((column) => el("th", { scope: "col", class: column.numeric && "number" }, button(column.name, sortBy(column))));
  body.append(
    card(
      null,
      null,
      el("div", { class: "controls" }, el("label", null, "Search ", search), save, reload),
      el("div", { class: "controls" }, previous, next, range),
      notes,
      scrolling("Cases", el("table", null, el("thead", null, el("tr", null, heads)), rows)),
    ),
  );

  function find() {
    const terms = search.value.toLowerCase().replace(/\s*(<=|>=|=|<|>)\s*/g, "$1").split(/\s+/).filter(Boolean);
    found = terms.map((term) => criterion(term, columns)).reduce((kept, holds) => kept.filter(holds), all);
    if (order) found = sorted(found, order.column, order.direction);
    draw();
  }

  function draw() {
    if (start >= found.length) start = 0;
    const page = found.slice(start, start + ROWS);
    fill(rows, page.map((row) => el("tr", null, columns.map(({ read, show, numeric }) => el("td", { class: numeric && "number" }, show(read(row)))))));
    heads.forEach((head, at) => (head.ariaSort = order?.column === columns[at] ? (order.direction > 0 ? "ascending" : "descending") : null));
    const stale = held && held.revision !== latest && all.length > FOLLOWED;
    const among = found.length < all.length ? `, found among ${count(all.length)}` : "";
    const span = page.length ? `${count(start + 1)}–${count(start + page.length)} of ` : "";
    fill(range, span, counted(found.length, "case"), among, loading && !held ? ", and still reading…" : stale && ", as they were when read");
    [previous.disabled, next.disabled, save.disabled] = [!start, start + ROWS >= found.length, !held];
    [reload.hidden, reload.disabled] = [Boolean(recording) || all.length <= FOLLOWED || !held, loading];
    fill(
      notes,
      held && !all.length && note("There are no cases yet. Play retains them, or the case base file can seed some."),
      held?.fullGoals && note(`At their cap, and storing no new situations: ${held.fullGoals.join(", ")}.`),
    );
  }

  async function load() {
    loading = true;
    draw();
    try {
      let [cases, page, drawn] = [[], {}, -Infinity];
      do {
        page = await call("Snapshot", { pageSize: PAGE_SIZE, pageToken: page.nextPageToken }, { lasting: true });
        for (const row of page.cases ?? []) cases.push(row);
        if (!held && performance.now() - drawn > 700) {
          all = cases.slice();
          find();
          drawn = performance.now();
        }
      } while (page.nextPageToken);
      [all, held] = [cases, page];
    } finally {
      loading = false;
      find();
    }
  }

  return async (revision) => {
    latest = revision;
    // It is not awaited, so that a long read does not keep the user from leaving.
    if (!loading && (!held || all.length <= FOLLOWED)) guarded(load);
    else draw();
  };
}

export default { tab: "Cases", title: "Cases", create };
