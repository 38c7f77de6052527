"""Returns along the rows of a fit."""

import msgspec
import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.protocol import CONTINUES, Floats, Ints, Play

# Without a discount, a return is still taken to be at most this many rewards.
_LONGEST_HORIZON = 1_000
# In matches longer than this, an old return counts for half after about so many newer decisions.
_SHORT_MATCH, _STALE_AFTER = 3, 2_048


@concurrent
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
    horizon = 1 / np.maximum(1 - gamma * (1 - ends), 1 / _LONGEST_HORIZON)
    return float(on_the_way @ rows.reward / max(on_the_way.sum(), 1e-9) * horizon)


def decisions_by_branch(play: Play) -> Floats:
    """By goal, how often a branch that meets it does so."""
    goals, branch = len(play.plan_counts), np.cumsum(np.append(0, play.ending[:-1] != CONTINUES))
    branches = np.bincount(np.unique(branch * goals + play.goal) % goals, minlength=goals)
    return np.maximum(np.bincount(play.goal, minlength=goals), 1) / np.maximum(branches, 1)


def without_stale_returns(play: Play) -> Play:
    """Fades the mean returns of older decisions as long matches are played.

    Such a return owes more to how the rest of its match was played at the time than to its own decision.
    """
    recent = play.ending[play.summaries :]
    length = len(recent) / max(int(np.count_nonzero(recent != CONTINUES)), 1)
    staleness = np.clip(length / _SHORT_MATCH - 1, 0, 3) * len(recent) / _STALE_AFTER
    if not play.summaries or not staleness:
        return play
    weight = play.weight.copy()
    weight[: play.summaries] /= 1 + staleness**2
    kept = (weight > 0.1) | (np.arange(len(weight)) >= play.summaries)
    columns = "goal", "plan", "points", "offered", "reward", "discount", "ending", "match", "step"
    left = {name: getattr(play, name)[kept] for name in columns}
    return msgspec.structs.replace(
        play, weight=weight[kept], summaries=int(kept[: play.summaries].sum()), **left
    )


def fruitless_share(rows: Rows) -> float:
    """The share of rows in branches that were never paid."""
    branch = np.cumsum(np.append(0, rows.discount[rows.place[:-1]] == 0))
    return float(np.mean(np.bincount(branch, rows.reward[rows.place] != 0)[branch] == 0))


def stalled_share(rows: Rows) -> float:
    """The share of rows in branches that were cut off, long unpaid, at twice the length of a finished one."""
    ends = np.flatnonzero(rows.discount[rows.place] == 0)
    lengths, finished = np.diff(ends, prepend=-1), rows.terminal[rows.place[ends]]
    if finished.all() or not finished.any():
        return 0.0
    payments = np.cumsum(rows.reward[rows.place] != 0)
    stalled = ~finished & (payments[ends] == payments[ends - lengths // 2])
    return float(lengths[stalled & (lengths > 2 * np.median(lengths[finished]))].sum() / lengths.sum())
