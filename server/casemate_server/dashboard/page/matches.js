// What happened in that match? Its decisions, rewards and revisions in order, and its plan tree.

import { card, el, fill, note, scrolling, tag } from "./dom.js";
import { count, counted, pairs, signed, word } from "./format.js";
import { howToStart } from "./start.js";
import { tone, tree } from "./tree.js";

const titleOf = (match) => (match.ended ? `Match ${count(match.ended)}` : "In progress");

function entry(match, current, link) {
  const href = link({ episode: match.episodeId, first: match.firstDecision });
  const facts = [counted(match.decisions, "decision"), match.truncated && "truncated", match.profile].filter(Boolean);
  return el(
    "li",
    null,
    el(
      "a",
      { href, title: match.episodeId, "aria-current": match.firstDecision === current && "true" },
      el("span", null, titleOf(match)),
      el("span", { class: match.reward < 0 ? "bad" : match.reward > 0 && "good" }, signed(match.reward)),
      el("span", { class: "note" }, facts.join(" · ")),
    ),
  );
}

function happening(event, branches, { link, recording }) {
  if (event.kind === "KIND_END") return el("strong", null, "The match ended");
  if (event.kind === "KIND_OUTCOME") {
    const outcome = event.outcome ? word(event.outcome) : "was still running";
    return [`${event.planId} `, el("span", { class: tone(outcome) }, outcome)];
  }
  const href = !recording && link({ view: "why", goal: event.goal, situation: JSON.stringify(event.situation ?? {}) });
  return [
    `${event.goal}: `,
    el("a", { href, title: href && "See the choice in this situation as it would be now" }, el("strong", null, event.planId)),
    el("span", { class: "note" }, ` expecting ${signed(event.expectedReward)}`),
    event.explored && tag("explored"),
    el("div", { class: "note" }, [branches && event.branch && `for ${event.branch}`, pairs(event.situation)].filter(Boolean).join(" · ")),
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
  const { match, nextPageToken, earlierDropped, trees = [] } = page;
  const here = { episode: match.episodeId, first: match.firstDecision };
  const facts = [`Episode ${match.episodeId}`, match.profile && `for ${match.profile}`, `reward ${signed(match.reward)}`, `${count(match.explored)} of ${counted(match.decisions, "decision")} explored`];
  const earlier = nextPageToken && (context.recording ? "Earlier events are not in the report." : el("a", { href: context.link({ ...here, page: nextPageToken }) }, "Earlier events"));
  return [
    trees.map(({ agentId, nodes = [] }) =>
      card(agentId ? `Plan tree of ${agentId}` : "Plan tree", match.ended && "As it stood when the match ended.", el("div", { class: "tall" }, scrolling("Plan tree", tree(nodes)))),
    ),
    card(
      titleOf(match),
      facts.filter(Boolean).join(" · "),
      (earlier || earlierDropped) && note(earlier ?? "Earlier events are no longer kept."),
      page.events && events(page, context),
      context.place().page && note(el("a", { href: context.link(here) }, "Latest events")),
    ),
  ];
}

function create(body, context) {
  const { call, place, link, recording } = context;
  return async () => {
    const { matches } = await call("ListMatches");
    if (!matches) return fill(body, howToStart("No match has been played yet", context));
    const at = place();
    const [episodeId, firstDecision] = at.episode ? [at.episode, at.first] : [matches[0].episodeId, matches[0].firstDecision];
    const told = await call("GetMatch", { episodeId, firstDecision, pageToken: at.page }).then(
      (page) => story(page, context),
      (error) => (error.code === "not_found" ? card("This match is not kept", error.message) : Promise.reject(error)),
    );
    const following = !recording && note(at.episode ? el("a", { href: link({}) }, "Follow the latest") : "Following the latest.");
    const list = el("ul", { class: "matches" }, matches.map((match) => entry(match, firstDecision, link)));
    fill(body, el("div", { class: "split reverse" }, card("Recent matches", null, following, list), el("div", null, told)));
  };
}

export default { tab: "Matches", title: "What happened in that match?", create };
