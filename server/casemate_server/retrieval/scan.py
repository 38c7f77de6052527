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
Bounds = NDArray[np.uint16]

# The columns of an index's links: a row's newest member, and a member's case and the next at its row.
NEWEST, CASE, NEXT = range(3)

# Rows whose bounds fit in the first-level cache together, and rows that are passed over together.
_BLOCK, RUN = 4096, 64
_LARGEST_BOUND = 65_535
# The byte of a missing value, and the steps into which the others divide a range.
_MISSING, _STEPS = 255, 254
# The bits that say whether a column has any value, and any gap.
_VALUES, _GAPS = 1, 2
# The bound of a distance of 1.
_UNIT = _LARGEST_BOUND * _STEPS / 256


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
        return np.uint8(_MISSING)
    if scales[IS_SYMBOL, column]:
        return np.uint8(int(value) % _MISSING)
    share = (value - scales[LOW, column]) * scales[PER_UNIT, column]
    return np.uint8((min(share, 1.0) if share > 0 else 0.0) * _STEPS + 0.5)


@kernel
def take_in(
    sketch: Bytes,
    used: Bytes,
    links: Numbers,
    counts: Ints,
    rows: int,
    members: Numbers,
    places: Numbers,
    points: Floats,
    scales: Floats,
    known: int,
) -> int:
    """Adds the members after the `known` ones to an index of so many `rows`. Returns how many it has then.

    Chains each case to its row and counts it for its plan. Writes the bytes of new rows, and notes
    in `used` what each column has.
    """
    drawn = rows
    for member in range(known, len(members)):
        case = members[member, 0]
        row, plan = places[case, ROW], places[case, PLAN]
        links[member, CASE], links[member, NEXT] = case, links[row, NEWEST]
        links[row, NEWEST], rows = member, max(rows, row + 1)
        counts[plan if plan >= 0 else ~plan] += 1
    for row in range(drawn, rows):
        for column in range(points.shape[1]):
            value = points[row, column]
            sketch[column, row] = _byte(value, scales, column)
            used[column] |= _VALUES if value == value else _GAPS
    return rows


@kernel
def _lower_bounds(
    bounds: Bounds, sketch: Bytes, used: Bytes, start: int, point: Floats, scales: Floats, shares: Bounds
) -> None:
    """Every step is narrowed to 16 bits, so that the processor takes many rows at a time."""
    bounds[:] = 0
    for column in range(len(point)):
        share = shares[column]
        if not share:
            continue
        ours, theirs = _byte(point[column], scales, column), sketch[column, start:]
        unlike = np.uint16(_STEPS * share >> 8)
        if scales[IS_SYMBOL, column] or ours == _MISSING:
            for row in range(len(bounds)):
                bounds[row] += unlike if theirs[row] != ours else np.uint16(0)
        elif used[column] & _GAPS:
            for row in range(len(bounds)):
                bounds[row] += unlike if theirs[row] == _MISSING else _gap(theirs[row], ours, share)
        else:
            for row in range(len(bounds)):
                bounds[row] += _gap(theirs[row], ours, share)


@kernel
def _gap(one: Any, other: Any, share: Any) -> Any:
    steps = np.uint8(max(one, other) - min(one, other))
    return np.uint16(np.uint32(np.uint16(steps << 8)) * np.uint32(share) >> 16)


@kernel
def _least_of_runs(bounds: Bounds, least: Bounds) -> int:
    """Also returns their mean."""
    total = 0
    for run in range(len(least)):
        lowest = np.uint16(_LARGEST_BOUND)
        for offset in range(RUN):
            lowest = min(lowest, bounds[np.uint32(run * RUN + offset)])
        least[run], total = lowest, total + int(lowest)
    return total // len(least)


@kernel
def _between(picked: Bounds, bounds: Bounds, start: int, stop: int, floor: int, limit: int) -> int:
    """Lists the rows whose bound is above `floor` and at most `limit`, and counts them. It never branches."""
    count = np.uint32(0)
    for offset in range(start, stop):
        bound, picked[count] = bounds[np.uint32(offset)], offset
        count = np.uint32(count + ((bound > floor) & (bound <= limit)))
    return int(count)


@kernel
def _largest(numbers: Floats) -> float:
    largest = -1.0
    for number in numbers:
        largest = max(largest, number)
    return largest


@kernel
def _share_out(
    shares: Bounds, point: Floats, used: Bytes, scales: Floats, weights: Floats, total: float
) -> tuple[float, float]:
    """Fills in each column's share of a bound. `total` is the weight of measures of their own.

    Returns the bound of one unit of weight, and by how much a bound may be too high.
    """
    # No situation's mean is over more weight than this.
    for column in range(len(point)):
        total += weights[column] if used[column] & _VALUES or point[column] == point[column] else 0.0
    total, slack = total or 1.0, 1.0
    for column in range(len(point)):
        counts = used[column] & _VALUES or point[column] == point[column]
        shares[column] = weights[column] / total * _LARGEST_BOUND if counts else 0
        # Rounding to a byte may add one step to each difference between numbers.
        slack += 0 if scales[IS_SYMBOL, column] else shares[column] / 256
    return _UNIT / total, slack


