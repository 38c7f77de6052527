"""Structural adaptation: which steps a plan can do without, and which goal would meet a requirement."""

from collections.abc import Callable, Iterator
from string import Template
from typing import Any

from casemate.errors import InvalidArgument
from casemate_server.definition import templates
from casemate_server.definition.conditions import Comparison
from casemate_server.definition.definition import Definition
from casemate_server.execution.compiled_plans import Clauses, CompiledPlan
from casemate_server.execution.parameters import StepArguments
from casemate_server.execution.world_state import Args, Unmet, Vocabulary, WorldState


class Pruning:
    """Judges the steps of one plan in one world state."""

    def __init__(
        self, compiled: CompiledPlan, goal_args: Args, world: WorldState, held: Callable[[], set[str]]
    ) -> None:
        self._compiled, self._goal_args, self._world, self._held = compiled, goal_args, world, held
        self._arguments: dict[int, StepArguments] = {}
        self._requirements: dict[int, set[str]] = {}

    def arguments(self, position: int) -> StepArguments:
        """Bound afresh, since a step that has started since may have taken an object."""
        return StepArguments(self._compiled.tasks[position], self._goal_args, self._world, self._held)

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

    def _features(self, clauses: Clauses, args: Args) -> set[str]:
        return {self._world.feature(key, args) for key, _ in clauses}

    def _served(self, position: int) -> list[int]:
        """The later steps that require what this one achieves. None if it also serves the goal itself."""
        tasks, later = self._compiled.tasks, self._compiled.later[position]
        if not later or not (tasks[position].achieves or tasks[position].bind):
            return []
        args = self._seen_ahead(position)
        effects = self._features(tasks[position].achieves, args) | args.counted_features()
        if effects & self._features(self._compiled.success + self._compiled.alive, self._goal_args):
            return []
        requiring = [each for each, task in enumerate(tasks) if task.requires and later >> each & 1]
        for each in requiring:
            if each not in self._requirements:
                self._requirements[each] = self._features(tasks[each].requires, self._seen_ahead(each))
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

    def of(self, unmet: Unmet) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each such goal, with its arguments."""
        for name, goal in self._goals if unmet.wanted is not None else ():
            for key, written in goal.success.items():
                args = _match_key(key, unmet.feature)
                if args is None:
                    continue
                args |= _match_value(written, unmet.wanted)
                if args.keys() <= set(goal.params) and self._meets(goal.params, args, written, unmet):
                    yield name, args
                    break

    def _meets(self, params: list[str], args: dict[str, Any], written: Any, unmet: Unmet) -> bool:
        vocabulary = self._vocabulary
        given = {param: args.get(param, vocabulary.features[param].default) for param in params}
        try:
            for param, value in given.items():
                vocabulary.features[param].measure.parse(value)
            offered = vocabulary.comparison(unmet.feature, templates.fill(written, given.get))
        except (ValueError, InvalidArgument):
            return False
        return _implies(offered, vocabulary.comparison(unmet.feature, unmet.wanted))


def _implies(offered: Comparison, wanted: Comparison) -> bool:
    if offered.any_of:
        return all(wanted.holds({wanted.name: value}) for value in offered.any_of)
    return not wanted.any_of and wanted.low <= offered.low and offered.high <= wanted.high


def _match_key(key: str, feature: str) -> dict[str, Any] | None:
    """The argument that turns a key such as `own_$unit` into this feature's name."""
    names = templates.key_references(key)
    if len(names) != 1:
        return {} if key == feature else None
    head, _, tail = Template(key).safe_substitute({names[0]: "\0"}).partition("\0")
    if len(feature) > len(head + tail) and feature.startswith(head) and feature.endswith(tail):
        return {names[0]: feature[len(head) : len(feature) - len(tail)]}
    return None


def _match_value(written: Any, wanted: Any) -> dict[str, Any]:
    """The arguments that bring a comparison as near as it gets to the wanted one."""
    if name := templates.reference(written):
        options = list(wanted.values()) if isinstance(wanted, dict) else wanted
        return {name: options[0] if isinstance(options, list) and options else options}
    if isinstance(written, dict) and isinstance(wanted, dict):
        named = {limit: templates.reference(written.get(limit)) for limit in wanted}
        return {name: wanted[limit] for limit, name in named.items() if name}
    return {}
