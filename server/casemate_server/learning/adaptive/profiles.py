"""What has been learned about one player or opponent."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import GOAL, PLAN, CaseBase
from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.memory import memory_of, owner_of


class Corrections(NamedTuple):
    """What a profile adds to the values that all have taught, in the order in which it began to."""

    # The case that was first used, and whether the correction holds for its plan in every situation.
    cases: NDArray[np.int64]
    general: NDArray[np.bool_]
    amounts: Floats
    evidence: Floats


def corrections(case_base: CaseBase, profile: str) -> Corrections:
    cells = memory_of(case_base).cells.rows
    own = cells[cells[:, at.CELL_OWNER] == owner_of(profile)]
    cases, general = own[:, at.CELL_CASE].astype(np.int64), own[:, at.CELL_LAYER] == at.PLAYER
    return Corrections(cases, general, own[:, at.SHIFT], own[:, at.COUNT])


def adjustments(case_base: CaseBase, profile: str) -> Floats:
    """By case, what a profile adds to its certainty."""
    cases, general, amounts, evidence = corrections(case_base, profile)
    places = case_base.places.rows.astype(np.int64)
    plans = np.maximum(places[:, PLAN], ~places[:, PLAN]) * len(case_base.numbered_goals) + places[:, GOAL]
    by_plan = np.bincount(plans[cases[general]], amounts[general], plans.max(initial=0) + 1)
    # A case may stand in for several exact situations.
    weights = evidence * ~general
    by_case = np.bincount(cases, amounts * weights, len(places))
    return np.asarray(by_plan[plans] + by_case / np.maximum(np.bincount(cases, weights, len(places)), 1e-9))


def delete(case_base: CaseBase, profile: str) -> bool:
    """What its play has taught everyone stays, with nothing to say whose it was."""
    memory, owner = memory_of(case_base), owner_of(profile)
    if profile not in memory.profiles:
        return False
    memory.profiles.drop(profile)
    memory.drop_cells(memory.cells.rows[:, at.CELL_OWNER] == owner)
    shared, own = memory.experiences, memory.own_experiences
    for table, columns in ((shared, [at.OWNER, at.OWN_SITUATION]), (own, list(range(at.EXPERIENCE)))):
        rows = np.flatnonzero(table.rows[:, at.OWNER] == owner)
        table.touch_all(rows.tolist())
        table.data[rows[:, None], columns] = 0
    return True
