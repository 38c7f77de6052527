"""GetStrategy: the observed Markov chain over plans, and the line that is preferred now."""

from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

import numpy as np

from casemate_server.history.preferences import compare
from casemate_server.history.recorder import History
from casemate_server.history.scope import Positions, Scope, ran, spread
from casemate_server.history.situations import RECENT, SAMPLE, logged
from casemate_server.history.slices import Reading
from casemate_server.log.earlier import EDGE, SLOTS
from casemate_server.messages import GetStrategyRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode
from casemate_server.state.columns import taken

_DECISIONS = 50_000
_PLANS = 50
_TRANSITIONS = 500
# Open episodes can leave parts of the chain that never reach each other. A rare jump joins them.
_DAMPING = 1 - 1e-6


class Transition(NamedTuple):
    weight: int
    # A plan's id, or empty for the start and the end.
    source: str
    target: str
    seen: int


class Steps(NamedTuple):
    """Each transition in the log, the latest last: the plans' codes, and its decision's position."""

    source: Positions
    target: Positions
    position: Positions
    # From 1, by the order of the decisions.
    weight: Positions


def steps_in(scope: Scope, positions: Positions) -> Steps:
    """A branch is one line of play. A plan tree has a branch for each subgoal, so its match is one line."""
    rows = taken(scope.decisions, positions)
    lines = np.where(
        np.isin(rows["match"], rows["match"][rows["parent"] != 0]), -rows["match"], rows["branch"]
    )
    order = np.lexsort((rows["number"], lines))
    lines, codes = lines[order], (rows["goal"].astype(np.int64) * SLOTS + rows["plan"])[order]
    first, last = np.diff(lines, prepend=0) != 0, np.diff(lines, append=0) != 0
    # The first that is here may have had others before it, and the last may have others to come.
    known = ~first | np.where(lines < 0, rows["number"][order] == -lines, rows["step"][order] == 0)
    since = bisect_left(scope.matches["tick"], rows["tick"][:1].sum())
    ends = last & np.isin(rows["match"][order], scope.matches["match"][since:])
    sources = np.append(np.where(first, EDGE, np.roll(codes, 1))[known], codes[ends])
    targets, ranks = np.append(codes[known], np.full(ends.sum(), EDGE)), np.append(order[known], order[ends])
    by_time = np.argsort(ranks, kind="stable")
    return Steps(sources[by_time], targets[by_time], positions[ranks[by_time]], ranks[by_time] + 1)


