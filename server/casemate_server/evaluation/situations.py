"""Finds situations in which a condition holds: stored ones, extreme ones and random ones."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from casemate_server.casebase.cases import Goal
from casemate_server.casebase.columns import Column
from casemate_server.definition.conditions import Comparison
from casemate_server.definition.features import accepts
from casemate_server.definition.logic import Formula
from casemate_server.definition.validation import Fault
from casemate_server.planner.planner import Planner
from casemate_server.retrieval.measures import whole

Situation = dict[str, Any]

# The latest so many decisions' situations are searched, and as many of the cases'.
_STORED = 5_000
# How often a feature is changed to meet a condition before that start is given up.
_REPAIRS = 20
_RANDOM_VALUES = 6


def stored(planner: Planner, goal: Goal) -> list[Situation]:
    """The distinct situations of the goal's cases and logged decisions."""
    log, columns = planner.log, planner.case_base.columns
    logged = np.flatnonzero(log.decisions.rows["goal"] == goal.number)[-_STORED:]
    points = np.vstack([log.points.data[logged], goal.situations.rows[-_STORED:]])
    for column in columns.all:
        if column.symbols:
            points[points[:, column.start] < 0, column.start] = np.nan
    situations = map(columns.situation, {point.tobytes(): point for point in points}.values())
    # An edit may have taken a symbol out of its feature's list.
    listed = [column for column in columns.all if column.symbols]
    return [
        each
        for each in situations
        if all(accepts(it.feature.measure, each[it.name]) for it in listed if it.name in each)
    ]


class Domain:
    """The values that one feature can have, as a game would send them."""

    def __init__(self, column: Column, seen: list[Any], comparisons: list[Comparison]) -> None:
        """`seen` has None for each stored situation that lacks the feature."""
        self._numeric, self._measure = column.numeric, column.feature.measure
        given = [value for value in seen if value is not None]
        self._edges: list[float] = []
        self.extremes: list[Any]
        named = [value for each in comparisons if each.any_of for value in _listed(each.written)]
        if self._numeric is None:
            self.extremes = [*known_symbols(column), *named, *[[]] * (column.feature.type == "set")]
        elif column.width > 1:
            corners = (tuple(ends) for ends in zip(*self._numeric.bounds, strict=True))
            self.extremes = [*map(self._numeric.show, corners), *named]
        else:
            numbers = [self._measure.parse(value) for value in given]
            [(low, high)] = self._numeric.bounds
            low, high = min([low, *numbers]), max([high, *numbers])
            limits = [limit for each in comparisons for limit in (*each.any_of, each.low, each.high)]
            self._edges = sorted({low, high, *(limit for limit in limits if low <= limit <= high)})
            # Many whole numbers and no other: the game sends no fractions.
            self._whole = column.feature.type != "number" or (
                len(numbers) > 9 and not any(it % 1 for it in numbers)
            )
            near = (value for edge in self._edges for value in self._around(edge))
            self.extremes = [
                self._numeric.show(float(each)) for each in sorted(set(near)) if low <= each <= high
            ]
        self.extremes = [each for each in self.extremes if accepts(self._measure, each)]
        self.extremes += [None] * (len(given) < len(seen) or not self.extremes)

    def _around(self, edge: float) -> Iterable[float]:
        if self._whole:
            return math.floor(edge), math.ceil(edge), math.floor(edge) + 1, math.ceil(edge) - 1
        return edge, math.nextafter(edge, -math.inf), math.nextafter(edge, math.inf)

    def extreme(self, draw: random.Random) -> Any:
        return draw.choice(self.extremes)

    def random(self, draw: random.Random) -> Any:
        if self._numeric is None:
            one, other = (draw.choice(self.extremes) for _ in range(2))
            if isinstance(one, list) and isinstance(other, list):
                return one + [member for member in other if member not in one]
            return one
        if not self._edges:
            return self._numeric.show(tuple(draw.uniform(*ends) for ends in self._numeric.bounds))
        # Between two edges, so that a narrow band is searched too.
        number = draw.uniform(*draw.choice([*pairwise(self._edges), (self._edges[0], self._edges[-1])]))
        return self._numeric.show(float(round(number)) if self._whole else number)


