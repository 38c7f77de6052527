"""Structural adaptation: which steps a plan can do without, and which goal would meet a requirement."""

from collections.abc import Callable, Iterator
from itertools import product
from string import Template
from typing import Any

from casemate.errors import InvalidArgument
from casemate_server.definition import logic, templates
from casemate_server.definition.conditions import SIDES, Comparison
from casemate_server.definition.definition import Definition
from casemate_server.execution.compiled_plans import CompiledPlan
from casemate_server.execution.parameters import StepArguments, Taken
from casemate_server.execution.world_state import Args, Unmet, Vocabulary, Wanted, WorldState

_COMPLEMENTS = {"min": "below", "below": "min", "max": "above", "above": "max"}


class Pruning:
    """Judges the steps of one plan in one world state."""

    def __init__(
        self, compiled: CompiledPlan, goal_args: Args, world: WorldState, taken: Callable[[], Taken]
    ) -> None:
        self._compiled, self._goal_args, self._world, self._taken = compiled, goal_args, world, taken
        self._arguments: dict[int, StepArguments] = {}
        self._requirements: dict[int, set[str]] = {}

    def arguments(self, position: int) -> StepArguments:
        """Bound afresh, since a step that has started since may have taken an object."""
        return StepArguments(self._compiled.tasks[position], self._goal_args, self._world, self._taken)

    def why_needless(self, position: int) -> str:
        """Empty if the step must run."""
        if self._achieved(position):
            return (
                "it already holds" if self._compiled.tasks[position].is_goal else "its effects already hold"
            )
        served = self._served(position)
        # Every chain of service must end in a step whose effects hold.
        chain, visited = list(served), set(served)
        while chain:
            if not self._achieved(later := chain.pop()):
                if not (further := self._served(later)):
                    return ""
                chain += [each for each in further if each not in visited]
                visited.update(further)
        names = dict.fromkeys(self._compiled.tasks[each].name for each in served)
        return f"it only served {', '.join(names)}, for which there is no need" if served else ""

    def _seen_ahead(self, position: int) -> StepArguments:
        if position not in self._arguments:
            self._arguments[position] = self.arguments(position)
        return self._arguments[position]

    def _achieved(self, position: int) -> bool:
        task = self._compiled.tasks[position]
        if not (task.achieves or task.bind):
            return False
        args = self._seen_ahead(position)
        return args.nothing_missing() or self._world.holds(task.achieves, args)

    def _served(self, position: int) -> list[int]:
        """The later steps that require what this one achieves. None if it also serves the goal itself."""
        tasks, later = self._compiled.tasks, self._compiled.later[position]
        if not later or not (tasks[position].achieves or tasks[position].bind):
            return []
        args = self._seen_ahead(position)
        effects = self._world.features_in(tasks[position].achieves, args) | args.counted_features()
        if effects & self._world.features_in(self._compiled.success + self._compiled.alive, self._goal_args):
            return []
        requiring = [each for each, task in enumerate(tasks) if task.requires and later >> each & 1]
        for each in requiring:
            if each not in self._requirements:
                self._requirements[each] = self._world.features_in(
                    tasks[each].requires, self._seen_ahead(each)
                )
        served = [each for each in requiring if effects & self._requirements[each]]
        # An effect that no later step requires is wanted for its own sake.
        return served if effects <= set().union(*map(self._requirements.__getitem__, served)) else []


