"""One clause of a declared condition, with an action's or a goal's arguments filled in."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, cast

import msgspec

from casemate_server.casebase.features import Numeric, Values
from casemate_server.definition import logic, templates
from casemate_server.definition.conditions import SIDES, Comparison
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


def limits_of(written: Mapping[str, Any], features: Mapping[str, Feature]) -> dict[str, tuple[str, str]]:
    """The names that a condition uses only as one kind of bound, each with its key and that bound."""
    uses: dict[str, list[tuple[str, str]]] = {}
    for key, wanted in written.items():
        for name in templates.nested_key_references({key: wanted}):
            uses.setdefault(name, []).append((key, ""))
        bounded = isinstance(wanted, dict) and not logic.is_compound(key, wanted, features)
        for bound, value in wanted.items() if bounded else [("", wanted)]:
            for name in templates.references(value):
                uses.setdefault(name, []).append((key, bound))
    return {
        name: used[0] for name, used in uses.items() if used[0][1] and len({bound for _, bound in used}) == 1
    }


def names_in(written: Mapping[str, Any]) -> set[str]:
    """Every `$name` in a condition."""
    return {*templates.nested_key_references(dict(written)), *templates.references(dict(written))}


class _Leaf(logic.Formula):
    """`wanted` is as it was declared. A `$name` that `args` lack is another feature, read at each moment."""

    def __init__(self, feature: str, wanted: Any, args: Args, features: Mapping[str, Feature]) -> None:
        self.feature, self.wanted, self._args, self._features = feature, wanted, args, features
        self._others = [name for name in templates.references(wanted) if name not in args]
        self.reads = [feature, *self._others]
        self.fixed = None if self._others else self._comparison(args)

    def _comparison(self, names: Args) -> Comparison:
        measure = self._features[self.feature].measure
        return Comparison(self.feature, measure, templates.fill(self.wanted, names.get))

    def holds(self, values: Values) -> bool:
        if self.fixed:
            return self.fixed.holds(values)
        if any(name not in values for name in self._others):
            return False
        shown = {name: show(self._features[name], values[name]) for name in self._others}
        try:
            return self._comparison(shown | self._args).holds(values)
        except (ValueError, Fault):  # such as a min that has risen above the max
            return False

    def failure(self, values: Values, negated: bool = False) -> str:
        return logic.Written(self.feature, self.wanted).failure(values, negated)

    def sides(self, negated: bool) -> frozenset[str]:
        """The sides that it bounds the feature on, "min" and "max". Neither if it asks for exact values."""
        sides = {SIDES[bound] for bound in self.wanted} if isinstance(self.wanted, dict) else set()
        return frozenset({"min", "max"} - sides if negated and len(sides) == 1 else sides)

    @cached_property
    def outcome(self) -> Any:
        fixed = self.fixed
        return fixed.measure.parse(fixed.example()) if fixed and fixed.written != {} else None

    def serves(self, negated: bool, need: "_Leaf", need_negated: bool) -> bool:
        if self.feature != need.feature:
            return self.feature in need.reads
        sides, needed = self.sides(negated), need.sides(need_negated)
        if sides and needed:
            return bool(sides & needed)
        if negated:
            return need_negated or not (self.fixed and need.fixed and need.fixed.any_of <= self.fixed.any_of)
        if sides or self.outcome is None or len(need.reads) > 1:
            return True
        return need.holds({self.feature: self.outcome}) != need_negated


class Check:
    """A clause, as a need or as an effect. `name_of` gives the feature that a key names."""

    def __init__(
        self, clause: logic.Clause, args: Args, features: Mapping[str, Feature], name_of: Callable[[str], str]
    ) -> None:
        def leaf(key: str, wanted: Any) -> _Leaf:
            return _Leaf(name_of(key), wanted, args, features)

        formula = logic.parse(*clause, features, leaf)
        self.holds, self.reads = formula.holds, list(formula.reads)
        self._literals = [(each, negated) for each, negated in formula.literals() if isinstance(each, _Leaf)]
        self._only = formula if isinstance(formula, _Leaf) else None
        # The features that it is about. `reads` also has those that they are compared with.
        self.features = list(dict.fromkeys(each.feature for each, _ in self._literals))
        sides = [each.sides(negated) for each, negated in self._literals]
        # The sides that it bounds, if it is all about amounts.
        self.limits = frozenset[str]().union(*sides) if all(sides) else frozenset[str]()
        # An effect that builds up an amount serves all needs of one kind alike.
        self.kind = tuple(self.reads), tuple(sides)

    @property
    def span(self) -> tuple[float, float] | None:
        """The lowest and the highest number for which it holds, if it asks for no more than that."""
        fixed = self._only and self._only.fixed
        return (fixed.low, fixed.high) if fixed and self.limits else None

    @property
    def outcome(self) -> Values:
        """As an effect: the value that its feature is left with, if that is known."""
        only = self._only
        return {only.feature: only.outcome} if only and only.outcome is not None else {}

    def serves(self, need: "Check") -> bool:
        """As an effect: whether it moves a feature the way that `need` asks."""
        return any(
            effect.serves(negated, *needed) for effect, negated in self._literals for needed in need._literals
        )


def show(feature: Feature, value: Any) -> Any:
    """A parsed value as a file would have it."""
    if hasattr(feature.measure, "bounds"):
        return cast(Numeric, feature.measure).show(value)
    return list(value) if isinstance(value, tuple) else value
