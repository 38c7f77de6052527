"""Conditions on a situation, written as data. A comparison with a missing feature is false."""

import json
import math
import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any, cast

from casemate_server.casebase.features import Matching, Measure, Numeric, Value, Values
from casemate_server.definition import logic
from casemate_server.definition.features import Feature
from casemate_server.definition.logic import AllOf, AnyOf, Formula
from casemate_server.definition.validation import at
from casemate_server.names import quoted, unknown

BOUNDS: dict[str, Callable[[Any, Any], bool]] = {
    "min": operator.ge,
    "above": operator.gt,
    "max": operator.le,
    "below": operator.lt,
}
# The inclusive bound on the same side.
SIDES = {"min": "min", "above": "min", "max": "max", "below": "max"}
_WORDS = {"min": "at least", "above": "above", "max": "at most", "below": "below"}
_LISTED = 20


class Comparison(Formula):
    """One feature against a value, a list of values, or bounds. Without any, it only has to be given."""

    def __init__(self, name: str, measure: Measure, written: Any) -> None:
        self.name, self.measure, self.written, self.reads = name, measure, written, (name,)
        self.matches = measure.matches if isinstance(measure, Matching) else None
        self.any_of: set[Value] = set()
        # Inclusive: a strict bound is the nearest value inside it.
        self.low, self.high = -math.inf, math.inf
        if isinstance(written, dict):
            self._read_bounds(written)
            return
        self.any_of = {measure.parse(each) for each in (written if isinstance(written, list) else [written])}
        if not self.any_of:
            raise ValueError("an empty list never holds")

    def _read_bounds(self, written: dict[str, Any]) -> None:
        check_bounds(written, self.measure)
        for key, value in written.items():
            with at(key):
                limit, sign = self.measure.parse(value), 1 if SIDES[key] == "min" else -1
                if key != SIDES[key]:
                    limit = self._step(limit, math.nextafter(limit, sign * math.inf), sign)
            self.low, self.high = (
                (max(self.low, limit), self.high) if sign > 0 else (self.low, min(self.high, limit))
            )
        if self.low > self.high:
            cause = (
                "min is above max" if written.keys() == {"min", "max"} else "no value is within the bounds"
            )
            raise ValueError(f"{cause}, so this never holds")

    def _step(self, limit: float, nearest: float, sign: int) -> float:
        """The next value past a limit: `nearest`, unless the feature has only whole steps, as levels do."""
        numeric = cast(Numeric, self.measure)
        if self.measure.parse(numeric.show(nearest)) == nearest:
            return nearest
        [(lowest, highest)] = numeric.bounds
        if not lowest <= limit + sign <= highest:
            raise ValueError(f"no value is beyond {quoted(numeric.show(limit))}, so this never holds")
        return limit + sign

    def holds(self, values: Values) -> bool:
        value = values.get(self.name)
        if value is None:
            return False
        if not self.any_of:
            return bool(self.low <= value <= self.high)
        if self.matches is None:
            return value in self.any_of
        return any(self.matches(value, wanted) for wanted in self.any_of)

    def failure(self, values: Values, negated: bool = False) -> str:
        written = self.written
        if isinstance(written, dict):
            wanted = " and ".join(
                f"{words} {written[key]}" for key, words in _WORDS.items() if key in written
            )
        elif isinstance(written, list) and len(written) > _LISTED:
            wanted = f"one of {len(written):,} values"
        else:
            wanted = ("one of " if isinstance(written, list) else "") + json.dumps(
                written, ensure_ascii=False
            )
        return _must(self.name, negated, wanted or "given", _found(self.measure, values.get(self.name)))

    def example(self) -> Any:
        """A value, as a game would send it, for which this holds. Past a strict bound, a whole one."""
        written = self.written
        if not isinstance(written, dict):
            return written[0] if isinstance(written, list) else written
        ends = [self.low if SIDES[key] == "min" else self.high for key in written]
        rounded = [
            end if key == SIDES[key] else float(math.ceil(end) if key == "above" else math.floor(end))
            for key, end in zip(written, ends, strict=True)
        ]
        inside = (each for each in (*rounded, *ends) if self.low <= each <= self.high)
        return cast(Numeric, self.measure).show(next(inside, 0.0))