class Providers:
    """Finds the goals whose success would meet a requirement."""

    def __init__(self, definition: Definition, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        # The most particular first: few parameters, and little to achieve besides.
        self._goals = sorted(
            ((name, goal) for name, goal in definition.goals.items() if name in definition.plans_by_goal),
            key=lambda entry: (len(entry[1].params), len(entry[1].success)),
        )

        self._effects = {name: _effects(goal.success, definition) for name, goal in self._goals}

    def of(self, unmet: Unmet) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each such goal, with its arguments."""
        for name, goal in self._goals:
            for wanted, (key, written, negated) in product(unmet.wanted, self._effects[name]):
                args = _match_key(key, wanted.comparison.name)
                if args is None:
                    continue
                args |= _match_value(written, wanted, negated)
                if args.keys() <= set(goal.params):
                    offered = self._offered(goal.params, args, wanted.comparison.name, written)
                    if offered and _implies(Wanted(offered, negated), wanted):
                        yield name, args
                        break
            else:
                # A choice among effects is known to meet only a requirement that is written alike.
                if not goal.params and unmet.clause in goal.success.items() and "$" not in str(unmet.clause):
                    yield name, {}

    def _offered(self, params: list[str], args: Args, feature: str, written: Any) -> Comparison | None:
        vocabulary = self._vocabulary
        given = {param: args.get(param, vocabulary.features[param].default) for param in params}
        try:
            for param, value in given.items():
                vocabulary.features[param].measure.parse(value)
            return vocabulary.comparison(feature, templates.fill(written, given.get))
        except (ValueError, InvalidArgument):
            return None


def _effects(success: Args, definition: Definition) -> list[tuple[str, Any, bool]]:
    """The comparisons that are sure to hold with a goal or, if marked as negated, sure not to."""
    whole = logic.AllOf(
        logic.parse(*clause, definition.features, logic.Written) for clause in success.items()
    )
    return [
        (leaf.key, leaf.wanted, negated)
        for leaf, negated in whole.conjuncts()
        if isinstance(leaf, logic.Written)
    ]


def _implies(offered: Wanted, wanted: Wanted) -> bool:
    ours, theirs = offered.comparison, wanted.comparison
    if offered.negated:
        return wanted.negated and _within(theirs, ours)
    return _disjoint(ours, theirs) if wanted.negated else _within(ours, theirs)


def _within(inner: Comparison, outer: Comparison) -> bool:
    if inner.any_of:
        return all(outer.holds({outer.name: value}) for value in inner.any_of)
    return not outer.any_of and outer.low <= inner.low and inner.high <= outer.high


def _disjoint(one: Comparison, other: Comparison) -> bool:
    if one.matches:  # A set that has one member may have the other too.
        return False
    if one.any_of or other.any_of:
        listed, rest = (one, other) if one.any_of else (other, one)
        return not any(rest.holds({rest.name: value}) for value in listed.any_of)
    return one.high < other.low or other.high < one.low


def _match_key(key: str, feature: str) -> dict[str, Any] | None:
    """The argument that turns a key such as `own_$unit` into this feature's name."""
    names = templates.key_references(key)
    if len(names) != 1:
        return {} if key == feature else None
    head, _, tail = Template(key).safe_substitute({names[0]: "\0"}).partition("\0")
    if len(feature) > len(head + tail) and feature.startswith(head) and feature.endswith(tail):
        return {names[0]: feature[len(head) : len(feature) - len(tail)]}
    return None


def _match_value(written: Any, wanted: Wanted, negated: bool) -> dict[str, Any]:
    """The arguments that bring a comparison as near as it gets to the wanted one."""
    comparison = wanted.comparison
    bounds = comparison.written if isinstance(comparison.written, dict) else {}
    if negated != wanted.negated:
        if negated or len(bounds) != 1:
            return {}
        bounds = {_COMPLEMENTS[bound]: value for bound, value in bounds.items()}
        try:
            comparison = Comparison(comparison.name, comparison.measure, bounds)
        except InvalidArgument:  # No value is outside the bound.
            return {}
    if name := templates.reference(written):
        return {name: comparison.example()}
    args = {}
    for (own, value), (bound, limit) in product(
        written.items() if isinstance(written, dict) else (), bounds.items()
    ):
        if SIDES[own] == SIDES[bound] and (name := templates.reference(value)):
            inclusive_for_strict = own == SIDES[own] != bound
            inside = Comparison(comparison.name, comparison.measure, {bound: limit}).example()
            args[name] = inside if inclusive_for_strict else limit
    return args
