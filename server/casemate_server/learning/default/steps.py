"""Finds where a number's effect jumps, by the split search of regression trees (Breiman and others, 1984)."""

import numpy as np

from casemate_server.learning.protocol import Floats, Ints

# Each side of a split is shrunk towards its plan's mean by this many rows.
_PRIOR_ROWS = 4.0


def best_split(values: Floats, blocks: Ints, weight: Floats, target: Floats) -> tuple[float, float] | None:
    """The likeliest threshold, and how far off it may be. Each block has its own means on the two sides.

    `blocks` is in order. None if no threshold is better than chance.
    """
    counts = np.bincount(blocks, weight) + 1e-9
    centred = weight * (target - (np.bincount(blocks, weight * target) / counts)[blocks])
    noise = centred @ target / counts.sum()
    by_value = np.argsort(values, kind="stable")
    order = by_value[np.argsort(blocks[by_value], kind="stable")]
    below, sums = np.cumsum(weight[order]) - (np.cumsum(counts) - counts)[blocks], np.cumsum(centred[order])
    # As the threshold passes a row, only its block's gain changes. Each block's is 0 at both ends.
    gains, changes = (
        sums**2 * (1 / (below + _PRIOR_ROWS) + 1 / (counts[blocks] - below + _PRIOR_ROWS)),
        np.empty(len(order)),
    )
    changes[order] = np.diff(gains, prepend=0)
    ordered = values[by_value]
    between = np.flatnonzero(ordered[1:] > ordered[:-1])
    total = np.cumsum(changes[by_value])[between]
    if len(between) < 2 or not noise > 1e-12 or total.max() < noise * (np.count_nonzero(counts > 1) + 6):
        return None
    left = max(noise - total.max() / counts.sum(), noise / 100)
    chances, places = (
        np.exp((total - total.max()) / (2 * left)),
        (ordered[between] + ordered[between + 1]) / 2,
    )
    threshold = np.average(places, weights=chances)
    return float(threshold), float(np.average((places - threshold) ** 2, weights=chances) ** 0.5)
