"""Seeded cases as prior knowledge. They are laid over a model's values, and never fitted into it."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import PLAYED, ROW, SEEDED, VISITS, CaseBase, Goal
from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel
from casemate_server.learning.protocol import Ints
from casemate_server.retrieval.estimators import Estimates, least_similarity
from casemate_server.retrieval.scan import Numbers
from casemate_server.retrieval.similarity import Neighbours, Subset

# At this distance from a seeded case, an outcome that the model has seen counts as much as one of its visits.
_REACH = 0.1


class Prior(NamedTuple):
    """For each of some plans, its nearest seeded case that applies to the situation, or -1."""

    cases: Ints
    similarity: Floats


@kernel
def prior_share(count: float, played: float, evidence: float, distance: float) -> float:
    """A prior mean's weight in a posterior mean: count / (count + outcomes).

    Outcomes of the seeded case itself count in full. The model's count for more the further away the
    case is, so a seeded certainty holds at its own situation until play there corrects it.
    """
    reach = max(distance, 0.0) / _REACH
    return count / (count + played + evidence * (math.sqrt(reach) + reach * reach) / 2)


class Priors:
    def __init__(self, case_base: CaseBase) -> None:
        self._case_base = case_base
        self._subsets: dict[int, Subset] = {}
        self._valued: set[int] = set()

    def of(self, goal: Goal) -> Subset:
        """The goal's seeded cases, for a search."""
        if goal.number not in self._subsets:
            live = self._case_base.live(goal)
            seeded = live[self._case_base.places.data[:, SEEDED][live] != 0]
            self._subsets[goal.number] = Subset.of(self._case_base, goal, seeded)
            if (self._case_base.priors(seeded) != (self._case_base.settings.initial_certainty, 0)).any():
                self._valued.add(goal.number)
        return self._subsets[goal.number]

    def give_values(self, goal: Goal) -> bool:
        """Whether any of the goal's seeded cases has a certainty."""
        self.of(goal)
        return goal.number in self._valued

    def nearest(self, goal: Goal, found: Neighbours, slots: Ints) -> Prior:
        """Reads a search with `of(goal)` as `nearest` does: where a situation stands in, only its cases."""
        plans, least = len(goal.plan_ids), least_similarity(self._case_base.settings.retain_below)
        return Prior(
            *_applicable(
                found.cases[plans:], found.similarity[plans:], self._case_base.places.data, slots, least
            )
        )

    @cached_property
    def _given(self) -> Floats:
        """`CaseBase.priors`, up to the last case whose seed gave a certainty or visits."""
        case_base = self._case_base
        return (
            case_base.priors(np.arange(case_base.starts.size))
            if case_base.reset_sizes
            else case_base.starts.rows
        )

    def shares(self, prior: Prior, evidence: Floats) -> Floats:
        """Rows of each seeded certainty, the outcomes that it counts as, and its weight beside the model."""
        case_base, evidence = self._case_base, np.ascontiguousarray(evidence, np.float64)
        return _shares(
            *prior, evidence, self._given, case_base.learned.data, case_base.settings.initial_certainty
        )

    def resemblance(self, prior: Prior, evidence: Floats) -> Floats | None:
        """If the nearest case has no certainty, it recommends its plan. See `learning.baseline`.

        This then gives the similarity of each plan's nearest case, or NaN where that has a certainty.
        """
        closest, share = prior.similarity.argmax(), self.shares(prior, evidence)[2]
        if prior.cases[closest] < 0 or share[closest]:
            return None
        return np.where(share > 0, np.nan, prior.similarity)

    def apply(self, prior: Prior, estimates: Estimates) -> None:
        """Moves the estimates towards the seeded certainties."""
        shares = self.shares(prior, estimates.evidence)
        centre = estimates.value if estimates.centre is None else estimates.centre
        spread = estimates.uncertainty if estimates.spread is None else estimates.spread
        found = np.array(
            [estimates.value, estimates.uncertainty, centre, spread, estimates.evidence], np.float64
        )
        _blend(found, shares, prior.similarity)
        estimates.value, estimates.uncertainty, estimates.centre, estimates.spread, estimates.evidence = found


@kernel
def _shares(
    cases: Ints, similarity: Floats, evidence: Floats, given: Floats, learned: Floats, initial: float
) -> Floats:
    found = np.empty((3, len(cases)))
    for each, case in enumerate(cases):
        certainty, visits = (given[case, 0], given[case, 1]) if 0 <= case < len(given) else (initial, 0.0)
        found[0, each], found[1, each], found[2, each] = certainty, visits, 0.0
        if visits > 0 or certainty != initial:
            played = min(learned[case, PLAYED], max(learned[case, VISITS] - visits, 0.0))
            found[2, each] = prior_share(max(visits, 1.0), played, evidence[each], 1 - similarity[each])
    return found


@kernel
def _blend(estimates: Floats, priors: Floats, similarity: Floats) -> None:
    for each in range(estimates.shape[1]):
        certainty, visits, share = priors[0, each], priors[1, each], priors[2, each]
        # Near a case with many visits little is in doubt. A bare certainty may be off by all that it adds.
        trusted = visits * math.exp((similarity[each] - 1) / _REACH)
        error = max(estimates[1, each], abs(certainty - estimates[0, each])) / math.sqrt(1 + trusted)
        for row, own in enumerate((certainty, error, certainty, error)):
            estimates[row, each] = (1 - share) * estimates[row, each] + share * own
        estimates[4, each] += trusted * (share > 0)


@kernel
def _applicable(
    cases: Ints, similarity: Floats, places: Numbers, slots: Ints, least: float
) -> tuple[Ints, Floats]:
    closest, row = 0.0, -1
    for plan in range(len(cases)):
        case, own = cases[plan, 0], similarity[plan, 0]
        if case >= 0 and (own > closest or (own == closest and places[case, ROW] < row)):
            closest, row = own, places[case, ROW]
    applicable, alike = np.empty(len(slots), np.int64), np.empty(len(slots))
    for position, plan in enumerate(slots):
        case, alike[position] = cases[plan, 0], similarity[plan, 0]
        applies = case >= 0 and alike[position] > 0 and (closest < least or places[case, ROW] == row)
        applicable[position] = case if applies else -1
    return applicable, alike
