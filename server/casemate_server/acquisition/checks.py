"""One comparison from a declared condition, with an action's or a goal's arguments filled in."""

import math
from collections.abc import Mapping
from typing import Any, cast

import msgspec

from casemate_server.casebase.features import Numeric, Values
from casemate_server.definition import templates
from casemate_server.definition.conditions import Comparison
from casemate_server.definition.features import Feature
from casemate_server.definition.validation import Fault

Args = dict[str, Any]


def plain(value: Any) -> Any:
    """The same value with 3.0 as 3, and mappings in order, since JSON writers differ in both."""
    if isinstance(value, dict):
        return {key: plain(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [plain(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1 << 53 else value


def key_of(*parts: Any) -> bytes:
    """Equal for equal plain values."""
    return msgspec.json.encode(parts, order="sorted")


def limits_of(written: Mapping[str, Any]) -> dict[str, tuple[str, str]]:
    """The names that a condition uses only as a `min` or a `max`, each with its key and that word."""
    uses: dict[str, list[tuple[str, str]]] = {}
    for key, wanted in written.items():
        for name in templates.key_references(key):
            uses.setdefault(name, []).append((key, ""))
        for limit, value in wanted.items() if isinstance(wanted, dict) else [("", wanted)]:
            for name in templates.references(value):
                uses.setdefault(name, []).append((key, limit))
    return {
        name: used[0] for name, used in uses.items() if {limit for _, limit in used} in ({"min"}, {"max"})
    }


def names_in(written: Mapping[str, Any]) -> set[str]:
    """Every `$name` in a condition."""
    in_keys = (name for key in written for name in templates.key_references(key))
    return {*in_keys, *templates.references(dict(written))}


class Check:
    """`wanted` is as it was declared. A `$name` that `args` lack is another feature, read at each moment."""

    def __init__(self, feature: str, wanted: Any, args: Args, features: Mapping[str, Feature]) -> None:
        self.feature, self._wanted, self._args, self._features = feature, wanted, args, features
        self._others = [name for name in templates.references(wanted) if name not in args]
        self.reads = [feature, *self._others]
        # "min" and "max", or neither if it asks for exact values.
        self.limits = frozenset(wanted) if isinstance(wanted, dict) else frozenset()
        self._fixed = None if self._others else self._comparison(args)
        # An effect that builds up an amount serves all needs of one kind alike.
        self.kind = tuple(self.reads), self.limits

    def _comparison(self, names: Args) -> Comparison:
        measure = self._features[self.feature].measure
        return Comparison(self.feature, measure, templates.fill(self._wanted, names.get))

    def holds(self, values: Values) -> bool:
        if self._fixed:
            return self._fixed.holds(values)
        if any(name not in values for name in self._others):
            return False
        shown = {name: show(self._features[name], values[name]) for name in self._others}
        try:
            return self._comparison(shown | self._args).holds(values)
        except (ValueError, Fault):  # such as a min that has risen above the max
            return False

    @property
    def span(self) -> tuple[float, float] | None:
        """The lowest and the highest number for which it holds, if it asks for no more than that."""
        return (self._fixed.low, self._fixed.high) if self._fixed and self.limits else None

    @property
    def outcome(self) -> Any:
        """As an effect: a value that the feature is left with, if that is known."""
        if not self._fixed:
            return None
        ends = [end for end in (self._fixed.low, self._fixed.high) if math.isfinite(end)]
        return next(iter(self._fixed.any_of or ends), None)

    def serves(self, need: "Check") -> bool:
        """As an effect: whether it moves a feature the way that `need` asks."""
        if self.feature != need.feature:
            return self.feature in need.reads
        if self.limits and need.limits:
            return bool(self.limits & need.limits)
        if self.limits or self.outcome is None or len(need.reads) > 1:
            return True
        return need.holds({self.feature: self.outcome})


def show(feature: Feature, value: Any) -> Any:
    """A parsed value as a file would have it."""
    if hasattr(feature.measure, "bounds"):
        return cast(Numeric, feature.measure).show(value)
    return list(value) if isinstance(value, tuple) else value
