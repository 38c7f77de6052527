"""A plan's certainty, wherever it is shown: the mean of its cases' certainties, by their visits."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import PLAN, CaseBase, Goal
from casemate_server.casebase.features import Floats
from casemate_server.history.slices import Reading

# Certainties of cases, which are given by number.
Certainties = Callable[[NDArray[Any]], Floats]

# A read works out so many cases between two chances for play to go on, and so many in all.
_AT_ONCE, _MOST = 64, 8_192


class Weighted(NamedTuple):
    cases: NDArray[Any]
    slots: NDArray[Any]
    weights: Floats

    def means(self, certainties: Floats) -> dict[int, float]:
        """By slot, the most visited first."""
        weights = np.bincount(self.slots, self.weights)
        totals = np.bincount(self.slots, self.weights * certainties)
        slots = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return dict(zip(slots.tolist(), (totals[slots] / weights[slots]).tolist(), strict=True))


def visits_by_plan(case_base: CaseBase, goal: Goal) -> Floats:
    cases = case_base.live(goal)
    return np.bincount(
        case_base.places.data[cases, PLAN], case_base.visits[cases], len(goal.plan_ids)
    ).astype(float)


def weighted_cases(case_base: CaseBase, goal: Goal, most: float = np.inf) -> Weighted:
    """All the goal's cases or, of more than `most`, a systematic sample of each plan's by their visits."""
    cases = case_base.live(goal)
    # Unvisited cases count only until some case has a visit.
    slots, weights = case_base.places.data[:, PLAN][cases], case_base.visits[cases] + 1e-12
    if len(cases) <= most:
        return Weighted(cases, slots, weights)
    totals, order = np.bincount(slots, weights), np.argsort(slots, kind="stable")
    plans = np.flatnonzero(totals)
    each = max(int(most) // len(plans), 1)
    # Each plan's shares add up to 1, so the nth plan's cases lie between n and n + 1.
    reach = np.cumsum((weights / totals[slots])[order])
    drawn = order[np.searchsorted(reach, (np.arange(each * len(plans)) + 0.5) / each)]
    drawn, counts = np.unique(drawn, return_counts=True)
    return Weighted(cases[drawn], slots[drawn], totals[slots[drawn]] * counts / each)


def plan_certainties(case_base: CaseBase, goal: Goal, of_cases: Certainties) -> Reading[dict[int, float]]:
    weighted = weighted_cases(case_base, goal, _MOST)
    order, found = np.argsort(weighted.slots, kind="stable"), np.zeros(len(weighted.cases))
    for start in range(0, len(order), _AT_ONCE):
        yield None
        some = order[start : start + _AT_ONCE]
        found[some] = of_cases(weighted.cases[some])
    return weighted.means(found)
