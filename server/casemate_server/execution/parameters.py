"""Parameter adaptation: a step's arguments, worked out from its goal and the situation."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from casemate_server.definition import templates
from casemate_server.definition.bindings import Binding
from casemate_server.execution.arguments import plain
from casemate_server.execution.compiled_plans import Task
from casemate_server.execution.objects import Members, similarities
from casemate_server.execution.world_state import Args, WorldState
from casemate_server.retrieval.measures import number, whole


class Unbound(Exception):
    """An argument has no value in this situation."""


class Missing(Unbound):
    """A `$name` is neither an argument nor in the situation."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


class AllTaken(Unbound):
    """An argument has no value until another step lets go of an object."""


class Taken(NamedTuple):
    """The listed objects that other steps are using, and those that they use exclusively."""

    held: set[str]
    reserved: set[str]


class StepArguments(Mapping[str, Any]):
    """A step's arguments over its goal's, as its conditions see them. Each is bound when first read."""

    def __init__(self, task: Task, goal_args: Args, world: WorldState, taken: Callable[[], Taken]) -> None:
        self._task, self._goal_args, self._world, self._taken = task, goal_args, world, taken
        self._known = {**goal_args, **task.args} | dict.fromkeys(task.bind)
        self._bound: set[str] = set()
        self._faults: dict[str, Unbound] = {}
        self.holds: list[str] = []
        self.reserves: list[str] = []

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)

    def __contains__(self, name: object) -> bool:
        return name in self._known

    def __getitem__(self, name: str) -> Any:
        if name in self._task.bind and name not in self._bound:
            try:
                self._known[name] = self._bind(name, self._task.bindings[name])
            except Unbound as fault:
                self._faults[name] = fault
            self._bound.add(name)
        return self._known[name]

    def nothing_missing(self) -> bool:
        """Whether the step counts what is missing, and nothing is."""
        counted = [name for name, binding in self._task.bindings.items() if binding.missing]
        return bool(counted) and all(self._shortfall(name) == 0 for name in counted)

    def counted_features(self) -> set[str]:
        """Those that the step makes up a shortfall of."""
        keys = [binding.missing for binding in self._task.bindings.values() if binding.missing]
        return {self._world.feature(key, self._goal_args) for key in keys}

    def final(self) -> dict[str, Any]:
        """What the step starts with. Raises Unbound."""
        args = dict(self._goal_args if self._task.whole_plan else self._task.args)
        for name, binding in self._task.bindings.items():
            args[name] = self._shortfall(name) if binding.missing else self[name]
            if fault := self._faults.get(name):
                fault.args = (f"{name} has no value: {fault}",)
                raise fault
        return args

    def _lookup(self, name: str) -> Any:
        value = self._world.lookup(name, self._goal_args)
        if value is None:
            raise Missing(f"{name} is missing", name)
        return plain(value)

    def _bind(self, name: str, binding: Binding) -> Any:
        if binding.among:
            return self._choose(binding.among, binding)
        if binding.missing:
            total = self._task.args[name] if binding.of is None else templates.fill(binding.of, self._lookup)
            try:
                return whole(number(total))
            except ValueError as error:
                raise Unbound(str(error)) from None
        return templates.fill(binding.value, self._lookup)

    def _shortfall(self, name: str) -> float | None:
        feature = self._world.feature(self._task.bindings[name].missing or "", self._goal_args)
        total, present = self[name], self._world.value(feature)
        if not isinstance(present, float):
            self._faults.setdefault(name, Unbound(f"the situation has no number for {feature}"))
        return None if name in self._faults else whole(max(0.0, total - present))

    def _choose(self, among: str, binding: Binding) -> Any:
        listed = Members(self._world, among)
        where, like = (templates.fill(each, self._lookup) for each in (binding.where, binding.like))
        members = listed.fitting(where, like, binding.take)
        if not members:
            raise Unbound(f"none of the {len(listed.all)} {among} fits")
        names = [listed.identity(each, binding) for each in members]
        taken = Taken(set(), set()) if binding.shared else self._taken()
        busy, barred = taken.held | taken.reserved, set(taken.reserved)
        if not binding.shared:
            busy.update(self.holds)
            barred.update(busy if binding.exclusive else self.reserves)
        free = [each for each, name in enumerate(names) if name not in barred]
        if not free:
            raise AllTaken(f"all {len(members)} {among} that fit are taken")
        likeness = similarities(like, members)
        best = max(free, key=lambda each: (names[each] not in busy, likeness[each]))
        if not binding.shared:
            self.holds.append(names[best])
        if binding.exclusive:
            self.reserves.append(names[best])
        return members[best][binding.take] if binding.take else members[best]
