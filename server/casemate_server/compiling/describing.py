"""The part of a description that comes from the case base file, and what cannot be compiled."""

from collections.abc import Mapping
from typing import Any

from casemate.errors import InvalidArgument
from casemate_server.casebase.features import Matching, Numeric, Value
from casemate_server.compiling import description as d
from casemate_server.compiling.description import Kind
from casemate_server.definition import logic
from casemate_server.definition.conditions import Comparison, FeatureComparison
from casemate_server.definition.definition import Definition, Plan
from casemate_server.definition.features import Feature
from casemate_server.names import quoted
from casemate_server.retrieval import measures

_KINDS = {
    **dict.fromkeys(("symbol", "table", "taxonomy"), Kind.SYMBOL),
    **{kind.name.lower(): kind for kind in Kind},
}
_OPERATORS: dict[str, d.Operator] = {"": "==", "min": ">=", "above": ">", "max": "<=", "below": "<"}
_NEVER = d.AnyOf(())


class CannotCompile(InvalidArgument):
    def __init__(self, what: str, why: str) -> None:
        super().__init__(f"{what} cannot be compiled: {why}")


def is_built_in(feature: Feature) -> bool:
    return feature.type in _KINDS


def describe_feature(name: str, feature: Feature) -> d.Feature:
    if not is_built_in(feature):
        raise CannotCompile(
            f"feature {quoted(name)}", f"its type {quoted(feature.type)} is a plug-in measure"
        )
    measure, kind = feature.measure, _KINDS[feature.type]
    if isinstance(measure, measures.Taxonomy):
        names = measure.names
        families = (tuple(each for each in names if measure.matches(each, above)) for above in names)
        return d.Feature(name, kind, tuple(names), families=tuple(each for each in families if len(each) > 1))
    declared = tuple(map(measures.symbol, getattr(measure, "values", None) or ()))
    bounds = measure.bounds if isinstance(measure, Numeric) else [(0.0, 1.0)]
    return d.Feature(name, kind, declared, len(bounds), bounds[0])


def as_sent(feature: d.Feature, value: Value) -> Any:
    """A parsed value, as a number, a text or a list of either."""
    if feature.kind == Kind.LEVELS:
        return feature.symbols[int(value)]
    return list(value) if isinstance(value, tuple) else value


