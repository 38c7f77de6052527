"""The fitted regressions as one linear model, which a Kalman filter keeps current until the next fit."""

from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.basis import Basis
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.default.values import LATER, Values
from casemate_server.learning.protocol import Floats, Ints, Singles

# What `Linear.weights` has for each block: the value, and the exploration bonus.
MEAN, BONUS = range(2)
# The columns of `Linear.goals`, which are variances: of the noise, of the targets, and of what plans share.
NOISE, UNIT, COMMON = range(3)


class Linear(NamedTuple):
    basis: Basis
    # The terms that plans have weights of their own for.
    own_terms: Ints
    # By goal and plan, its block. A goal's unplayed plans share a block that holds the prior.
    blocks: list[Ints]
    played: int
    # By block.
    weights: Floats
    covariances: Singles
    # By goal and plan.
    counts: list[Floats]
    goals: Floats

    def means(self, goal: int, points: Floats) -> Floats:
        return np.asarray(self.weights[self.blocks[goal], MEAN] @ self.basis.at(points)).T


def merge(values: Values, basis: Basis, rows: Rows, plan_counts: tuple[int, ...], initial: float) -> Linear:
    parts = [*values.advantages.values(), *filter(None, [values.situations])]
    extras = np.stack([values.lookahead, values.bonus], axis=1)
    terms = np.unique(
        np.concatenate([np.flatnonzero(extras.any(axis=(0, 1))), *(part.regression.terms for part in parts)])
    )
    own = np.unique(np.concatenate([part.regression.terms[: part.regression.size] for part in parts]))
    played, numbers = len(rows.goal), rows.goal[rows.blocks.goal_edges[:-1]]
    goal_of_block = np.concatenate([rows.blocks.goal, np.arange(len(numbers))])
    # The last block is for the goals that have not been played.
    weights = np.zeros((len(goal_of_block) + 1, extras.shape[1], len(terms)))
    covariances = np.zeros((len(weights), len(own), len(own)), np.float32)
    weights[:played], weights[-1, MEAN, 0], covariances[-1, 0, 0] = extras[:, :, terms], initial, 1
    goals = np.ones((len(plan_counts), 3))
    goals[numbers] = 0
    for regression, (shared, added) in parts:
        size = regression.size
        places, own_places = (
            np.searchsorted(terms, regression.terms),
            np.searchsorted(own, regression.terms[:size]),
        )
        weights[:-1, MEAN, places] += shared[goal_of_block]
        goals[numbers, COMMON] += regression.mean_variance
        if size:
            weights[:played, MEAN, places[:size]] += added
            root = np.zeros((played, size, len(own)), np.float32)
            root[:, :, own_places] = regression.own_root
            covariances[:played] += root.mT @ root
            covariances[played:-1, own_places, own_places] += regression.own_variances
            goals[numbers, NOISE] += regression.noise
    goals[numbers, UNIT] = sum(
        part.regression.prior.unit for name, part in values.advantages.items() if name != LATER
    )
    goals[numbers, COMMON] += values.doubt
    blocks, counts = (
        [np.full(count, len(weights) - 1) for count in plan_counts],
        [np.zeros(count) for count in plan_counts],
    )
    totals = np.bincount(rows.blocks.of_row, rows.weight)
    # A plan whose outcomes scatter more than the goal's is the less certain for it.
    scatter = np.bincount(rows.blocks.of_row, np.minimum(rows.weight, 1) * values.errors**2) / (totals + 1e-9)
    covariances[:played, 0, 0] += np.maximum(scatter - 2 * goals[rows.goal, NOISE], 0) / (totals + 1)
    # A plan that play has passed over was judged beside the other decisions as they were made then.
    usual = (np.bincount(rows.blocks.goal, totals) / np.bincount(rows.blocks.goal))[rows.blocks.goal]
    neglect = np.log(np.maximum(usual / (totals + 1), 1))
    covariances[:played, 0, 0] += neglect / 2 * goals[rows.goal, NOISE] / (totals + 1)
    # A plan whose every row is discounted, after an edit or a change in the game, is due for another try.
    totals = np.where(
        np.maximum.reduceat(rows.weight, rows.blocks.edges[:-1]) > 0.75, totals, np.minimum(totals, 0.9)
    )
    for goal, number in enumerate(numbers.tolist()):
        first, last = rows.blocks.goal_edges[goal : goal + 2]
        blocks[number][:] = played + goal
        blocks[number][rows.plan[first:last]] = np.arange(first, last)
        counts[number][rows.plan[first:last]] = totals[first:last]
    return Linear(
        basis.only(terms), np.searchsorted(terms, own), blocks, played, weights, covariances, counts, goals
    )


def kalman_step(model: Linear, block: int, terms: Singles, error: float, noise: float) -> None:
    """Moves a plan's own weights towards one more outcome, which missed its value by `error`."""
    own = terms[model.own_terms]
    reach = model.covariances[block] @ own
    gain = reach / np.float32(max(reach @ own, 0) + noise)
    model.weights[block, MEAN, model.own_terms] += gain * error
    model.covariances[block] -= gain[:, None] * reach
