"""Winning a given share of matches, by playing lower-ranked plans.

A handicap runs from 0, for the best plan, to 1, for the lowest rank that is still plausible. It holds for a
whole match, and moves between matches by stochastic approximation (Robbins and Monro, 1951).
"""

import math
from dataclasses import dataclass

import numpy as np

from casemate_server.learning.protocol import Floats


@dataclass(frozen=True)
class DifficultyConfig:
    # The first handicap, for each unit by which the target is under 1.
    slope: float = 0.8
    # The step after a match is this times its result less the target. It never falls, since players change.
    gain: float = 0.22
    # The gain is reached over so many matches. The first are often lost for not yet knowing the player.
    warm_up: int = 4
    # How far the handicap may run past 0 and 1. Stopping it there would bias a target that is just in reach.
    slack: float = 0.1
    # The share of the plans, from the best down, that may be played. The worst of three or more never is.
    plausible: float = 0.8
    # One move gives up at most this many times what the middle plan does, and this many times the stakes.
    outlier: float = 3.0
    most_stakes: float = 2.5
    # The win rate is that of so many latest matches.
    recent: int = 30
    # A target is out of reach if, over so many latest matches, the mean handicap is this near an end of its
    # range, and the win rate misses by this much.
    judged: int = 10
    near: float = 0.05
    missed: float = 0.1


def first_handicap(config: DifficultyConfig, target: float) -> float:
    return config.slope * (1 - target)


def next_handicap(
    config: DifficultyConfig, target: float, last_target: float, last: float, won: bool, matches: int
) -> float:
    """The handicap for `target`, after a match that was played at `last`, for `last_target`.

    `matches` counts that one and those before it.
    """
    step = config.gain * min(matches / config.warm_up, 1) * (won - last_target)
    moved = last + step + config.slope * (last_target - target)
    return min(max(moved, -config.slack), 1 + config.slack) if target < 1 else 0.0


def give_ground(
    config: DifficultyConfig, probabilities: Floats, values: Floats, handicap: float, stakes: float
) -> Floats:
    """Moves each plan's probability down the ranking by `handicap`, as far as the plausible plans go.

    `stakes` is about what one decision usually wins or loses.
    """
    count = len(values)
    if handicap <= 0 or count < 2:
        return probabilities
    order = np.argsort(-values, kind="stable")
    losses = values[order[0]] - values[order]
    lowest = max(min(math.ceil(config.plausible * count), count - 1) - 1, 1)
    most = min(config.outlier * losses[count // 2], config.most_stakes * stakes)
    allowed, ranks = min(lowest, int((losses <= most).sum()) - 1), np.arange(count)
    moved = np.maximum(np.minimum(ranks + min(handicap, 1) * lowest, allowed), ranks)
    upper, part = moved.astype(np.int64), moved % 1
    by_rank = np.bincount(upper, probabilities[order] * (1 - part), count)
    by_rank[1:] += np.bincount(upper, probabilities[order] * part, count)[:-1]
    eased = np.empty(count)
    eased[order] = by_rank
    return eased
