"""The built-in measures. Each is a feature `type`, and its fields are the options in the file."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from casemate_server import limits
from casemate_server.casebase.features import Floats
from casemate_server.definition.settings import Share
from casemate_server.definition.validation import check_encodes
from casemate_server.names import quoted, unknown

_EXACT_INTEGERS = 1 << 53
_TRUTHS = {"true": 1.0, "yes": 1.0, "on": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "off": 0.0, "0": 0.0}


def number(value: Any) -> float:
    kind = type(value)
    if kind is not float:
        if kind is not int and (kind is bool or not isinstance(value, Real)):
            raise ValueError(f"expected a number, but found {quoted(value)}")
        value = math.inf if kind is int and abs(value) > 1e308 else float(value)
    if value - value != 0:
        raise ValueError(f"{value} is not a finite number")
    # Adding turns -0.0 into 0.0.
    return value + 0.0  # type: ignore[no-any-return]


def symbol(value: Any) -> str:
    """A symbol's text. 5, 5.0 and "5" are one symbol, since JSON and spreadsheets blur them."""
    if isinstance(value, str):
        if len(value) > limits.SYMBOL_LENGTH:
            raise ValueError(f"a symbol has at most {limits.SYMBOL_LENGTH:,} characters")
        if not value.isascii():
            check_encodes(value)
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if type(value) is not int and not isinstance(value, Real):
        raise ValueError(f"expected a symbol, but found {quoted(value)}")
    numeral = number(value)
    # 2^53 itself is refused too, since 2^53 + 1 arrives as that double.
    if abs(numeral) >= _EXACT_INTEGERS or numeral != value:
        raise ValueError(f"{quoted(value)} is at or above 2^53, where numbers lose digits; send it as text")
    return str(whole(numeral))


def whole(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) <= _EXACT_INTEGERS else value


def _declared(value: Any, known: Collection[str]) -> str:
    text = symbol(value)
    if text not in known:
        raise ValueError(unknown("value", value, known))
    return text


def _positions(values: Iterable[Any]) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, value in enumerate(values):
        if positions.setdefault(symbol(value), position) != position:
            raise ValueError(f"{quoted(value)} is given twice")
    return positions


def _check_range(low: float, high: float) -> None:
    if not 1e-300 < high - low < math.inf:
        raise ValueError(f"the range [{low:g}, {high:g}] must be finite and go from low to high")


@dataclass(frozen=True)
class Number:
    """Similarity falls in a straight line, to 0 at a difference of the range's width."""

    range: tuple[float, float]

    parse = staticmethod(number)
    show = staticmethod(whole)

    def __post_init__(self) -> None:
        _check_range(*self.range)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [self.range]


@dataclass(frozen=True)
class Symbol:
    """Equal or not. With `values`, any other symbol is an error."""

    values: list[Any] | None = None

    def __post_init__(self) -> None:
        _ = self._known

    @cached_property
    def _known(self) -> dict[str, int]:
        return _positions(self.values or ())

    def parse(self, value: Any) -> str:
        return _declared(value, self._known) if self.values else symbol(value)


@dataclass(frozen=True)
class Boolean:
    """Equal or not."""

    bounds = ((0.0, 1.0),)

    def parse(self, value: Any) -> float:
        truth = _TRUTHS.get(symbol(value).lower()) if isinstance(value, str | Real | np.bool_) else None
        if truth is None:
            raise ValueError(f"expected true or false, but found {quoted(value)}")
        return truth

    def show(self, value: float) -> bool:
        return bool(value)


@dataclass(frozen=True)
class Levels:
    """Symbols in order, evenly spaced: the first and the last have similarity 0."""

    values: Annotated[list[Any], Field(min_length=2)]

    def __post_init__(self) -> None:
        _ = self._rank

    @cached_property
    def _rank(self) -> dict[str, int]:
        return _positions(self.values)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(0.0, len(self.values) - 1.0)]

    def parse(self, value: Any) -> float:
        return float(self._rank[_declared(value, self._rank)])

    def show(self, value: float) -> Any:
        return self.values[int(value)]


@dataclass(frozen=True)
class SymbolTable:
    """Listed similarities between symbols. A pair counts both ways unless both are listed."""

    similarities: dict[Any, dict[Any, Share]]
    otherwise: Share = 0.0

    parse = staticmethod(symbol)

    def __post_init__(self) -> None:
        _ = self._rows

    @cached_property
    def _rows(self) -> dict[str, dict[str, float]]:
        rows: dict[str, dict[str, float]] = {}
        for one, others in self.similarities.items():
            for other, similarity in others.items():
                rows.setdefault(symbol(one), {})[symbol(other)] = similarity
                rows.setdefault(symbol(other), {}).setdefault(symbol(one), similarity)
        return rows

    def compare(self, query: str, column: list[str]) -> Floats:
        row = self._rows.get(query, {}) | {query: 1.0}
        return np.array([row.get(value, self.otherwise) for value in column])


