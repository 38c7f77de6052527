"""Estimators give each candidate plan a value, and say how much evidence is behind it."""

from collections.abc import Callable
from typing import Protocol

import msgspec
import numpy as np
from msgspec.structs import replace

from casemate_server.casebase.cases import CERTAINTY, EVIDENCE, ROW, CaseBase, Goal
from casemate_server.casebase.features import Floats, Values
from casemate_server.kernels import kernel
from casemate_server.retrieval.scan import Ints, Numbers
from casemate_server.retrieval.similarity import Index, Neighbours


class Query(msgspec.Struct, gc=False):
    """One request for a plan."""

    case_base: CaseBase
    goal: Goal
    index: Index
    values: Values
    point: Floats
    # The slots of the plans on offer.
    candidates: Ints
    profile: str
    frozen: bool
    # Gives the estimates of the case base's learner, which an estimator may build on.
    learned: "Estimator"
    # The same throughout a branch. None if play will not explore.
    seed: int | None = None
    # If the candidates have features of their own: the values of each, and its point with those laid over.
    overlays: list[Values] | None = None
    points: Floats | None = None
    # Nothing but retention will read the neighbours, so only those that could stand in need be found.
    only_stand_ins: bool = False

    def only(self, position: int) -> "Query":
        """For one candidate alone, with its own features in the situation."""
        alone = replace(self, candidates=self.candidates[position : position + 1], overlays=None, points=None)
        if self.overlays is not None and self.points is not None:
            alone.values, alone.point = self.values | self.overlays[position], self.points[position]
        return alone

    def search(self, k: int = 1, weights: Floats | None = None) -> Neighbours:
        """Each plan's `k` most similar cases."""
        return self.index.search(self.point, self.values, k, weights)

    def is_new(self, neighbours: Neighbours, threshold: float | None = None) -> bool:
        """Whether no stored situation is similar enough to stand in for this one."""
        threshold = self.case_base.settings.retain_below if threshold is None else threshold
        return neighbours.row < 0 or neighbours.row_similarity < least_similarity(threshold)


def least_similarity(threshold: float) -> float:
    """Rounding must not decide for a situation that is exactly at the threshold."""
    return threshold - 1e-12 if threshold < 1 else threshold


class Estimates(msgspec.Struct, gc=False):
    """Arrays in the order of the candidates, and what retention needs to know."""

    value: Floats
    # About how many outcomes the value rests on.
    evidence: Floats
    # How far off the value may be, in units of reward.
    uncertainty: Floats
    # Of each plan's most similar case.
    similarity: Floats
    neighbours: Neighbours
    # Whether the situation deserves a row of its own.
    new: bool
    # The certainty that each plan's case would start with. None: `initial_certainty`.
    start: Floats | None = None
    # What an optimistic policy adds to each value. None: the uncertainty.
    optimism: Floats | None = None
    # The means and standard deviations that `thompson` draws from. None: the value, and the uncertainty.
    centre: Floats | None = None
    spread: Floats | None = None
    # If the goal has seeded cases: gives `Priors.resemblance`, which is only wanted early in play.
    resemblance: Callable[[], Floats | None] | None = None

    @classmethod
    def joined(cls, each: list["Estimates"], order: Ints | slice = slice(None)) -> "Estimates":
        """One candidate's after another's, or in that `order`. What concerns retention is the first one's."""
        joined = replace(each[0], start=None, resemblance=None)
        for name in ("value", "evidence", "uncertainty", "similarity", "optimism", "centre", "spread"):
            arrays = [getattr(one, name) for one in each]
            setattr(joined, name, None if any(it is None for it in arrays) else np.concatenate(arrays)[order])
        return joined


class Estimator(Protocol):
    def estimate(self, query: Query) -> Estimates:
        """Reads the case base, and changes nothing."""


@kernel
def _read_case(
    case: int, similarity: float, learned: Floats, places: Numbers, row: int, initial: float
) -> tuple[float, float]:
    """The value and evidence that a plan's nearest case gives, where `row` stands in, or none if -1."""
    # A case with nothing in common says nothing about a new situation.
    if case >= 0 and (similarity > 0 if row < 0 else places[case, ROW] == row):
        return learned[case, CERTAINTY], learned[case, EVIDENCE] * similarity
    return initial, 0.0


@kernel
def _read_cases(
    read: Floats,
    candidates: Ints,
    cases: Ints,
    similarities: Floats,
    learned: Floats,
    places: Numbers,
    row: int,
    initial: float,
    scale: float,
) -> None:
    for position, plan in enumerate(candidates):
        value, evidence = _read_case(cases[plan, 0], similarities[plan, 0], learned, places, row, initial)
        read[0, position], read[1, position] = value, evidence
        read[2, position], read[3, position] = scale / np.sqrt(evidence + 0.25), similarities[plan, 0]


class Nearest:
    """Reads each plan's case at the situation that stands in or, in a new one, its most similar case."""

    def estimate(self, query: Query) -> Estimates:
        case_base, neighbours = query.case_base, query.search()
        settings, new = case_base.settings, query.is_new(neighbours)
        read = np.empty((4, len(query.candidates)))
        _read_cases(
            read,
            query.candidates,
            neighbours.cases,
            neighbours.similarity,
            case_base.learned.data,
            case_base.places.data,
            -1 if new and not case_base.is_full(query.goal) else neighbours.row,
            settings.initial_certainty,
            settings.reward_scale,
        )
        return Estimates(read[0], read[1], read[2], read[3], neighbours, new)