@kernel
def search(
    sketch: Bytes,
    used: Bytes,
    links: Numbers,
    counts: Ints,
    rows: int,
    places: Numbers,
    points: Floats,
    scales: Floats,
    marks: Bytes,
    marked_runs: Bytes,
    marked_counts: Ints,
    point: Floats,
    weights: Floats,
    extra: Floats,
    extra_weight: float,
    radius: float,
    cases: Ints,
    similarity: Floats,
) -> tuple[int, float]:
    """Fills in the arrays of `Neighbours`, and returns its other fields.

    A group is a plan's cases or, further on, those of them that have `marks`. `extra_weight` is the
    largest weight in `extra`. With a `radius` of 0 or more, it is only sure to find the nearest situation
    within that distance, the cases there, and the marked groups.
    """
    (groups, k), plans = cases.shape, len(counts)
    shares, bounds = np.empty(len(point), np.uint16), np.empty(_BLOCK, np.uint16)
    lowest, picked = np.empty(_BLOCK // RUN, np.uint16), np.empty(RUN, np.uint16)
    per_weight, slack = _share_out(shares, point, used, scales, weights, extra_weight)
    cases[:], similarity[:] = -1, np.inf
    # Distances, until the end.
    apart = similarity
    # By group, the largest bound that is still worth a look; and the largest over each kind of group.
    reach, widest, widest_marked = np.empty(groups), np.inf, np.inf
    for group in range(groups):
        reach[group] = np.inf if (counts[group] if group < plans else marked_counts[group - plans]) else -1.0
    nearest, least, improved = -1, np.inf, False
    for start in range(0, rows, _BLOCK):
        size = min(_BLOCK, rows - start)
        runs = (size - 1) // RUN + 1
        _lower_bounds(bounds[:size], sketch, used, start, point, scales, shares)
        for offset in range(size if extra.shape[1] else 0):
            bounds[offset] += np.uint16(extra[0, start + offset] * per_weight)
        bounds[size : runs * RUN] = _LARGEST_BOUND
        promising = _least_of_runs(bounds, lowest[:runs])
        # At first any row is within reach. Taking the promising ones first soon rules out the rest.
        for floor, ceiling in ((-1, promising), (promising, _LARGEST_BOUND)):
            for run in range(runs):
                if improved and plans <= 4 * RUN:
                    widest, widest_marked, improved = _largest(reach[:plans]), _largest(reach[plans:]), False
                number = start // RUN + run
                marked = number < len(marked_runs) and marked_runs[number] > 0
                widest_here = widest if radius < 0 else min(radius, least) * _UNIT + slack
                limit = int(min(max(widest_here, widest_marked) if marked else widest_here, ceiling))
                if lowest[run] > limit or limit <= floor:
                    continue
                count = _between(picked, bounds, run * RUN, min((run + 1) * RUN, size), floor, limit)
                for position in range(count):
                    row, bound, found = start + picked[position], bounds[picked[position]], -1.0
                    member = links[row, NEWEST]
                    while member >= 0:
                        case = links[member, CASE]
                        plan = places[case, PLAN]
                        also = marked and plan >= 0 and member < len(marks) and marks[member] > 0
                        member = links[member, NEXT]
                        # A withdrawn case is no neighbour, but its situation can still stand in.
                        wanted = bound <= (reach[plan] if plan >= 0 else least * _UNIT + slack)
                        if not (wanted or (also and bound <= reach[plans + plan])):
                            continue
                        if found < 0:
                            found = distance(points, row, point, scales, weights, extra)
                        if (found, row) < (least, nearest):
                            nearest, least = row, found
                        if plan >= 0 and _admit(cases, apart, places, plan, k, case, found):
                            reach[plan], improved = (
                                apart[plan, min(k, counts[plan]) - 1] * _UNIT + slack,
                                True,
                            )
                        # With a bare 1, Numba would compile `_admit` a second time.
                        if also and _admit(cases, apart, places, plans + plan, min(k, 1), case, found):
                            reach[plans + plan], improved = found * _UNIT + slack, True
    for group in range(groups):
        for rank in range(k):
            similarity[group, rank] = max(0.0, 1 - apart[group, rank])
    return nearest, max(0.0, 1 - least)


@kernel
def _admit(cases: Ints, apart: Floats, places: Numbers, group: int, k: int, case: int, found: float) -> bool:
    """Ranks a case among its group's `k` nearest. Of equals, the earlier row leads, then the older case."""
    rank = k
    while rank and found <= apart[group, rank - 1]:
        other = cases[group, rank - 1]
        if found == apart[group, rank - 1] and (places[case, ROW], case) > (places[other, ROW], other):
            break
        rank -= 1
        if rank + 1 < k:
            cases[group, rank + 1], apart[group, rank + 1] = other, apart[group, rank]
    if rank < k:
        cases[group, rank], apart[group, rank] = case, found
    return bool(rank < k)