class Describer:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self.features = {name: describe_feature(name, each) for name, each in definition.features.items()}
        self.defaults = self._layer(definition.reader.defaults)
        self.plans = {name: self._plan(name, plan) for name, plan in definition.plans.items()}

    def _layer(self, values: Mapping[str, Value]) -> dict[str, Any]:
        return {name: as_sent(self.features[name], value) for name, value in values.items()}

    def _plan(self, name: str, plan: Plan) -> d.Plan:
        if key := self._needs_a_tree(plan):
            raise CannotCompile(
                f"plan {quoted(name)}", f"it has {key}, so it needs a server to run its plan tree"
            )
        condition = self._definition.requirements.get(name)
        return d.Plan(
            name,
            self._test(name, condition) if condition else None,
            plan.cooldown,
            plan.max_repeats or 0,
            self._layer(self._definition.plan_features.get(name, {})),
            tuple(step.model_dump(mode="json", exclude_unset=True) for step in plan.steps),
        )

    def _needs_a_tree(self, plan: Plan) -> str:
        for step in plan.steps:
            if step.goal:
                return f"the subgoal {quoted(step.goal)}"
            for key in ("bind", "requires", "achieves"):
                if getattr(step, key) or getattr(self._definition.actions.get(step.action or ""), key, None):
                    return f"an action with `{key}`, {quoted(step.action)}"
        return "`alive`" if plan.alive else ""

    def _test(self, plan: str, formula: logic.Formula) -> d.Test:
        match formula:
            case logic.Not():
                return d.Not(self._test(plan, formula.part))
            case logic.AllOf() | logic.AnyOf():
                junction = d.AllOf if isinstance(formula, logic.AllOf) else d.AnyOf
                return junction(tuple(self._test(plan, part) for part in formula.parts))
        names, where = formula.reads, f"the `requires` of plan {quoted(plan)}"
        if self.features[names[0]].kind == Kind.VECTOR:
            raise CannotCompile(where, f"it asks for an exact vector, {quoted(names[0])}")
        if isinstance(formula, FeatureComparison):
            return self._between(formula, where)
        assert isinstance(formula, Comparison)
        return self._against_values(formula) if formula.any_of else self._within_bounds(formula)

    def _within_bounds(self, comparison: Comparison) -> d.Test:
        feature = self.features[comparison.name]
        if feature.kind == Kind.LEVELS:
            ranked = enumerate(feature.symbols)
            return d.OneOf(
                feature.name,
                tuple(each for rank, each in ranked if comparison.low <= rank <= comparison.high),
            )
        parts = [
            d.Compare(d.Quantity(feature.name), _OPERATORS[key], comparison.measure.parse(limit))
            for key, limit in comparison.written.items()
        ]
        return d.AllOf(tuple(parts)) if parts else d.Given(feature.name)

    def _against_values(self, comparison: Comparison) -> d.Test:
        feature, wanted = self.features[comparison.name], sorted(comparison.any_of)
        name = feature.name
        match feature.kind:
            case Kind.SET:
                return d.AnyOf(
                    tuple(
                        d.AllOf(tuple(d.Contains(name, one) for one in each) or (d.Given(name),))
                        for each in wanted
                    )
                )
            case Kind.SYMBOL | Kind.LEVELS:
                return self._matching(feature, [as_sent(feature, each) for each in wanted])
        points = (each if isinstance(each, tuple) else (each,) for each in wanted)
        return d.AnyOf(
            tuple(
                d.AllOf(
                    tuple(d.Compare(d.Quantity(name, axis), "==", each) for axis, each in enumerate(point))
                )
                for point in points
            )
        )

    def _matching(self, feature: d.Feature, wanted: list[str]) -> d.OneOf:
        """In a taxonomy, a symbol also matches those above it."""
        measure = self._definition.features[feature.name].measure
        if isinstance(measure, Matching):
            wanted = [each for each in feature.symbols if any(measure.matches(each, one) for one in wanted)]
        return d.OneOf(feature.name, tuple(wanted))

    def _between(self, comparison: FeatureComparison, where: str) -> d.Test:
        own, other = self.features[comparison.name], self.features[comparison.other]
        if own.kind not in (Kind.SYMBOL, Kind.SET):
            pairs = ((d.Quantity(own.name, axis), d.Quantity(other.name, axis)) for axis in range(own.size))
            parts = tuple(d.Compare(left, _OPERATORS[comparison.bound], right) for left, right in pairs)
            return d.AllOf(parts) if own.size == other.size else _NEVER
        if own.kind == Kind.SET:
            return _holds_all(own, other, where)
        if other.kind == Kind.SET:
            return _NEVER
        matching = (self._matching(own, [each]) for each in own.symbols if comparison.matches)
        above = (
            d.AllOf((d.OneOf(other.name, (symbol,)), below))
            for symbol, below in zip(own.symbols, matching, strict=False)
            if len(below.symbols) > 1
        )
        return d.AnyOf((d.SameSymbol(own.name, other.name), *above))


def _holds_all(own: d.Feature, other: d.Feature, where: str) -> d.Test:
    """A set keeps only the members that some test names, so those of the other feature must be known."""
    members = other.symbols or (own.symbols if other.kind == Kind.SYMBOL else ())
    if not members:
        raise CannotCompile(where, f"to look for {quoted(other.name)} in a set, declare its `values`")

    def has(member: str) -> d.Test:
        return d.Contains(own.name, member) if member in (own.symbols or members) else _NEVER

    if other.kind == Kind.SYMBOL:
        return d.AnyOf(tuple(d.AllOf((d.OneOf(other.name, (each,)), has(each))) for each in members))
    kept = (d.AnyOf((d.Not(d.Contains(other.name, each)), has(each))) for each in members)
    return d.AllOf((d.Given(own.name), d.Given(other.name), *kept))
