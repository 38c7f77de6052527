"""Brings the default learner's tables in line with an edit, a reset or a deletion."""

import math

import numpy as np

from casemate_server.casebase.cases import CERTAINTY, EVIDENCE, PLAN, CaseBase, Goal
from casemate_server.learning.adaptive import appraisal, sweeps
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.advice import adopt, adopt_added, advise
from casemate_server.learning.adaptive.cells import situation_hash
from casemate_server.learning.adaptive.memory import Memory, memory_of
from casemate_server.learning.adaptive.rehearsal import rehearse
from casemate_server.retrieval.estimators import Query
from casemate_server.retrieval.similarity import Index
from casemate_server.state.state import Records


def _facts(case_base: CaseBase) -> Records[bool]:
    return case_base.state.records("adaptive", bool)


def in_charge(case_base: CaseBase) -> bool:
    return _facts(case_base).get("in charge", False)


def take_over(case_base: CaseBase, adaptive: bool) -> None:
    """Follows any change to the definition or the seeded cases. `adaptive`: is it now the reviser?"""
    memory = memory_of(case_base)
    memory.prepare()
    resumed = not in_charge(case_base)
    _facts(case_base).put("in charge", adaptive)
    if not adaptive:
        return
    if resumed:
        # Another reviser has had the certainties since. They hold all that was learned.
        memory.experiences.replace(memory.experiences.rows[:0].copy())
        memory.points.replace(memory.points.rows[:0].copy())
        memory.drop_cells(memory.cells.rows[:, at.CELL_OWNER] == 0)
        memory.totals.touch(0)[[at.CURSOR, at.WEIGHED]] = 0
        for goal in range(memory.goals.size):
            memory.reset_goal(goal)
    review(memory, adopt(memory, everything=resumed))


def follow_added(case_base: CaseBase, first: int) -> None:
    """A call has seeded the cases from `first` on."""
    if in_charge(case_base) and first < case_base.learned.size:
        adopt_added(memory_of(case_base), first)
        review(memory_of(case_base), advice_changed=True)


def follow_retired(case_base: CaseBase, cases: list[int]) -> None:
    """What play has taught is kept as corrections to the advice, which these cases may have given."""
    memory = memory_of(case_base)
    if in_charge(case_base) and any(np.isin(table.rows, cases).any() for table in memory.advisers):
        review(memory, advice_changed=True)


def review(memory: Memory, advice_changed: bool) -> None:
    """Reads each experience's situation again under today's features and advice."""
    case_base, experiences = memory.case_base, memory.experiences.rows.copy()
    indexes = [Index(case_base, goal) for goal in case_base.numbered_goals]
    initial, advice = case_base.settings.initial_certainty, memory.advice.rows
    # Where every case says the same, no search need find the nearest.
    blank = not advice[:, EVIDENCE].any() and (advice[:, CERTAINTY] == initial).all()
    for experience, point in zip(experiences, memory.points.rows, strict=True):
        experience[at.SITUATION] = situation_hash(point, memory.kinds)
        if advice_changed:
            number, plans = int(experience[at.GOAL]), experience[at.PLAN : at.START].astype(np.int64)
            plans, values = plans[plans >= 0], case_base.columns.values(point)
            out = np.zeros((appraisal.ROWS, len(plans)))
            goal = case_base.numbered_goals[number]
            query = Query(case_base, goal, indexes[number], values, point, plans, "", True)
            if blank:
                out[appraisal.START] = initial
            else:
                advise(memory, query, query.index.search(point, values, subset=memory.advising(goal)), out)
            experience[at.START : at.START + len(plans)] = out[appraisal.START]
            experience[at.TRUST : at.TRUST + len(plans)] = out[appraisal.TRUST]
    if not np.array_equal(experiences, memory.experiences.rows):
        memory.experiences.replace(experiences)
        rehearse(memory, math.inf, revising=False)


def weaken(case_base: CaseBase, goal: Goal, plans: list[int], to: float) -> None:
    """Cuts some plans' evidence to under `to` outcomes each. 0 forgets them, in profiles too."""
    # Without noise, one whole outcome would be as good as certain.
    to /= 4
    memory = memory_of(case_base)
    experiences = memory.experiences.rows
    rows = np.flatnonzero((experiences[:, at.GOAL] == goal.number) & np.isin(experiences[:, at.PLAN], plans))
    plan = experiences[rows, at.PLAN].astype(np.int64)
    memory.experiences.touch_all(rows.tolist())
    experiences[rows, at.WEIGHT] *= to / np.maximum(
        np.bincount(plan, experiences[rows, at.WEIGHT])[plan], to or 1
    )
    advisers = memory.advisers[goal.number].rows[:, 0]
    advisers = advisers[np.isin(case_base.places.data[advisers, PLAN], plans)]
    memory.advice.touch_all(advisers.tolist())
    memory.advice.data[advisers, EVIDENCE] = np.minimum(memory.advice.data[advisers, EVIDENCE], to)
    theirs = memory.cells_of(goal.number, plans)
    if to:
        cells = np.flatnonzero(theirs)
        memory.cells.touch_all(cells.tolist())
        for column in (at.COUNT, at.PAST):
            memory.cells.data[cells, column] = np.minimum(memory.cells.data[cells, column], to)
    else:
        memory.drop_cells(theirs)
        if not experiences[experiences[:, at.GOAL] == goal.number, at.WEIGHT].any():
            kept = memory.goals.data[goal.number, at.KEPT]
            memory.reset_goal(goal.number)
            memory.goals.data[goal.number, at.KEPT] = kept
    if len(rows) and in_charge(case_base):
        rehearse(memory, math.inf, revising=False)


def warm_up(case_base: CaseBase) -> None:
    """Runs the kernels that only long play reaches. The case base must be a throwaway."""
    memory = memory_of(case_base)
    tables = memory.goals.data, memory.index(), memory.cells.data
    sweeps.create_all(memory.experiences.data, np.zeros(0, np.int64), *tables, 0)


def forget(case_base: CaseBase, goal: Goal, plan: int) -> None:
    """Drops all that play has taught about a plan. Call it after resetting the plan's cases."""
    weaken(case_base, goal, [plan], 0.0)
    take_over(case_base, in_charge(case_base))
