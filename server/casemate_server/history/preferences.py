"""GetPreferences: a goal's plans, compared in the situations where they were on offer together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import Goal
from casemate_server.casebase.features import Floats
from casemate_server.history.certainties import plan_certainties, visits_by_plan
from casemate_server.history.choices import Estimate, estimates_of, lead
from casemate_server.history.scope import Scope, ran
from casemate_server.history.situations import SAMPLE, Occasion, logged, recent, sample_of
from casemate_server.history.slices import Reading
from casemate_server.learning.players import summary
from casemate_server.messages import GetPreferencesRequest
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode

_RANKED = 100
# A plan that is seldom on offer is also compared in so many of the latest decisions in which it was.
_RARE = 4


def plan_effects(values: Floats, sweeps: int = 500, tolerance: float = 1e-9) -> Floats:
    """Fits value = situation's level + plan's effect to a table with gaps (NaN), by least squares.

    These are two-way fixed effects, found by alternating projections (Guimarães and Portugal, 2010). A row
    with one value compares nothing, and a column with no comparison has no effect.
    """
    given = ~np.isnan(values)
    given &= given.sum(axis=1, keepdims=True) > 1
    values, effects, compared = np.where(given, values, 0.0), np.zeros(values.shape[1]), given.any(axis=0)
    for _ in range(sweeps):
        levels = (values - given * effects).sum(axis=1) / np.maximum(given.sum(axis=1), 1)
        before = effects
        effects = (values - given * levels[:, None]).sum(axis=0) / np.maximum(given.sum(axis=0), 1)
        if np.allclose(before, effects, tolerance, tolerance):
            break
    return np.where(compared, effects - effects.sum() / max(compared.sum(), 1), np.nan)


class Comparison(NamedTuple):
    # By plan: its estimates where it was on offer, the share of the sample that it led, and its effect.
    estimates: dict[str, list[Estimate]]
    best_shares: dict[str, float]
    advantages: dict[str, float]

    def ranked(self) -> list[str]:
        """The best first. Those that were never compared come last, by their values."""

        def merit(plan: str) -> tuple[float, float]:
            value = fmean(each.value for each in self.estimates[plan])
            return round(self.advantages.get(plan, -np.inf), 9), value

        return sorted(self.estimates, key=merit, reverse=True)

    def preferred(self, other_than: str = "") -> str:
        """The highest in rank, leaving out those that lead less than half as often as another."""
        shares = {plan: self.best_shares.get(plan, 0.0) for plan in self.ranked() if plan != other_than}
        return next((plan for plan, share in shares.items() if 2 * share >= max(shares.values())), "")


def compare(
    planner: Planner, goal: Goal, profile: str, sample: Sequence[Occasion], more: Sequence[Occasion] = ()
) -> Reading[Comparison]:
    """`more` are no part of the sample's shares."""
    found, best = defaultdict[str, list[Estimate]](list), Counter[str]()
    values = np.full((len(sample) + len(more), len(goal.plan_ids)), np.nan)
    for row, occasion in enumerate([*sample, *more]):
        yield None
        estimates = estimates_of(planner, goal.name, profile, occasion)
        for plan, estimate in estimates.items():
            found[plan].append(estimate)
            values[row, goal.slot_of[plan]] = estimate.value
        if row < len(sample) and estimates and lead(estimates):
            best[next(iter(estimates))] += 1
    effects: list[float] = yield lambda: plan_effects(values).tolist()
    advantages = {plan: effects[slot] for plan, slot in goal.slot_of.items() if not np.isnan(effects[slot])}
    return Comparison(dict(found), {plan: count / len(sample) for plan, count in best.items()}, advantages)


def preferences(planner: Planner, message: Message) -> Reading[Message]:
    """GetPreferences."""
    request, case_base = decode(message, GetPreferencesRequest), planner.case_base
    goal, scope = case_base.goal(request.goal), Scope(planner, request.profile)
    positions = yield from recent(scope, goal)
    offered, more = scope.offered(positions), set[int]()
    shares = offered.mean(axis=0) if len(positions) else np.zeros(len(goal.plan_ids))
    for slot in goal.offered[shares[goal.offered] * SAMPLE < _RARE][:_RANKED]:
        more.update(positions[offered[:, slot]][-_RARE:].tolist())
    rare = yield from logged(planner, scope, goal, np.array(sorted(more), np.int64))
    comparison = yield from compare(
        planner, goal, request.profile, (yield from sample_of(planner, scope, goal)), rare
    )
    certainties = yield from plan_certainties(
        case_base, goal, partial(_certainties, planner, request.profile)
    )
    visits = visits_by_plan(case_base, goal)
    uses = (yield lambda: _uses(scope, goal)) if request.profile else visits
    plans = []
    for plan in list(dict.fromkeys([*comparison.ranked(), *goal.slot_of]))[:_RANKED]:
        yield None
        slot, estimates = goal.slot_of[plan], comparison.estimates.get(plan, [])
        shown = {
            "plan_id": plan,
            "best_share": comparison.best_shares.get(plan, 0.0),
            "visits": visits.item(slot),
            "uses": float(uses[slot]),
            "offered_share": shares.item(slot),
        }
        if estimates:
            means = Estimate(*map(fmean, zip(*estimates, strict=True)))
            shown |= {"certainty": means.value, "evidence": means.evidence, "uncertainty": means.uncertainty}
        if slot in certainties:
            shown["certainty"] = certainties[slot]
        if plan in comparison.advantages:
            shown["advantage"] = comparison.advantages[plan]
        plans.append(shown)
    return {"plans": plans, "total": len(goal.slot_of)}


def _certainties(planner: Planner, profile: str, cases: NDArray[Any]) -> Floats:
    shared = planner.learning.values.certainties(cases)
    return summary.certainties(planner.learning.players, profile, cases, shared) if profile else shared


def _uses(scope: Scope, goal: Goal) -> Floats:
    rows = scope.decisions
    own = scope.sees(rows) & ran(rows) & (rows["goal"] == goal.number)
    return np.bincount(rows["plan"][own], minlength=len(goal.plan_ids)).astype(float)
