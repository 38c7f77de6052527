"""The tests that a tree may split on, and which situations pass each."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from casemate_server.casebase.features import Values
from casemate_server.compiling import description as d
from casemate_server.compiling.description import Kind
from casemate_server.learning.protocol import Flags, Floats, Ints

_THRESHOLDS = 63
_SYMBOLS = 128
# Up to so many symbols, every grouping of them is tried. Up to so many numbers, every pair is compared.
_GROUPED_SYMBOLS, _PAIRED_NUMBERS = 8, 16
_DIRECTIONS, _DIRECTION_STEPS = 8, 99


class _Binned(NamedTuple):
    """Situations put in bins, with the bins that pass each test."""

    bins: Ints
    bin_count: int
    tests: list[tuple[d.Test, Sequence[int]]]


def round_number_between(low: float, high: float) -> float:
    """The shortest numeral near the middle, at least `low` and below `high`."""
    if low.is_integer() and high - low == 1:
        return low
    middle, slack = low / 2 + high / 2, high / 4 - low / 4
    for digits in range(15):
        rounded = float(f"{middle:.{digits}e}")
        if abs(rounded - middle) <= slack and low <= rounded < high:
            return rounded
    return low


def _ordered(quantity: d.Quantity, numbers: Floats) -> _Binned:
    """NaN has the last bin, which may go to either side."""
    given = np.sort(numbers[~np.isnan(numbers)])
    distinct = np.unique(given)
    cuts = np.arange(1, len(distinct))
    if len(cuts) > _THRESHOLDS:
        quantiles = given[np.linspace(0, len(given) - 1, _THRESHOLDS + 2).astype(int)]
        cuts = np.intersect1d(cuts, np.searchsorted(distinct, quantiles))
    limits = [round_number_between(*distinct[cut - 1 : cut + 1].tolist()) for cut in cuts]
    count = len(limits) + 1
    tests: list[tuple[d.Test, Sequence[int]]] = [
        (d.Compare(quantity, ">", limit), range(position + 1, count)) for position, limit in enumerate(limits)
    ]
    if len(given) < len(numbers):
        tests += [
            (d.Compare(quantity, "<=", limit), range(position + 1)) for position, limit in enumerate(limits)
        ]
        tests.append((d.Given(quantity.feature), range(count)))
    return _Binned(np.where(np.isnan(numbers), count, np.searchsorted(limits, numbers)), count + 1, tests)


def _flags(test: d.Test, passing: Any) -> _Binned:
    return _Binned(np.asarray(passing, np.int64), 2, [(test, [1])])


def _symbolic(feature: d.Feature, symbols: list[str | None]) -> _Binned:
    common = [each for each, _ in Counter(symbols).most_common(_SYMBOLS) if each is not None]
    names = list(feature.symbols) if feature.kind == Kind.LEVELS else sorted(common)
    positions = range(len(names))
    groups: list[Sequence[int]] = [[each] for each in positions]
    if feature.kind == Kind.LEVELS:
        groups = [part for cut in positions[1:] for part in (positions[cut:], positions[:cut])]
    elif len(names) <= _GROUPED_SYMBOLS:
        groups += [group for size in range(2, len(names) // 2 + 1) for group in combinations(positions, size)]
    else:
        groups += [[names.index(each) for each in family if each in names] for family in feature.families]
    tests: list[tuple[d.Test, Sequence[int]]] = [
        (d.OneOf(feature.name, tuple(names[each] for each in group)), group) for group in groups
    ]
    bin_of: dict[str | None, int] = dict(zip(names, positions, strict=True))
    bin_of[None] = len(names) + 1
    tests.append((d.Given(feature.name), range(len(names) + 1)))
    return _Binned(np.array([bin_of.get(each, len(names)) for each in symbols]), len(names) + 2, tests)


def telling_directions(vectors: Floats, targets: Floats) -> list[tuple[int, ...]]:
    """Where the targets change most, by reduced-rank ridge regression (Izenman, 1975)."""
    centred = vectors - vectors.mean(0)
    gram = centred.T @ centred
    ridge = 0.01 * np.trace(gram) / len(gram) + 1e-9
    slopes = np.linalg.solve(gram + ridge * np.eye(len(gram)), centred.T @ targets)
    _, strengths, mixtures = np.linalg.svd(centred @ slopes, full_matrices=False)
    directions = (slopes @ mixtures[strengths > 1e-6 * strengths[0]][:_DIRECTIONS].T).T
    return [
        tuple(np.rint(each / np.abs(each).max() * _DIRECTION_STEPS).astype(int).tolist())
        for each in directions
    ]


def _numbers(feature: d.Feature, values: list[Any]) -> Floats:
    missing = (math.nan,) * feature.size if feature.size > 1 else math.nan
    return np.array([missing if each is None else each for each in values]).reshape(len(values), feature.size)


def _of_feature(feature: d.Feature, values: list[Any], targets: Floats) -> Iterator[_Binned]:
    name = feature.name
    if feature.kind == Kind.SYMBOL:
        yield _symbolic(feature, values)
    elif feature.kind == Kind.LEVELS:
        yield _symbolic(feature, [None if each is None else feature.symbols[int(each)] for each in values])
    elif feature.kind == Kind.SET:
        yield _flags(d.Given(name), [each is not None for each in values])
        for member, _ in Counter(one for each in values for one in each or ()).most_common(_SYMBOLS):
            yield _flags(d.Contains(name, member), [member in (each or ()) for each in values])
    elif feature.kind == Kind.BOOLEAN:
        for truth in (1.0, 0.0):
            yield _flags(d.Compare(d.Quantity(name), "==", truth), [each == truth for each in values])
    elif feature.kind == Kind.VECTOR:
        vectors = _numbers(feature, values)
        given = ~np.isnan(vectors[:, 0]) & ~np.isnan(targets[:, 0])
        for direction in telling_directions(vectors[given], targets[given]) if given.any() else ():
            cosines = vectors @ np.array(direction) / math.hypot(*direction)
            # The compiled file works a cosine out to about five places.
            yield _ordered(d.Quantity(name, 0, direction), cosines.round(3))
    else:
        for axis, numbers in enumerate(_numbers(feature, values).T):
            yield _ordered(d.Quantity(name, axis), numbers)


class Splits:
    """`targets` has a row for each situation, of NaN for one that nothing may be learned from."""

    def __init__(self, features: Sequence[d.Feature], situations: Sequence[Values], targets: Floats) -> None:
        values = {each.name: [situation.get(each.name) for situation in situations] for each in features}
        binned = [one for each in features for one in _of_feature(each, values[each.name], targets)]
        numbers = [each for each in features if each.kind == Kind.NUMBER]
        for one, other in combinations(numbers if len(numbers) <= _PAIRED_NUMBERS else (), 2):
            if one.span == other.span:
                above = _numbers(one, values[one.name]) > _numbers(other, values[other.name])
                binned.append(
                    _flags(d.Compare(d.Quantity(one.name), ">", d.Quantity(other.name)), above[:, 0])
                )
        binned = binned or [_Binned(np.zeros(len(situations), np.int64), 1, [])]
        starts = np.cumsum([0, *(each.bin_count for each in binned)])
        self._bins = np.column_stack([each.bins for each in binned]).astype(np.int32) + starts[:-1].astype(
            np.int32
        )
        self.tests = [test for each in binned for test, _ in each.tests]
        self._columns = [column for column, each in enumerate(binned) for _ in each.tests]
        self._passing = [
            start + np.array(bins, np.int64)
            for each, start in zip(binned, starts, strict=False)
            for _, bins in each.tests
        ]
        ends = np.cumsum([0, *map(len, self._passing)])
        entries = np.ones(ends[-1]), np.concatenate([np.zeros(0, np.int64), *self._passing]), ends
        self._bins_by_test = sparse.csr_array(entries, (len(self.tests), starts[-1]))

    def sums(self, rows: Ints, amounts: Floats) -> Floats:
        """By test, the sum of `amounts` over the rows that pass it."""
        bins = self._bins[rows]
        entries = np.ones(bins.size), bins.ravel(), np.arange(0, bins.size + 1, bins.shape[1])
        rows_by_bin = sparse.csc_array(entries, (self._bins_by_test.shape[1], len(rows)))
        return np.asarray(self._bins_by_test @ (rows_by_bin @ amounts))

    def passes(self, rows: Ints, test: int) -> Flags:
        return np.isin(self._bins[rows, self._columns[test]], self._passing[test])
