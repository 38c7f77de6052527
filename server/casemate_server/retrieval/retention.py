"""Sim-TD: the most similar stored situation stands in for a new one, unless it is too unlike it."""

import math
from collections.abc import Mapping
from typing import Any

from casemate_server.casebase.cases import ROW
from casemate_server.retrieval.estimators import Estimates, Query


def retain(
    query: Query, estimates: Estimates, chosen: int, spellings: Mapping[str, Any]
) -> tuple[int, float, bool]:
    """The chosen plan's case for this situation, stored now if there is none.

    Also its similarity, and whether the goal's cap kept a new situation out.
    """
    case_base, goal, neighbours = query.case_base, query.goal, estimates.neighbours
    plan = query.candidates.item(chosen)
    row, similarity = neighbours.row, neighbours.row_similarity
    full = estimates.new and row >= 0 and case_base.is_full(goal)
    values = None
    if estimates.new and not full:
        values, point = query.values, query.point
        if case_base.columns.symbolic:
            # A stored situation's symbols all get codes.
            point = case_base.columns.point(values, spellings, cap=math.inf)
        row, similarity = goal.situations.append(point), 1.0
        case_base.retained.add(goal.number, 0, 1)
    case = neighbours.cases.item(plan, 0)
    if case < 0 or case_base.places.data.item(case, ROW) != row:
        start = case_base.settings.initial_certainty
        if estimates.start is not None:
            start = estimates.start.item(chosen)
        case = case_base.add(goal, row, plan, start, values)
    return case, similarity, full
