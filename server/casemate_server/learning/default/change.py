"""Notices that the game has changed, and discounts what came before.

This is a Bayesian test for one change point (Smith, 1975), in each plan's mean error. It looks for a plan
that got worse, since results also improve through learning alone.
"""

from dataclasses import dataclass

import numpy as np

from casemate_server.learning.default.compiled import compiled
from casemate_server.learning.protocol import Floats, Ints


@dataclass(frozen=True)
class ChangeConfig:
    # The prior odds that the game changed somewhere in the log.
    odds: float = 0.002
    # The standard deviation of a change in a plan's mean, relative to the noise.
    size: float = 1.0
    # What a decision from before a change counts for, and the most that one plan's count for together.
    discount: float = 0.1
    most_kept: float = 8.0
    most_changes: int = 4
    # The online test: how far a result may fall short for free, and the alarm, in standard deviations.
    allowance: float = 0.75
    threshold: float = 9.0


@compiled
def change_evidence(errors: Floats, blocks: Ints, count: int, size: float) -> Floats:
    """For each row, the log Bayes factor of a change just before it. The errors have variance 1."""
    sums = np.zeros((count, 5))
    for row in range(len(errors)):
        sums[blocks[row], 0] += 1
        sums[blocks[row], 1] += errors[row]
    evidence, total = np.zeros(len(errors)), 0.0
    for row in range(len(errors) - 1, 0, -1):
        block = blocks[row]
        sums[block, 0] -= 1
        sums[block, 1] -= errors[row]
        sums[block, 2] += 1
        sums[block, 3] += errors[row]
        before, after, gain = sums[block, 0], sums[block, 2], 0.0
        if before:
            drop = sums[block, 1] / before - sums[block, 3] / after
            variance = 1 / before + 1 / after
            gain = max(drop, 0.0) ** 2 * size**2 / (variance * (variance + size**2)) - np.log(
                1 + size**2 / variance
            )
            # Each plan is as likely as not to be among those that changed.
            gain = np.logaddexp(gain / 2, 0.0) - np.log(2.0)
        total += gain - sums[block, 4]
        sums[block, 4], evidence[row] = gain, total
    return evidence


def discounts(errors: Floats, blocks: Ints, config: ChangeConfig) -> Floats:
    """What each row counts for. The rows are in the order of play."""
    found, start = np.ones(len(errors)), 0
    for _ in range(config.most_changes):
        recent = errors[start:] - errors[start:].mean()
        if len(recent) < 16 or not recent.any():
            break
        recent = np.clip(recent / recent.std(), -3, 3)
        evidence = change_evidence(recent, blocks[start:], blocks.max() + 1, config.size)
        cut = int(evidence.argmax())
        if evidence[cut] < -np.log(config.odds):
            break
        # Errors that run in streaks look like changes, so the evidence is weighed by their autocorrelation.
        left = np.concatenate([recent[:cut] - recent[:cut].mean(), recent[cut:] - recent[cut:].mean()])
        correlation = np.clip(left[1:] @ left[:-1] / (left @ left + 1e-9), 0, 0.95)
        evidence *= (1 - correlation) / (1 + correlation)
        odds = np.exp(evidence - evidence[cut])
        if evidence[cut] + np.log(odds.mean() * config.odds) < 0:
            break
        old = blocks[: start + cut]
        kept = np.minimum(
            config.discount, config.most_kept / (np.bincount(old, found[: len(old)], blocks.max() + 1) + 1e-9)
        )[blocks]
        since = np.concatenate([np.zeros(start), np.cumsum(odds) / odds.sum()])
        found *= kept + (1 - kept) * since
        start += cut
    return found
