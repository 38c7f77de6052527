"""Hashed keys for combinations of a plan, an action and a feature's level, and an index that numbers them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import CaseBase
from casemate_server.kernels import concurrent
from casemate_server.learning.protocol import Floats, Input, Ints

# A numeric feature's range is cut into this many equal levels.
BINS = 6
MOST_COLUMNS = 24
# In place of a term's column: it does not depend on the situation, or it depends on all of it.
ANYWHERE, EXACT = -2, -1
# The levels of no situation at all, and of a missing feature. A symbol that has no code is -1.
NOWHERE, _MISSING = -2, -3
# In place of an action's code: none was reported, or one too rare to be told apart.
NO_ACTION, OTHER = 0, 1
# A term is (whether it depends on the plan, whether it depends on the action, its column).
Term = tuple[bool, bool, int]


@concurrent
def mix(key: int, value: int) -> int:
    """One round of a 64-bit multiplicative hash. It is never 0."""
    key = (
        key ^ (key >> 29 & 0x7FFFFFFFF) ^ (value * 0x2545F4914F6CDD1D)
    ) * 0x5851F42D4C957F2D + 0x14057B7EF767814F
    return key | 1


@concurrent
def _levels(points: Floats, columns: Ints, low: Floats, width: Floats, used: Ints, levels: Ints) -> None:
    for row in range(len(points)):
        for place, column in enumerate(columns):
            value = points[row, column]
            if np.isnan(value):
                levels[row, place] = _MISSING
            elif width[place] == 0:
                levels[row, place] = int(value)
            else:
                levels[row, place] = int(min(max((value - low[place]) / width[place], 0.0), BINS - 1.0))
        exact = 1
        for column in used:
            value = points[row, column]
            exact = mix(exact, -1 if np.isnan(value) else int(np.float64(value + 0.0).view(np.int64)))
        levels[row, EXACT] = exact


class Binning:
    """Turns a point into levels: a symbol's code or a number's bin by column, and last a hash of all."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        weighted = sorted((each for each in inputs if each.weight > 0), key=lambda each: len(each.bounds) > 3)
        columns = [
            (each.start + offset, low, (high - low) / BINS)
            for each in weighted
            for offset, (low, high) in enumerate(each.bounds or [(0.0, 0.0)])
        ]
        table = np.array(columns, np.float64).reshape(-1, 3).T.copy()
        self._used = table[0].astype(np.int64)
        self._low, self._width = table[1], table[2]
        self.columns = min(len(columns), MOST_COLUMNS)

    @classmethod
    def of(cls, case_base: CaseBase) -> "Binning":
        return cls(
            [
                Input(
                    each.name,
                    each.start,
                    each.feature.weight,
                    tuple(each.numeric.bounds if each.numeric else ()),
                )
                for each in case_base.columns.all
            ]
        )

    def levels(self, points: Floats) -> Ints:
        levels = np.empty((len(points), self.columns + 1), np.int64)
        points = np.ascontiguousarray(points)
        _levels(points, self._used[: self.columns], self._low, self._width, self._used, levels)
        return levels


def term_table(terms: Iterable[Term]) -> Ints:
    return np.array(list(terms), np.int64).reshape(-1, 3)


@concurrent
def _term_keys(terms: Ints, plans: Ints, actions: Ints, levels: Ints, keys: Ints) -> None:
    for row in range(len(plans)):
        for term in range(len(terms)):
            by_plan, by_action, column = terms[term, 0], terms[term, 1], terms[term, 2]
            key = mix(mix(column, plans[row] if by_plan else -1), actions[row] if by_action else -1)
            key = mix(key, 0 if column == ANYWHERE else levels[row, column])
            keys[row, term] = 0 if by_action and actions[row] == NO_ACTION else key


def term_keys(terms: Ints, plans: Ints, actions: Ints, levels: Ints) -> Ints:
    """A key for each row and term. It is 0 where the term needs an action and the row has none."""
    keys = np.empty((len(plans), len(terms)), np.int64)
    _term_keys(terms, plans, actions, levels, keys)
    return keys


@concurrent
def _probe(table: Ints, keys: Ints, size: int, add: bool, numbers: Ints) -> int:
    mask = len(table) - 1
    for place, key in enumerate(keys):
        slot = (key >> 24) & mask
        while table[slot, 0] != 0 and table[slot, 0] != key:
            slot = (slot + 1) & mask
        if add and key != 0 and table[slot, 0] == 0:
            table[slot, 0], table[slot, 1] = key, size
            size += 1
        numbers[place] = table[slot, 1]
    return size


class Index:
    """Numbers keys from 1, in the order in which they were added. Any other key is 0.

    It is a hash table with linear probing, since a `dict` takes most of the time of replaying a profile.
    """

    def __init__(self) -> None:
        self._table = np.zeros((16, 2), np.int64)
        # One more than the highest number.
        self.size = 1

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def find(self, keys: Ints) -> Ints:
        numbers = np.empty(keys.shape, np.int64)
        _probe(self._table, keys.ravel(), self.size, False, numbers.ravel())
        return numbers

    def add(self, keys: Ints) -> Ints:
        needed = (self.size + keys.size) * 5 // 4
        if needed >= len(self._table):
            known = np.zeros(self.size, np.int64)
            known[self._table[:, 1]] = self._table[:, 0]
            self._table = np.zeros((1 << needed.bit_length(), 2), np.int64)
            _probe(self._table, known, 1, True, np.empty_like(known))
        numbers = np.empty(keys.shape, np.int64)
        self.size = _probe(self._table, keys.ravel(), self.size, True, numbers.ravel())
        return numbers


def grown(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """The array, with zeros added if it has fewer rows than this."""
    if rows <= len(array):
        return array
    larger = np.zeros((rows + rows // 4, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
