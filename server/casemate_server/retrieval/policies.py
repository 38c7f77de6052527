"""Policies pick one of the candidates, given their values and evidence."""

import math
from functools import lru_cache
from typing import Protocol, runtime_checkable

import numpy as np

from casemate_server.casebase.features import Floats
from casemate_server.definition.settings import Settings
from casemate_server.kernels import kernel
from casemate_server.retrieval.estimators import Estimates

_MASK = (1 << 64) - 1
_GOLDEN = 0x9E3779B97F4A7C15


def _mix(bits: int) -> int:
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31


@lru_cache(64)
def _stream(seed: int) -> int:
    return _mix(seed * _GOLDEN & _MASK)


class Chance:
    """Draws from [0, 1) by SplitMix64. The seed and the decision's number fix them all."""

    __slots__ = ("_draws", "_seed")

    def __init__(self, seed: int, decision: int) -> None:
        self._seed, self._draws = seed, decision << 20

    def seed(self) -> int:
        """A number for another generator, apart from the draws."""
        return _mix(_stream(~self._seed) + self._draws * _GOLDEN & _MASK) >> 2

    def __call__(self) -> float:
        self._draws += 1
        return (_mix(_stream(self._seed) + self._draws * _GOLDEN & _MASK) >> 11) / (1 << 53)


class Policy(Protocol):
    def choose(self, estimates: Estimates, settings: Settings, chance: Chance) -> int:
        """The position of the chosen candidate. All randomness comes from `chance`."""


@runtime_checkable
class Stochastic(Protocol):
    """A policy that can say how likely each choice is. Its logs can be evaluated."""

    def probabilities(self, estimates: Estimates, settings: Settings) -> Floats:
        """With which `choose` picks each candidate."""


@kernel
def leaders(scores: Floats, similarity: Floats) -> list[int]:
    """The candidates with the highest score and, among those, the most similar case."""
    found = [0]
    for position in range(1, len(scores)):
        rank, leading = (scores[position], similarity[position]), (scores[found[0]], similarity[found[0]])
        if rank > leading:
            found.clear()
        if rank >= leading:
            found.append(position)
    return found


def best(scores: Floats, estimates: Estimates, chance: Chance) -> int:
    """The highest score. Ties go to the more similar case, then to chance."""
    tied = leaders(scores, estimates.similarity)
    return tied[int(chance() * len(tied)) if len(tied) > 1 else 0]


def chances_of_best(scores: Floats, estimates: Estimates) -> Floats:
    """With which `best` picks each."""
    tied, probabilities = leaders(scores, estimates.similarity), np.zeros(len(scores))
    probabilities[tied] = 1 / len(tied)
    return probabilities


def sample(probabilities: Floats, draw: float) -> int:
    """The position in which a draw from [0, 1) falls."""
    last = 0
    for position, probability in enumerate(probabilities.tolist()):
        if probability > 0:
            last, draw = position, draw - probability
            if draw < 0:
                break
    return last


@kernel
def chances_of_highest(centre: Floats, spread: Floats, cells: int, reach: float) -> Floats:
    """P(Xi is the highest) = ∫ fi(x) Π Fj(x) dx, for independent normal Xi, summed over a grid of x.

    Thompson (1933). The grid has so many `cells`, and ends `reach` deviations from the leaders.
    """
    low, high = -math.inf, -math.inf
    for each in range(len(centre)):
        low = max(low, centre[each] - reach * spread[each])
        high = max(high, centre[each] + reach * spread[each])
    # Each one's distribution function at the cell's lower edge, and at its upper one.
    chances, below, above = np.empty(len(centre)), np.empty(len(centre)), np.empty(len(centre))
    for each in range(len(centre)):
        chances[each], below[each], above[each] = 0.0, 0.0, 1.0
        if centre[each] + reach * spread[each] < low:
            below[each] = 1.0
        elif spread[each]:
            below[each] = min(math.erfc((centre[each] - low) / spread[each] / math.sqrt(2)) / 2, 1 - 1e-9)
    for cell in range(cells):
        edge, none_higher = low + (high - low) * (cell + 1) / cells, 1.0
        for each in range(len(centre)):
            if below[each] < 1:
                gap = (edge - centre[each]) / spread[each] if spread[each] else math.inf
                above[each] = 1.0 if gap > reach else math.erfc(-gap / math.sqrt(2)) / 2
            none_higher = max(none_higher * (below[each] + above[each]) / 2, 1e-300)
        for each in range(len(centre)):
            chances[each] += (above[each] - below[each]) * none_higher / (below[each] + above[each])
            below[each] = above[each]
    total = 0.0
    for chance in chances:
        total += chance
    for each in range(len(centre)):
        chances[each] /= total
    return chances


class Greedy:
    """Always the highest value."""

    def scores(self, estimates: Estimates) -> Floats:
        return estimates.value

    def choose(self, estimates: Estimates, settings: Settings, chance: Chance) -> int:
        return best(self.scores(estimates), estimates, chance)

    def probabilities(self, estimates: Estimates, settings: Settings) -> Floats:
        return chances_of_best(self.scores(estimates), estimates)


class Optimistic(Greedy):
    """The highest value after a bonus that falls with evidence."""

    def scores(self, estimates: Estimates) -> Floats:
        return estimates.value + (estimates.uncertainty if estimates.optimism is None else estimates.optimism)


class EpsilonGreedy:
    """Any candidate with probability ε, and otherwise the highest value."""

    def choose(self, estimates: Estimates, settings: Settings, chance: Chance) -> int:
        if chance() < settings.exploration:
            return int(chance() * len(estimates.value))
        return best(estimates.value, estimates, chance)

    def probabilities(self, estimates: Estimates, settings: Settings) -> Floats:
        greedy = chances_of_best(estimates.value, estimates)
        return greedy * (1 - settings.exploration) + settings.exploration / len(greedy)


class Thompson:
    """Each candidate with the probability that it is the best."""

    def choose(self, estimates: Estimates, settings: Settings, chance: Chance) -> int:
        return sample(self.probabilities(estimates, settings), chance())

    def probabilities(self, estimates: Estimates, settings: Settings) -> Floats:
        centre = estimates.value if estimates.centre is None else estimates.centre
        spread = estimates.uncertainty if estimates.spread is None else estimates.spread
        return chances_of_highest(centre, spread, cells=24, reach=3.5)
