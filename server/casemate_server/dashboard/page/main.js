// The frame: it keeps the page in step with the URL and the server, and says how true it is.

import { Answers } from "./answers.js";
import { release } from "./charts.js";
import { card, el, fill, note, options } from "./dom.js";
import { go, link, onChange, place } from "./place.js";
import { Recording, Refusal, Server, silence, sleep } from "./sources.js";
import { VIEWS } from "./views.js";

// After a refresh the page rests for a second, or four times as long as the refresh took.
const REST_MS = 1000;
const REST_FACTOR = 4;
const LONGEST_REST_MS = 60_000;

const byId = (id) => document.getElementById(id);
const recording = byId("recording") && (await Recording.read(byId("recording").textContent));
const source = recording ?? new Server((why) => report({ delay: why }));

let answers = null;
let shown = null;
// Why the page may not be up to date: an error, a call's delay, a pause that is being made, or a part read after it.
let trouble = {};
// When the pause was complete, if there is one.
let heldSince = null;
let wake = () => {};
// Counts the times that the user has asked for something else.
let turn = 0;

const subjectOf = ({ base, profile }) => JSON.stringify([base, profile]);

function statusOf({ error, delay, pausing, readLater }) {
  if (recording) return `Report of ${recording.made}${recording.profile && `, for ${recording.profile}`}`;
  if (delay === "silent" || ["unavailable", "unauthenticated"].includes(error?.code)) return "Not connected";
  if (delay === "limited") return "Slowed by the token's rate";
  if (error) return "Refused";
  if (!answers) return "Connecting…";
  if (pausing) return "Pausing…";
  if (!place().paused) return "Live";
  return readLater ? `Paused, but this was read later, at ${readLater.toLocaleTimeString()}` : "Paused";
}

function report(changes) {
  trouble = { ...trouble, ...changes };
  const error = trouble.delay === "silent" ? silence() : trouble.error;
  const signIn = error?.code === "unauthenticated";
  const elsewhere = ["not_found", "permission_denied"].includes(error?.code) && !answers && (place().base || place().profile);
  byId("problem").hidden = !error || (signIn && !sessionStorage.token);
  fill(byId("problem"), error?.message, elsewhere && [" ", el("a", link({ base: "", profile: "" }), "Go to the first page")]);
  byId("view").hidden = signIn;
  byId("view").classList.toggle("stale", Boolean(error));
  byId("sign-out").hidden = Boolean(recording) || signIn || !sessionStorage.token;
  if (signIn !== !byId("sign-in").hidden) {
    byId("sign-in").hidden = !signIn;
    if (signIn) byId("token").focus();
  }
  fill(byId("status"), statusOf(trouble));
}

function clear() {
  release(byId("view"));
  byId("view").replaceChildren();
  shown = null;
}

async function readOverview(at, isWanted) {
  const known = answers?.overview ?? {};
  const { edition, goals, features } = known;
  const fresh = await source.call("GetOverview", { edition }, at, isWanted);
  if (!isWanted()) return;
  const overview = { features: [], ...(fresh.edition === edition && { goals, features }), ...fresh };
  if (fresh.edition !== edition || fresh.revision !== known.revision) answers = new Answers(source, at, overview);
  byId("profile").placeholder = fresh.profile ?? "everybody";
  fill(byId("profiles"), options(fresh.profiles ?? []));
  if (fresh.edition !== edition) showCaseBases(fresh.name);
}

async function showCaseBases(current) {
  const list = (names) => {
    byId("base").replaceChildren(...options([...new Set([...names, current ?? ""])]));
    byId("base").value = current ?? "";
  };
  list([...byId("base").options].map(({ value }) => value).filter(Boolean));
  byId("base").parentElement.hidden = false;
  byId("profile").parentElement.hidden = byId("pause").hidden = Boolean(recording);
  // A token that is bound to a case base or a profile may not list them.
  const { names } = await source.call("ListCaseBases", {}, {}).catch(() => ({}));
  if (names && byId("base").value === (current ?? "")) list(names);
}

/** What a view is told. Once it is not wanted, its next call ends it. */
function contextOf(at, isWanted) {
  const { overview } = answers;
  const [from, times] = [answers, []];
  const call = async (method, request = {}) => {
    const { answer, time } = await from.get(method, request, isWanted);
    if (!isWanted()) throw new Refusal({ code: "aborted" });
    times.push(time);
    return answer;
  };
  const goal = overview.goals.includes(at.goal) ? at.goal : overview.goals[0];
  return { ...overview, base: overview.name, at, goal, call, times, recording, source, redraw: refreshNow, forget: (method) => from.forget(method) };
}

const unknownProfile = {
  read: async () => ({}),
  create: (body, { profile }) => () =>
    fill(body, card(`${profile} has not played`, "Nothing is known of this profile. Names are matched exactly, capitals included.", note(el("a", link({ profile: "" }), "See everybody's play")))),
};

