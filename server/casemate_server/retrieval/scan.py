"""Finds each plan's most similar cases, exactly.

A first pass over one byte per value gives every situation a lower bound on its distance, where
distance is 1 - similarity. Only the situations whose bound could beat the best so far are then
compared in full.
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
Numbers = NDArray[np.int32]
Singles = NDArray[np.float32]

# The columns of an index's links: a row's newest member, and a member's case and the next at its row.
NEWEST, CASE, NEXT = range(3)

# Rows whose bounds fit in the first-level cache together, and rows that are passed over together.
_BLOCK, _RUN = 2048, 64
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
        weight = weights[column] if (ours == ours) | (theirs == theirs) else 0.0
        # With one side missing the gap is NaN, and counts in full. A symbol has no unit.
        gap = abs(ours - theirs) * (scales[PER_UNIT, column] + scales[IS_SYMBOL, column])
        apart += weight * (gap if gap < 1 else 1.0)
        weighed += weight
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
def link(links: Numbers, counts: Ints, members: Numbers, start: int, stop: int, places: Numbers) -> None:
    """Chains some of a goal's cases to their rows, and counts each plan's."""
    for member in range(start, stop):
        case = members[member, 0]
        row, plan = places[case, ROW], places[case, PLAN]
        links[member, CASE], links[member, NEXT] = case, links[row, NEWEST]
        links[row, NEWEST] = member
        counts[plan if plan >= 0 else ~plan] += 1


@kernel
def _lower_bounds(
    bounds: Singles, sketch: Bytes, start: int, point: Floats, scales: Floats, shares: Floats
) -> None:
    bounds[:] = 0
    for column in range(len(point)):
        if not shares[column]:
            continue
        ours, theirs = _byte(point[column], scales, column), sketch[column, start : start + len(bounds)]
        if scales[IS_SYMBOL, column]:
            share = np.float32(shares[column])
            for row in range(len(bounds)):
                bounds[row] += share if theirs[row] != ours else np.float32(0)
        else:
            share = np.float32(shares[column] / 255)
            for row in range(len(bounds)):
                bounds[row] += share * np.float32(np.uint8(max(theirs[row], ours) - min(theirs[row], ours)))


@kernel
def _any_within(bounds: Singles, start: int, reach: np.float32) -> bool:
    within = False
    for offset in range(_RUN):
        within |= bounds[np.uint32(start + offset)] <= reach
    return within


@kernel
def search(
    sketch: Bytes,
    used: Bytes,
    points: Floats,
    rows: int,
    links: Numbers,
    places: Numbers,
    counts: Ints,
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

    plans = len(counts)
    cases, apart = np.full((plans, k), -1, np.int64), np.full((plans, k), np.inf)
    # By plan, the largest bound that is still worth a look; and the largest of those.
    reach, widest = np.where(counts > 0, np.inf, -1.0), np.float32(np.inf)
    nearest, least, improved = -1, np.inf, False
    bounds = np.empty(_BLOCK, np.float32)
    for start in range(0, rows, _BLOCK):
        size = min(_BLOCK, rows - start)
        _lower_bounds(bounds[:size], sketch, start, point, scales, shares)
        if total and extra.shape[1]:
            for offset in range(size):
                bounds[offset] += extra[0, start + offset] / total
        for run in range(0, size, _RUN):
            if improved and plans <= 4 * _RUN:
                widest, improved = np.float32(reach.max()), False
            if run + _RUN <= size and not _any_within(bounds, run, widest):
                continue
            for offset in range(run, min(run + _RUN, size)):
                bound = bounds[offset]
                if bound > widest:
                    continue
                row, found = start + offset, -1.0
                member = links[row, NEWEST]
                while member >= 0:
                    case = links[member, CASE]
                    plan, member = places[case, PLAN], links[member, NEXT]
                    # A withdrawn case is no neighbour, but its situation can still stand in.
                    if bound > (reach[plan] if plan >= 0 else least + slack):
                        continue
                    if found < 0:
                        found = distance(points, row, point, scales, weights, extra)
                    if found < least:
                        nearest, least = row, found
                    if plan >= 0 and _admit(cases, apart, places, plan, case, found):
                        reach[plan], improved = apart[plan, min(k, counts[plan]) - 1] + slack, True
    for slot in range(plans):
        for rank in range(k):
            apart[slot, rank] = max(0.0, 1 - apart[slot, rank])
    return cases, apart, nearest, max(0.0, 1 - least)


@kernel
def _admit(cases: Ints, apart: Floats, places: Numbers, plan: int, case: int, found: float) -> bool:
    """Ranks a case among its plan's nearest. Of equals, the earlier row leads, and then the older case."""
    k = rank = cases.shape[1]
    while rank and (
        found < apart[plan, rank - 1]
        or (found == apart[plan, rank - 1] and places[case, ROW] == places[cases[plan, rank - 1], ROW])
    ):
        rank -= 1
        if rank + 1 < k:
            cases[plan, rank + 1], apart[plan, rank + 1] = cases[plan, rank], apart[plan, rank]
    if rank < k:
        cases[plan, rank], apart[plan, rank] = case, found
    return bool(rank < k)
