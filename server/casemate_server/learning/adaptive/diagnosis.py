"""What the experiences say about the game: how to learn it, how noisy it is, and whether it has changed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.memory import PRIOR_SHARE
from casemate_server.retrieval.scan import Ints

# In standard errors, how far below expectation recent play must be for the game to count as changed.
_CHANGED = 4.0
_CHANGE_WITHIN = 600
# With more features that vary, too few situations are near each other for neighbours alone.
_SMOOTH_FEATURES = 6
# A match of up to this many decisions has no room for a loop, and is always learned by regression.
SHORT = 3
# A goal's method is judged by this many of its latest experiences.
JUDGED = 1024
# Under chance, trying every plan in more situations than this costs more than a trend's mistakes do.
_MANY = 150
# Where a smaller share of decisions brings a gain or a result, those must be searched for.
_RARE = 1 / 50


def _codes(labels: NDArray[Any], more: NDArray[Any]) -> NDArray[np.uint64]:
    """One label for each pair."""
    codes = labels.view(np.uint64)
    return (codes ^ codes >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + more.view(np.uint64)


def _counts(labels: NDArray[Any], more: Floats | None = None) -> Ints:
    """How often each label occurs, or each pair of labels."""
    return np.unique(labels if more is None else _codes(labels, more), return_counts=True)[1]


def _pairs(counts: Ints) -> float:
    return float(counts @ (counts - 1)) / 2


class Latest(NamedTuple):
    """A goal's latest experiences."""

    roots: Floats
    # Hashes of each one's situation and of the next decision's, or 0 if none is known.
    here: Floats
    there: Floats
    plans: Ints
    rewards: Floats
    ends: NDArray[np.bool_]
    # Which of the heeded columns are numbers.
    numbers: NDArray[np.bool_]
    # Of those whose next decision was for this goal too: the heeded columns, and how they changed.
    moves: Callable[[], tuple[Floats, Floats]]


def method(former: float, latest: Latest) -> float:
    """How to learn a goal. Regression gives way only on clear evidence, and seldom comes back."""
    count, linked = len(latest.roots), latest.there != 0
    if count < 12 or (situations := len(_counts(latest.here))) < 4 or linked.sum() < count / 2:
        return former
    if former == at.EXACT or situations < 0.8 * count:
        here, there = latest.here[linked], latest.there[linked]
        # Two decisions in one situation lead to one situation this often, and this often by chance alone.
        repeats, steered = _counts(here), _pairs(_counts(here, there))
        chance = _pairs(repeats) * _pairs(_counts(there)) / (len(here) * (len(here) - 1) / 2)
        if former == at.EXACT:
            aimless = count >= 256 and chance > count and steered < 1.1 * chance
            return at.REGRESSION if aimless or (count < JUDGED and _is_contest(latest)) else former
        recurring = len(_counts(latest.roots, latest.here)) < 0.8 * count
        if recurring and steered > 1.3 * chance + 2 * np.sqrt(chance):
            if _is_contest(latest):
                return at.REGRESSION
            return at.EXACT if former == at.REGRESSION or len(repeats) < count / 4 else former
    # A result at the end is better spread by regression, unless the way there is very long.
    length = 12 if np.count_nonzero(latest.rewards) > count / 2 else 48
    if count < length * len(_counts(latest.roots)) or situations < 0.7 * count:
        return former
    points, steps = latest.moves()
    spreads = np.ptp(points, axis=0) if len(points) > count / 2 else np.zeros(0)
    varying = np.flatnonzero(spreads)
    if not 0 < len(varying) <= _SMOOTH_FEATURES:
        return former
    steps, points = (each[:, varying] / spreads[varying] for each in (steps, points))
    # Tallies such as health jump now and then, and do not drift.
    if len(varying) > 2 and np.mean((steps == 0).mean(axis=0) > 0.2) > 0.5:
        return former
    # Between unrelated situations the ratio would be about 1.1.
    return at.SMOOTH if (np.abs(steps).mean(axis=0) / points.std(axis=0)).mean() < 0.5 else former


def _is_contest(latest: Latest) -> bool:
    """Is it played with chance over three or more quantities? A map has two, and a puzzle has no chance."""
    # Only early play shows a game's breadth. Later it keeps to few situations, and to those that pay.
    if len(latest.roots) < JUDGED:
        counts = _counts(latest.here)
        # Chao1 also counts the situations that have yet to come up.
        once, twice = np.sum(counts == 1), np.sum(counts == 2)
        situations = len(counts) + once * (once - 1) / (2 * twice + 2)
        results = (latest.rewards > 0) | (latest.ends & (latest.rewards != 0))
        if situations <= _MANY or results.mean() < _RARE:
            return False
    linked = latest.there != 0
    tries = _codes(latest.here[linked], latest.plans[linked])
    counts = _counts(tries)
    repeated, differing = np.sum(counts > 1), len(_counts(tries, latest.there[linked])) - len(counts)
    if repeated >= 4 and differing < 0.02 * repeated:
        return False
    points = np.sort(latest.moves()[0][:, latest.numbers], axis=0)
    return bool(np.sum(np.count_nonzero(points[1:] != points[:-1], axis=0) > 1) > 2)


def decay(plans: Ints, rewards: Floats, ends: NDArray[np.bool_], length: float) -> float:
    """λ. A short match is judged by its result, since a plan's effect may not show in the features.

    In a long one, the more the rewards vary on the way, the more they only add noise to earlier decisions.
    """
    kinds = 2 * plans + ends
    squares = (rewards - (np.bincount(kinds, rewards) / np.maximum(np.bincount(kinds), 1))[kinds]) ** 2
    total = squares.sum()
    on_the_way = squares[~ends].sum() / total if total > 1e-18 * (rewards @ rewards) else 0.0
    return float(np.interp(length, (SHORT, 15), (1, 0.85 * (1 - on_the_way))))


def agreement(cells: Ints, weights: Floats, missed: Floats, scale: float) -> float:
    """The share of the variance of `missed` that experiences in one cell have in common."""
    count, square, first, second = (
        np.bincount(cells, each) for each in (weights, weights**2, weights * missed, weights * missed**2)
    )
    count = np.maximum(count, 1e-12)
    # So that a few busy cells do not speak for all.
    say = np.minimum(1, 8 / count)
    lone, freedom = square / count, say * np.maximum(count - square / count, 0)
    within, total = say @ (second - first**2 / count), freedom @ (second / count)
    tiny = 1e-9 * scale**2
    found = freedom.sum() * max(0.0, 1 - (within + tiny) / (total + tiny)) if total > tiny else 0.0
    doubt = 6 + (freedom.sum() if total > tiny else 0.0) + 0.1 * (say @ lone)
    return float(np.clip((found + 6 * PRIOR_SHARE) / doubt, 0.002, 0.998))


def change(errors: Floats, scale: float, bias: float) -> int:
    """How many of the newest errors, which come first, belong to a changed game. 0 if it has not changed.

    Values that are still settling are off by about `bias`, so only a shortfall past that counts.
    """
    if len(errors) < 40:
        return 0
    recent = errors[: len(errors) // 2] - errors.mean()
    # The larger of the two guards against rare wins and rare losses alike.
    usual = np.arange(1, len(recent) + 1) * max(errors.var(), (0.02 * scale) ** 2)
    disappointment = -(recent + bias).cumsum() / np.sqrt(np.maximum((recent**2).cumsum(), usual))
    # Over thousands of decisions, the slightest bias of the model would pass for a change.
    disappointment = disappointment[:_CHANGE_WITHIN]
    return int(disappointment.argmax()) + 1 if disappointment.max() > _CHANGED else 0
