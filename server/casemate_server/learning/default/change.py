"""Notices that the game has changed, and discounts what came before.

This is a Bayesian test for one change point (Smith, 1975), in each plan's mean error. Play also improves
through learning alone, so only a change that leaves it no better counts.
"""

from dataclasses import dataclass

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.protocol import Floats, Ints


@dataclass(frozen=True)
class ChangeConfig:
    # The prior odds of a change somewhere in the log: in the results, and in the rewards on the way.
    odds: float = 0.002
    odds_on_the_way: float = 0.05
    # The standard deviation of a change in a plan's mean, relative to the noise.
    size: float = 1.0
    # What a decision from before a change counts for, and the most that one plan's count for together.
    discount: float = 0.1
    most_kept: float = 8.0
    most_changes: int = 4
    # The online test: how far a result may fall short for free, and the alarm, in standard deviations.
    allowance: float = 0.75
    threshold: float = 9.0


@concurrent
def _scan(errors: Floats, blocks: Ints, size: float, rises: bool, sums: Floats, evidence: Floats) -> None:
    """By block, `sums` holds the count and the sum before the row, the same after it, and the evidence."""
    for row in range(len(errors)):
        sums[blocks[row], 0] += 1
        sums[blocks[row], 1] += errors[row]
    total = 0.0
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
            gain = (drop if rises or drop > 0 else 0.0) ** 2 * size**2 / (
                variance * (variance + size**2)
            ) - np.log(1 + size**2 / variance)
            # Each plan is as likely as not to be among those that changed.
            gain = gain / 2 + np.log((1 + np.exp(-gain / 2)) / 2)
        total += gain - sums[block, 4]
        sums[block, 4], evidence[row] = gain, total


def change_evidence(errors: Floats, blocks: Ints, size: float, rises: bool) -> Floats:
    """For each row, the log Bayes factor of a change just before it. The errors have variance 1."""
    evidence = np.zeros(len(errors))
    _scan(errors, blocks, size, rises, np.zeros((blocks.max() + 1, 5)), evidence)
    return evidence


def discounts(
    errors: Floats, blocks: Ints, config: ChangeConfig, rises: bool = False, least_spread: float = 0.0
) -> Floats:
    """What each row counts for. The rows are in the order of play. `rises` lets a gain count as a change."""
    found, start, odds_before = np.ones(len(errors)), 0, config.odds_on_the_way if rises else config.odds
    for _ in range(config.most_changes):
        recent = errors[start:] - errors[start:].mean()
        if len(recent) < 16 or not recent.any():
            break
        recent = np.clip(recent / max(recent.std(), least_spread), -3, 3)
        evidence = change_evidence(recent, blocks[start:], config.size, rises)
        cut = int(evidence.argmax())
        if not cut or evidence[cut] < -np.log(odds_before):
            break
        # Learning alone makes play better on the whole, wherever the regression misses why.
        if recent[cut:].mean() - recent[:cut].mean() > (1 / cut + 1 / (len(recent) - cut)) ** 0.5:
            break
        # Errors that run in streaks look like changes, so the evidence is weighed by their autocorrelation.
        left = np.concatenate([recent[:cut] - recent[:cut].mean(), recent[cut:] - recent[cut:].mean()])
        correlation = np.clip(left[1:] @ left[:-1] / (left @ left + 1e-9), 0, 0.95)
        evidence *= (1 - correlation) / (1 + correlation)
        odds = np.exp(evidence - evidence[cut])
        if evidence[cut] + np.log(odds.mean() * odds_before) < 0:
            break
        old = blocks[: start + cut]
        kept = np.minimum(
            config.discount, config.most_kept / (np.bincount(old, found[: len(old)], blocks.max() + 1) + 1e-9)
        )[blocks]
        since = np.concatenate([np.zeros(start), np.cumsum(odds) / odds.sum()])
        found *= kept + (1 - kept) * since
        start += cut
    return found
