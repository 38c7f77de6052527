// The frame: which view is shown, for which case base, profile and goal, and when it is refreshed.

import cases from "./cases.js";
import { release } from "./charts.js";
import { el, fill, options } from "./dom.js";
import learning from "./learning.js";
import map from "./map.js";
import matches from "./matches.js";
import preferences from "./preferences.js";
import { Recording, Refusal, Server } from "./sources.js";
import strategy from "./strategy.js";
import why from "./why.js";

const VIEWS = new Map(Object.entries({ learning, preferences, strategy, map, why, matches, cases }));
// After a refresh the page rests for a second, or four times as long as the refresh took.
const REST_MS = 1000;
const REST_FACTOR = 4;

const byId = (id) => document.getElementById(id);
const recording = byId("recording") && (await Recording.read(byId("recording").textContent));
const source = recording ?? new Server();

let overview = null;
let shown = null;
let paused = false;
let wake = () => {};
// Counts the times that the user has asked for something else.
let turn = 0;

/** What is shown is in the URL's fragment, so that Back works and a link can be shared. */
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function link(changes) {
  const { base, profile, view, goal } = place();
  return `#${new URLSearchParams(Object.entries({ base, profile, view, goal, ...changes }).filter(([, value]) => value))}`;
}

const go = (changes) => void (location.hash = link(changes));

function refreshNow() {
  turn += 1;
  wake();
}

/** A refresh that the user has overtaken stops at its next answer, wherever it was. */
async function ask(method, request, at, isWanted) {
  const asked = turn;
  const answer = source.call(method, request, at);
  await Promise.allSettled([answer]);
  if (isWanted ? isWanted() : asked === turn) return answer;
  throw new Refusal({ code: "aborted" });
}

async function readOverview(at) {
  const key = JSON.stringify([at.base, at.profile]);
  const known = overview?.key === key ? overview : {};
  const { edition, goals, features } = known;
  const fresh = await ask("GetOverview", { edition }, at);
  overview = { features: [], ...(fresh.edition === edition && { goals, features }), ...fresh, key };
  byId("profile").placeholder = fresh.profile ?? "everybody";
  fill(byId("profiles"), options(fresh.profiles ?? []));
  if (fresh.edition !== edition) await showCaseBases(fresh.name);
}

async function showCaseBases(current) {
  // A token that is bound to a case base or a profile may not list them.
  const { names = [] } = await source.call("ListCaseBases", {}, {}).catch(() => ({}));
  byId("base").replaceChildren(...options([...new Set([...names, current ?? ""])]));
  byId("base").value = current ?? "";
  byId("base").parentElement.hidden = false;
  byId("profile").parentElement.hidden = Boolean(recording);
  byId("pause").hidden = Boolean(recording);
}

function open(at) {
  const name = VIEWS.has(at.view) ? at.view : "learning";
  const goal = overview.goals.includes(at.goal) ? at.goal : overview.goals[0];
  const view = VIEWS.get(name);
  const tabs = [...VIEWS].map(([id, { tab }]) => el("a", { href: link({ view: id }), "aria-current": id === name && "page" }, tab));
  fill(document.querySelector("nav"), tabs);
  const key = JSON.stringify([overview.key, overview.edition, name, goal]);
  if (shown?.key === key) return;

  const body = el("div");
  // A `lasting` call outlives the refresh that made it, though not its view.
  const call = (method, request = {}, { lasting } = {}) => ask(method, request, at, lasting && (() => body.isConnected));
  const context = { call, base: overview.name, goal, features: overview.features, recording, place, link, go, guarded };
  const goals = el("select", { id: "goal", change: () => go({ goal: goals.value }) }, options(overview.goals));
  const title = el("div", { class: "title" }, el("h1", null, view.title), view.perGoal && el("label", null, "Goal ", goals));
  const choosing = document.activeElement?.id === "goal";
  goals.value = goal;
  release(byId("view"));
  byId("view").replaceChildren(title, body);
  if (choosing) goals.focus();
  document.title = `${view.tab} · ${overview.name} · Casemate`;
  shown = { key, refresh: view.create(body, context) };
}

function showProblem(error) {
  const signIn = error?.code === "unauthenticated";
  byId("problem").hidden = !error || (signIn && !sessionStorage.token);
  byId("problem").textContent = error?.message ?? "";
  byId("view").hidden = signIn;
  if (signIn !== !byId("sign-in").hidden) {
    byId("sign-in").hidden = !signIn;
    if (signIn) byId("token").focus();
  }
  const made = recording && `Report of ${recording.made}${recording.profile && `, for ${recording.profile}`}`;
  fill(byId("status"), made ?? (error?.code === "unavailable" || signIn ? "Not connected" : paused ? "Paused" : "Live"));
}

/** Runs a task. If it fails, the page says why and tries again at the next refresh. */
async function guarded(task) {
  try {
    await task();
  } catch (error) {
    if (shown) shown.whole = false;
    if (error.code !== "aborted") showProblem(error);
    if (!error.code) console.error(error);
  }
}

async function refresh(forced) {
  const at = place();
  try {
    await readOverview(at);
  } catch (error) {
    if (["not_found", "permission_denied"].includes(error.code)) {
      // What is on the page belongs to another case base or profile.
      release(byId("view"));
      byId("view").replaceChildren();
      overview = shown = null;
      await showCaseBases();
    }
    throw error;
  }
  open(at);
  byId("view").hidden = false;
  if (forced || shown.revision !== overview.revision || !shown.whole) {
    Object.assign(shown, { revision: overview.revision, whole: true });
    await shown.refresh(overview.revision);
  }
  showProblem(null);
}

function follow() {
  byId("profile").value = place().profile ?? "";
  refreshNow();
}

addEventListener("hashchange", follow);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refreshNow);
byId("base").addEventListener("change", ({ target }) => go({ base: target.value, profile: "", goal: "" }));
byId("profile").addEventListener("change", ({ target }) => go({ profile: target.value }));
byId("pause").addEventListener("click", ({ target }) => {
  paused = !paused;
  target.textContent = paused ? "Resume" : "Pause";
  refreshNow();
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header can hold nothing but ASCII, and neither can a token.
  sessionStorage.token = byId("token").value.trim().replace(/[^ -~]/g, "?");
  byId("token").value = "";
  refreshNow();
});

async function watch() {
  for (let last; ; ) {
    const [forced, started] = [last !== turn, performance.now()];
    const woken = new Promise((resolve) => (wake = resolve));
    last = turn;
    if (forced || !(recording || paused || document.hidden || !byId("sign-in").hidden)) {
      byId("view").ariaBusy = forced;
      await Promise.race([guarded(() => refresh(forced)), woken]);
      byId("view").ariaBusy = last !== turn;
    }
    const rest = Math.min(Math.max(REST_MS, REST_FACTOR * (performance.now() - started)), 60 * REST_MS);
    await Promise.race([new Promise((resolve) => setTimeout(resolve, rest)), woken]);
  }
}

follow();
watch();