def _counted(steps: Steps, earlier_weight: int) -> list[tuple[int, int, int, int]]:
    """For each pair of codes, how often it was seen, and the sum of its weights."""
    codes, ends = np.unique(np.append(steps.source, steps.target), return_inverse=True)
    pairs, which, seen = np.unique(
        ends[: len(steps.source)] * len(codes) + ends[len(steps.source) :],
        return_inverse=True,
        return_counts=True,
    )
    weights = np.bincount(which, steps.weight + earlier_weight).astype(np.int64)
    columns = codes[pairs // max(len(codes), 1)], codes[pairs % max(len(codes), 1)], seen, weights
    return list(zip(*(each.tolist() for each in columns), strict=True))


def strategy(planner: Planner, message: Message) -> Reading[Message]:
    case_base, earlier = planner.case_base, planner.layer(History).earlier
    plans = case_base.definition.plans
    scope, marks = Scope(planner, decode(message, GetStrategyRequest).profile), dict(earlier.marks)
    positions = yield lambda: scope.latest(scope.decisions, _DECISIONS, ran)
    every: Steps = yield lambda: steps_in(scope, positions)
    # Those from before the log have been counted, and count until newer ones have filled the window.
    new = scope.decisions["serial"][every.position] > marks.get("decision", 0)
    counted = yield lambda: _counted(Steps(*(each[new] for each in every)), marks.get("made", 0))
    if len(positions) < _DECISIONS or not new.all():
        counted += earlier.transitions.get(scope.profile, [])

    def name(code: int) -> str:
        return "" if code == EDGE else case_base.numbered_goals[code // SLOTS].plan_ids[code % SLOTS]

    seen, weights, leaving = Counter[tuple[str, str]](), Counter[tuple[str, str]](), Counter[str]()
    for source, target, count, weight in counted:
        yield None
        if all(each in plans or not each for each in (name(source), name(target))):
            seen[pair := (name(source), name(target))] += count
            weights[pair] += weight
            leaving[pair[0]] += weight
    if not seen:
        return {}
    transitions = sorted((Transition(weights[pair], *pair, seen[pair]) for pair in seen), reverse=True)
    shares: dict[str, float] = yield lambda: _shares(transitions, leaving)
    line = yield from _preferred_line(planner, scope, every, transitions)
    listed = sorted({*shares, *line}, key=lambda plan: (-shares.get(plan, 0.0), plan))
    shown, on_line = {"", *listed[:_PLANS], *line}, set(zip(("", *line), (*line, ""), strict=True))
    among = [each for each in transitions if each.source in shown and each.target in shown]
    among[_TRANSITIONS:] = [each for each in among[_TRANSITIONS:] if (each.source, each.target) in on_line]
    return {
        "plans": [
            {"plan_id": plan, "goal": plans[plan].goal, "share": shares.get(plan, 0.0)}
            for plan in listed
            if plan in shown
        ],
        "transitions": [
            {"source": source, "target": target, "probability": weight / leaving[source], "count": count}
            for weight, source, target, count in among
        ],
        "preferred_line": line,
    }


def _preferred_line(
    planner: Planner, scope: Scope, steps: Steps, transitions: list[Transition]
) -> Reading[list[str]]:
    case_base, line, plan = planner.case_base, list[str](), ""
    while len(line) < _PLANS:
        code = EDGE
        if plan:
            goal = case_base.goals[case_base.definition.plans[plan].goal]
            code = goal.number * SLOTS + goal.slot_of[plan]
        after = np.flatnonzero((steps.source == code) & (steps.target != code))[-RECENT:]
        if len(after):
            plan = yield from _preferred_after(
                planner, scope, plan, steps.target[after], steps.position[after]
            )
        else:
            # The log has no situations to ask about, so the likeliest is taken.
            plan = next((each.target for each in transitions if each.source == plan != each.target), "")
        if not plan or plan in line:
            break
        line.append(plan)
    return line


def _preferred_after(
    planner: Planner, scope: Scope, before: str, codes: Positions, positions: Positions
) -> Reading[str]:
    """For the goal that came next most often. Empty if it was the end that did."""
    [(number, _)] = Counter((codes // SLOTS).tolist()).most_common(1)
    if number == EDGE or (goal := planner.case_base.numbered_goals[number]).position < 0:
        return ""
    sample = yield from logged(planner, scope, goal, spread(positions[codes // SLOTS == number], SAMPLE))
    comparison = yield from compare(planner, goal, scope.profile, sample)
    return comparison.preferred(other_than=before)


def _shares(transitions: list[Transition], leaving: Counter[str]) -> dict[str, float]:
    """The end of one episode is the start of the next, and so is a plan that nothing has followed yet."""
    # Imported here, so that a planner which nobody watches never loads SciPy's solvers.
    from scipy import sparse

    from casemate_server.learning.chains import Chain, stationary_distribution

    states = sorted({"", *leaving, *(each.target for each in transitions)})
    number = {state: position for position, state in enumerate(states)}
    moves = [
        (number[each.source], number[each.target], each.weight / leaving[each.source]) for each in transitions
    ]
    moves += [(number[state], 0, 1.0) for state in states[1:] if state not in leaving]
    sources, targets, chances = map(np.array, zip(*moves, strict=True))
    matrix = sparse.csr_array((chances, (sources, targets)), shape=(len(states), len(states)))
    shares = stationary_distribution(Chain(states, matrix, _DAMPING))[1:]
    return dict(zip(states[1:], (shares / shares.sum()).tolist(), strict=True))
