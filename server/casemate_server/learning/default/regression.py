"""Bayesian linear regression with weights that a goal's plans share, and weights for each plan.

This is the hierarchical linear model of Lindley and Smith (1972). Eliminating each plan's own weights
leaves one small system for each goal.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from casemate_server.learning.default.coordinate_ascent import OWN, SHARED
from casemate_server.learning.default.relevance import Design, Prior
from casemate_server.learning.protocol import Floats, Ints, Singles

# A Gram matrix's diagonal is raised by this share, which covers the rounding of single precision.
_ROUNDING = 5e-5


@dataclass(frozen=True)
class RegressionConfig:
    most_terms: int = 224
    most_own: int = 112
    # A term is left out if all the rows together would move its weight by less than this share.
    least_influence: float = 0.05
    # The most numbers in all the plans' covariances.
    most_covariances: int = 200_000


class Weights(NamedTuple):
    # By goal and term.
    shared: Floats
    # By block and term: what the plan adds to the first of those.
    own: Floats


def gram(values: Singles) -> Floats:
    found = (values @ values.T).astype(np.float64)
    found.reshape(-1)[:: len(found) + 1] *= 1 + _ROUNDING
    return found


def inverse_root(matrix: Floats) -> Floats:
    """The triangular R for which RᵀR is the inverse of a positive definite matrix, which it overwrites."""
    if not len(matrix):
        return matrix
    lower = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    return np.asarray(lapack.dtrtri(lower, lower=True, overwrite_c=True)[0])


class Regression:
    """The posterior's covariance, which serves for any target at the same rows."""

    def __init__(self, design: Design, prior: Prior, config: RegressionConfig, with_own: bool = True) -> None:
        blocks = self.blocks = design.blocks
        self.prior, self.counts = prior, blocks.sum_by_goal(design.weight)
        self.noise = prior.noise * prior.inflation
        influence = (prior.variances * (self.counts / self.noise)[:, None, None]).max(axis=0)
        # The first `size` terms are those that plans have weights of their own for.
        self.terms, self.size = _choose_terms(influence, len(blocks.goal) * with_own, len(self.noise), config)
        self.values: Singles = design.values[self.terms]
        self.precision = design.weight / self.noise[blocks.goal_of_row]
        self.spans = [slice(*span) for span in pairwise(blocks.edges.tolist())]
        variances = np.maximum(prior.variances[:, :, self.terms], 1e-9 * prior.unit[:, None, None])
        variances[:, SHARED, 0] = 10 * prior.unit
        self.own_variances = variances[:, OWN, : self.size]

        size, width, scaled = (
            self.size,
            len(self.terms),
            self.values * np.sqrt(self.precision, dtype=np.float32),
        )
        # Roots of the covariances: of each plan's weights given the shared ones, and of the shared ones.
        self.own_root, self.root = (
            np.empty((len(self.spans), size, size)),
            np.empty((len(self.noise), width, width)),
        )
        self.cross = np.empty((len(self.spans), size, width))
        for goal, (first, last) in enumerate(pairwise(blocks.goal_edges.tolist())):
            system, penalty = np.diag(1 / variances[goal, SHARED]), np.diag(1 / self.own_variances[goal])
            for block in range(first, last):
                part = gram(scaled[:, self.spans[block]])
                system += part
                self.own_root[block] = root = inverse_root(part[:size, :size] + penalty)
                np.matmul(root, part[:size], out=self.cross[block])
            absorbed = self.cross[first:last].reshape(-1, width)
            system -= absorbed.T @ absorbed
            self.root[goal] = inverse_root(system)
        # By goal: the effective number of shared weights, and the usual variance of what they predict.
        self.freedom = width - (np.einsum("gij,gij->gj", self.root, self.root) / variances[:, SHARED]).sum(
            axis=1
        )
        self.mean_variance = self.noise * np.maximum(self.freedom, 1) / (self.counts + 1)
        self.goal_spans = [slice(*span) for span in pairwise(blocks.goal_rows.tolist())]

    def solve(self, target: Floats) -> Weights:
        """The posterior means."""
        blocks, weighted = self.blocks, target * self.precision
        level = blocks.sum_by_goal(weighted) * self.noise / (self.counts + 0.1)
        centred = (weighted - level[blocks.goal_of_row] * self.precision).astype(np.float32)
        moments = np.array([[self.values[:, span] @ centred[span]] for span in self.spans], np.float64)
        whitened = moments[:, :, : self.size] @ self.own_root.mT
        shared = (
            np.add.reduceat(moments - whitened @ self.cross, blocks.goal_edges[:-1])
            @ self.root.mT
            @ self.root
        )
        own = (whitened - shared[blocks.goal] @ self.cross.mT) @ self.own_root
        shared[:, 0, 0] += level
        return Weights(shared[:, 0], own[:, 0])

    def predict(self, shared: Floats) -> Floats:
        """What the shared weights give at each row."""
        goals = zip(shared.astype(np.float32), self.goal_spans, strict=True)
        return np.concatenate([weights @ self.values[:, span] for weights, span in goals], dtype=np.float64)

    def leverage(self) -> Floats:
        """By row, the variance of what the shared weights give, relative to the noise."""
        roots = (self.root / np.sqrt(self.noise)[:, None, None]).astype(np.float32)
        whitened = (root @ self.values[:, span] for root, span in zip(roots, self.goal_spans, strict=True))
        return np.concatenate([np.einsum("ij,ij->j", each, each) for each in whitened], dtype=np.float64)


def _choose_terms(influence: Floats, plans: int, goals: int, config: RegressionConfig) -> tuple[Ints, int]:
    """The terms with the most influence, and how many of them, from the first, each plan has."""

    def leading(part: int, most: float) -> Ints:
        order = np.argsort(-influence[part], kind="stable")
        return order[: min(max(int(most), 0), np.count_nonzero(influence[part] > config.least_influence))]

    influence[:, 0] = np.inf
    own = leading(OWN, np.clip(np.sqrt(config.most_covariances / plans), 1, config.most_own) if plans else 0)
    influence[SHARED, own] = 0
    most = min(
        config.most_terms,
        np.sqrt(config.most_covariances / goals),
        8 * config.most_covariances / max(plans * len(own), 1),
    )
    return np.concatenate([own, leading(SHARED, most - len(own))]), len(own)
