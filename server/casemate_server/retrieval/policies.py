"""Policies pick one of the candidates, given their values and evidence."""

from typing import Protocol

import msgspec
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


class Chance:
    """Draws from [0, 1) by SplitMix64. The seed and the decision's number fix them all."""

    __slots__ = ("_draws", "_seed")

    def __init__(self, seed: int, decision: int) -> None:
        self._seed, self._draws = seed, decision << 20

    def __call__(self) -> float:
        self._draws += 1
        return (_mix(_mix(self._seed * _GOLDEN & _MASK) + self._draws * _GOLDEN & _MASK) >> 11) / (1 << 53)


class Policy(Protocol):
    def choose(self, estimates: Estimates, settings: Settings, chance: Chance) -> int:
        """The position of the chosen candidate. All randomness comes from `chance`."""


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


def dithered(estimates: Estimates, chance: Chance) -> Estimates:
    """Scales the optimism of each plan that has been tried by a chance factor from 0.5 to 1.5.

    Subgoals or agents that share one result would otherwise explore in step, and never find out whose
    choice earned it. The best score among those plans stays, so an untried plan gets its turn as before.
    """
    tried = np.flatnonzero(estimates.evidence > 0)
    if estimates.optimism is None or len(tried) < 2:
        return estimates
    value, optimism = estimates.value[tried], estimates.optimism.copy()
    scaled = optimism[tried] * [0.5 + chance() for _ in tried]
    optimism[tried] = scaled + (value + optimism[tried]).max() - (value + scaled).max()
    return msgspec.structs.replace(estimates, optimism=optimism)


class Greedy:
    """Always the highest value."""

    def choose(self, estimates: Estimates, settings: Settings, chance: Chance) -> int:
        return best(estimates.value, estimates, chance)


class EpsilonGreedy:
    """Any candidate with probability ε, and otherwise the highest value."""

    def choose(self, estimates: Estimates, settings: Settings, chance: Chance) -> int:
        if chance() < settings.exploration:
            return int(chance() * len(estimates.value))
        return best(estimates.value, estimates, chance)


class Optimistic:
    """The highest value after a bonus that falls with evidence."""

    def choose(self, estimates: Estimates, settings: Settings, chance: Chance) -> int:
        bonus = estimates.uncertainty if estimates.optimism is None else estimates.optimism
        return best(estimates.value + bonus, estimates, chance)
