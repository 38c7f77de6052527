"""Finds each plan's most similar cases, exactly.

A first pass over one byte per value gives every situation a lower bound on its distance, where
distance is 1 - similarity. Only the cases whose bound could beat the best so far are then compared
in full.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import PLAN, ROW
from casemate_server.casebase.columns import IS_SYMBOL, LOW, PER_UNIT
from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel

Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]

# Rows whose bounds fit in the first-level cache together.
_BLOCK = 2048
# Covers the rounding of the bounds' 32-bit sums.
_MARGIN = 2e-4


@kernel
def distance(
    points: Floats, row: int, point: Floats, scales: Floats, weights: Floats, extra: Floats
) -> float:
    """The weighted mean difference over the features that either side has.

    `extra` is empty, or holds each row's weighted difference and weight from measures of their own.
    """
    apart, weighed = (extra[0, row], extra[1, row]) if extra.shape[1] else (0.0, 0.0)
    for column in range(len(point)):
        ours, theirs = point[column], points[row, column]
        if ours == ours or theirs == theirs:
            gap = abs(ours - theirs)
            if not scales[IS_SYMBOL, column]:
                gap *= scales[PER_UNIT, column]
            # With one side missing the gap is NaN, and counts in full.
            apart += weights[column] * (gap if gap < 1 else 1.0)
            weighed += weights[column]
    return apart / weighed if weighed else 0.0


@kernel
def _byte(value: float, scales: Floats, column: int) -> Any:
    if value != value:
        return np.uint8(0)
    if scales[IS_SYMBOL, column]:
        return np.uint8(int(value) & 255)
    share = (value - scales[LOW, column]) * scales[PER_UNIT, column]
    return np.uint8((min(share, 1.0) if share > 0 else 0.0) * 255 + 0.5)


@kernel
def draw_sketch(sketch: Bytes, used: Bytes, points: Floats, start: int, stop: int, scales: Floats) -> None:
    """Writes the bytes of some rows, and marks the columns in which they have a value."""
    for row in range(start, stop):
        for column in range(points.shape[1]):
            value = points[row, column]
            sketch[column, row] = _byte(value, scales, column)
            if value == value:
                used[column] = 1


@kernel
def _lower_bounds(
    sketch: Bytes, rows: int, point: Floats, scales: Floats, shares: Floats
) -> NDArray[np.float32]:
    bounds = np.zeros(rows, np.float32)
    for start in range(0, rows, _BLOCK):
        block = bounds[start : start + _BLOCK]
        for column in range(len(point)):
            if not shares[column]:
                continue
            ours, theirs = _byte(point[column], scales, column), sketch[column, start : start + _BLOCK]
            if scales[IS_SYMBOL, column]:
                share = np.float32(shares[column])
                for row in range(len(block)):
                    block[row] += share if theirs[row] != ours else np.float32(0)
            else:
                share = np.float32(shares[column] / 255)
                for row in range(len(block)):
                    block[row] += share * abs(np.float32(theirs[row]) - np.float32(ours))
    return bounds


@kernel
def search(
    sketch: Bytes,
    used: Bytes,
    points: Floats,
    rows: int,
    members: NDArray[np.int32],
    places: NDArray[np.int32],
    plans: int,
    point: Floats,
    scales: Floats,
    weights: Floats,
    extra: Floats,
    k: int,
) -> tuple[Ints, Floats, int, float]:
    """The fields of `Neighbours`."""
    # No situation's mean is over more weight than this.
    total = extra[1].max() if extra.shape[1] else 0.0
    for column in range(len(point)):
        if used[column] or point[column] == point[column]:
            total += weights[column]
    shares = np.zeros(len(point))
    # Rounding to a byte may add one step to each difference between numbers.
    slack = _MARGIN
    for column in range(len(point)):
        if weights[column] and point[column] == point[column]:
            shares[column] = weights[column] / total
            slack += 0.0 if scales[IS_SYMBOL, column] else shares[column] / 255
    bounds = _lower_bounds(sketch, rows, point, scales, shares)
    if total:
        for row in range(extra.shape[1]):
            bounds[row] += extra[0, row] / total

    # The last slot is for withdrawn cases, whose situations can still stand in.
    cases = np.full((plans + 1, k), -1, np.int64)
    apart = np.full((plans + 1, k), np.inf)
    reach = np.full(plans + 1, np.inf, np.float32)
    nearest, least = -1, np.inf
    compared, found = -1, 0.0
    for member in range(len(members)):
        case = np.uint32(members[member, 0])
        row = places[case, ROW]
        plan = min(np.uint32(places[case, PLAN]), np.uint32(plans))
        if bounds[np.uint32(row)] > reach[plan]:
            continue
        if row != compared:
            compared, found = row, distance(points, row, point, scales, weights, extra)
        if found < least or (found == least and row < nearest):
            nearest, least = row, found
        rank = k
        while rank and (
            found < apart[plan, rank - 1]
            or (found == apart[plan, rank - 1] and row < places[cases[plan, rank - 1], ROW])
        ):
            rank -= 1
            if rank + 1 < k:
                cases[plan, rank + 1], apart[plan, rank + 1] = cases[plan, rank], apart[plan, rank]
        if rank < k:
            cases[plan, rank], apart[plan, rank] = case, found
            reach[plan] = apart[plan, k - 1] + slack
    for slot in range(plans + 1):
        for rank in range(k):
            apart[slot, rank] = max(0.0, 1 - apart[slot, rank])
    return cases, apart, nearest, max(0.0, 1 - least)
