"""What the planner would choose, found by asking its estimator. That works for any estimator."""

import random
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.history.scope import Scope
from casemate_server.history.situations import Occasion, axis, commonest, sample_of
from casemate_server.history.slices import Reading
from casemate_server.messages import GetChoiceMapRequest, GetFeatureImportanceRequest, RetrieveCaseRequest
from casemate_server.names import unknown
from casemate_server.planner.candidates import NoPlanApplies
from casemate_server.planner.choosing import best_known
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND, Message, decode

# The estimates spent on all features together.
_TRIALS = 720


class Estimate(NamedTuple):
    value: float
    evidence: float
    uncertainty: float


def estimates_of(planner: Planner, goal: str, profile: str, occasion: Occasion) -> dict[str, Estimate]:
    """By plan on offer: the frozen choice, then the rest by value. A plan stands for its best option."""
    asked = RetrieveCaseRequest(goal=goal, situation=occasion.situation, profile=profile, frozen=True)
    asked.plan_ids, asked.options = list(occasion.plan_ids), list(occasion.options)
    try:
        appraisal = planner.chooser.appraise(asked, UNBOUND)
    except NoPlanApplies:
        return {}
    except InvalidArgument:
        # An edit may have ruled out what a logged option was.
        if occasion.options:
            return {}
        raise
    query, found, by_plan = appraisal.query, appraisal.estimates, dict[str, Estimate]()
    order = np.append(best_known(appraisal), np.argsort(-found.value, kind="stable"))
    columns = (each[order].tolist() for each in (found.value, found.evidence, found.uncertainty))
    for slot, estimate in zip(query.candidates[order].tolist(), map(Estimate, *columns), strict=True):
        by_plan.setdefault(query.goal.plan_ids[slot], estimate)
    return by_plan


def lead(estimates: dict[str, Estimate]) -> float:
    """Of the best plan over the next, or -1 if there is none, or it is held back for the game's own."""
    values = [each.value for each in estimates.values()]
    return values[0] - values[1] if len(values) > 1 and values[0] >= values[1] else -1.0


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
    held, scope = request.situation, Scope(planner, request.profile)
    if held is None:
        held = next(iter((yield from commonest(planner, scope, goal, 1))), {})
    held = {name: value for name, value in held.items() if name not in names}
    sample = [each.situation for each in (yield from sample_of(planner, scope, goal))]
    axes = [axis(columns[name], sample) for name in names]
    cells = []
    for values in product(*reversed(axes)):
        yield None
        occasion = Occasion(held | dict(zip(reversed(names), values, strict=True)))
        estimates = estimates_of(planner, goal.name, request.profile, occasion)
        plan, best = next(iter(estimates.items()), ("", Estimate(0.0, 0.0, 0.0)))
        cells.append((plan, best.value, best.evidence, lead(estimates)))
    lists = zip(("plan_ids", "certainty", "evidence", "lead"), zip(*cells, strict=True), strict=True)
    response = {"x_values": axes[0], "y_values": axes[1] if request.y else [], "situation": held}
    return response | {field: list(values) for field, values in lists}


def feature_importance(planner: Planner, message: Message) -> Reading[Message]:
    """GetFeatureImportance: Breiman's permutation importance, applied to the choice."""
    request, case_base = decode(message, GetFeatureImportanceRequest), planner.case_base
    sample = yield from sample_of(planner, Scope(planner, request.profile), case_base.goal(request.goal))
    names, chance = list(case_base.definition.features), random.Random(0)
    chosen = []
    for occasion in chance.sample(sample, min(len(sample), max(_TRIALS // max(len(names), 1), 2))):
        yield None
        estimates = estimates_of(planner, request.goal, request.profile, occasion)
        if estimates and lead(estimates):
            chosen.append((occasion, next(iter(estimates))))
    features: list[Message] = []
    for name in names:
        flips, losses, met = [], [], [each.situation.get(name) for each in sample]
        for occasion, plan in chosen:
            yield None
            if others := [value for value in met if value != occasion.situation.get(name)]:
                changed = occasion._replace(situation=occasion.situation | {name: chance.choice(others)})
                estimates = estimates_of(planner, request.goal, request.profile, changed)
                if plan in estimates:
                    losses.append(max(next(iter(estimates.values())).value - estimates[plan].value, 0.0))
                flips.append(
                    plan not in estimates or (next(iter(estimates)) != plan and bool(lead(estimates)))
                )
        features.append(
            {"name": name, "flips": fmean(flips or [0]), "loss": fmean(losses or [0]), "trials": len(flips)}
        )
    return {"features": sorted(features, key=lambda each: (-each["flips"], -each["loss"], -each["trials"]))}
