"""Finds pairs of variables that matter together though neither may alone, by a score test (Rao, 1948)."""

from itertools import pairwise

import numpy as np

from casemate_server.learning.protocol import Floats, Ints, Singles

# With more plans than this, only what they share is tested.
_MOST_BLOCKS = 64


def interaction_scores(values: Singles, starts: Ints, errors: Singles, edges: Ints) -> Floats:
    """For each pair of variables, by how many standard deviations its products explain more than chance.

    A variable's rows of `values` begin at its entry in `starts`. The products are tested for all columns at
    once, and for each span between `edges` apart.
    """

    def standardised(products: Floats, variances: Floats) -> Floats:
        both = np.array([(products**2 / (variances + 1e-20)).sum(axis=0), (variances > 1e-12).sum(axis=0)])
        squares, freedom = np.add.reduceat(np.add.reduceat(both, starts, axis=1), starts, axis=2)
        # The root of a chi-squared variable is close to normal (Fisher, 1922).
        return np.asarray(np.sqrt(2 * squares) - np.sqrt(np.maximum(2 * freedom - 1, 0)))

    spans = pairwise(edges.tolist()) if len(edges) <= _MOST_BLOCKS else [(0, len(errors))]
    parts = [(values[:, start:stop], values[:, start:stop] * errors[start:stop]) for start, stop in spans]
    products = np.array([weighted @ part.T for part, weighted in parts], np.float64)
    variances = np.array([weighted**2 @ (part**2).T for part, weighted in parts], np.float64)
    pooled = standardised(products.sum(axis=0)[None], variances.sum(axis=0)[None])
    return np.triu(np.maximum(pooled, standardised(products, variances)), 1)
