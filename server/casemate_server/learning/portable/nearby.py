"""The values that temporal differences have taught, which no rehearsal could learn again."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.cells import Hashes, find, locate
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.learning.adaptive.sweeps import create_all

# By plan id, its value around one stored situation, and how many outcomes that rests on.
Values = dict[str, tuple[float, float]]


def _only_at(memory: Memory, case: int) -> tuple[Floats, Hashes, Floats]:
    """A decision whose one neighbour is the case's situation, with its places and their weights."""
    goal, row, _ = memory.case_base.place(case)
    decision, places, weights = np.zeros(at.EXPERIENCE), np.empty(at.PLACES, np.uint64), np.empty(at.PLACES)
    decision[at.NEAR : at.APART] = decision[at.PLAN : at.START] = -1
    decision[[at.GOAL, at.SHARED, at.NEAR, at.CASE]] = goal.number, 1, row, case
    locate(decision, float(at.SMOOTH), places, weights)
    return decision, places, weights


def read(memory: Memory, case: int) -> Values:
    """At a case's situation."""
    goal, (_, places, weights) = memory.case_base.place(case)[0], _only_at(memory, case)
    values, slots = {}, np.empty(at.PLACES, np.int32)
    for plan, slot in goal.slot_of.items():
        find(memory.index(), memory.cells.data, places, weights, slot, slots)
        if slots.max() >= 0:
            shift, count = memory.cells.data[slots.max(), [at.SHIFT, at.COUNT]].tolist()
            values[plan] = memory.goals.data.item(goal.number, at.HOPE) + shift, count
    return values


def write(memory: Memory, case: int, sources: Iterable[Values]) -> None:
    """Gives a case's situation the mean of these, by their counts."""
    goal, (decision, places, weights) = memory.case_base.place(case)[0], _only_at(memory, case)
    by_plan, slots = defaultdict[str, set[tuple[float, float]]](set), np.empty(at.PLACES, np.int32)
    for values in sources:
        for plan in values.keys() & goal.slot_of.keys():
            by_plan[plan].add(values[plan])
    for plan, found in sorted(by_plan.items()):
        worths, counts = np.array(sorted(found)).T
        decision[at.PLAN], size = goal.slot_of[plan], memory.make_room(at.PLACES)
        index, cells, only = memory.index(), memory.cells.data, np.zeros(1, np.int64)
        memory.cells.size = create_all(decision[None], only, memory.goals.data, index, cells, size)
        find(index, cells, places, weights, goal.slot_of[plan], slots)
        cell = memory.cells.touch(int(slots.max()))
        cell[at.SHIFT] = np.average(worths, weights=counts + 1e-9) - memory.goals.data[goal.number, at.HOPE]
        # Some of their outcomes may be the same ones.
        cell[at.COUNT] = counts.max()
