"""GetMatch: a match's rows in the log, as its decisions, outcomes and end in order."""

import math
from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np

from casemate_server import limits
from casemate_server.history.matches import Found, Matches
from casemate_server.history.recorder import CLOSED, DECIDED, ENDED, History
from casemate_server.history.scope import Positions, Rows, Scope
from casemate_server.history.slices import Reading
from casemate_server.learning.decisions import Decision
from casemate_server.log.records import LoggedDecision, Result
from casemate_server.messages import GetMatchRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode, position_of
from casemate_server.state.columns import taken

_EVENTS = 200
_REVISIONS = 8


def in_order(opened: Rows, closed: Rows, overlaps: Rows) -> Positions:
    """Sorts the openings and then the closings of decisions, which are given by number.

    Those that closed are in the order of that, each with how many later decisions had been made by then.
    """
    moments = np.append(2 * opened, 2 * np.maximum.accumulate(closed + overlaps) + 1)
    return np.argsort(moments, kind="stable")


class EventBuilder:
    """Turns one match's rows and open decisions into events."""

    def __init__(self, planner: Planner, scope: Scope, found: Found) -> None:
        self._planner, self._scope, self._history = planner, scope, planner.layer(History)
        self._match, name = found.match, found.match["episode_id"]
        number, details = self._match["first_decision"], self._history.details[found.private]
        self.waiting = list[tuple[int, Decision]]()
        if self._match["ended"]:
            self.had_trees, self._agents = details.agents.get(number) or (False, {})
            self.trees = details.trees.get(number) or []
        else:
            self._agents, self.trees = self._history.agents(name), self._history.trees(name)
            self.had_trees, episodes = bool(self.trees), planner.episodes
            for _, branch in episodes.branches(name):
                self.waiting += [(branch.number, episodes.open[each].decision) for each in branch.open]

    def _event(self, kind: str, number: int, moment: int) -> Message:
        revised, more = self._history.revisions.of(number, moment)
        revisions = msgspec.to_builtins(self._planner.case_base.revisions(revised))
        return {
            "kind": kind,
            "revisions": revisions[:_REVISIONS],
            "more_revisions": more or len(revisions) > _REVISIONS,
        }

    def _of_decision(self, kind: str, moment: int, number: int, goal: int, slot: int, case: int) -> Message:
        case_base = self._planner.case_base
        return self._event(kind, number, moment) | {
            "decision": number,
            "goal": case_base.numbered_goals[goal].name,
            "plan_id": case_base.numbered_goals[goal].plan_ids[slot],
            "case_id": case_base.id(case) if case >= 0 else "",
        }

    def _decided(self, event: Message, point: Rows, branch: int, goal: int, baseline: int) -> Message:
        case_base = self._planner.case_base
        point = np.pad(point, (0, case_base.columns.width - len(point)), constant_values=np.nan)
        unnamed = "" if branch == self._match["first_decision"] else str(branch)
        return event | {
            "situation": case_base.columns.known_situation(point),
            "branch": self._agents.get(branch, unnamed),
            "baseline": case_base.numbered_goals[goal].plan_ids[baseline] if baseline >= 0 else "",
        }

    def still_open(self, branch: int, decision: Decision) -> Message:
        choice = decision.choice
        event = self._of_decision(
            "KIND_DECISION", DECIDED, decision.number, choice.goal, choice.plan, decision.case
        )
        event |= {
            "expected_reward": decision.value,
            "explored": decision.explored,
            "observed": choice.observed,
        }
        return self._decided(event, np.frombuffer(decision.point), branch, choice.goal, choice.baseline)

    def opened(self, position: int) -> Message:
        row = LoggedDecision(*self._scope.decisions.item(position))
        event = self._of_decision("KIND_DECISION", DECIDED, row.number, row.goal, row.plan, row.case)
        event |= {"expected_reward": row.value, "explored": row.explored, "observed": row.observed}
        return self._decided(event, self._scope.points[position], row.branch, row.goal, row.baseline)

    def closed(self, position: int) -> Message:
        row = LoggedDecision(*self._scope.decisions.item(position))
        event = self._of_decision("KIND_OUTCOME", CLOSED, row.number, row.goal, row.plan, row.case)
        event["reward"] = row.global_reward + row.case_reward
        event["opponent_action"] = self._planner.log.name(row.opponent_action)
        return event | {"outcome": f"OUTCOME_{Result(row.result).name}"} if row.result else event

    def end(self) -> Message:
        event = self._event("KIND_END", self._match["first_decision"], ENDED)
        return event | {"reward": self._match["final_reward"]}


