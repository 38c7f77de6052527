"""Finds where a game has changed: where results stopped agreeing with what was expected of them."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from casemate_server.casebase.features import Floats
from casemate_server.history.scope import Positions, Rows
from casemate_server.log.branches import in_branches

# A long branch is judged in stretches of so many decisions, and only the latest stretches are.
_STRETCH, _LATEST = 20, 2_000


class Change(NamedTuple):
    # The positions of the first value of the run, and of the one that raised the alarm.
    start: int
    stop: int
    # The mean of those values.
    mean: float


def rank_cusum(
    values: Floats, slack: float = 0.5, threshold: float = 8.0, warm_up: int = 30, memory: int = 300
) -> list[Change]:
    """Page's two-sided CUSUM (1954), on the normal scores of sequential ranks (McDonald, 1990).

    Ranks make the rate of false alarms the same for any distribution without ties: about one in 10,000
    values. Each value is ranked among those before it, up to `memory` of them.
    """
    changes, sums, starts = list[Change](), [0.0, 0.0], [0, 0]
    for position, value in enumerate(values.tolist()):
        before = values[max(0, position - memory) : position]
        if len(before) < warm_up:
            continue
        score = NormalDist().inv_cdf((np.count_nonzero(before < value) + 0.5) / (len(before) + 1))
        for side, sign in enumerate((-1, 1)):
            starts[side] = starts[side] if sums[side] else position
            sums[side] = max(sums[side] + sign * score - slack, 0.0)
        if max(sums) > threshold:
            start = starts[sums.index(max(sums))]
            changes.append(Change(start, position, values[start : position + 1].mean().item()))
            sums = [0.0, 0.0]
    return changes


class Residuals(NamedTuple):
    """By stretch of play, in order."""

    # How much more it earned than was expected: the sum of its temporal-difference errors.
    residual: Floats
    reward: Floats
    # The position of its last decision.
    last: Positions


def residuals(decisions: Rows, matches: Rows, gamma: float) -> Residuals:
    """Takes rows of decisions that ran, and of the matches that have ended."""
    branches = in_branches(decisions, matches, gamma)
    value, branch, step = (decisions[name][branches.order] for name in ("value", "branch", "step"))
    errors = branches.reward + branches.discount * np.roll(value, -1) * ~branches.last - value
    # What follows the last decision of an open or truncated branch is not known.
    known = ~branches.last | branches.terminal
    branch, part = branch[known], step[known] // _STRETCH
    starts = np.flatnonzero((np.diff(branch, prepend=-1) != 0) | (np.diff(part, prepend=-1) != 0))
    last = np.maximum.reduceat(branches.order[known], starts)
    order = np.argsort(last)[-_LATEST:]
    residual, reward = (np.add.reduceat(each[known], starts)[order] for each in (errors, branches.reward))
    return Residuals(residual, reward, last[order])


def latest_change(
    found: Residuals, dither: float = 0.1, least: float = 0.5, recovery: int = 100
) -> Change | None:
    """`dither` and `least` are in standard deviations of the reward.

    Noise of the size `dither` breaks ties, and hides the slight drift of a learner that is settling. A run
    counts if its mean residual is `least` or more, and that far from what had been usual. A positive one may
    be mere learning, so it needs twice that. A run that comes within `recovery` stretches of a change is
    part of it.
    """
    if not (len(found.reward) and (scale := found.reward.std().item())):
        return None
    noise, latest = np.random.default_rng(0).normal(0, dither * scale, len(found.residual)), None
    for change in rank_cusum(found.residual + noise):
        mean = found.residual[change.start : change.stop + 1].mean().item()
        usual = found.residual[: change.start][-100:].mean().item()
        needed = least * found.reward[: change.stop + 1].std() * (2 if mean > 0 else 1)
        recovering = latest is not None and change.start < latest.stop + recovery
        if min(abs(mean), np.sign(mean) * (mean - usual)) >= needed and not recovering:
            latest = change._replace(mean=mean)
    return latest
