"""The values of goals that are not learned by regression. They outlast the remembered decisions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from casemate_server.casebase.cases import ROW, CaseBase, Goal
from casemate_server.casebase.features import Floats, Values
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive import trend
from casemate_server.learning.adaptive.cells import Hashes, find, locate, situation_hash
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.learning.adaptive.sweeps import create_all

Amount = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]
Count = Annotated[float, msgspec.Meta(ge=0, le=1 << 53)]
_METHODS = {"exact": at.EXACT, "smooth": at.SMOOTH}


class Tabled(msgspec.Struct, forbid_unknown_fields=True):
    """One goal."""

    # Late play alone may not show why the goal is learned so.
    method: Literal["exact", "smooth"]
    # Situations, each with its plans' values and how many outcomes those rest on.
    values: list[tuple[dict[str, Any], dict[str, tuple[Amount, Count]]]]


def read_situation(case_base: CaseBase, situation: dict[str, Any]) -> tuple[Values, Floats]:
    # A feature may have been taken out of the file since.
    situation = {name: it for name, it in situation.items() if name in case_base.definition.features}
    values = case_base.definition.reader.read(situation)
    return values, case_base.columns.point(values, situation)


def _stored(memory: Memory, goal: Goal) -> Iterator[tuple[float, int]]:
    """The hash and the row of each situation that has a case."""
    case_base = memory.case_base
    for row in np.unique(case_base.places.data[case_base.live(goal), ROW]).tolist():
        yield situation_hash(goal.situations.data[row], memory.kinds), row


def _place(memory: Memory, goal: Goal, situation: float, row: int) -> tuple[Floats, Hashes, Floats]:
    """A decision that draws on just one cell of each plan, with its places and their weights."""
    decision, places, weights = np.zeros(at.EXPERIENCE), np.empty(at.PLACES, np.uint64), np.empty(at.PLACES)
    decision[at.NEAR : at.APART] = decision[at.PLAN : at.START] = -1
    decision[[at.GOAL, at.SHARED, at.SITUATION, at.NEAR]] = goal.number, 1, situation, row
    # A cell knows its goal by any case of it.
    decision[at.CASE] = goal.members.data[0, 0]
    locate(decision, memory.goals.data.item(goal.number, at.METHOD), places, weights)
    return decision, places, weights


def read(memory: Memory, goal: Goal) -> Tabled | None:
    method, hope = memory.goals.data[goal.number, [at.METHOD, at.HOPE]].tolist()
    if method == at.REGRESSION:
        return None
    points = {situation: (row, goal.situations.data[row]) for situation, row in _stored(memory, goal)}
    if method == at.EXACT:
        rows = memory.experiences.rows
        for row in np.flatnonzero(rows[:, at.GOAL] == goal.number).tolist():
            points.setdefault(rows.item(row, at.SITUATION), (-1, memory.points.data[row]))
    tabled, slots = Tabled("exact" if method == at.EXACT else "smooth", []), np.empty(at.PLACES, np.int32)
    for situation, (row, point) in points.items():
        (_, places, weights), values = _place(memory, goal, situation, row), {}
        for plan, slot in goal.slot_of.items():
            find(memory.index(), memory.cells.data, places, weights, slot, slots)
            if slots.max() >= 0:
                shift, count = memory.cells.data[slots.max(), [at.SHIFT, at.COUNT]].tolist()
                values[plan] = hope + shift, count
        tabled.values.append((memory.case_base.columns.situation(point), values))
    return tabled


def adopt_method(memory: Memory, goal: Goal, tables: Sequence[Tabled]) -> None:
    method = max(_METHODS[each.method] for each in tables)
    if method != memory.goals.data[goal.number, at.METHOD]:
        memory.goals.touch(goal.number)[at.METHOD] = method
        memory.drop_cells(memory.cells_of(goal.number) & (memory.cells.rows[:, at.CELL_OWNER] == 0))
        memory.set_trend(goal.number, trend.blank(0.0))


def write(memory: Memory, goal: Goal, tables: Sequence[Tabled]) -> None:
    """Gives each situation the mean of what these say of it, by their counts."""
    method, hope = memory.goals.data[goal.number, [at.METHOD, at.HOPE]].tolist()
    rows, said = dict(_stored(memory, goal)), defaultdict[tuple[float, int], set[tuple[float, float]]](set)
    for tabled in tables:
        for shown, values in tabled.values if rows and _METHODS[tabled.method] == method else ():
            situation = situation_hash(read_situation(memory.case_base, shown)[1], memory.kinds)
            for plan in (
                values.keys() & goal.slot_of.keys() if method == at.EXACT or situation in rows else ()
            ):
                said[situation, goal.slot_of[plan]].add(values[plan])
    slots, only = np.empty(at.PLACES, np.int32), np.zeros(1, np.int64)
    for (situation, slot), found in sorted(said.items()):
        decision, places, weights = _place(memory, goal, situation, rows.get(situation, -1))
        decision[at.PLAN], size = slot, memory.make_room(at.PLACES)
        index, cells = memory.index(), memory.cells.data
        memory.cells.size = create_all(decision[None], only, memory.goals.data, index, cells, size)
        find(index, cells, places, weights, slot, slots)
        worths, counts = np.array(sorted(found)).T
        cell = memory.cells.touch(int(slots.max()))
        cell[at.SHIFT] = np.average(worths, weights=counts + 1e-9) - hope
        # Some of their outcomes may be the same ones.
        cell[at.COUNT] = counts.max()
