"""Estimates the policy that made a log, by grouping the decisions in which it behaved alike.

A script is a tree of conditions, so the groups are the leaves of a classification tree (Breiman and
others, 1984), pruned by minimum description length (Mehta, Rissanen and Agrawal, 1995).
"""

import math

import numpy as np
from scipy.special import xlogy

from casemate_server.learning.protocol import Flags, Floats, Ints

_DEPTH, _LEAF, _BINS = 10, 4, 64
# Rarer choices count as one when a split is chosen.
_CLASSES = 32


def groups(inputs: Floats, choices: Ints) -> Ints:
    """Numbers each row's leaf."""
    _, classes, counts = np.unique(choices, return_inverse=True, return_counts=True)
    classes = np.minimum(np.argsort(np.argsort(-counts, kind="stable"))[classes], _CLASSES)
    leaves = np.zeros(len(choices), np.int64)
    for number, rows in enumerate(_grow(inputs, classes, np.arange(len(choices)), _DEPTH)[1]):
        leaves[rows] = number
    return leaves


def description_length(counts: Floats) -> Floats:
    """In nats, of choices with these counts in the last axis, given their frequencies."""
    total = counts.sum(axis=-1)
    return xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)  # type: ignore[no-any-return]


def _grow(inputs: Floats, classes: Ints, rows: Ints, depth: int) -> tuple[float, list[Ints]]:
    """The best subtree's length, and its leaves. It grows first, since a split may only pay with the next."""
    counts = np.bincount(classes[rows]).astype(float)
    length = float(description_length(counts))
    as_leaf = length + (np.count_nonzero(counts) - 1) / 2 * math.log(max(len(rows) / 2 / math.pi, 1.0))
    if depth and length > 1 and (split := _best_split(inputs[rows], classes[rows])):
        left, candidates = split
        one, other = (_grow(inputs, classes, rows[side], depth - 1) for side in (left, ~left))
        if (as_split := one[0] + other[0] + 1 + math.log(candidates)) < as_leaf:
            return as_split, one[1] + other[1]
    return as_leaf, [rows]


def _best_split(inputs: Floats, classes: Ints) -> tuple[Flags, int] | None:
    """The rows on one side of it, and how many splits it was chosen from."""
    count, best, candidates = len(classes), None, 0
    chosen = np.eye(classes.max() + 1)[classes]
    for column in inputs.T[(inputs != inputs[0]).any(axis=0)]:
        order = np.argsort(column, kind="stable")
        cuts = np.flatnonzero(np.diff(column[order]))
        cuts = cuts[(cuts >= _LEAF - 1) & (cuts < count - _LEAF)]
        if not len(cuts):
            continue
        below = np.cumsum(chosen[order], axis=0)
        lengths = description_length(below[cuts]) + description_length(below[-1] - below[cuts])
        candidates += min(len(cuts), _BINS)
        if best is None or lengths.min() < best[0]:
            best = lengths.min(), column <= column[order[cuts[lengths.argmin()]]]
    return best and (best[1], candidates)
