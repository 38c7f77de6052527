"""Asks what frozen play would do in each logged decision, of a model that has not learned from its match.

This is cross-fitting (Chernozhukov and others, 2018). It changes the planner's log while it runs, so it is
for a copy.
"""

from collections.abc import Iterator
from contextlib import contextmanager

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


def frozen_choices(planner: Planner, matches: Matches, folds: int) -> Choices:
    count = len(matches.match)
    choices = Choices(np.full(count, -1), np.ones(count, bool), np.zeros(count))
    # Drawn, since games often alternate sides or maps.
    fold_of = np.random.default_rng(0).permutation(len(matches.ends)) % folds
    with progress.step("Cross-fitting", folds) as advance:
        for fold in range(folds):
            with _without(planner, matches.ends["match"][fold_of == fold]):
                _choose(planner, matches, np.flatnonzero(fold_of[matches.match] == fold), choices)
            advance(fold + 1)
    return choices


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


def _choose(planner: Planner, matches: Matches, places: Rows, choices: Choices) -> None:
    rows, answers = matches.decisions, dict[object, tuple[int, int, float]]()
    for place, (goal, plan, baseline) in zip(
        places.tolist(), rows[["goal", "plan", "baseline"]][places].tolist(), strict=True
    ):
        offered = matches.options.get(place)
        key = (
            place
            if offered
            else (goal, baseline, matches.points[place].tobytes(), matches.offers[place].tobytes())
        )
        if key not in answers:
            answers[key] = _answer(planner, matches, place)
        choices.plan[place], option, choices.value[place] = answers[key]
        choices.agrees[place] = option == offered.chosen if offered else answers[key][0] == plan


def _answer(planner: Planner, matches: Matches, place: int) -> tuple[int, int, float]:
    """The frozen choice's slot, its place among the options if there were any, and its value."""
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
    except (InvalidArgument, FailedPrecondition):  # Today's case base has no answer, so the game falls back.
        return -1, -1, 0.0
    position = planner.chooser.choose(request, UNBOUND, appraisal).position
    option = [each.id for each in offered.options].index(appraisal.offer.names[position]) if offered else -1
    return appraisal.offer.slots.item(position), option, appraisal.estimates.value.item(position)
