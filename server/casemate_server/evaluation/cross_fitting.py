"""Asks what frozen play would do in each logged decision, of a model that has not learned from its match.

This is cross-fitting (Chernozhukov and others, 2018). It changes the planner's log while it runs, so it is
for a copy.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from casemate.errors import FailedPrecondition, InvalidArgument
from casemate_server import progress
from casemate_server.evaluation.matches import Matches
from casemate_server.evaluation.off_policy import Choices
from casemate_server.log.joining import Rows
from casemate_server.log.records import Result
from casemate_server.messages import RetrieveCaseRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND


class _Answer(NamedTuple):
    # Slot -1: today's case base has no answer, so the game falls back on its own.
    plan: int = -1
    agrees: bool = True
    value: float = 0.0


def frozen_choices(planner: Planner, matches: Matches, folds: int) -> Choices:
    places, answers = np.arange(len(matches.match)), dict[int, _Answer]()
    # Drawn, since games often alternate sides or maps.
    fold_of = np.random.default_rng(0).permutation(len(matches.ends)) % folds
    with progress.step("Cross-fitting", folds + 1) as advance:
        shipped = np.array([answer.plan for _, answer in _answers(planner, matches, places)])
        for fold in range(folds):
            advance(fold + 1)
            with _without(planner, matches.ends["match"][fold_of == fold]):
                answers.update(_answers(planner, matches, places[fold_of[matches.match] == fold]))
    plans, agrees, values = map(np.array, zip(*map(answers.__getitem__, places.tolist()), strict=True))
    return Choices(plans, agrees, values, shipped)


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
    """The same question is asked only once. Each decision among options is a question of its own."""
    logged = matches.decisions[["goal", "plan", "baseline"]][places].tolist()
    known: dict[object, _Answer] = {}
    for place, choice in zip(places.tolist(), logged, strict=True):
        question = choice, matches.points[place].tobytes(), matches.offers[place].tobytes()
        key = place if place in matches.options else question
        if key not in known:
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
    value = appraisal.estimates.value.item(position)
    return _Answer(offer.slots.item(position), offer.names[position] == logged, value)
