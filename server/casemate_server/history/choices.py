"""What the planner would choose, found by asking its estimator. That works for any estimator."""

import random
from collections import Counter, defaultdict
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.casebase.cases import PLAN, ROW, VISITS, CaseBase, Goal
from casemate_server.casebase.columns import Column
from casemate_server.casebase.features import Floats
from casemate_server.history.frames import by_plan
from casemate_server.history.requests import ChoiceMap, OfGoal
from casemate_server.history.slices import Reading
from casemate_server.names import unknown
from casemate_server.planner.candidates import NoPlanApplies
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, Retrieval, checked

Situation = dict[str, Any]

_SAMPLE = 48
_RANKED = 100
_LISTED = 12
_AXIS = 16
# The estimates spent on all features together.
_TRIALS = 720


class Estimate(NamedTuple):
    value: float
    evidence: float
    uncertainty: float


def _estimates(planner: Planner, request: OfGoal, situation: Situation) -> dict[str, Estimate]:
    """By plan on offer, the best first."""
    asked = Retrieval(
        goal=request.goal, situation=situation, profile=request.profile, frozen=True, explain=True
    )
    try:
        query, found = planner.estimate(asked)
    except NoPlanApplies:
        return {}
    order = np.argsort(-found.value, kind="stable")[:_RANKED]
    columns = (each[order].tolist() for each in (found.value, found.evidence, found.uncertainty))
    plans = (query.goal.plan_ids[slot] for slot in query.candidates[order].tolist())
    return dict(zip(plans, map(Estimate, *columns), strict=True))


def _lead(estimates: dict[str, Estimate]) -> float:
    """Of the best plan over the next, or -1 if there is no next."""
    values = [each.value for each in estimates.values()]
    return values[0] - values[1] if len(values) > 1 else -1.0


def _weights(case_base: CaseBase, goal: Goal) -> Reading[Floats]:
    """By row, each stored situation's visits or, before any play, its cases."""
    members = goal.members.rows[:, 0]
    rows, kept = case_base.places.data[:, ROW][members], case_base.places.data[:, PLAN][members] >= 0
    visits = case_base.learned.data[:, VISITS][members]
    weights: Floats = yield lambda: np.bincount(rows, kept * visits if (kept * visits).any() else kept)
    return weights


def _situation(case_base: CaseBase, goal: Goal, row: int) -> Situation:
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


def _sample(case_base: CaseBase, goal: Goal) -> Reading[list[Situation]]:
    """Stored situations in proportion to their visits, evenly spaced so that the sample is steady."""
    weights = yield from _weights(case_base, goal)
    if not weights.any():
        return [{}]
    marks = (np.arange(_SAMPLE) + 0.5) / _SAMPLE * weights.sum()
    rows = yield lambda: np.searchsorted(np.cumsum(weights), marks).tolist()
    return [_situation(case_base, goal, row) for row in rows]


def _commonest(case_base: CaseBase, goal: Goal, count: int) -> Reading[list[Situation]]:
    weights = yield from _weights(case_base, goal)
    rows = yield lambda: np.argsort(-weights, kind="stable")[:count].tolist()
    return [_situation(case_base, goal, row) for row in rows if weights[row]]


def situations(planner: Planner, message: Message) -> Reading[Message]:
    """ListSituations."""
    goal = planner.case_base.goal(checked(message, OfGoal).goal)
    return {"situations": (yield from _commonest(planner.case_base, goal, _LISTED))}


