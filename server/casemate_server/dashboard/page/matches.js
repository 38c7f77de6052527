// What happened in that match? Its decisions, rewards and revisions in order, and its plan tree.

import { card, el, fill, note, scrolling, tag } from "./dom.js";
import { count, counted, moment, pairs, signed, word } from "./format.js";
import { go, link, place } from "./place.js";
import { howToStart, readStart } from "./start.js";
import { tone, tree } from "./tree.js";

const RESULTS = { "": "any", won: "won", lost: "lost", drawn: "no winner", truncated: "cut short" };
const LATEST = { episode: "", first: "", page: "" };

const titleOf = (match) => (match.ended ? `Match ${count(match.ended)}` : "In progress");

/** By the final reward alone: a match can pay well along the way, and still be lost. */
function resultOf({ ended, finalReward = 0, truncated }) {
  if (finalReward) return el("span", { class: finalReward > 0 ? "good" : "bad" }, finalReward > 0 ? "won" : "lost");
  return el("span", { class: "note" }, ended && (truncated ? RESULTS.truncated : RESULTS.drawn));
}

function entry(match, current) {
  const facts = [`reward ${signed(match.reward)}`, counted(match.decisions, "decision"), match.profile, match.variant && `variant ${match.variant}`, match.time && moment(match.time)];
  const target = link({ episode: match.episodeId, first: match.firstDecision, page: "" });
  return el(
    "li",
    null,
    el(
      "a",
      { ...target, title: match.episodeId, "aria-current": match.firstDecision === current && "true" },
      el("span", null, titleOf(match)),
      resultOf(match),
      el("span", { class: "note facts" }, facts.filter(Boolean).join(" · ")),
    ),
  );
}

function happening(event, branches, { recording }) {
  if (event.kind === "KIND_END") return el("strong", null, "The match ended");
  if (event.kind === "KIND_TICK_REWARDS") return ["Paid along the way", el("div", { class: "note" }, "All the global_reward or change of power that was sent with the plan tree's ticks.")];
  if (event.kind === "KIND_OUTCOME") {
    const outcome = event.outcome ? word(event.outcome) : "was still running";
    return [`${event.planId} `, el("span", { class: tone(outcome) }, outcome), event.opponentAction && el("span", { class: "note" }, ` against ${event.opponentAction}`)];
  }
  const target = !recording && { ...link({ view: "why", goal: event.goal, situation: JSON.stringify(event.situation ?? {}) }), title: "See the choice in this situation as it would be now" };
  const departure = event.baseline && event.baseline !== event.planId && `the baseline was ${event.baseline}`;
  return [
    `${event.goal}: `,
    el("a", target || null, el("strong", null, event.planId)),
    el("span", { class: "note" }, ` expecting ${signed(event.expectedReward)}`),
    event.explored && tag("explored"),
    event.observed && tag("the game chose"),
    el("div", { class: "note" }, [branches && event.branch && `for ${event.branch}`, pairs(event.situation), departure].filter(Boolean).join(" · ")),
  ];
}

function revised({ revisions, moreRevisions }) {
  const change = ({ caseId, before, after }) => {
    // A change too small for two decimals is still shown.
    const text = signed(before) === signed(after) ? `${signed(after)} (${signed(after - before)})` : `${signed(before)} → ${signed(after)}`;
    return el("span", null, `${caseId} ${text}`);
  };
  return revisions && el("div", { class: "note revised" }, el("span", null, "Revised:"), revisions.map(change), moreRevisions && el("span", null, "and more"));
}

function events({ events: list, trees }, context) {
  const row = (event) =>
    el(
      "tr",
      { class: event.kind !== "KIND_OUTCOME" && "first" },
      el("td", { class: "note" }, event.decision && count(event.decision)),
      el("td", { class: "wrap" }, happening(event, !trees, context), revised(event)),
      el("td", { class: "number" }, event.reward !== undefined && signed(event.reward)),
    );
  const head = ["No.", "Event", "Reward"].map((title) => el("th", { scope: "col", class: title === "Reward" && "number" }, title));
  return scrolling("Events", el("table", { class: "events" }, el("thead", null, el("tr", null, head)), el("tbody", null, list.map(row))));
}

