"""ListFindings: signs that something is wrong, each with what to do."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.casebase.columns import UNKNOWN, Column
from casemate_server.casebase.features import Floats
from casemate_server.history.changes import latest_change, residuals
from casemate_server.history.scope import Flags, Rows, Scope, ran
from casemate_server.history.slices import Reading
from casemate_server.messages import ListFindingsRequest
from casemate_server.names import quoted
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode
from casemate_server.state.columns import taken

# It looks at so many of the latest decisions, and at so many values of their features.
_DECISIONS, _VALUES = 20_000, 1_000_000
# Fewer decisions, matches or lost results than these prove nothing.
_FEW_DECISIONS, _FEW_MATCHES, _FEW_LOST = 50, 20, 5
_OFTEN = 0.05
_OF_A_KIND = 10
_KINDS = "CHANGE", "CONSTANT_REWARD", "NO_RESULT", "OUT_OF_RANGE", "NEVER_ON_OFFER", "CONSTANT_FEATURE"


class Finding(NamedTuple):
    kind: str
    subject: str
    seen: str
    advice: str


def list_findings(planner: Planner, message: Message) -> Reading[Message]:
    case_base, scope = planner.case_base, Scope(planner, decode(message, ListFindingsRequest).profile)
    positions = yield lambda: scope.latest(scope.decisions, _DECISIONS)
    rows = yield lambda: taken(scope.decisions, positions)
    found: list[Finding] = yield lambda: list(_of_rewards(scope, rows, case_base.settings.discount))
    for goal in case_base.goals.values():
        own = np.flatnonzero(rows["goal"] == goal.number)
        offered = yield lambda own=own: scope.offered(positions[own]).any(axis=0)  # type: ignore[misc]
        stalled = {} if scope.profile else planner.chooser.stalls.of(goal)
        found += islice(_without_results(goal, rows["plan"][own], ran(rows)[own], stalled), _OF_A_KIND)
        if len(own) >= _FEW_DECISIONS:
            latest = scope.points[positions[own[-1]]]
            found += islice(_never_on_offer(case_base, goal, offered, len(own), latest), _OF_A_KIND)
    points = yield lambda: scope.points[positions[-max(_VALUES // scope.points.shape[1], _FEW_DECISIONS) :]]
    for column in case_base.columns.all if len(points) >= _FEW_DECISIONS else ():
        yield None
        found += _of_feature(column, points)
    listed = [
        each._asdict() | {"kind": f"KIND_{kind}"}
        for kind in _KINDS
        for each in [each for each in found if each.kind == kind][:_OF_A_KIND]
    ]
    return {"findings": listed, "decisions": len(rows)}


def _of_rewards(scope: Scope, rows: Rows, gamma: float) -> Iterator[Finding]:
    rows = taken(rows, np.flatnonzero(ran(rows)))
    matches = taken(
        scope.matches, scope.latest(scope.matches, _DECISIONS, lambda some: some["decisions"] > 0)
    )
    stretches = residuals(rows, matches, gamma)
    if change := latest_change(stretches):
        position = stretches.last[change.start]
        ordinals = matches["ordinal"][(matches["match"] == rows["match"][position]) & ~matches["private"]]
        when = (
            f"Around match {ordinals[0]:,}"
            if len(ordinals)
            else f"About {len(rows) - position:,} decisions ago"
        )
        yield Finding(
            "CHANGE",
            "",
            f"The game seems to have changed. {when}, play began to earn {abs(change.mean):.3g}"
            f" {'less' if change.mean < 0 else 'more'} than expected.",
            "Look for a patch, a new kind of player or a change in the rewards at that time. If a plan now"
            " works differently and learning has not caught up, reset that plan.",
        )
    paid, what = matches["reward"], "matches"
    if len(matches) < _FEW_MATCHES:
        paid, what = rows["global_reward"] + rows["case_reward"], "decisions"
        if len(rows) < 2 * _FEW_DECISIONS or matches["final_reward"].any() or rows["reward_under"].any():
            return
    # A game that has been mastered pays the same too, but it did not at first.
    first = scope.matches["reward"][scope.sees(scope.matches) & (scope.matches["decisions"] > 0)]
    if np.allclose(np.append(paid, first[: _DECISIONS * (what == "matches")]), paid[0], atol=0):
        yield Finding(
            "CONSTANT_REWARD",
            "",
            f"All of the last {len(paid):,} {what} earned {paid[0]:g},"
            " so no plan can prove better than another.",
            "Send a reward that depends on how play went: a final_reward of 1 for a win and -1 for a loss,"
            " or a case_reward with each outcome.",
        )


def _without_results(goal: Goal, slots: Rows, did_run: Flags, stalled: dict[int, int]) -> Iterator[Finding]:
    chosen, finished = (np.bincount(slots, each, len(goal.plan_ids)) for each in (None, did_run))
    cancelled = {
        slot: int(chosen[slot]) for slot in np.flatnonzero((chosen >= _FEW_LOST) & (finished == 0)).tolist()
    }
    for slot, count in (cancelled | stalled).items():
        if goal.is_offered[slot]:
            yield Finding(
                "NO_RESULT",
                goal.plan_ids[slot],
                f"The plan {quoted(goal.plan_ids[slot])} got no result"
                f" the last {count:,} times that it was chosen.",
                "Check that the game can run it, and that it reports an outcome and ends the match"
                " afterwards. If it can run only sometimes, say when with requires or plan_ids.",
            )


def _never_on_offer(
    case_base: CaseBase, goal: Goal, offered: Flags, count: int, latest: Floats
) -> Iterator[Finding]:
    definition = case_base.definition
    values = definition.reader.read(case_base.columns.allowed(case_base.columns.known_situation(latest)))
    for plan, slot in goal.slot_of.items():
        if not offered[slot]:
            condition = definition.requirements.get(plan)
            seen = values | definition.plan_features.get(plan, {})
            advice = (
                "Unless it is new, the game leaves it out: check plan_ids and options, or remove the plan."
            )
            if condition and not condition.holds(seen):
                advice = (
                    f"Loosen its requires, or send what that asks for. Last time, {condition.failures(seen)}."
                )
            text = f"The plan {quoted(plan)} was not on offer in its goal's last {count:,} decisions."
            yield Finding("NEVER_ON_OFFER", plan, text, advice)


def _of_feature(column: Column, points: Floats) -> Iterator[Finding]:
    own, name = points[:, column.start : column.start + column.width], quoted(column.name)
    given = ~np.isnan(own[:, 0])
    if not given.any():
        seen = f"The feature {name} was not sent with any of the last {len(own):,} decisions."
        yield Finding(
            "CONSTANT_FEATURE",
            column.name,
            seen,
            "Send it in the situation, or remove it from the case base.",
        )
    elif given.all() and (own == own[0]).all() and not (column.symbols and own[0, 0] == UNKNOWN):
        value = quoted(column.show(points[0].tolist()))
        seen = f"The feature {name} was {value} in all of the last {len(own):,} decisions."
        advice = (
            "Nothing can be learned from it. Check that the game updates it, or remove it from the case base."
        )
        yield Finding("CONSTANT_FEATURE", column.name, seen, advice)
    if column.numeric and column.feature.type in ("number", "position") and given.any():
        (low, high), sent = np.array(column.numeric.bounds).T, own[given]
        if (share := ((sent < low) | (sent > high)).any(axis=1).mean()) >= _OFTEN:
            spans = zip(np.minimum(sent.min(axis=0), low), np.maximum(sent.max(axis=0), high), strict=True)
            wider = ", ".join(f"[{least:g}, {most:g}]" for least, most in spans)
            wider = wider if column.width == 1 else f"[{wider}]"
            yield Finding(
                "OUT_OF_RANGE",
                column.name,
                f"The feature {name} was outside its range in {share:.0%}"
                f" of the last {len(sent):,} decisions that had it.",
                f"Check its units in the game, or widen its range to {wider}.",
            )