def preferences(planner: Planner, message: Message) -> Reading[Message]:
    """GetPreferences."""
    request, case_base = checked(message, OfGoal), planner.case_base
    goal = case_base.goal(request.goal)
    sample = yield from _sample(case_base, goal)
    found, best = defaultdict[str, list[Estimate]](list), Counter[str]()
    for situation in sample:
        yield None
        estimates = _estimates(planner, request, situation)
        for plan, estimate in estimates.items():
            found[plan].append(estimate)
        if estimates and _lead(estimates):
            best[next(iter(estimates))] += 1
    # A plan that is seldom on offer is judged at its own most visited case.
    for plan in [plan for plan in goal.slot_of if plan not in found][: max(_RANKED - len(found), 0)]:
        yield None
        members = goal.members.rows[:, 0]
        cases = members[case_base.places.data[:, PLAN][members] == goal.slot_of[plan]]
        found[plan] = []
        if len(cases):
            row = case_base.place(cases[case_base.learned.data[cases, VISITS].argmax()])[1]
            own = _estimates(planner, request, _situation(case_base, goal, row)).get(plan)
            found[plan] = [own] if own else []
    yield None
    visits, plans = by_plan(case_base, goal)[0], []
    for plan, own_estimates in found.items():
        yield None
        means = zip(("certainty", "evidence", "uncertainty"), zip(*own_estimates, strict=True), strict=False)
        facts = {"best_share": best[plan] / len(sample), "visits": visits.item(goal.slot_of[plan])}
        plans.append({"plan_id": plan} | facts | {name: fmean(values) for name, values in means})
    plans.sort(key=lambda plan: -plan.get("certainty", -np.inf))  # type: ignore[operator]
    return {"plans": plans[:_RANKED], "total": len(goal.slot_of)}


def known_values(column: Column, count: int) -> list[Any]:
    """The first few values of a feature that takes symbols or truths."""
    feature = column.feature
    if feature.type == "boolean":
        return [False, True]
    values = list((feature.model_extra or {}).get("values") or ())
    if not values and column.symbols is not None:
        values = [column.symbols.spelling(code) for code in range(min(len(column.symbols.parsed), count))]
    return [value for value in values[:count] if _parses(feature.measure, value)]


def _axis(column: Column, sample: list[Situation]) -> list[Any]:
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


def choice_map(planner: Planner, message: Message) -> Reading[Message]:
    """GetChoiceMap."""
    request, case_base = checked(message, ChoiceMap), planner.case_base
    goal, columns = case_base.goal(request.goal), {column.name: column for column in case_base.columns.all}
    names = [request.x, request.y] if request.y else [request.x]
    for field, name in zip("xy", names, strict=False):
        if name not in columns:
            raise InvalidArgument(f"{field}: {unknown('feature', name, columns)}")
    if request.x == request.y:
        raise InvalidArgument("y: it must be another feature than x")
    held = request.situation
    if held is None:
        held = next(iter((yield from _commonest(case_base, goal, 1))), {})
    held = {name: value for name, value in held.items() if name not in names}
    sample = yield from _sample(case_base, goal)
    axes = [_axis(columns[name], sample) for name in names]
    cells = []
    for values in product(*reversed(axes)):
        yield None
        estimates = _estimates(planner, request, held | dict(zip(reversed(names), values, strict=True)))
        plan, best = next(iter(estimates.items()), ("", Estimate(0.0, 0.0, 0.0)))
        cells.append((plan, best.value, best.evidence, _lead(estimates)))
    lists = zip(("plan_ids", "certainty", "evidence", "lead"), zip(*cells, strict=True), strict=True)
    response = {"x_values": axes[0], "y_values": axes[1] if request.y else [], "situation": held}
    return response | {field: list(values) for field, values in lists}


def feature_importance(planner: Planner, message: Message) -> Reading[Message]:
    """GetFeatureImportance: Breiman's permutation importance, applied to the choice."""
    request, case_base = checked(message, OfGoal), planner.case_base
    sample = yield from _sample(case_base, case_base.goal(request.goal))
    names, chance = list(case_base.definition.features), random.Random(0)
    chosen = []
    for situation in chance.sample(sample, min(len(sample), max(_TRIALS // max(len(names), 1), 2))):
        yield None
        estimates = _estimates(planner, request, situation)
        if estimates and _lead(estimates):
            chosen.append((situation, next(iter(estimates))))
    features: list[Message] = []
    for name in names:
        flips, losses = [], []
        for situation, plan in chosen:
            yield None
            if others := [each.get(name) for each in sample if each.get(name) != situation.get(name)]:
                estimates = _estimates(planner, request, situation | {name: chance.choice(others)})
                if plan in estimates:
                    losses.append(next(iter(estimates.values())).value - estimates[plan].value)
                flips.append(plan not in estimates or losses[-1] > 0)
        features.append(
            {"name": name, "flips": fmean(flips or [0]), "loss": fmean(losses or [0]), "trials": len(flips)}
        )
    return {"features": sorted(features, key=lambda each: (-each["flips"], -each["loss"], -each["trials"]))}
