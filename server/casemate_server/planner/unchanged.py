"""Finds the seeded cases that an edit leaves as they are, while play goes on.

Play changes nothing that this compares, and never moves a row. So the edit itself, which holds the lock,
need only go through the other cases.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import CERTAINTY, GOAL, PLAN, PLAYED, ROW, SEEDED, VISITS, CaseBase
from casemate_server.casebase.ids import IdFilter, hashes
from casemate_server.definition.case_list import CaseList
from casemate_server.definition.definition import Definition
from casemate_server.planner import seeds


def find(case_base: CaseBase, count: int, definition: Definition) -> seeds.Unchanged | None:
    """Among the first `count` cases. None if the edit may change what any case means.

    No other edit may run until this one is applied.
    """
    if not (len(definition.cases) and _keeps_meanings(case_base, definition)):
        return None
    listed, places = definition.cases, case_base.places.data[:count]
    from_file = np.flatnonzero((places[:, SEEDED] == 1) & (places[:, PLAN] >= 0))
    if not len(from_file):
        return None
    stored, wanted = hashes(case_base.ids.data[:count, 0])[from_file], hashes(listed.ids)
    order = np.argsort(stored)
    cases = from_file[order[np.searchsorted(stored[order], wanted).clip(max=len(order) - 1)]]
    start = 0
    for piece in listed.pieces():
        some, start = cases[start : start + len(piece)], start + len(piece)
        some[~_are_same(case_base, definition, piece, some)] = -1
    return seeds.Unchanged(cases, IdFilter(wanted), seeds.fingerprint(definition))


def _keeps_meanings(case_base: CaseBase, definition: Definition) -> bool:
    former = case_base.definition
    plan_ids = {plan for goal in case_base.numbered_goals for plan in goal.plan_ids}
    return (
        definition.document().get("features") == former.document().get("features")
        and definition.settings.initial_certainty == former.settings.initial_certainty
        and not definition.experience
        and not any(plan.renamed_from in plan_ids for plan in definition.plans.values())
    )


def _are_same(
    case_base: CaseBase, definition: Definition, listed: CaseList, cases: NDArray[Any]
) -> NDArray[np.bool_]:
    """For each seed, whether that case is as seeding would leave it."""

    def number(plan: str) -> int:
        goal = case_base.goals.get(definition.plans[plan].goal)
        return goal.number if goal and plan in goal.slot_of else -1

    def slot(plan: str) -> int:
        goal = case_base.goals.get(definition.plans[plan].goal)
        return goal.slot_of.get(plan, -1) if goal else -1

    places, learned = case_base.places.data[cases], case_base.learned.data[cases]
    points = seeds.points_of(case_base, listed, definition.features, adding=False)
    stored = case_base.points(places[:, GOAL], places[:, ROW])
    starts = seeds.starts_of(case_base, listed)
    same: NDArray[np.bool_] = (
        (case_base.ids.data[:, 0][cases] == listed.ids)
        & (places[:, GOAL] == listed.by_plan(number))
        & (places[:, PLAN] == listed.by_plan(slot))
        & (stored.view(np.uint64) == points.view(np.uint64)).all(axis=1)
        & (case_base.seeded_with(cases) == starts).all(axis=1)
        & ((learned[:, [CERTAINTY, VISITS]] == starts).all(axis=1) | (learned[:, PLAYED] > 0))
    )
    if retired := seeds.retired(case_base.state):
        same &= ~seeds.among(listed.ids, set(retired))
    return same
