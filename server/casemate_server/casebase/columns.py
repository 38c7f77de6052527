"""Situations as rows of numbers: which columns each feature has, and the codes of its symbols."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from casemate_server import limits
from casemate_server.casebase.features import Comparing, Floats, Numeric, Value, Values
from casemate_server.definition.features import Feature, accepts
from casemate_server.state.state import Records, State

# The code of a symbol that has never been stored. It equals no stored one.
UNKNOWN = -1.0
# The rows of `Columns.scales`.
LOW, PER_UNIT, IS_SYMBOL = range(3)


class Placement(msgspec.Struct, frozen=True):
    """Where a feature's values are. It outlives the feature, which may come back."""

    start: int
    width: int
    type: str
    options: dict[str, Any]


def placements(state: State) -> Records[Placement]:
    return state.records("columns", Placement)


class Symbols:
    """One feature's symbols, numbered in order of arrival, each with the spelling it first came in."""

    def __init__(self, state: State, feature: str) -> None:
        self._state = state
        self._table = state.table(f"symbols/{feature}", 2, object)
        self.parsed: list[Value] = [
            tuple(value) if isinstance(value, list) else value for value in self._table.rows[:, 0]
        ]
        self.codes = {value: float(code) for code, value in enumerate(self.parsed)}

    def add(self, value: Value, spelling: Any) -> float:
        row = self._table.append(None)
        self._table.data[row, 0], self._table.data[row, 1] = value, _plain(spelling)
        self.parsed.append(value)
        self.codes[value] = float(row)
        self._state.undo.append((self._forget_last,))
        return float(row)

    def _forget_last(self) -> None:
        del self.codes[self.parsed.pop()]

    def spelling(self, code: float) -> Any:
        spelling = self._table.data[int(code), 1]
        return spelling.copy() if isinstance(spelling, list) else spelling


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=str)
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Column:
    """One feature's part of a row."""

    def __init__(self, state: State, name: str, feature: Feature) -> None:
        placement = placements(state)[name]
        self.name, self.feature = name, feature
        self.start, self.width = placement.start, placement.width
        measure = feature.measure
        self.numeric = measure if isinstance(measure, Numeric) else None
        self.comparing = measure if isinstance(measure, Comparing) else None
        self.symbols = None if self.numeric else Symbols(state, name)

    def value(self, row: list[float]) -> Value:
        first = row[self.start]
        if self.symbols is not None:
            return self.symbols.parsed[int(first)]
        return first if self.width == 1 else tuple(row[self.start : self.start + self.width])

    def show(self, row: list[float]) -> Any:
        if self.symbols is not None:
            return self.symbols.spelling(row[self.start])
        assert self.numeric is not None
        return self.numeric.show(self.value(row))


class Columns:
    """Turns parsed values into a point, a row in which NaN stands for a missing feature, and back."""

    def __init__(self, state: State, features: Mapping[str, Feature]) -> None:
        self.all = [Column(state, name, feature) for name, feature in features.items()]
        # At least one, so that a case base with no features has rows like any other.
        self.width = max((each.start + each.width for each in placements(state).values()), default=1)
        self.compared = [(column, column.comparing) for column in self.all if column.comparing]
        self.scales = np.zeros((3, self.width))
        # A feature's weight is on its first column. The columns of a removed feature have none.
        self.weights = np.zeros(self.width)
        for column in self.all:
            self.weights[column.start] = column.feature.weight
            self.scales[IS_SYMBOL, column.start] = column.numeric is None
            for position, (low, high) in enumerate(column.numeric.bounds if column.numeric else ()):
                self.scales[[LOW, PER_UNIT], column.start + position] = low, 1 / (high - low)
        self.symbolic = any(column.symbols for column in self.all)
        # Single numbers need no conversion, so they are copied together. No feature has the empty name.
        self._names = [""] * self.width
        for column in self.all:
            self._names[column.start] = column.name if column.numeric and column.width == 1 else ""
        self._others = [column for column in self.all if not self._names[column.start]]
        self._missing = [np.nan] * self.width
        # How each column is shown. A number that is not whole is shown as it is.
        self._shown = [
            (column.name, column.start, column.show, column.feature.type == "number") for column in self.all
        ]

    def point(
        self,
        values: Values,
        spellings: Mapping[str, Any] | None = None,
        cap: float = limits.SYMBOLS_PER_FEATURE,
    ) -> Floats:
        """Given the `spellings` that `values` were read from, new symbols get codes, up to `cap`."""
        row = list(map(values.get, self._names, self._missing))
        for column in self._others:
            name = column.name
            if (value := values.get(name)) is None:
                continue
            symbols = column.symbols
            if symbols is None:
                row[column.start : column.start + column.width] = value
                continue
            code = symbols.codes.get(value, UNKNOWN)
            if code == UNKNOWN and spellings is not None and len(symbols.parsed) < cap:
                spelling = spellings.get(name)
                code = symbols.add(value, column.feature.default if spelling is None else spelling)
            row[column.start] = code
        return np.array(row)

    def overlay(self, point: Floats, overlays: Sequence[Values]) -> Floats:
        """A copy of the point for each set of values, with those laid over it."""
        points, named = np.tile(point, (len(overlays), 1)), set[str]().union(*overlays)
        for column in self.all:
            if (name := column.name) in named:
                rows = [row for row, values in enumerate(overlays) if name in values]
                found = [overlays[row][name] for row in rows]
                if column.symbols:
                    found = [column.symbols.codes.get(value, UNKNOWN) for value in found]
                points[rows, column.start : column.start + column.width] = np.reshape(found, (len(rows), -1))
        return points

    def undeclared_symbols(self) -> dict[str, list[str]]:
        """By feature, the stored symbols that an edit has taken out of its list."""
        found = {}
        for column in self.all:
            stored = column.symbols.parsed if column.symbols else ()
            symbols = {part for value in stored for part in (value if isinstance(value, tuple) else [value])}
            if gone := sorted(each for each in symbols if not accepts(column.feature.measure, each)):
                found[column.name] = gone
        return found

    def values(self, point: Floats) -> Values:
        """The parsed values of a stored point."""
        row = point.tolist()
        return {each.name: each.value(row) for each in self.all if row[each.start] == row[each.start]}

    def situation(self, point: Floats) -> dict[str, Any]:
        """A stored point as a game would send it."""
        row = point.tolist()
        return {
            name: first if plain and first % 1 else show(row)
            for name, start, show, plain in self._shown
            if (first := row[start]) == first
        }

    def known_situation(self, point: Floats) -> dict[str, Any]:
        """As `situation`, for a decision's point. A symbol that was never given a code is left out."""
        return self.situation(np.where((self.scales[IS_SYMBOL] != 0) & (point == UNKNOWN), np.nan, point))

    def allowed(self, situation: Mapping[str, Any]) -> dict[str, Any]:
        """Without any feature or value that an edit has since ruled out."""
        return {
            each.name: situation[each.name]
            for each in self.all
            if each.name in situation and accepts(each.feature.measure, situation[each.name])
        }
