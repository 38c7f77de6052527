"""Conditions: conjunctions of comparisons, written as data."""

import json
import math
from collections.abc import Mapping
from typing import Any

from casemate_server.casebase.features import Matching, Measure, Numeric, Value, Values
from casemate_server.definition.features import Feature
from casemate_server.definition.validation import Fault, at
from casemate_server.names import quoted, unknown

_LIMITS = {"min": "at least", "max": "at most"}
_LISTED = 20


class Comparison:
    """One feature against a value, a list of values, or `min` and `max`."""

    def __init__(self, name: str, measure: Measure, written: Any) -> None:
        self.name, self.measure, self.written = name, measure, written
        self.matches = measure.matches if isinstance(measure, Matching) else None
        self.any_of: set[Value] = set()
        self.low, self.high = -math.inf, math.inf
        if isinstance(written, dict):
            self._read_range(written)
            return
        self.any_of = {measure.parse(each) for each in (written if isinstance(written, list) else [written])}
        if not self.any_of:
            raise ValueError("an empty list never holds")

    def _read_range(self, written: dict[str, Any]) -> None:
        if not isinstance(self.measure, Numeric) or len(self.measure.bounds) != 1:
            raise ValueError("min and max need a number or ordered levels; give a value or a list of values")
        limits = {}
        for key, value in written.items():
            with at(key):
                if key not in _LIMITS:
                    raise ValueError(unknown("key", key, _LIMITS))
                limits[key] = self.measure.parse(value)
        self.low, self.high = limits.get("min", self.low), limits.get("max", self.high)
        if self.low > self.high:
            raise ValueError("min is above max, so this never holds")

    def holds(self, values: Values) -> bool:
        value = values.get(self.name)
        if value is None:
            return False
        if not self.any_of:
            return bool(self.low <= value <= self.high)
        if self.matches is None:
            return value in self.any_of
        return any(self.matches(value, wanted) for wanted in self.any_of)

    def failure(self, values: Values) -> str:
        value, written = values.get(self.name), self.written
        if value is not None and isinstance(self.measure, Numeric):
            value = self.measure.show(value)
        if isinstance(written, dict):
            wanted = " and ".join(
                f"{words} {written[key]}" for key, words in _LIMITS.items() if key in written
            )
        elif isinstance(written, list) and len(written) > _LISTED:
            wanted = f"one of {len(written):,} values"
        else:
            wanted = ("one of " if isinstance(written, list) else "") + json.dumps(
                written, ensure_ascii=False
            )
        found = "missing" if value is None else quoted(value)
        return f"{self.name} must be {wanted or 'given'}, but is {found}"


class Condition:
    """Holds when every comparison does. A comparison with a missing feature is false."""

    def __init__(self, written: Mapping[str, Any], features: Mapping[str, Feature]) -> None:
        self.comparisons: list[Comparison] = []
        for name, wanted in written.items():
            if name not in features:
                raise Fault((name,), unknown("feature", name, features))
            with at(name):
                self.comparisons.append(Comparison(name, features[name].measure, wanted))

    def holds(self, values: Values) -> bool:
        return all(each.holds(values) for each in self.comparisons)

    def failures(self, values: Values) -> str:
        """In words, the comparisons that do not hold."""
        return "; ".join(each.failure(values) for each in self.comparisons if not each.holds(values))