def known_symbols(column: Column) -> list[Any]:
    """Those that the feature declares, and those that it has stored."""
    assert column.symbols is not None
    options = column.feature.model_extra or {}
    declared = [name for key in ("values", "tree", "similarities") for name in _names(options.get(key))]
    if column.feature.type == "set":
        declared = [[name] for name in declared]
    return declared + [column.symbols.spelling(code) for code in range(len(column.symbols.parsed))]


def _names(written: Any) -> Iterator[Any]:
    """The symbols in a list, a tree or a table of similarities."""
    if isinstance(written, dict):
        for name, below in written.items():
            yield name
            yield from () if isinstance(below, int | float) else _names(below)
    elif isinstance(written, list):
        for each in written:
            yield from _names(each)
    elif written is not None:
        yield written


def _listed(written: Any) -> list[Any]:
    return written if isinstance(written, list) else [written]


class Search:
    def __init__(
        self,
        planner: Planner,
        known: list[Situation],
        condition: Formula,
        others: Iterable[Formula],
        seed: int,
    ) -> None:
        """The edges of the `others` are searched too."""
        self._known, self._condition, self._draw = known, condition, random.Random(seed)
        self._read = planner.case_base.definition.reader.read
        leaves = [leaf for each in (condition, *others) for leaf, _ in each.literals()]
        self._domains = {
            column.name: Domain(
                column,
                [each.get(column.name) for each in known],
                [leaf for leaf in leaves if isinstance(leaf, Comparison) and leaf.name == column.name],
            )
            for column in planner.case_base.columns.all
        }

    def holds(self, situation: Situation) -> bool:
        return self._condition.holds(self._read(situation))

    def generated(self, count: int) -> Iterator[Situation]:
        """Up to so many. They start in turn from extremes, from a stored situation and from random values."""
        draw, failures = self._draw, 0
        for number in range(count):
            if number % 3 == 1 and self._known:
                start = dict(draw.choice(self._known))
            else:
                pick = Domain.random if number % 3 else Domain.extreme
                start = {name: pick(domain, draw) for name, domain in self._domains.items()}
            if self._repair(start):
                yield {name: value for name, value in start.items() if value is not None}
            elif (failures := failures + 1) > max(number, 100):
                return

    def _repair(self, situation: Situation) -> bool:
        """Changes one feature at a time to meet a part that fails: WalkSAT (Selman and others, 1994)."""
        draw = self._draw
        for _ in range(_REPAIRS):
            if not (unmet := list(self._condition.unmet(values := self._read(situation)))):
                return True
            literal, negated = draw.choice(unmet)
            name = draw.choice(literal.reads)
            domain = self._domains[name]
            candidates = [*domain.extremes, *(domain.random(draw) for _ in range(_RANDOM_VALUES))]
            candidates += [situation.get(other) for other in literal.reads if other != name]
            if isinstance(held := situation.get(name), list) and isinstance(literal, Comparison):
                candidates += [[*held, *_listed(each)] for each in _listed(literal.written)]
            values.pop(name, None)
            for candidate in draw.sample(candidates, len(candidates)):
                with suppress(Fault):
                    if literal.holds(self._read({name: candidate}) | values) != negated:
                        situation[name] = candidate
                        break
        return self.holds(situation)

    def shrunk(self, situation: Situation, fails: Callable[[Situation], bool]) -> Situation:
        """With as few features and digits as still meet the condition, and still fail."""
        for name in list(situation):
            value, rest = situation[name], {key: each for key, each in situation.items() if key != name}
            simpler = [rest] * (name not in self._condition.reads)
            if isinstance(value, float):
                simpler += [situation | {name: whole(round(value, digits))} for digits in range(6)]
            situation = next((each for each in simpler if self.holds(each) and fails(each)), situation)
        return situation
