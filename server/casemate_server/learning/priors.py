"""Seeded cases as prior knowledge. They are laid over a model's values, and never fitted into it."""

from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import PLAYED, ROW, SEEDED, VISITS, CaseBase, Goal
from casemate_server.casebase.features import Floats
from casemate_server.learning.protocol import Ints
from casemate_server.retrieval.estimators import Estimates, least_similarity
from casemate_server.retrieval.similarity import Neighbours, Subset

# At this distance from a seeded case, an outcome that the model has seen counts as much as one of its visits.
_REACH = 0.1


class Prior(NamedTuple):
    """For each of some plans, its nearest seeded case that speaks for the situation, or -1."""

    cases: Ints
    similarity: Floats


def prior_share(count: Floats, played: Floats, evidence: Floats, distance: Floats) -> Floats:
    """A prior mean's weight in a posterior mean: count / (count + outcomes).

    Outcomes of the seeded case itself count in full. The model's count for more the further away the
    case is, so a seeded certainty holds at its own situation until play there corrects it.
    """
    reach = distance / _REACH
    return count / (count + played + evidence * (reach + reach**2) / 2)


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
        plans, places = len(goal.plan_ids), self._case_base.places.data
        cases, similarity = found.cases[plans:, 0], found.similarity[plans:, 0]
        speaks, closest = (cases >= 0) & (similarity > 0), similarity.max()
        if speaks.any() and closest >= least_similarity(self._case_base.settings.retain_below):
            rows = places[cases, ROW]
            speaks &= rows == rows[speaks & (similarity == closest)].min()
        return Prior(np.where(speaks, cases, -1)[slots], similarity[slots])

    def shares(self, prior: Prior, evidence: Floats) -> tuple[Floats, Floats, Floats]:
        """Each seeded certainty, how many outcomes it counts as, and its weight beside the model."""
        case_base = self._case_base
        certainty, visits = case_base.priors(np.maximum(prior.cases, 0)).T
        given = (prior.cases >= 0) & ((visits > 0) | (certainty != case_base.settings.initial_certainty))
        learned, count = case_base.learned.data[prior.cases], np.maximum(visits, 1.0)
        played = np.minimum(learned[:, PLAYED], np.maximum(learned[:, VISITS] - visits, 0))
        return certainty, visits, given * prior_share(count, played, evidence, 1 - prior.similarity)

    def apply(self, prior: Prior, estimates: Estimates) -> None:
        certainty, visits, share = self.shares(prior, estimates.evidence)
        value, uncertainty = estimates.value, estimates.uncertainty
        # Near a case with many visits little is in doubt. A bare certainty may be off by all that it adds.
        trusted = visits * np.exp((prior.similarity - 1) / _REACH)
        own = np.maximum(uncertainty, np.abs(certainty - value)) / np.sqrt(1 + trusted)

        def blend(models: Floats, priors: Floats) -> Floats:
            return (1 - share) * models + share * priors

        centre = blend(value if estimates.centre is None else estimates.centre, certainty)
        spread = blend(uncertainty if estimates.spread is None else estimates.spread, own)
        estimates.value, estimates.uncertainty = blend(value, certainty), blend(uncertainty, own)
        closest = prior.similarity.argmax()
        if prior.cases[closest] >= 0 and not share[closest]:
            # A case with no certainty recommends its plan, which is the baseline policy's concern.
            estimates.resemblance = np.where(share > 0, np.nan, prior.similarity)
        estimates.centre, estimates.spread = centre, spread
        estimates.evidence = estimates.evidence + trusted * (share > 0)
