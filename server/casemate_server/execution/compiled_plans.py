"""Plans as a tree runs them. Each is stored, so that an edit of the file changes no running plan."""

import graphlib
from functools import cached_property
from typing import Any

import msgspec

from casemate_server.definition import logic
from casemate_server.definition.bindings import Binding, expanded
from casemate_server.definition.definition import ActionDeclaration, Definition, GoalDeclaration, Step
from casemate_server.definition.validation import Fault
from casemate_server.names import digest
from casemate_server.state.state import Records, State

# A condition as a file writes it. Not a dict, since a step and its action may name one feature.
Clauses = list[tuple[str, Any]]


class Task(msgspec.Struct, dict=True, omit_defaults=True):
    """A step, with what its action or goal declares."""

    name: str
    is_goal: bool = False
    args: dict[str, Any] = {}
    bind: dict[str, Any] = {}
    after: list[int] = []
    requires: Clauses = []
    achieves: Clauses = []
    timeout: float | None = None
    # The one action of a plan without steps takes the goal's arguments.
    whole_plan: bool = False

    @cached_property
    def bindings(self) -> dict[str, Binding]:
        return {name: Binding.model_validate(expanded(written)) for name, written in self.bind.items()}


class CompiledPlan(msgspec.Struct, dict=True, omit_defaults=True):
    tasks: list[Task]
    alive: Clauses = []
    # Of the plan's goal.
    success: Clauses = []

    @cached_property
    def order(self) -> list[int]:
        """The steps' positions, each after those that it waits for."""
        graph = {position: task.after for position, task in enumerate(self.tasks)}
        sorter, order = graphlib.TopologicalSorter(graph), list[int]()
        sorter.prepare()
        while ready := sorted(sorter.get_ready()):
            order += ready
            sorter.done(*ready)
        return order

    @cached_property
    def later(self) -> list[int]:
        """For each step, those that come after it, directly or not, as the bits of a number."""
        later = [0] * len(self.tasks)
        for position in reversed(self.order):
            for before in self.tasks[position].after:
                later[before] |= later[position] | 1 << position
        return later


class CompiledPlans:
    def __init__(self, state: State, definition: Definition) -> None:
        self._definition = definition
        self._stored: Records[bytes] = state.records("tree blueprints", bytes)
        self._current: dict[str, tuple[str, bytes]] = {}
        self._decoded: dict[str, CompiledPlan] = {}

    def __getitem__(self, version: str) -> CompiledPlan:
        if version not in self._decoded:
            self._decoded[version] = compiled = msgspec.msgpack.decode(
                self._stored[version], type=CompiledPlan
            )
            # A feature that an edit has removed can no longer be sent, which is not the plan's fault.
            # It stands in the way of nothing, and what rested on it is no longer known to hold.
            compiled.alive = self._declared(compiled.alive)
            compiled.success = self._whole(compiled.success)
            for task in compiled.tasks:
                task.requires, task.achieves = self._declared(task.requires), self._whole(task.achieves)
        return self._decoded[version]

    def _declared(self, clauses: Clauses) -> Clauses:
        return list(filter(self._is_declared, clauses))

    def _is_declared(self, clause: logic.Clause) -> bool:
        features = self._definition.features
        try:
            return all("$" in key or key in features for key, _ in logic.comparisons([clause], features))
        except Fault:  # The removed feature was named like a connective.
            return False

    def _whole(self, clauses: Clauses) -> Clauses:
        return clauses if self._declared(clauses) == clauses else []

    def pin(self, plan_id: str) -> str:
        """Stores the plan as the file has it now, and returns the name of that version."""
        if plan_id not in self._current:
            compiled = self._compile(plan_id)
            self._current[plan_id] = digest(compiled), msgspec.msgpack.encode(compiled)
        version, content = self._current[plan_id]
        if version not in self._stored:
            self._stored.put(version, content)
        return version

    def success(self, goal: str) -> Clauses:
        return list(self._definition.goals.get(goal, _ANY_GOAL).success.items())

    def _compile(self, plan_id: str) -> CompiledPlan:
        plan = self._definition.plans[plan_id]
        tasks = list(map(self._task, plan.steps, plan.predecessors()))
        if not tasks:
            tasks = [msgspec.structs.replace(self._task(Step(action=plan_id), []), whole_plan=True)]
        return CompiledPlan(tasks, list(plan.alive.items()), self.success(plan.goal))

    def _task(self, step: Step, after: list[int]) -> Task:
        action = self._definition.actions.get(step.action or "", _ANY_ACTION)
        return Task(
            step.goal or step.action or "",
            step.goal is not None,
            step.args,
            {name: binding.model_dump(exclude_unset=True) for name, binding in step.bind.items()},
            after,
            [*action.requires.items(), *step.requires.items()],
            [*action.achieves.items(), *step.achieves.items(), *self.success(step.goal or "")],
            step.timeout or action.timeout,
        )


_ANY_GOAL, _ANY_ACTION = GoalDeclaration(), ActionDeclaration()