function open(name, view, context) {
  const key = JSON.stringify([context.edition, name, context.goal, context.unknownProfile]);
  if (shown?.key === key) return;
  const { title, tab, perGoal } = VIEWS.get(name);
  const body = el("div");
  const goals = el("select", { id: "goal", change: () => go({ goal: goals.value, situation: "", x: "", y: "", plans: "", zoom: "" }) }, options(context.goals));
  const choosing = document.activeElement?.id === "goal";
  goals.value = context.goal;
  clear();
  byId("view").append(el("div", { class: "title" }, el("h1", null, title), perGoal && el("label", null, "Goal ", goals)), body);
  if (choosing) goals.focus();
  document.title = `${tab} · ${context.base} · Casemate`;
  shown = { key, draw: view.create(body, context) };
}

const nameOf = (at) => (VIEWS.has(at.view) ? at.view : "learning");

/** Reads what every view opens with, so that a pause holds them all at one moment. */
async function hold({ base, profile, goal, situation, x, y }) {
  const held = answers;
  const context = contextOf({ base, profile, goal, situation, x, y }, () => Boolean(place().paused) && answers === held);
  report({ pausing: true });
  await Promise.allSettled([...VIEWS.values()].map((view) => view.read(context)));
  if (answers === held) heldSince = place().paused ? new Date() : null;
  report({ pausing: false });
}

async function refresh(forced) {
  const [at, asked] = [place(), turn];
  const isWanted = () => asked === turn;
  if (!answers || !(at.paused || recording)) await readOverview(at, isWanted);
  if (!isWanted()) return;
  if (at.paused && !heldSince && !recording) await hold(at);
  if (!isWanted()) return;
  const context = contextOf(at, isWanted);
  const view = context.unknownProfile ? unknownProfile : VIEWS.get(nameOf(at));
  open(nameOf(at), view, context);
  if (forced || shown.from !== answers) {
    const [drawing, from] = [shown, answers];
    const data = await view.read(context);
    byId("view").hidden = false;
    await drawing.draw(data, context);
    drawing.from = from;
    let readLater = heldSince && context.times.findLast((time) => time > heldSince);
    if (readLater) {
      const { revision } = await source.call("GetOverview", { edition: context.edition }, at, isWanted);
      readLater = revision !== context.revision && readLater;
    }
    trouble.readLater = readLater;
  }
  if (isWanted()) report({ error: null });
}

function failed(error) {
  if (error.code === "aborted") return;
  if (!error.code) console.error(error);
  if (shown) shown.from = null;
  if (["not_found", "permission_denied"].includes(error.code) && !answers) showCaseBases(place().base);
  report({ error, delay: "" });
}

function refreshNow() {
  turn += 1;
  wake();
}

function follow() {
  const at = place();
  if (answers && subjectOf(at) !== subjectOf(answers.at)) {
    // What is on the page belongs to another case base or profile.
    clear();
    answers = heldSince = null;
  }
  if (!at.paused) heldSince = null;
  if (at.base && !answers) byId("base").value = at.base;
  if (byId("profile").dataset.shown !== (at.profile ?? "")) byId("profile").value = byId("profile").dataset.shown = at.profile ?? "";
  byId("pause").textContent = at.paused ? "Resume" : "Pause";
  const tabs = [...VIEWS].map(([view, { tab }]) => el("a", { ...link({ view }), "aria-current": view === nameOf(at) && "page" }, tab));
  fill(document.querySelector("nav"), tabs);
  if (shown && JSON.parse(shown.key)[1] !== nameOf(at)) clear();
  byId("view").ariaBusy = true;
  report({});
  refreshNow();
}

function useToken(token) {
  // A header can hold nothing but ASCII, and neither can a token.
  if (token) sessionStorage.token = token.trim().replace(/[^ -~]/g, "?");
  else sessionStorage.removeItem("token");
  byId("token").value = "";
  for (const list of ["base", "profiles"]) byId(list).replaceChildren();
  clear();
  answers = heldSince = null;
  follow();
}

onChange(follow);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refreshNow);
byId("base").addEventListener("change", ({ target }) => go({ base: target.value }));
byId("profile").addEventListener("change", ({ target }) => go({ profile: target.value }));
byId("pause").addEventListener("click", () => go({ paused: place().paused ? "" : "1" }, { replaces: true }));
byId("sign-out").addEventListener("click", () => useToken(""));
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  useToken(byId("token").value);
});

async function watch() {
  for (let last; ; ) {
    const [forced, started, asked] = [last !== turn, performance.now(), turn];
    const woken = new Promise((resolve) => (wake = resolve));
    const still = recording || document.hidden || !byId("sign-in").hidden || (place().paused && !trouble.error);
    last = turn;
    if (forced || !still) {
      await Promise.race([refresh(forced).catch((error) => asked === turn && failed(error)), woken]);
      byId("view").ariaBusy = last !== turn;
    }
    // A long wait for a server that was away is no reason to leave it alone now. Nor may "Live" go unchecked for long.
    const rest = trouble.error ? 0 : Math.min(REST_FACTOR * (performance.now() - started), LONGEST_REST_MS);
    const until = performance.now() + rest;
    await Promise.race([sleep(REST_MS), woken]);
    while (last === turn && performance.now() < until && !trouble.error) {
      if (!still) await Promise.race([source.call("GetOverview", { edition: answers?.overview.edition }, place()).catch((error) => error.code === "unavailable" && failed(error)), woken]);
      await Promise.race([sleep(Math.min(2 * REST_MS, until - performance.now())), woken]);
    }
  }
}

follow();
watch();
