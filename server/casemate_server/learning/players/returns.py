"""What followed each decision, apart from its own reward."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.kernels import concurrent
from casemate_server.learning.protocol import Flags, Floats, Ints
from casemate_server.log.branches import Branches, in_branches

# Rows of the log's decisions, or of its matches.
Rows = NDArray[Any]
# By decision, a bit for each plan that was on offer.
Bits = NDArray[np.uint8]
# The parts of a return that are learned apart, since the second is far noisier in a long match.
OWN, LATER = range(2)


def own_rewards(rows: Rows) -> Floats:
    return np.asarray(rows["global_reward"] + rows["case_reward"] + rows["reward_under"])


@concurrent
def lambda_returns(
    rewards: Floats, discounts: Floats, last: Flags, terminal: Flags, values: Floats, trace_decay: float
) -> Floats:
    """G(t) = R(t+1) + γ ((1 - λ) V(t+1) + λ G(t+1)): Sutton and Barto (2018), equation 12.18.

    It is NaN for the last row of an unfinished branch. The row before that one takes V(t+1) alone.
    """
    returns = np.empty(len(rewards))
    for row in range(len(rewards) - 1, -1, -1):
        if last[row]:
            returns[row] = rewards[row] if terminal[row] else np.nan
        else:
            after = values[row + 1] if np.isnan(returns[row + 1]) else returns[row + 1]
            returns[row] = rewards[row] + discounts[row] * (
                after + (1 - trace_decay) * (values[row + 1] - after)
            )
    return returns


class Returns(NamedTuple):
    """In the order of the rows that were given."""

    own: Floats
    # The discounted rest of a match that was played to its end, or else NaN.
    later: Floats
    # 1 over the number of decisions that the match had for the same goal, which all share its result.
    share: Floats
    branches: Branches

    def advantages(self, values: Floats, trace_decay: float) -> Floats:
        """The λ-return less the row's own reward, and less the value of its situation."""
        order, rewards, discounts, last, _, terminal = self.branches
        returns = np.empty(len(order))
        returns[order] = lambda_returns(rewards, discounts, last, terminal, values[order], trace_decay)
        return returns - self.own - values


def returns_of(rows: Rows, matches: Rows, gamma: float) -> Returns:
    branches, own, later = in_branches(rows, matches, gamma), own_rewards(rows), np.empty(len(rows))
    finished = branches.terminal[branches.last][np.cumsum(branches.last) - branches.last]
    later[branches.order] = np.where(finished, branches.returns(), np.nan)
    return Returns(own, later - own, 1 / group_sizes(rows["match"] << 20 | rows["goal"]), branches)


def group_sizes(keys: Ints) -> Ints:
    ordered = np.sort(keys)
    return np.searchsorted(ordered, keys, "right") - np.searchsorted(ordered, keys)


class Bounds(NamedTuple):
    """The least and the most of some rewards."""

    lowest: float = np.inf
    highest: float = -np.inf

    def with_returns(self, returns: Floats) -> "Bounds":
        return Bounds(returns.min(initial=self.lowest), returns.max(initial=self.highest))

    def with_steps(self, rows: Rows, gamma: float) -> "Bounds":
        """Rewards that come after a branch's first may go on adding up."""
        return self.with_returns(own_rewards(rows)[rows["step"] > 0] / max(1 - gamma, 1e-6))