@dataclass(frozen=True)
class Taxonomy:
    """Symbols in a tree, by Wu and Palmer: twice the shared depth over the sum of both depths.

    The tree is nested mappings and lists. Symbols under different top-level names score 0.
    """

    tree: dict[Any, Any]

    def __post_init__(self) -> None:
        _ = self._lineages

    @property
    def names(self) -> list[str]:
        return sorted(self._lineages)

    @cached_property
    def _lineages(self) -> dict[str, frozenset[str]]:
        lineages: dict[str, frozenset[str]] = {}
        unvisited: list[tuple[Any, frozenset[str]]] = [(self.tree, frozenset())]
        while unvisited:
            node, above = unvisited.pop()
            if isinstance(node, list):
                unvisited += [(child, above) for child in node]
            elif node is not None:
                for name, children in node.items() if isinstance(node, dict) else [(node, None)]:
                    if (text := symbol(name)) in lineages:
                        raise ValueError(f"{quoted(name)} is in the tree twice")
                    lineages[text] = above | {text}
                    unvisited.append((children, lineages[text]))
        return lineages

    def parse(self, value: Any) -> str:
        return _declared(value, self._lineages)

    def parents(self) -> dict[str, str]:
        by_lineage = {lineage: name for name, lineage in self._lineages.items()}
        return {name: by_lineage[own - {name}] for name, own in self._lineages.items() if len(own) > 1}

    def lineage(self, value: str) -> tuple[str, ...]:
        return tuple(sorted(self._lineages.get(value, [value])))

    def matches(self, value: str, wanted: str) -> bool:
        return wanted in self._lineages[value]

    def compare(self, query: str, column: list[str]) -> Floats:
        # A stored symbol may since have been taken out of the tree.
        ours, *lineages = (self._lineages.get(value) or frozenset([value]) for value in [query, *column])
        return np.array([2 * len(ours & theirs) / (len(ours) + len(theirs)) for theirs in lineages])


@dataclass(frozen=True)
class SymbolSet:
    """Lists of symbols, by Jaccard: the shared members over all members."""

    values: list[Any] | None = None

    def __post_init__(self) -> None:
        _ = self._member

    @cached_property
    def _member(self) -> Symbol:
        return Symbol(self.values)

    def parse(self, value: Any) -> tuple[str, ...]:
        members = value if isinstance(value, list | tuple | set | frozenset | np.ndarray) else [value]
        if len(members) > limits.SET_MEMBERS:
            raise ValueError(f"a set has at most {limits.SET_MEMBERS:,} members")
        return tuple(sorted({self._member.parse(member) for member in members}))

    def matches(self, value: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
        return set(wanted).issubset(value)

    def compare(self, query: tuple[str, ...], column: list[tuple[str, ...]]) -> Floats:
        shared = np.fromiter(map(len, map(frozenset(query).intersection, column)), float, len(column))
        either = np.fromiter(map(len, column), float, len(column)) + len(query) - shared
        return np.where(either > 0, shared / np.maximum(either, 1), 1.0)


@dataclass(frozen=True)
class Position:
    """A point on a 2-D or 3-D map. Similarity falls with distance, to 0 at `radius`."""

    range: Annotated[list[tuple[float, float]], Field(min_length=2, max_length=3)]
    # By default the map's diagonal.
    radius: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def __post_init__(self) -> None:
        for axis in self.range:
            _check_range(*axis)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return self.range

    def parse(self, value: Any) -> tuple[float, ...]:
        axes = "xyz"[: len(self.range)]
        if isinstance(value, dict) and set(value) == set(axes):
            value = [value[axis] for axis in axes]
        if not isinstance(value, list | tuple | np.ndarray) or len(value) != len(axes):
            raise ValueError(f"expected [{', '.join(axes)}], but found {quoted(value)}")
        return tuple(map(number, value))

    def show(self, value: tuple[float, ...]) -> list[float]:
        return list(map(whole, value))

    def compare(self, query: tuple[float, ...], column: Floats) -> Floats:
        radius = self.radius or math.hypot(*(high - low for low, high in self.range))
        gaps = np.minimum(np.abs(column - query), radius) / radius
        return np.maximum(0.0, 1 - np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Vector:
    """A list of numbers, such as an embedding of text. Similarity is the cosine, or 0 if that is negative."""

    size: Annotated[int, Field(ge=2, le=limits.VECTOR_SIZE)]

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(-1.0, 1.0)] * self.size

    def parse(self, value: Any) -> tuple[float, ...]:
        if not isinstance(value, list | tuple | np.ndarray) or len(value) != self.size:
            raise ValueError(f"expected a list of {self.size:,} numbers, but found {quoted(value)}")
        numbers = tuple(map(number, value))
        length = math.hypot(*numbers)
        if not 0 < length < math.inf:
            raise ValueError("a vector's length must be finite and above 0")
        # One that is already of unit length stays as it is, so that an export gives the same numbers.
        return numbers if abs(length - 1) < 1e-12 else tuple([each / length for each in numbers])

    def show(self, value: tuple[float, ...]) -> list[float]:
        return list(value)

    def compare(self, query: tuple[float, ...], column: Floats) -> Floats:
        return np.asarray(np.round(column @ np.array(query), 12).clip(0, 1))
