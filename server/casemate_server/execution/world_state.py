"""What the game sees in one call, and whether a condition holds in it."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from casemate.errors import InvalidArgument
from casemate_server.casebase.features import Values
from casemate_server.definition import logic, templates
from casemate_server.definition.conditions import Comparison
from casemate_server.definition.definition import Definition
from casemate_server.execution.compiled_plans import Clauses
from casemate_server.names import unknown
from casemate_server.planner.deep import Observation

Args = Mapping[str, Any]

_REMEMBERED_COMPARISONS = 16_384


class Needs(Exception):
    """The call cannot go on without these deep features."""

    def __init__(self, names: list[str]) -> None:
        self.names = names


class RequestFault(Exception):
    """The request's `objects` or `args` do not fit a binding: the caller's mistake, not a plan's failure."""


class Wanted(NamedTuple):
    """A comparison that a goal might bring about, or if `negated`, end."""

    comparison: Comparison
    negated: bool = False


class Unmet(NamedTuple):
    """A clause that fails."""

    clause: logic.Clause
    reason: str
    # Each of these would meet it, or bring it nearer.
    wanted: list[Wanted]


class _Result(logic.Formula):
    """A comparison as it came out with its `$name`s filled in. None if it cannot be made, and so is false."""

    def __init__(self, comparison: Comparison | None, values: Values, fault: str = "") -> None:
        self.comparison, self._values, self._fault = comparison, values, fault

    def holds(self, values: Values) -> bool:
        return self.comparison is not None and self.comparison.holds(self._values)

    def failure(self, values: Values, negated: bool = False) -> str:
        return self.comparison.failure(self._values, negated) if self.comparison else self._fault


class _Pending(_Result):
    """A comparison that waits for deep features."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(None, {}, f"{names[0]} is not known yet")
        self.reads = names

    def verdict(self, values: Values, pending: Collection[str]) -> bool | None:
        return None


class ReadSet(NamedTuple):
    """What a pass over a tree rested on: the values that it used, and the results of its comparisons."""

    values: Values
    results: dict[Comparison, bool]

    def unchanged(self, observation: Observation) -> bool:
        values, pending = observation.values, observation.pending
        for name, value in self.values.items():
            if values.get(name) != value or name in pending:
                return False
        for comparison, result in self.results.items():
            if comparison.holds(values) != result or comparison.name in pending:
                return False
        return True


class Vocabulary:
    """What world states share: a definition's features, and comparisons that were built before."""

    def __init__(self, definition: Definition) -> None:
        self.definition, self.features = definition, definition.features
        self.params = {param for goal in definition.goals.values() for param in goal.params}
        self._built: dict[tuple[str, str], Comparison] = {}

    def comparison(self, feature: str, wanted: Any) -> Comparison:
        """Raises ValueError or InvalidArgument if the feature cannot be compared with that."""
        built = self._built.get(key := (feature, repr(wanted)))
        if built is None:
            if feature not in self.features:
                raise ValueError(unknown("feature", feature, self.features))
            if len(self._built) >= _REMEMBERED_COMPARISONS:
                self._built.clear()
            built = self._built[key] = Comparison(feature, self.features[feature].measure, wanted)
        return built


class WorldState:
    def __init__(
        self, vocabulary: Vocabulary, observation: Observation, objects: Mapping[str, Sequence[Args]]
    ) -> None:
        self.vocabulary, self.observation, self._objects = vocabulary, observation, objects
        self.read_set = ReadSet({}, {})
        self.saw_objects = False

    def objects(self) -> Mapping[str, Sequence[Args]]:
        self.saw_objects = True
        return self._objects

    def value(self, feature: str) -> Any:
        """Parsed, or None if it is missing."""
        self._require(feature)
        self.read_set.values[feature] = value = self.observation.values.get(feature)
        return value

    def _require(self, feature: str) -> None:
        if feature in self.observation.pending:
            raise Needs([feature])

    def lookup(self, name: str, args: Args) -> Any:
        """What `$name` stands for: an argument, or else a feature as the game sent it."""
        if name in args:
            return args[name]
        if self.value(name) is None:
            return None
        sent = self.observation.situation.get(name)
        return self.vocabulary.features[name].default if sent is None else sent

    def feature(self, key: str, args: Args) -> str:
        """The feature that a condition's key names."""
        return templates.fill_key(key, lambda name: self.lookup(name, args))

    def holds(self, clauses: Clauses, args: Args) -> bool:
        """An empty condition says nothing, so it is not known to hold."""
        return bool(clauses) and not self.unmet(clauses, args)

    def features_in(self, clauses: Clauses, args: Args) -> set[str]:
        """The features that a condition's keys name."""
        return {self.feature(key, args) for key, _ in logic.comparisons(clauses, self.vocabulary.features)}

    def unmet(self, clauses: Clauses, args: Args) -> list[Unmet]:
        """The clauses that fail. Deep features are asked for only if the result depends on them."""
        unmet, needs, features = [], list[str](), self.vocabulary.features
        for key, written in clauses:
            if logic.is_compound(key, written, features):
                formula = logic.parse(key, written, features, partial(self._compare, args=args))
            else:
                formula = self._compare(key, written, args)
            verdict = formula.verdict({}, ())
            if verdict is None:
                needs = needs or [formula.reads[0]]
            elif not verdict:
                wanted = [
                    Wanted(leaf.comparison, negated)
                    for leaf, negated in formula.unmet({})
                    if isinstance(leaf, _Result) and leaf.comparison
                ]
                unmet.append(Unmet((key, written), formula.failure({}), wanted))
        if needs and not unmet:
            raise Needs(needs)
        return unmet

    def _compare(self, key: str, written: Any, args: Args) -> _Result:
        try:
            feature = self.feature(key, args)
            return self._result(feature, templates.fill(written, lambda name: self.lookup(name, args)), args)
        except Needs as needs:
            return _Pending(needs.names)

    def _result(self, feature: str, wanted: Any, args: Args) -> _Result:
        try:
            comparison = self.vocabulary.comparison(feature, wanted)
            values = self.observation.values
            if feature in args and feature in self.vocabulary.params:
                # What the game says comes first, so `{gold: {min: $gold}}` compares it with the parameter.
                if self.value(feature) is None or self.observation.situation.get(feature) is None:
                    values = {feature: comparison.measure.parse(args[feature])}
            else:
                self._require(feature)
                self.read_set.results[comparison] = comparison.holds(values)
        except (ValueError, InvalidArgument) as error:
            return _Result(None, {}, f"{feature} cannot be compared: {error}")
        return _Result(comparison, values)


def reasons(unmet: list[Unmet]) -> str:
    return "; ".join(each.reason for each in unmet)
