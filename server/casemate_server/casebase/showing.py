"""Many stored cases at once as plain values, for a snapshot or an export."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import GOAL, ROW, CaseBase
from casemate_server.casebase.columns import Columns
from casemate_server.casebase.features import Floats
from casemate_server.definition.case_list import plain_numbers


def pieces(cases: NDArray[np.int32], size: int = 250) -> Iterator[NDArray[np.int32]]:
    """Few enough that no step on them keeps other threads waiting."""
    return (cases[start : start + size] for start in range(0, len(cases), size))


def show_all(
    case_base: CaseBase, cases: NDArray[np.int32], certainties: Floats, visits: Floats
) -> list[dict[str, Any]]:
    """What `CaseBase.show` gives for each, in a third of the time."""
    places, goals = case_base.places.data[cases], case_base.numbered_goals
    points = case_base.points(places[:, GOAL], places[:, ROW])
    names, situations = case_base.ids.data[:, 0][cases].tolist(), _situations(case_base.columns, points)
    rows = zip(names, places.tolist(), situations, certainties.tolist(), visits.tolist(), strict=True)
    return [
        {
            "id": name,
            "goal": goals[goal].name,
            "plan_id": goals[goal].plan_ids[plan if plan >= 0 else ~plan],
            "situation": situation,
            "certainty": certainty,
            "visits": int(count),
            "seeded": bool(seeded),
        }
        for name, (goal, _, plan, seeded), situation, certainty, count in rows
    ]


def _situations(columns: Columns, points: Floats) -> list[dict[str, Any]]:
    firsts = points[:, [column.start for column in columns.all]]
    values, missing = plain_numbers(firsts), np.isnan(firsts)
    for position, column in enumerate(columns.all):
        if column.feature.type != "number":
            show: Any = column.symbols.spelling if column.symbols else column.numeric and column.numeric.show
            for row, numbers in enumerate(points[:, column.start : column.start + column.width].tolist()):
                if numbers[0] == numbers[0]:
                    values[row, position] = show(numbers[0] if column.width == 1 else tuple(numbers))
    names = [column.name for column in columns.all]
    situations = [dict(zip(names, row, strict=True)) for row in values.tolist()]
    for row, position in np.argwhere(missing).tolist():
        del situations[row][names[position]]
    return situations