function story(page, context) {
  const { match, nextPageToken, earlierDropped, treesDropped, trees = [] } = page;
  const here = { episode: match.episodeId, first: match.firstDecision };
  const facts = [
    match.episodeId ? `Episode ${match.episodeId}` : "Played in another copy",
    match.profile && `for ${match.profile}`,
    `reward ${signed(match.reward)}`,
    `${count(match.explored)} of ${counted(match.decisions, "decision")} explored`,
  ];
  const earlier = nextPageToken && (context.recording ? "Earlier events are not in the report." : el("a", link({ ...here, page: nextPageToken }), "Earlier events"));
  return [
    trees.map(({ agentId, nodes = [] }) =>
      card(agentId ? `Plan tree of ${agentId}` : "Plan tree", match.ended && "As it stood when the match ended.", el("div", { class: "tall" }, scrolling("Plan tree", tree(nodes)))),
    ),
    card(
      titleOf(match),
      facts.filter(Boolean).join(" · "),
      treesDropped && note("Its plan tree is no longer kept: only the latest matches' are."),
      (earlier || earlierDropped) && note(earlier || "Earlier events are no longer kept."),
      page.events && events(page, context),
      context.at.page && note(el("a", link({ ...here, page: "" }), "Latest events")),
    ),
  ];
}

async function read(context) {
  const { call, at } = context;
  const result = at.result && Object.hasOwn(RESULTS, at.result) ? `RESULT_${at.result.toUpperCase()}` : undefined;
  const list = await call("ListMatches", { pageToken: at.before, result, variant: at.variant, episodeContains: at.find });
  const { episodeId, firstDecision } = at.first || at.episode ? { episodeId: at.episode, firstDecision: at.first } : (list.matches?.[0] ?? {});
  const gone = (error) => (error.code === "not_found" ? { gone: error.message } : Promise.reject(error));
  const page = (firstDecision || episodeId) && (await call("GetMatch", { episodeId, firstDecision, pageToken: at.page }).catch(gone));
  const none = !page && !(result || at.variant || at.find || at.before || list.earlierDropped);
  return { list, page, start: none && (await readStart(context)) };
}

function listing({ matches = [], nextPageToken, earlierDropped }, current, { at, recording }) {
  const older = nextPageToken && (recording ? "Older matches are not in the report." : el("a", link({ before: nextPageToken, ...LATEST }), "Older matches"));
  return [
    !recording && note(at.first || at.before ? el("a", link({ before: "", ...LATEST }), "Follow the latest") : "Following the latest."),
    matches.length ? el("ul", { class: "matches" }, matches.map((match) => entry(match, current))) : note("No match is like that."),
    (older || earlierDropped) && note(older || "Older matches are no longer kept. They still count in the learning curve."),
  ];
}

function create(body, { recording }) {
  const filter = (key, control) => {
    control.addEventListener("change", () => go({ [key]: control.value, before: "", ...LATEST }));
    return [key, control];
  };
  const results = el("select", null, Object.entries(RESULTS).map(([value, text]) => el("option", { value }, text)));
  const filters = { Result: filter("result", results), ...(!recording && { Variant: filter("variant", el("input")), "Episode id": filter("find", el("input")) }) };
  const [empty, list, told] = [el("div"), el("div"), el("div")];
  const controls = el("div", { class: "fields three" }, Object.entries(filters).map(([title, [, control]]) => el("label", null, title, control)));
  const full = el("div", { class: "split reverse", hidden: true }, card("Matches", "Won and lost are Casemate's, by the final reward.", controls, list), told);
  body.append(empty, full);

  return ({ list: listed, page, start }, context) => {
    full.hidden = Boolean(start);
    fill(empty, start && howToStart("No match has been played yet", start, context));
    for (const [key, control] of Object.values(filters)) if (document.activeElement !== control) control.value = place()[key] ?? "";
    fill(list, listing(listed, page?.match?.firstDecision, context));
    fill(told, page && (page.gone ? card("This match is not kept", page.gone) : story(page, context)));
  };
}

export default { tab: "Matches", title: "What happened in that match?", read, create };