def get_match(planner: Planner, message: Message) -> Reading[Message]:
    request, earlier = decode(message, GetMatchRequest), planner.layer(History).earlier
    stop = position_of(request.page_token, "GetMatch") if request.page_token else math.inf
    matches = Matches(planner, request.profile)
    found, scope = (yield from matches.find(request)), matches.scope
    match, builder = found.match, EventBuilder(planner, scope, found)
    before = earlier.matches.get(str(match["first_decision"]))
    # What happened before the log began is stored as events.
    first, marks = before.events if before else [], dict(earlier.marks) if before else {}

    def own_rows() -> tuple[Positions, Rows]:
        decisions = scope.decisions
        own = np.flatnonzero(decisions["match"] == match["first_decision"])
        own = own[decisions["serial"][own] > marks.get("decision", 0)]
        return own, taken(decisions, own)

    positions, rows = yield own_rows
    waiting = [each for each in builder.waiting if each[1].number > marks.get("made", 0)]
    new = positions[rows["number"] > marks.get("made", 0)]
    opened = np.append(scope.decisions["number"][new], [each.number for _, each in waiting])
    order = yield partial(in_order, opened, rows["number"], rows["overlap"])

    whole = not before.dropped if before else _is_whole(rows, found)
    last = list[Callable[[], Message]]()
    earlier_reward = math.fsum(each.get("reward", 0.0) for each in first if each["kind"] == "KIND_OUTCOME")
    paid = (
        earlier_reward
        + (rows["global_reward"] + rows["case_reward"]).sum().item()
        + match.get("final_reward", 0.0)
    )
    if whole and not math.isclose(paid, match["reward"], rel_tol=1e-9, abs_tol=1e-9):
        last.append(lambda: {"kind": "KIND_TICK_REWARDS", "reward": match["reward"] - paid})
    if first and first[-1]["kind"] == "KIND_END":
        last.append(first[-1].copy)
        first = first[:-1]
    elif match["ended"]:
        last.append(builder.end)

    def event(index: int) -> Message:
        if index < len(first):
            return first[index]
        if (index := index - len(first)) >= len(order):
            return last[index - len(order)]()
        if (index := order.item(index)) < len(new):
            return builder.opened(new.item(index))
        if index < len(opened):
            return builder.still_open(*waiting[index - len(new)])
        return builder.closed(positions.item(index - len(opened)))

    start, events = yield from _page(event, int(min(stop, len(first) + len(order) + len(last))))
    return {
        "match": match,
        "events": events,
        "next_page_token": str(start) if start else "",
        "earlier_dropped": not (start or whole),
        "trees": builder.trees,
        "trees_dropped": not builder.trees and (builder.had_trees or bool(rows["parent"].any())),
    }


def _is_whole(rows: Rows, found: Found) -> bool:
    """Whether none of a match's rows has aged out."""
    return bool(
        np.array_equal(np.append(rows["previous_in_match"], found.last_row), np.append(0, rows["serial"]))
    )


def _page(event: Callable[[int], Message], stop: int) -> Reading[tuple[int, list[Message]]]:
    """The last events before `stop` that fit in a page, and the index of the first."""
    events, room = list[Message](), limits.PAGE_BYTES // 4
    while stop and len(events) < _EVENTS and room > 0:
        yield None
        events.append(event(stop := stop - 1))
        room -= len(msgspec.json.encode(events[-1]))
    return stop, events[::-1]
