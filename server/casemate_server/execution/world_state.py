"""What the game sees in one call, and whether a condition holds in it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from casemate.errors import InvalidArgument
from casemate_server.casebase.features import Values
from casemate_server.definition import templates
from casemate_server.definition.conditions import Comparison
from casemate_server.definition.definition import Definition
from casemate_server.execution.compiled_plans import Clauses
from casemate_server.names import unknown
from casemate_server.planner.deep import Sight

Args = Mapping[str, Any]

_REMEMBERED_COMPARISONS = 16_384


class Needs(Exception):
    """The call cannot go on without these deep features."""

    def __init__(self, names: list[str]) -> None:
        self.names = names


class Unmet(NamedTuple):
    feature: str
    # As written, with its references filled in.
    wanted: Any
    reason: str


class ReadSet(NamedTuple):
    """What a pass over a tree rested on: the values that it used, and the results of its comparisons."""

    values: Values
    results: dict[Comparison, bool]

    def unchanged(self, sight: Sight) -> bool:
        values, pending = sight.values, sight.pending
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
    def __init__(self, vocabulary: Vocabulary, sight: Sight, objects: Mapping[str, Sequence[Args]]) -> None:
        self.vocabulary, self.sight, self._objects = vocabulary, sight, objects
        self.read_set = ReadSet({}, {})
        self.saw_objects = False

    def objects(self) -> Mapping[str, Sequence[Args]]:
        self.saw_objects = True
        return self._objects

    def value(self, feature: str) -> Any:
        """Parsed, or None if it is missing."""
        self._require(feature)
        self.read_set.values[feature] = value = self.sight.values.get(feature)
        return value

    def _require(self, feature: str) -> None:
        if feature in self.sight.pending:
            raise Needs([feature])

    def lookup(self, name: str, args: Args) -> Any:
        """What `$name` stands for: an argument, or else a feature as the game sent it."""
        if name in args:
            return args[name]
        if self.value(name) is None:
            return None
        sent = self.sight.situation.get(name)
        return self.vocabulary.features[name].default if sent is None else sent

    def feature(self, key: str, args: Args) -> str:
        """The feature that a condition's key names."""
        return templates.fill_key(key, lambda name: self.lookup(name, args))

    def holds(self, clauses: Clauses, args: Args) -> bool:
        """An empty condition says nothing, so it is not known to hold."""
        return bool(clauses) and not self.unmet(clauses, args)

    def unmet(self, clauses: Clauses, args: Args) -> list[Unmet]:
        """The comparisons that fail. Deep features are asked for only if all others hold."""
        unmet, needs = [], None
        for key, written in clauses:
            try:
                if failure := self._compare(self.feature(key, args), written, args):
                    unmet.append(failure)
            except Needs as first:
                needs = needs or first
        if needs and not unmet:
            raise needs
        return unmet

    def _compare(self, feature: str, written: Any, args: Args) -> Unmet | None:
        wanted = templates.fill(written, lambda name: self.lookup(name, args))
        try:
            comparison = self.vocabulary.comparison(feature, wanted)
            values = self.sight.values
            if feature in args and feature in self.vocabulary.params:
                # What the game says comes first, so `{gold: {min: $gold}}` compares it with the parameter.
                if self.value(feature) is None or self.sight.situation.get(feature) is None:
                    values = {feature: comparison.measure.parse(args[feature])}
            else:
                self._require(feature)
                self.read_set.results[comparison] = comparison.holds(values)
        except (ValueError, InvalidArgument) as error:
            return Unmet(feature, None, f"{feature} cannot be compared: {error}")
        return None if comparison.holds(values) else Unmet(feature, wanted, comparison.failure(values))


def reasons(unmet: list[Unmet]) -> str:
    return "; ".join(each.reason for each in unmet)
