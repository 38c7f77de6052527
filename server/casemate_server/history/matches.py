"""ListMatches and GetMatch."""

from itertools import islice

import msgspec
import numpy as np

from casemate.errors import NotFound
from casemate_server import limits
from casemate_server.casebase.cases import CaseBase
from casemate_server.history.log import DECIDED, ENDED, NO_EVENT, Ended, Event, Log, unpack
from casemate_server.history.recorder import History
from casemate_server.history.slices import Reading
from casemate_server.messages import GetMatchRequest, ListMatchesRequest
from casemate_server.names import quoted
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode, position_of

_OPEN, _ENDED = 20, 100
_EVENTS = 200
_REVISIONS = 8
# Looking through all open episodes for one profile's would hold up play.
_OPEN_SEARCHED = 5_000


def _ended(log: Log, profile: str) -> list[Ended]:
    """The latest first."""
    own = [each for each in log.ended.values() if profile in ("", each.match.profile)]
    return sorted(own, key=lambda each: -each.ordinal)


def _summary(entry: Ended) -> Message:
    match = entry.match
    return {
        "episode_id": entry.episode,
        "first_decision": match.first_decision,
        "profile": match.profile,
        "ended": entry.ordinal,
        "truncated": entry.truncated,
        "reward": match.reward,
        "decisions": match.decisions,
        "explored": match.explored,
    }


def list_matches(planner: Planner, message: Message) -> Reading[Message]:
    profile, log = decode(message, ListMatchesRequest).profile, planner.layer(History).log
    latest = islice(reversed(log.open.items()), _OPEN_SEARCHED)
    own = (Ended(episode, match, 0, False) for episode, match in latest if profile in ("", match.profile))
    listed = [*islice(own, _OPEN), *_ended(log, profile)[:_ENDED]]
    yield None
    return {"matches": list(map(_summary, listed))}


def _find(log: Log, request: GetMatchRequest) -> Ended:
    episode = request.episode_id
    candidates = [Ended(episode, log.open[episode], 0, False)] if episode in log.open else []
    for entry in (*candidates, *_ended(log, request.profile)):
        allowed = request.profile in ("", entry.match.profile)
        if allowed and entry.episode == episode and request.first_decision in (0, entry.match.first_decision):
            return entry
    raise NotFound(f"episode {quoted(episode)} is unknown, or ended too long ago to be kept")


def get_match(planner: Planner, message: Message) -> Reading[Message]:
    request, history = decode(message, GetMatchRequest), planner.layer(History)
    log, token = history.log, request.page_token
    position, entry = position_of(token, "GetMatch") if token else None, _find(log, request)
    match, start = entry.match, entry.match.last_event if position is None else position
    kept = list(islice(log.back_from(start, match), _EVENTS + 1))
    trees = log.trees.get(str(match.first_decision), []) if entry.ordinal else history.trees(entry.episode)
    events: list[Message] = []
    room = limits.PAGE_BYTES // 4
    for event in kept[:_EVENTS]:
        yield None
        events.append(_show(planner.case_base, event, match.layout == history.layout))
        if (room := room - len(msgspec.json.encode(events[-1]))) < 0:
            break
    more = len(kept) > len(events)
    return {
        "match": _summary(entry),
        "events": events[::-1],
        "next_page_token": str(kept[len(events)].number) if more else "",
        "earlier_dropped": not more and (kept[-1].previous if kept else start) != NO_EVENT,
        "trees": trees,
    }


def _show(case_base: CaseBase, event: Event, same_layout: bool) -> Message:
    revisions = case_base.show_revisions(unpack(event.revisions) if event.revisions else [], _REVISIONS + 1)
    more = event.more_revisions or len(revisions) > _REVISIONS
    shown: Message = {"revisions": revisions[:_REVISIONS], "more_revisions": more}
    if event.kind == ENDED:
        return shown | {"kind": "KIND_END", "reward": event.reward}
    goal, _, slot = case_base.place(event.case)
    shown |= {
        "decision": event.decision,
        "goal": goal.name,
        "plan_id": goal.plan_ids[slot],
        "case_id": case_base.id(event.case),
    }
    if event.kind != DECIDED:
        outcome = {"outcome": event.kind} if event.kind else {}
        return shown | outcome | {"kind": "KIND_OUTCOME", "reward": event.reward}
    point = np.array(
        np.frombuffer(event.point) if event.point and same_layout else case_base.point(event.case)
    )
    for column in case_base.columns.all:
        # A symbol that was never given a code has no spelling.
        if column.symbols is not None and point[column.start] < 0:
            point[column.start] = np.nan
    return shown | {
        "kind": "KIND_DECISION",
        "situation": case_base.columns.situation(point),
        "branch": event.branch,
        "expected_reward": event.reward,
        "explored": event.explored,
    }