class FeatureComparison(Formula):
    """One feature against another. `bound` is a key of `BOUNDS`, or empty to match the other's value."""

    def __init__(self, name: str, bound: str, other: str, features: Mapping[str, Feature]) -> None:
        self.name, self.bound, self.other, self.reads = name, bound, other, (name, other)
        self.measure, self.other_measure = measures = features[name].measure, features[other].measure
        self.matches = self.measure.matches if isinstance(self.measure, Matching) else None
        self._numeric = any(isinstance(each, Numeric) for each in measures)
        if self._numeric and len({(type(each), str(getattr(each, "values", ""))) for each in measures}) > 1:
            raise ValueError(f"{quoted(name)} and {quoted(other)} differ in type or levels, so never compare")

    def holds(self, values: Values) -> bool:
        value, wanted = values.get(self.name), values.get(self.other)
        if value is None or wanted is None:
            return False
        if self._numeric:
            return bool(BOUNDS[self.bound](value, wanted) if self.bound in BOUNDS else value == wanted)
        try:
            wanted = self.measure.parse(wanted)
        except ValueError:  # A value that only the other feature can have.
            return False
        return bool((self.matches or operator.eq)(value, wanted))

    def failure(self, values: Values, negated: bool = False) -> str:
        other = f"{self.other} ({_found(self.other_measure, values.get(self.other))})"
        wanted = f"{_WORDS[self.bound]} {other}" if self.bound else other
        return _must(self.name, negated, wanted, _found(self.measure, values.get(self.name)))


class Condition(AllOf):
    """A plan's `requires`. Its leaves are `Comparison` and `FeatureComparison`."""

    def __init__(self, written: Mapping[str, Any], features: Mapping[str, Feature]) -> None:
        self._features = features
        super().__init__(logic.parse(*clause, features, self._leaf) for clause in written.items())

    def _leaf(self, name: str, wanted: Any) -> Formula:
        features = self._features
        measure = measure_of(name, features)
        if isinstance(wanted, dict):
            check_bounds(wanted, measure)
        given = wanted if isinstance(wanted, list) else [wanted]
        fixed, parts = [], list[Formula]()
        for bound, value in wanted.items() if isinstance(wanted, dict) else (("", each) for each in given):
            if other := _reference(value, measure, features):
                parts.append(FeatureComparison(name, bound, other, features))
            else:
                escaped = isinstance(value, str) and value.startswith("$$") and value[2:] in features
                fixed.append((bound, value[1:] if escaped else value))
        if fixed or not parts:
            values = [value for _, value in fixed]
            rest = dict(fixed) if isinstance(wanted, dict) else values if given is wanted else values[0]
            parts.insert(0, Comparison(name, measure, rest))
        return parts[0] if len(parts) == 1 else AllOf(parts) if isinstance(wanted, dict) else AnyOf(parts)

    def failures(self, values: Values) -> str:
        """In words, the parts that do not hold."""
        return self.failure(values)

    def undecided(self, values: Values, pending: Collection[str]) -> list[Formula]:
        """The parts that pending features will decide. Empty if the result is known without them."""
        if self.verdict(values, pending) is not None:
            return []
        return [part for part in self.parts if part.verdict(values, pending) is None]


def measure_of(name: str, features: Mapping[str, Feature]) -> Measure:
    if name not in features:
        raise ValueError(unknown("feature", name, features))
    return features[name].measure


def check_bounds(written: Mapping[str, Any], measure: Measure | None = None) -> None:
    """Raises unless the keys are bounds, and the measure, if it is known, is ordered."""
    for key in written:
        if key not in BOUNDS:
            with at(key):
                raise ValueError(unknown("key", key, [*BOUNDS, *logic.CONNECTIVES]))
    if measure is not None and not (isinstance(measure, Numeric) and len(measure.bounds) == 1):
        words = "above and below" if written and written.keys() <= {"above", "below"} else "min and max"
        raise ValueError(f"{words} need a number or ordered levels; give a value or a list of values")


def literal(value: Any, name: str, features: Mapping[str, Feature]) -> Any:
    """How a plan's `requires` writes this very value of a feature."""
    if isinstance(value, list):
        return [value]
    return f"${value}" if _reference(value, features[name].measure, features) else value


def _reference(value: Any, measure: Measure, features: Mapping[str, Feature]) -> str:
    """The feature that a value names as `$name`. A symbol that is declared so, such as `$$`, stays one."""
    if not (isinstance(value, str) and value.startswith("$")) or value.startswith("$$"):
        return ""
    name = value[1:].removeprefix("{").removesuffix("}")
    if name in features:
        return "" if value in (getattr(measure, "values", None) or ()) else name
    try:
        measure.parse(value)
    except ValueError:
        raise ValueError(f"{quoted(value)} is an {unknown('feature', name, features)}") from None
    return ""


def _found(measure: Measure, value: Value) -> str:
    if value is None:
        return "missing"
    return quoted(measure.show(value) if isinstance(measure, Numeric) else value)


def _must(name: str, negated: bool, wanted: str, found: str) -> str:
    return f"{name} must {'not ' if negated else ''}be {wanted}, but is {found}"
