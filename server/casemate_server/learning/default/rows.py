"""The rows of a fit, sorted so that each goal's are together, and within it each plan's."""

from typing import NamedTuple

import numpy as np

from casemate_server.learning.protocol import CONTINUES, TERMINAL, TRUNCATED, Flags, Floats, Ints, Play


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


def sort_rows(play: Play, scale: float) -> Rows:
    stride = max(play.plan_counts)
    keys = play.goal * stride + play.plan
    order = np.argsort(keys, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    used, starts, of_row = np.unique(keys[order], return_index=True, return_inverse=True)
    _, goal_starts, goal = np.unique(used // stride, return_index=True, return_inverse=True)
    edges, goal_edges = np.append(starts, len(order)), np.append(goal_starts, len(used))
    ending = play.ending[order]
    continues = ending == CONTINUES
    return Rows(
        Blocks(edges, goal_edges, of_row, goal[of_row], goal),
        *divmod(used, stride),
        order,
        place,
        np.ascontiguousarray(play.points[order]),
        play.reward[order] / scale,
        play.discount[order] * continues,
        place[order + continues],
        ending == TERMINAL,
        ending == TRUNCATED,
        play.weight[order],
    )
