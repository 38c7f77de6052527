"""Parameter adaptation: a step's arguments, worked out from its goal and the situation."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np

from casemate_server.definition import templates
from casemate_server.definition.bindings import Binding
from casemate_server.definition.validation import at
from casemate_server.execution.compiled_plans import Task
from casemate_server.execution.requests import plain
from casemate_server.execution.world_state import Args, WorldState
from casemate_server.names import unknown
from casemate_server.retrieval.measures import number, whole


class Unbound(Exception):
    """An argument has no value in this situation."""


class StepArguments(Mapping[str, Any]):
    """A step's arguments over its goal's, as its conditions see them. Each is bound when first read."""

    def __init__(self, task: Task, goal_args: Args, world: WorldState, held: Callable[[], set[str]]) -> None:
        """`held` names the listed objects that running actions have taken."""
        self._task, self._goal_args, self._world, self._held = task, goal_args, world, held
        self._known = {**goal_args, **task.args} | dict.fromkeys(task.bind)
        self._bound: set[str] = set()
        self._faults: dict[str, str] = {}
        self.holds: list[str] = []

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
                self._faults[name] = str(fault)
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
            if name in self._faults:
                raise Unbound(f"{name} has no value: {self._faults[name]}")
        return args

    def _lookup(self, name: str) -> Any:
        value = self._world.lookup(name, self._goal_args)
        if value is None:
            raise Unbound(f"{name} is missing")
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
            self._faults.setdefault(name, f"the situation has no number for {feature}")
        return None if name in self._faults else whole(max(0.0, total - present))

    def _choose(self, among: str, binding: Binding) -> Any:
        lists = self._world.objects()
        if among not in lists:
            raise Unbound(f"in the request's objects, {unknown('list', among, lists)}")
        where, take = templates.fill(binding.where, self._lookup), binding.take
        with at("objects", among):
            members = [each for each in plain(lists[among]) if _matches(each, where)]
        members = [each for each in members if take is None or each.get(take) is not None]
        if not members:
            raise Unbound(f"none of the {len(lists[among])} {among} fits")
        # Known by its id if it has one, since its other attributes change as it works.
        names = [
            f"{among}:{each.get('id', each[take] if take else sorted(each.items()))}" for each in members
        ]
        busy: Collection[str] = () if binding.shared else self._held() | set(self.holds)
        likeness = similarities(templates.fill(binding.like, self._lookup), members)
        best = max(range(len(members)), key=lambda each: (names[each] not in busy, likeness[each]))
        if not binding.shared:
            self.holds.append(names[best])
        return members[best][take] if take else members[best]


def _matches(member: Args, where: Args) -> bool:
    return all(
        member.get(key) == wanted or (isinstance(wanted, list) and member.get(key) in wanted)
        for key, wanted in where.items()
    )


def similarities(like: Args, members: list[Args]) -> list[float]:
    """The sum over the attributes of `like`. A distance counts as a share of the members' largest."""
    total = np.zeros(len(members))
    for key, wanted in like.items():
        values = [member.get(key) for member in members]
        if (point := _point(wanted)) is None:
            total += [value == wanted for value in values]
            continue
        points = [_point(value) or () for value in values]
        apart = np.array([math.dist(point, each) if len(each) == len(point) else np.inf for each in points])
        comparable = np.isfinite(apart)
        total[comparable] += 1 - apart[comparable] / (apart[comparable].max(initial=0) or 1)
    return total.tolist()


def _point(value: Any) -> list[float] | None:
    numbers = value if isinstance(value, list) else [value]
    return numbers if numbers and all(type(each) in (int, float) for each in numbers) else None
