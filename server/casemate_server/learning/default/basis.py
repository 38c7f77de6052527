"""The terms that a regression may use, as one function of a point."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.kernel import Kernel, KernelConfig, nystroem
from casemate_server.learning.default.terms import KERNEL, Factors, Group
from casemate_server.learning.protocol import Floats, Ints, Singles


class Basis(NamedTuple):
    factors: Factors
    # The kernel's inputs and then the terms that are products, each as two factors.
    pairs: Ints
    kernel: Kernel | None = None

    def at(self, points: Floats) -> Singles:
        """A row for each term and a column for each point. The kernel's terms come last."""
        kernel, products = self.kernel, len(self.pairs)
        out = np.empty((products + (len(kernel.means) if kernel else 0), len(points)), np.float32)
        self.factors.at(points, self.pairs, out)
        if not kernel:
            return out
        kernel.at(out[: len(kernel.metric)], out[products:])
        return out[len(kernel.metric) :]

    def only(self, terms: Ints) -> "Basis":
        """The basis of some of the terms, which are given in order."""
        inputs = len(self.kernel.metric) if self.kernel else 0
        products = len(self.pairs) - inputs
        pairs, others = self.pairs[inputs + terms[terms < products]], terms[terms >= products] - products
        if not self.kernel or not len(others):
            return Basis(self.factors, pairs)
        kernel = self.kernel._replace(
            projection=self.kernel.projection[others], means=self.kernel.means[others]
        )
        return Basis(self.factors, np.concatenate([self.pairs[:inputs], pairs]), kernel)


class Candidates(NamedTuple):
    basis: Basis
    # By group: its kind, its two variables, and its first term. `edges` ends with the number of terms.
    kinds: Ints
    variables: Ints
    edges: Ints
    # By term, its prior variance relative to its group's.
    shares: Floats


def candidates(factors: Factors, groups: list[Group]) -> Candidates:
    terms = np.array([term for group in groups for term in group.terms])
    return Candidates(
        Basis(factors, terms[:, :2].astype(np.int64)),
        np.array([group.kind for group in groups]),
        np.array([group.variables for group in groups]),
        np.cumsum([0] + [len(group.terms) for group in groups]),
        terms[:, 2].copy(),
    )


def with_kernel(found: Candidates, centres: Floats, relevance: Floats, config: KernelConfig) -> Candidates:
    """Adds the similarity to the points in `centres`, in which a variable counts by its `relevance`."""
    factors = found.basis.factors
    counts = [
        (factor, (relevance[place] + config.least_relevance) * variable.weight * variable.share)
        for place, variable in enumerate(factors.variables)
        for factor in variable.main
    ]
    used, weights = np.array(sorted(counts, key=lambda each: -each[1])[: config.most_inputs]).T
    pairs = np.column_stack([used, 0 * used]).astype(np.int64)
    kernel, values = nystroem(Basis(factors, pairs).at(centres), weights / weights.max(), config)
    if not len(values):
        return found
    edges = [0, *(edge for edge in config.bands if edge < len(values)), len(values)]
    shares = [values[start:stop] / values[start:stop].sum() for start, stop in pairwise(edges)]
    return Candidates(
        Basis(factors, np.concatenate([pairs, found.basis.pairs]), kernel),
        np.concatenate([found.kinds, [KERNEL] * len(shares)]),
        np.concatenate([found.variables, [(-1, -1)] * len(shares)]),
        np.concatenate([found.edges, found.edges[-1] + edges[1:]]),
        np.concatenate([found.shares, *shares]),
    )
