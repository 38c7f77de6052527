"""The terms that a trend may be made of.

A term is the product of two factors. A factor is a function of one column with mean about 0 and
variance about 1, written as (column, kind, centre, spread).
"""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel, loop

# Kinds of factor. The waves are cosines with two, three and four half periods across the usual values.
ONE, EQUALS, MISSING, LINE, WAVE2, WAVE3, WAVE4 = range(7)
# Kinds of group. The terms of a group count or do not count together.
MAIN, CURVE, GAP, PAIR = range(4)
# What a column is to the learner.
IGNORED, NUMBER, SYMBOL = range(3)
CONSTANT = (0.0, float(ONE), 0.0, 1.0)

_SYMBOLS = 24
_SYMBOLS_IN_PAIRS = 6
_PAIRED_FEATURES = 4


@loop
def _factor(value: float, kind: float, centre: float, spread: float) -> float:
    if kind == ONE:
        return 1.0
    if kind == MISSING:
        return 2 * ((value != value) - spread)
    if value != value:
        return 0.0
    if kind == EQUALS:
        return 2 * ((value == centre) - spread)
    position = (value - centre) / spread
    if kind == LINE:
        return 1.732 * min(max(position, -2.0), 2.0)
    position = min(max(position, -1.0), 1.0)
    # Close to sin(position · π/2), so that its Chebyshev polynomials are close to cosines.
    wave = position * (1.5 - 0.5 * position * position)
    square = wave * wave
    if kind == WAVE2:
        return 1.414 * (2 * square - 1)
    return 1.414 * (wave * (4 * square - 3) if kind == WAVE3 else 8 * square * (square - 1) + 1)


@loop
def evaluate(point: Floats, terms: Floats, out: Floats) -> None:
    for term in range(len(terms)):
        out[term] = _factor(point[int(terms[term, 0])], terms[term, 1], terms[term, 2], terms[term, 3])
        out[term] *= _factor(point[int(terms[term, 4])], terms[term, 5], terms[term, 6], terms[term, 7])


@kernel
def expand(columns: Floats, terms: Floats, scale: Floats) -> NDArray[np.float32]:
    """Every term at many points, each times its `scale`. `columns` has a row for each column."""
    out = np.empty((len(terms), len(scale)), np.float32)
    for term in range(len(terms)):
        values = columns[int(terms[term, 0])]
        kind, centre, spread = terms[term, 1], terms[term, 2], terms[term, 3]
        for row in range(len(scale)):
            out[term, row] = scale[row] * _factor(values[row], kind, centre, spread)
        values = columns[int(terms[term, 4])]
        kind, centre, spread = terms[term, 5], terms[term, 6], terms[term, 7]
        for row in range(len(scale) if kind != ONE else 0):
            out[term, row] *= _factor(values[row], kind, centre, spread)
    return out


Factor = tuple[float, float, float, float]


class Candidates(NamedTuple):
    terms: Floats
    # By term: its group, and its prior variance relative to the group's.
    group: NDArray[np.int64]
    share: Floats
    # By group: its kind and its two columns, -1 for none. The first group is the constant.
    groups: NDArray[np.int64]


def candidates(columns: Floats, kinds: Floats, relevance: Floats) -> Candidates:
    """Terms for each column that varies, and for pairs of the most relevant ones."""
    groups: dict[tuple[int, int, int], list[tuple[Factor, Factor, float]]] = {
        (MAIN, -1, -1): [(CONSTANT, CONSTANT, 1.0)]
    }
    paired: dict[int, list[tuple[Factor, float]]] = {}
    present = columns == columns
    counts = present.sum(axis=1)
    # Values may be anywhere that a float reaches, and their squares may not.
    filled = np.clip(np.where(present, columns, 0.0), -1e150, 1e150)
    means = filled.sum(axis=1) / np.maximum(counts, 1)
    offsets = (filled - means[:, None]) * present
    deviations = np.sqrt(np.einsum("ij,ij->i", offsets, offsets) / np.maximum(counts, 1))
    for column in np.flatnonzero((kinds != IGNORED) & (counts > 0)).tolist():
        if gaps := 1 - counts[column] / columns.shape[1]:
            groups[GAP, column, -1] = [((column, MISSING, 0, gaps), CONSTANT, 1.0)]
        if deviations[column] <= 1e-12 * abs(means[column]):
            continue
        if kinds[column] == NUMBER:
            line, *waves = (
                (column, kind, means[column], 1.75 * deviations[column]) for kind in range(LINE, 7)
            )
            groups[MAIN, column, -1] = [(line, CONSTANT, 1.0)]
            groups[CURVE, column, -1] = list(zip(waves, [CONSTANT] * 3, (0.5, 0.3, 0.1), strict=True))
            paired[column] = [(line, 1.0), (waves[0], 0.4)]
        elif usual := _usual_symbols(column, columns[column, present[column]]):
            groups[MAIN, column, -1] = [(factor, CONSTANT, 0.5) for factor in usual]
            paired[column] = [(factor, 0.5) for factor in usual[:_SYMBOLS_IN_PAIRS]]
    leading = sorted(sorted(paired, key=lambda column: -relevance[column])[:_PAIRED_FEATURES])
    for one, other in combinations(leading, 2):
        groups[PAIR, one, other] = [(a, b, u * v) for (a, u), (b, v) in product(paired[one], paired[other])]
    table = np.array([(*a, *b, share) for terms in groups.values() for a, b, share in terms])
    group = np.repeat(np.arange(len(groups)), [len(terms) for terms in groups.values()])
    return Candidates(np.ascontiguousarray(table[:, :8]), group, table[:, 8], np.array(list(groups)))


def _usual_symbols(column: int, codes: Floats) -> list[Factor]:
    counts = np.bincount(codes.astype(np.int64) + 1)[1:]
    usual = np.argsort(-counts, kind="stable")[:_SYMBOLS].tolist()
    return [(column, EQUALS, code, counts[code] / len(codes)) for code in usual if counts[code] > 1]
