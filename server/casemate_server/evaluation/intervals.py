"""95% intervals for means over matches."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from casemate_server.learning.protocol import Floats, Ints

# With fewer players than this, the interval is for those players, and their matches count as independent.
_PLAYERS = 10
# One large error widens an interval by itself, and need not also take all the degrees of freedom.
_LEAST_FREEDOM = 6.0
_NORMAL = 1.96


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low


class Mean(NamedTuple):
    """An estimate, with each match's share of its error: the influence function, over the count."""

    value: float
    errors: Floats
    # Variance that the matches happen not to show.
    unseen: float = 0.0

    @classmethod
    def of(cls, values: Floats, among: np.ndarray | None = None) -> "Mean":
        """Of all the matches, or of those that a mask picks."""
        picked = np.ones(len(values), bool) if among is None else among
        count, mean = int(picked.sum()), float(values[picked].mean())
        return cls(mean, picked * (values - mean) / math.sqrt(count * max(count - 1, 1)))

    def minus(self, other: "Mean") -> "Mean":
        return Mean(self.value - other.value, self.errors - other.errors, self.unseen + other.unseen)

    def differs_from(self, other: "Mean") -> bool:
        """By more than chance explains."""
        gap = self.minus(other).interval()
        return gap.low > 0 or gap.high < 0

    def interval(self, clusters: Ints | None = None) -> Interval:
        """Student's t, with cluster-robust errors (Liang and Zeger, 1986).

        The degrees of freedom are Satterthwaite's (1946), so they are few if a few matches decide the result.
        """
        errors = self.errors if clusters is None else np.bincount(clusters, self.errors)
        squares, reach = errors[errors != 0] ** 2, 0.0
        if variance := float(squares.sum()):
            freedom = max(2 / float(((squares / variance) ** 2).sum()), _LEAST_FREEDOM)
            reach = float(stdtrit(min(freedom, max(len(squares) - 1, 1)), 0.975)) * math.sqrt(variance)
        # Both allow for an error that the matches understate, so the larger is enough.
        reach = max(reach, _NORMAL * math.sqrt(variance + self.unseen))
        return Interval(self.value, self.value - reach, self.value + reach)


def clusters_of(players: Ints) -> Ints | None:
    """One player's matches are alike, so they count as one draw. Player 0 is a new one each time."""
    own = np.where(players > 0, players, -1 - np.arange(len(players)))
    distinct, clusters = np.unique(own, return_inverse=True)
    return clusters if len(distinct) >= _PLAYERS else None
