"""The situations that a view asks about: those that play has met, and the values along a map's axis."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from casemate_server.casebase.cases import PLAN, ROW, VISITS, CaseBase, Goal
from casemate_server.casebase.columns import Column
from casemate_server.casebase.features import Floats
from casemate_server.definition.conditions import Comparison
from casemate_server.definition.features import accepts
from casemate_server.history.scope import Positions, Scope, spread
from casemate_server.history.slices import Reading
from casemate_server.messages import ListSituationsRequest, Option
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode

Situation = dict[str, Any]

# A view asks about so many situations, from among a goal's latest so many decisions.
SAMPLE, RECENT = 48, 1_000
_LISTED = 12
_AXIS = 16
_EXAMPLE_TRIES = 300


class Occasion(NamedTuple):
    """A situation, with what the game allowed in it."""

    situation: Situation
    # Empty: every plan.
    plan_ids: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()


def logged(planner: Planner, scope: Scope, goal: Goal, positions: Positions) -> Reading[list[Occasion]]:
    case_base, found = planner.case_base, []
    for position, offered in zip(positions.tolist(), scope.offered(positions), strict=True):
        yield None
        plans = tuple(goal.plan_ids[slot] for slot in goal.offered[offered[goal.offered]].tolist())
        sent, options = case_base.columns.known_situation(scope.points[position]), list[Option]()
        if whole := planner.log.options.get(str(scope.decisions["serial"][position])):
            sent, options, _, _ = msgspec.msgpack.decode(whole, type=tuple[Situation, list[Option], int, int])
        found.append(Occasion(case_base.columns.allowed(sent), plans, tuple(options)))
    return found


def _weights(case_base: CaseBase, goal: Goal) -> Reading[Floats]:
    """By row, each stored situation's visits or, before any play, its cases."""
    members = goal.members.rows[:, 0]
    rows, kept = case_base.places.data[:, ROW][members], case_base.places.data[:, PLAN][members] >= 0
    visits = case_base.learned.data[:, VISITS][members]
    weights: Floats = yield lambda: np.bincount(rows, kept * visits if (kept * visits).any() else kept)
    return weights


def stored(case_base: CaseBase, goal: Goal, row: int) -> Situation:
    return case_base.columns.allowed(case_base.columns.situation(goal.situations.data[row]))


def recent(scope: Scope, goal: Goal) -> Reading[Positions]:
    positions: Positions = yield lambda: scope.played(goal.number, RECENT)
    return positions


def sample_of(planner: Planner, scope: Scope, goal: Goal) -> Reading[list[Occasion]]:
    """Of recent play or, without any, of the stored situations in proportion to their visits."""
    if len(positions := (yield from recent(scope, goal))):
        return (yield from logged(planner, scope, goal, spread(positions, SAMPLE)))
    weights = yield from _weights(planner.case_base, goal)
    if not weights.any():
        return [Occasion({})]
    marks = (np.arange(SAMPLE) + 0.5) / SAMPLE * weights.sum()
    rows = yield lambda: np.searchsorted(np.cumsum(weights), marks).tolist()
    return [Occasion(stored(planner.case_base, goal, row)) for row in rows]


def commonest(planner: Planner, scope: Scope, goal: Goal, count: int) -> Reading[list[Situation]]:
    """Among equals the earliest comes first, so that the list is steady while play goes on."""
    case_base, positions = planner.case_base, (yield from recent(scope, goal))
    if len(positions):
        points = scope.points[positions]
        _, first, counts = yield lambda: np.unique(
            points.view(f"V{points[0].nbytes}")[:, 0], return_index=True, return_counts=True
        )
        order = first[np.lexsort((first, -counts))[:count]]
        return [case_base.columns.allowed(case_base.columns.known_situation(points[each])) for each in order]
    weights = yield from _weights(case_base, goal)
    rows = yield lambda: np.argsort(-weights, kind="stable")[:count].tolist()
    return [stored(case_base, goal, row) for row in rows if weights[row]]


def list_situations(planner: Planner, message: Message) -> Reading[Message]:
    """ListSituations."""
    request = decode(message, ListSituationsRequest)
    goal = planner.case_base.goal(request.goal)
    situations = yield from commonest(planner, Scope(planner, request.profile), goal, _LISTED)
    example = yield from _example(planner.case_base, goal)
    return {"situations": situations} | ({} if example is None else {"example": example})


def _example(case_base: CaseBase, goal: Goal) -> Reading[Situation | None]:
    """A random search for a situation that meets a plan's conditions, from the values that those name."""
    definition, chance = case_base.definition, np.random.default_rng(0)
    if not all(plan in definition.requirements for plan in goal.slot_of):
        return {}
    columns = {column.name: column for column in case_base.columns.all}
    for plan in goal.slot_of:
        condition, fixed = definition.requirements[plan], definition.plan_features.get(plan, {})
        leaves = list(condition.literals())
        choices = {name: axis(columns[name], []) for leaf, _ in leaves for name in leaf.reads}
        named = {
            leaf.name: leaf.example()
            for leaf, negated in leaves
            if isinstance(leaf, Comparison) and not negated
        }
        situation = case_base.columns.allowed(named)
        for _ in range(_EXAMPLE_TRIES):
            yield None
            if condition.holds(definition.reader.read(situation) | fixed):
                return situation
            drawn = {name: values[chance.integers(len(values))] for name, values in choices.items()}
            situation = case_base.columns.allowed(
                drawn | {name: named[name] for name in named if chance.random() < 0.7}
            )
    return None


def known_values(column: Column, count: int) -> list[Any]:
    """The first few values of a feature that takes symbols or truths."""
    feature = column.feature
    if feature.type == "boolean":
        return [False, True]
    values = list((feature.model_extra or {}).get("values") or ())
    if not values and column.symbols is not None:
        values = [column.symbols.spelling(code) for code in range(min(len(column.symbols.parsed), count))]
    return [value for value in values[:count] if accepts(feature.measure, value)]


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
