"""What the planner would choose, found by asking its estimator. That works for any estimator."""

import random
from collections import Counter, defaultdict
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.casebase.cases import PLAN, VISITS
from casemate_server.history.frames import visits_by_plan
from casemate_server.history.situations import Situation, axis, commonest, sample_of, stored
from casemate_server.history.slices import Reading
from casemate_server.messages import (
    GetChoiceMapRequest,
    GetFeatureImportanceRequest,
    GetPreferencesRequest,
    RetrieveCaseRequest,
)
from casemate_server.names import unknown
from casemate_server.planner.candidates import NoPlanApplies
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND, Message, decode

_RANKED = 100
# The estimates spent on all features together.
_TRIALS = 720


class Estimate(NamedTuple):
    value: float
    evidence: float
    uncertainty: float


def _estimates(
    planner: Planner,
    request: GetChoiceMapRequest | GetPreferencesRequest | GetFeatureImportanceRequest,
    situation: Situation,
) -> dict[str, Estimate]:
    """By plan on offer, the best first."""
    asked = RetrieveCaseRequest(
        goal=request.goal, situation=situation, profile=request.profile, frozen=True, explain=True
    )
    try:
        appraisal = planner.chooser.appraise(asked, UNBOUND)
    except NoPlanApplies:
        return {}
    query, found = appraisal.query, appraisal.estimates
    order = np.argsort(-found.value, kind="stable")[:_RANKED]
    columns = (each[order].tolist() for each in (found.value, found.evidence, found.uncertainty))
    plans = (query.goal.plan_ids[slot] for slot in query.candidates[order].tolist())
    return dict(zip(plans, map(Estimate, *columns), strict=True))


def _lead(estimates: dict[str, Estimate]) -> float:
    """Of the best plan over the next, or -1 if there is no next."""
    values = [each.value for each in estimates.values()]
    return values[0] - values[1] if len(values) > 1 else -1.0


def preferences(planner: Planner, message: Message) -> Reading[Message]:
    """GetPreferences."""
    request, case_base = decode(message, GetPreferencesRequest), planner.case_base
    goal = case_base.goal(request.goal)
    sample = yield from sample_of(case_base, goal)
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
            own = _estimates(planner, request, stored(case_base, goal, row)).get(plan)
            found[plan] = [own] if own else []
    yield None
    visits, plans = visits_by_plan(case_base, goal), []
    for plan, own_estimates in found.items():
        yield None
        means = zip(("certainty", "evidence", "uncertainty"), zip(*own_estimates, strict=True), strict=False)
        facts = {"best_share": best[plan] / len(sample), "visits": visits.item(goal.slot_of[plan])}
        plans.append({"plan_id": plan} | facts | {name: fmean(values) for name, values in means})
    plans.sort(key=lambda plan: -plan.get("certainty", -np.inf))  # type: ignore[operator]
    return {"plans": plans[:_RANKED], "total": len(goal.slot_of)}


def choice_map(planner: Planner, message: Message) -> Reading[Message]:
    """GetChoiceMap."""
    request, case_base = decode(message, GetChoiceMapRequest), planner.case_base
    goal, columns = case_base.goal(request.goal), {column.name: column for column in case_base.columns.all}
    names = [request.x, request.y] if request.y else [request.x]
    for field, name in zip("xy", names, strict=False):
        if name not in columns:
            raise InvalidArgument(f"{field}: {unknown('feature', name, columns)}")
    if request.x == request.y:
        raise InvalidArgument("y: it must be another feature than x")
    held = request.situation
    if held is None:
        held = next(iter((yield from commonest(case_base, goal, 1))), {})
    held = {name: value for name, value in held.items() if name not in names}
    sample = yield from sample_of(case_base, goal)
    axes = [axis(columns[name], sample) for name in names]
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
    request, case_base = decode(message, GetFeatureImportanceRequest), planner.case_base
    sample = yield from sample_of(case_base, case_base.goal(request.goal))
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
