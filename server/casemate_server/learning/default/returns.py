"""Returns along the rows of a fit."""

import numpy as np

from casemate_server.learning.default.compiled import compiled
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.protocol import CONTINUES, Floats, Ints, Play

# Without a discount, a return is still taken to be at most this many rewards.
_LONGEST_HORIZON = 1_000


@compiled
def _accumulate(sums: Floats, factor: Floats, place: Ints) -> None:
    for at in range(len(place) - 2, -1, -1):
        sums[place[at]] += factor[place[at]] * sums[place[at + 1]]


def discounted_sums(rows: Rows, amounts: Floats, decay: float = 1.0) -> Floats:
    """Each row's amount plus those of the rows after it, discounted by γ · `decay` at every step.

    Of rewards, these are Monte Carlo returns. Of temporal-difference errors, they are the generalised
    advantage estimates of Schulman and others (2016), with λ as the decay.
    """
    sums = amounts.astype(np.float64)
    _accumulate(sums, rows.discount * decay, rows.place)
    return sums


def endless_return(rows: Rows, gamma: float) -> float:
    """What the usual reward on the way would add up to, if play went on until it ended."""
    on_the_way = rows.weight * ~rows.terminal
    ends = np.minimum(rows.weight, 1)[rows.terminal].sum() / len(rows.weight)
    horizon = 1 / max(1 - gamma * (1 - ends), 1 / _LONGEST_HORIZON)
    return float(on_the_way @ rows.reward / max(on_the_way.sum(), 1e-9) * horizon)


def decisions_by_branch(play: Play) -> Floats:
    """By goal, how often a branch that meets it does so."""
    goals, branch = len(play.plan_counts), np.cumsum(np.append(0, play.ending[:-1] != CONTINUES))
    branches = np.bincount(np.unique(branch * goals + play.goal) % goals, minlength=goals)
    return np.maximum(np.bincount(play.goal, minlength=goals), 1) / np.maximum(branches, 1)
