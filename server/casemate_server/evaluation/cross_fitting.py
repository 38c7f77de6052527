"""Asks what frozen play would do in each logged decision, of a model that has not learned from its match.

This is cross-fitting (Chernozhukov and others, 2018). It changes the planner's log while it runs, so it is
for a copy.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from casemate.errors import FailedPrecondition, InvalidArgument
from casemate_server import progress
from casemate_server.evaluation.matches import Matches
from casemate_server.evaluation.off_policy import Choices
from casemate_server.learning.protocol import Floats
from casemate_server.log.joining import Rows
from casemate_server.log.records import Result
from casemate_server.messages import RetrieveCaseRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND

# The models are compared on so many decisions.
_COMPARED = 2_000


class _Answer(NamedTuple):
    # Slot -1: today's case base has no answer, so the game falls back on its own.
    plan: int = -1
    agrees: bool = True
    # Its place among the candidates, and the values of them all.
    position: int = 0
    values: Floats = np.zeros(1)


def frozen_choices(planner: Planner, matches: Matches, folds: int) -> Choices:
    places = np.arange(len(matches.match))
    # Drawn, since games often alternate sides or maps.
    fold_of = np.random.default_rng(0).permutation(len(matches.ends)) % folds
    with progress.step("Cross-fitting", folds + 1) as advance:
        sample = np.random.default_rng(0).permutation(places)[:_COMPARED]
        shipped, answers = dict(_answers(planner, matches, sample)), dict[int, _Answer]()
        for fold in range(folds):
            advance(fold + 1)
            with _without(planner, matches.ends["match"][fold_of == fold]):
                answers.update(_answers(planner, matches, places[fold_of[matches.match] == fold]))
    found = [answers[place] for place in places.tolist()]
    return Choices(
        np.array([each.plan for each in found]),
        np.array([each.agrees for each in found]),
        np.array([each.values[each.position] for each in found]),
        _instability(matches, shipped, found),
    )


def _instability(matches: Matches, shipped: dict[int, _Answer], judged: list[_Answer]) -> float:
    """How far the model that has learned from every match may be from the judged ones, as a variance.

    Where two choose differently, each values its own choice above the other's, and either may be right.
    """
    gaps, goals = defaultdict[tuple[int, int, int], float](float), matches.decisions["goal"]
    for place, one in shipped.items():
        if one.position != (other := judged[place]).position and len(one.values) == len(other.values):
            apart = one.values - other.values
            gaps[goals.item(place), one.plan, other.plan] += apart[one.position] - apart[other.position]
    per_match = len(judged) / len(shipped) / len(matches.ends)
    return float(sum((gap / 2 * per_match) ** 2 for gap in gaps.values()))


@contextmanager
def _without(planner: Planner, numbers: Rows) -> Iterator[None]:
    """As if the decisions of these matches had been cancelled."""
    log = planner.log

    def put(decisions: Rows, ends: Rows) -> None:
        log.decisions.replace(decisions)
        log.matches.replace(ends)
        planner.learning.invalidate()

    before = log.decisions.rows, log.matches.rows
    decisions, ends = (rows.copy() for rows in before)
    decisions["result"][np.isin(decisions["match"], numbers)] = Result.CANCELLED
    ends["decisions"][np.isin(ends["match"], numbers)] = 0
    planner.change(put, decisions, ends, tidy=False)
    try:
        yield
    finally:
        planner.change(put, *before, tidy=False)


def _answers(planner: Planner, matches: Matches, places: Rows) -> Iterator[tuple[int, _Answer]]:
    logged, known = matches.decisions[["goal", "plan", "baseline"]][places].tolist(), dict[object, _Answer]()
    for place, choice in zip(places.tolist(), logged, strict=True):
        like = choice, matches.points[place].tobytes(), matches.offers[place].tobytes()
        if (key := place if place in matches.options else like) not in known:
            known[key] = _answer(planner, matches, place)
        yield place, known[key]


def _answer(planner: Planner, matches: Matches, place: int) -> _Answer:
    case_base, row, offered = planner.case_base, matches.decisions[place], matches.options.get(place)
    goal, request = case_base.numbered_goals[row["goal"]], RetrieveCaseRequest(frozen=True)
    request.goal = goal.name
    if offered:
        request.situation, request.options = offered.situation, offered.options
        request.baseline = offered.options[offered.baseline].id if offered.baseline >= 0 else ""
    else:
        bits = np.unpackbits(matches.offers[place], bitorder="little")
        request.situation = case_base.columns.situation(matches.points[place])
        request.plan_ids = [plan for plan, slot in goal.slot_of.items() if bits[slot]]
        request.no_plans = not request.plan_ids
        if row["baseline"] >= 0 and goal.is_offered[row["baseline"]]:
            request.baseline = goal.plan_ids[row["baseline"]]
    try:
        appraisal = planner.chooser.appraise(request, UNBOUND)
    except (InvalidArgument, FailedPrecondition):
        return _Answer()
    position, offer = planner.chooser.choose(request, UNBOUND, appraisal).position, appraisal.offer
    logged = offered.options[offered.chosen].id if offered else goal.plan_ids[row["plan"]]
    return _Answer(
        offer.slots.item(position), offer.names[position] == logged, position, appraisal.estimates.value
    )
