"""Puts logged decisions back into their branches, and adds up their returns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel

Flags = NDArray[np.bool_]


class Branches(NamedTuple):
    """Decisions by match, then by branch, then in the order of their making."""

    # For each, where it was among the rows that were given.
    order: NDArray[np.int64]
    # With the final reward, for the last of a branch whose match has ended.
    reward: Floats
    discount: Floats
    # It is the last of its branch; its match has ended; it is the last, and the match was not truncated.
    last: Flags
    ended: Flags
    terminal: Flags

    def returns(self) -> Floats:
        return discounted_returns(self.reward, self.discount, self.last)


def in_branches(decisions: NDArray[Any], matches: NDArray[Any], gamma: float) -> Branches:
    """Takes rows of decisions that ran, and of the matches that are known to have ended."""
    order = np.lexsort((decisions["number"], decisions["branch"], decisions["match"]))
    branch, match = decisions["branch"][order], decisions["match"][order]
    last = np.append(branch[1:] != branch[:-1], True)[: len(order)]
    # One more than the matches, for the decisions whose match is not among them.
    known = np.argsort(matches["match"])
    numbers = np.append(matches["match"][known], -1)
    found = np.searchsorted(numbers[:-1], match)
    ended = numbers[found] == match
    final = np.append(matches["final_reward"][known], 0.0)[found]
    truncated = np.append(matches["truncated"][known], True)[found]
    paid = (decisions["global_reward"] + decisions["case_reward"] + decisions["reward_under"])[order]
    discount = gamma ** np.maximum(decisions["steps_under"][order], 1.0)
    return Branches(order, paid + final * (last & ended), discount, last, ended, last & ended & ~truncated)


@kernel
def discounted_returns(reward: Floats, discount: Floats, last: Flags) -> Floats:
    """G(t) = R(t+1) + γ G(t+1), within each branch: Sutton and Barto (2018), equation 3.9."""
    returns = reward.copy()
    for row in range(len(reward) - 2, -1, -1):
        if not last[row]:
            returns[row] += discount[row] * returns[row + 1]
    return returns


def rank_from_end(groups: NDArray[Any]) -> NDArray[np.int64]:
    """For each element, how many later ones are in the same group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.searchsorted(groups[order], groups[order], "right") - 1 - np.arange(len(groups))
    return ranks
