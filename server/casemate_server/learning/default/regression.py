"""Bayesian linear regression with weights that a goal's plans share, and weights for each plan.

This is the hierarchical linear model of Lindley and Smith (1972). Eliminating each plan's own weights
leaves one small system for each goal.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from casemate_server.learning.default.compiled import Singles
from casemate_server.learning.default.relevance import OWN, SHARED, Design, Prior
from casemate_server.learning.protocol import Floats


@dataclass(frozen=True)
class RegressionConfig:
    most_shared: int = 224
    most_own: int = 128
    # A term is left out if all the rows together would move its weight by less than this share.
    least_influence: float = 0.02
    # The most numbers in all the plans' covariances.
    most_covariances: int = 200_000


def inverse(matrices: Floats) -> Floats:
    """Of symmetric, positive definite matrices."""
    if matrices.shape[1] < 24:
        return np.linalg.inv(matrices)
    found = np.empty_like(matrices)
    for matrix, out in zip(matrices, found, strict=True):
        root = lapack.dtrtri(lapack.dpotrf(matrix.T, lower=True)[0], lower=True, overwrite_c=True)[0]
        np.matmul(root.T, root, out=out)
    return found


class Regression:
    """The posterior's covariance, which serves for any target at the same rows."""

    def __init__(self, design: Design, prior: Prior, config: RegressionConfig, with_own: bool = True) -> None:
        blocks = self.blocks = design.blocks
        self.prior, self.counts = prior, blocks.sum_by_goal(design.weight)
        noise = prior.noise * prior.inflation
        influence = (prior.variances * (self.counts / noise)[:, None, None]).max(axis=0)
        influence[:, 0] = np.inf
        most = int(np.sqrt(config.most_covariances / len(blocks.goal)))
        own = _leading(influence[OWN], min(config.most_own, max(most, 1)), config.least_influence)[
            : None if with_own else 0
        ]
        influence[SHARED, own] = 0
        most = int(np.sqrt(config.most_covariances / len(noise)))
        shared = _leading(
            influence[SHARED], max(min(config.most_shared, most) - len(own), 0), config.least_influence
        )
        # The terms that plans have weights of their own for come first.
        self.terms, size = np.concatenate([own, shared]), len(own)
        self.values: Singles = design.values[self.terms]
        self.precision = design.weight / noise[blocks.goal_of_row]
        self.spans = [slice(*span) for span in pairwise(blocks.edges.tolist())]
        variances = np.maximum(prior.variances[:, :, self.terms], 1e-9 * prior.unit[:, None, None])
        variances[:, SHARED, 0] = 10 * prior.unit
        self.own_variances = variances[:, OWN, :size]

        system = np.zeros((len(noise), len(self.terms), len(self.terms)))
        self.cross = np.empty((len(self.spans), size, len(self.terms)))
        roots, diagonal = np.sqrt(self.precision).astype(np.float32), np.arange(len(self.terms))
        for block, (span, goal) in enumerate(zip(self.spans, blocks.goal.tolist(), strict=True)):
            part = self.values[:, span] * roots[span]
            gram = (part @ part.T).astype(np.float64)
            # Covers the rounding of single precision, so that every system stays positive definite.
            gram[diagonal, diagonal] *= 1 + 2e-5
            system[goal] += gram
            self.cross[block] = gram[:size]
        own_systems = self.cross[:, :, :size].copy()
        own_systems[:, diagonal[:size], diagonal[:size]] += 1 / self.own_variances[blocks.goal]
        self.own = inverse(own_systems)
        self.absorbed = self.own @ self.cross
        for goal, (first, last) in enumerate(pairwise(blocks.goal_edges.tolist())):
            shape = (last - first) * size, len(self.terms)
            system[goal] -= self.cross[first:last].reshape(shape).T @ self.absorbed[first:last].reshape(shape)
        system[:, diagonal, diagonal] += 1 / variances[:, SHARED]
        self.shared = inverse(system)

    def solve(self, target: Floats) -> tuple[Floats, Floats]:
        """The posterior means: by goal, of the shared weights; and by block, of what a plan adds to them."""
        blocks, size = self.blocks, self.own.shape[1]
        level = (
            blocks.sum_by_goal(self.precision * target)
            * (self.prior.noise * self.prior.inflation)
            / (self.counts + 0.1)
        )
        weighted = ((target - level[blocks.goal_of_row]) * self.precision).astype(np.float32)
        moments = np.array([self.values[:, span] @ weighted[span] for span in self.spans], np.float64)
        left = moments - np.vecmat(moments[:, :size], self.absorbed)
        shared = np.matvec(self.shared, np.add.reduceat(left, blocks.goal_edges[:-1]))
        own = np.matvec(self.own, moments[:, :size]) - np.matvec(self.absorbed, shared[blocks.goal])
        shared[:, 0] += level
        return shared, own

    def predict(self, shared: Floats) -> Floats:
        """What the shared weights give at each row."""
        spans = pairwise(self.blocks.goal_rows.tolist())
        parts = [
            weights @ self.values[:, a:b]
            for weights, (a, b) in zip(shared.astype(np.float32), spans, strict=True)
        ]
        return np.concatenate(parts, dtype=np.float64)


def _leading(influence: Floats, most: int, least: float) -> np.ndarray:
    return np.argsort(-influence, kind="stable")[: min(most, np.count_nonzero(influence > least))]
