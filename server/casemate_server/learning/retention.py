"""Sim-TD: the most similar stored situation stands in for a new one, unless it is too unlike it."""

import math
from collections.abc import Mapping
from typing import Any

from casemate_server.casebase.cases import ROW
from casemate_server.retrieval.estimators import Estimates, Query


def retain(
    query: Query, estimates: Estimates, chosen: int, spellings: Mapping[str, Any], private: bool = False
) -> tuple[int, float, bool]:
    """The chosen plan's case for this situation, stored now if there is none.

    Also its similarity, and whether the goal's cap kept a new situation out. A private decision stores
    no situation while any can stand in, since all profiles share them and their cap.
    """
    case_base, goal, neighbours = query.case_base, query.goal, estimates.neighbours
    plan = query.candidates.item(chosen)
    row, similarity = neighbours.row, neighbours.row_similarity
    full = estimates.new and row >= 0 and case_base.is_full(goal)
    if estimates.new and not full and not (private and row >= 0):
        row = goal.situations.append(case_base.columns.point(query.values, spellings, cap=math.inf))
        case_base.retained.touch(goal.number)[0] += 1
        similarity = 1.0
    case = neighbours.cases.item(plan, 0)
    if case < 0 or case_base.places.data.item(case, ROW) != row:
        start = case_base.settings.initial_certainty if estimates.start is None else estimates.start[chosen]
        case = case_base.add(goal, row, plan, case_base.settings.initial_certainty if private else start)
    return case, similarity, full
