"""Similarity to stored situations, as terms of a regression.

These are the leading eigenfunctions of a rational quadratic kernel, by the Nyström method (Williams and
Seeger, 2001). A Bayesian regression on them approximates a Gaussian process.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from casemate_server.learning.protocol import Floats, Singles


@dataclass(frozen=True)
class KernelConfig:
    most_centres: int = 192
    # With few rows, there are only this many centres for each square root of their number.
    centres_by_root: float = 4.0
    most_terms: int = 128
    most_inputs: int = 192
    # The squared length scale, relative to the mean squared distance between two situations.
    width: float = 1.0
    # What a variable counts for in the distance when nothing shows that it matters.
    least_relevance: float = 0.1
    # The eigenfunctions are grouped in bands that end here, so that the evidence can choose the smoothness.
    bands: tuple[int, ...] = (12, 40)


class Kernel(NamedTuple):
    # The centres' mean. Measured from 0, short distances would be lost to the rounding of single precision.
    origin: Singles
    # By input, what it is multiplied by.
    metric: Singles
    # A row for each stored situation, in that metric.
    centres: Singles
    offsets: Singles
    # From similarities to terms, and the terms' means.
    projection: Singles
    means: Singles

    def similarities(self, inputs: Singles) -> Singles:
        """(1 + distance²)⁻², from each centre to each column of `inputs`."""
        scaled = inputs - self.origin
        scaled *= self.metric
        found: Singles = self.centres @ scaled
        found += self.offsets
        scaled *= scaled
        found += np.add.reduce(scaled)
        found *= found
        return np.reciprocal(found, out=found)

    def at(self, inputs: Singles, out: Singles) -> None:
        np.matmul(self.projection, self.similarities(inputs), out=out)
        out -= self.means


def nystroem(centres: Singles, relevance: Floats, config: KernelConfig) -> tuple[Kernel, Floats]:
    """The kernel's terms, with variance 1 over the columns of `centres`, and each one's eigenvalue."""
    mean_distance = 2 * relevance @ centres.var(axis=1) + 1e-9
    metric = np.sqrt(relevance / (config.width * mean_distance)).astype(np.float32)[:, None]
    origin = centres.mean(axis=1, keepdims=True)
    scaled = ((centres - origin) * metric).T
    kernel = Kernel(origin, metric, -2 * scaled, 1 + (scaled**2).sum(axis=1, keepdims=True), scaled, scaled)
    gram = kernel.similarities(centres).astype(np.float64)
    means = gram.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(gram - means - means.T + means.mean())
    # Smaller eigenvalues would magnify the rounding of single precision.
    count = min(np.count_nonzero(values > 2e-5 * len(values)), config.most_terms)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    projection = (vectors * (np.sqrt(len(gram)) / values)).T
    fitted = kernel._replace(
        projection=np.ascontiguousarray(projection, np.float32), means=(projection @ means).astype(np.float32)
    )
    return fitted, values / len(gram)
