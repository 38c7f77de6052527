"""The situations that a view asks about: those that play has met, and the values along a map's axis."""

from typing import Any

import numpy as np

from casemate_server.casebase.cases import PLAN, ROW, VISITS, CaseBase, Goal
from casemate_server.casebase.columns import Column
from casemate_server.casebase.features import Floats
from casemate_server.history.slices import Reading
from casemate_server.messages import ListSituationsRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode

Situation = dict[str, Any]

_SAMPLE = 48
_LISTED = 12
_AXIS = 16


def _weights(case_base: CaseBase, goal: Goal) -> Reading[Floats]:
    """By row, each stored situation's visits or, before any play, its cases."""
    members = goal.members.rows[:, 0]
    rows, kept = case_base.places.data[:, ROW][members], case_base.places.data[:, PLAN][members] >= 0
    visits = case_base.learned.data[:, VISITS][members]
    weights: Floats = yield lambda: np.bincount(rows, kept * visits if (kept * visits).any() else kept)
    return weights


def stored(case_base: CaseBase, goal: Goal, row: int) -> Situation:
    """Without any value that an edit has since ruled out."""
    situation = case_base.columns.situation(goal.situations.data[row])
    features = case_base.definition.features
    return {name: value for name, value in situation.items() if _parses(features[name].measure, value)}


def _parses(measure: Any, value: Any) -> bool:
    try:
        measure.parse(value)
    except ValueError:
        return False
    return True


def sample_of(case_base: CaseBase, goal: Goal) -> Reading[list[Situation]]:
    """Stored situations in proportion to their visits, evenly spaced so that the sample is steady."""
    weights = yield from _weights(case_base, goal)
    if not weights.any():
        return [{}]
    marks = (np.arange(_SAMPLE) + 0.5) / _SAMPLE * weights.sum()
    rows = yield lambda: np.searchsorted(np.cumsum(weights), marks).tolist()
    return [stored(case_base, goal, row) for row in rows]


def commonest(case_base: CaseBase, goal: Goal, count: int) -> Reading[list[Situation]]:
    weights = yield from _weights(case_base, goal)
    rows = yield lambda: np.argsort(-weights, kind="stable")[:count].tolist()
    return [stored(case_base, goal, row) for row in rows if weights[row]]


def list_situations(planner: Planner, message: Message) -> Reading[Message]:
    """ListSituations."""
    goal = planner.case_base.goal(decode(message, ListSituationsRequest).goal)
    return {"situations": (yield from commonest(planner.case_base, goal, _LISTED))}


def known_values(column: Column, count: int) -> list[Any]:
    """The first few values of a feature that takes symbols or truths."""
    feature = column.feature
    if feature.type == "boolean":
        return [False, True]
    values = list((feature.model_extra or {}).get("values") or ())
    if not values and column.symbols is not None:
        values = [column.symbols.spelling(code) for code in range(min(len(column.symbols.parsed), count))]
    return [value for value in values[:count] if _parses(feature.measure, value)]


def axis(column: Column, sample: list[Situation]) -> list[Any]:
    seen = list(
        {str(each[column.name]): each[column.name] for each in sample if column.name in each}.values()
    )
    if values := known_values(column, _AXIS + 1):
        return values if len(values) <= _AXIS or not seen else seen[:_AXIS]
    if not (column.numeric and column.width == 1):
        return sorted(seen[:_AXIS], key=str) or [None]
    low, high = column.numeric.bounds[0]
    steps = np.linspace(low, high, _AXIS)
    # Counts stay whole. Other values are rounded to a hundredth of the range, to be readable.
    whole = all(float(value).is_integer() for value in (low, high, *seen)) and (seen or high - low > 1)
    steps = steps.round(0 if whole else 2 - int(np.floor(np.log10(high - low))))
    return [column.numeric.show(step) for step in np.unique(steps).tolist()]
