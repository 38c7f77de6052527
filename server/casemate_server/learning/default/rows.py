"""The rows of a fit, sorted so that each goal's are together, and within it each plan's."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from casemate_server.learning.protocol import CONTINUES, TERMINAL, Flags, Floats, Ints, Play, Singles

# A decision is compared with this many of its goal's most played plans.
_MOST_RIVALS = 64


class Blocks(NamedTuple):
    """A block is the rows of one plan. Only goals and plans that have rows are numbered."""

    # By block its first row, and by goal its first block. Each ends with the total.
    edges: Ints
    goal_edges: Ints
    # By row, its block and its goal; and by block, its goal.
    of_row: Ints
    goal_of_row: Ints
    goal: Ints

    @property
    def goal_rows(self) -> Ints:
        return self.edges[self.goal_edges]

    def sum_by_goal(self, by_row: Floats) -> Floats:
        return np.add.reduceat(by_row, self.goal_rows[:-1])

    def whole_goals(self) -> "Blocks":
        """One block for each goal."""
        numbers = np.arange(len(self.goal_edges))
        return Blocks(self.goal_rows, numbers, self.goal_of_row, self.goal_of_row, numbers[:-1])


class Rows(NamedTuple):
    blocks: Blocks
    # By block, the numbers that `Play` gives its goal and its plan.
    goal: Ints
    plan: Ints
    # By row, its place in `Play`; and the reverse.
    order: Ints
    place: Ints
    points: Floats
    # In units of the largest reward.
    reward: Floats
    # 0 where nothing is known to follow.
    discount: Floats
    # The next row of the branch, or the row itself.
    following: Ints
    terminal: Flags
    truncated: Flags
    weight: Floats
    # By a goal's block and by row: 0 where the plan was on offer, and else minus infinity.
    barred: Singles
    # By row, the flat place of its plan in such an array.
    chosen: Ints

    def by_plan(self, weights: Floats, values: Singles) -> Singles:
        """What each block's weights give at every row of its goal, laid out as `barred`."""
        found, narrow, edges = (
            np.zeros(self.barred.shape, np.float32),
            weights.astype(np.float32),
            self.blocks.goal_rows.tolist(),
        )
        for goal, (first, last) in enumerate(pairwise(self.blocks.goal_edges.tolist())):
            rows, size = slice(edges[goal], edges[goal + 1]), weights.shape[1]
            rivals = min(last - first, len(found))
            found[:rivals, rows] = narrow[first : first + rivals] @ values[:size, rows]
            if rivals < last - first:
                others = slice(self.blocks.edges[first + rivals - 1], edges[goal + 1])
                found[-1, others] = np.vecdot(narrow[self.blocks.of_row[others]], values[:size, others].T)
        return found

    def best(self, by_plan: Singles) -> Singles:
        return np.asarray((by_plan + self.barred).max(axis=0))


def sort_rows(play: Play, scale: float) -> Rows:
    """A goal's most played plans come first."""
    stride = max(play.plan_counts)
    keys, key_of_row, counts = np.unique(
        play.goal * stride + play.plan, return_inverse=True, return_counts=True
    )
    ranked = np.lexsort((-counts, keys // stride))
    (goal, plan), block = np.divmod(keys[ranked], stride), np.argsort(ranked)[key_of_row]
    order = np.argsort(block, kind="stable")
    place, of_row = np.empty_like(order), block[order]
    place[order] = np.arange(len(order))
    _, goal_starts, goal_of_block = np.unique(goal, return_index=True, return_inverse=True)
    edges, goal_edges = np.append(0, np.cumsum(counts[ranked])), np.append(goal_starts, len(keys))
    blocks = Blocks(edges, goal_edges, of_row, goal_of_block[of_row], goal_of_block)
    sizes, first = np.diff(goal_edges)[blocks.goal_of_row], goal_starts[blocks.goal_of_row]
    rivals = np.arange(min(sizes.max(), _MOST_RIVALS))[:, None]
    offered = play.offered[order, plan[np.minimum(first + rivals, len(plan) - 1)]] & (rivals < sizes)
    chosen = np.minimum(of_row - first, len(rivals) - 1) * len(order) + np.arange(len(order))
    offered.put(chosen, True)
    ending = play.ending[order]
    continues = (ending == CONTINUES) & (order + 1 < len(order))
    return Rows(
        blocks, goal, plan, order, place, np.ascontiguousarray(play.points[order]),
        play.reward[order] / scale, play.discount[order] * continues, place[order + continues],
        ending == TERMINAL, ~continues & (ending != TERMINAL), play.weight[order],
        np.where(offered, np.float32(0), np.float32(-np.inf)), chosen,
    )  # fmt: skip
