"""What a case base file says: features, plans, seeded cases and learning settings."""

import graphlib
import hashlib
import math
from functools import cache, cached_property
from typing import Annotated, Any, NotRequired

import msgspec
from pydantic import Field, JsonValue, TypeAdapter, with_config
from typing_extensions import TypedDict

from casemate_server import limits
from casemate_server.casebase.conditions import Condition
from casemate_server.casebase.features import Feature, Reader, Values
from casemate_server.casebase.settings import Learning, Settings
from casemate_server.casebase.validation import STRICT, Fault, Model, Name, at, validate
from casemate_server.names import quoted, unknown


class Step(Model):
    """An action for the game to carry out, or a subgoal."""

    action: Name | None = None
    goal: Name | None = None
    id: Name | None = None
    """What other steps call this one in `after`."""
    args: dict[str, JsonValue] = Field(default_factory=dict)
    after: list[Name] | None = None
    """The steps that must finish first. Left out: the step above. Empty: none."""


class Plan(Model):
    """One way to reach a goal."""

    goal: Name
    steps: list[Step] = Field(default_factory=list)
    requires: dict[Name, JsonValue] = Field(default_factory=dict)
    """When the plan is on offer: by feature, a value, a list of values, or `min` and `max`."""
    renamed_from: Name | None = None
    """The plan's former id, so that it keeps what it learned."""
    description: str = ""

    def predecessors(self) -> list[list[int]]:
        """For each step, the positions of the steps that it comes after."""
        positions: dict[str, int] = {}
        for position, step in enumerate(self.steps):
            if step.id and positions.setdefault(step.id, position) != position:
                raise Fault(("steps", position, "id"), f"{quoted(step.id)} is given twice")
        before = []
        for position, step in enumerate(self.steps):
            for name in step.after or ():
                if name not in positions:
                    raise Fault(("steps", position, "after"), unknown("step", name, positions))
            above = [position - 1] if position else []
            before.append(above if step.after is None else [positions[name] for name in step.after])
        return before


# A dict rather than a model, since a file may hold a million.
@with_config(STRICT)
class Seed(TypedDict):
    """A case to start from."""

    id: NotRequired[Name | None]
    plan: Name
    situation: NotRequired[dict[str, Any] | None]
    certainty: NotRequired[float | None]
    """A starting value only."""
    visits: NotRequired[Annotated[int, Field(ge=0, lt=1 << 31)] | None]
    """How many outcomes the certainty rests on."""


def case_id(plan: str, values: Values) -> str:
    """The id of a case that was given none. It is the same wherever the same case is made."""
    digest = hashlib.blake2b(msgspec.msgpack.encode(values, order="sorted"), digest_size=6)
    return f"{plan[: limits.NAME_LENGTH - 13]}@{digest.hexdigest()}"


class Definition(Model):
    """A Casemate case base."""

    name: Name
    """What clients call it. Left out of a file: the file's name."""
    description: str = ""
    features: dict[Name, Feature] = Field(default_factory=dict, max_length=limits.FEATURES)
    plans: dict[Name, Plan] = Field(min_length=1, max_length=limits.PLANS)
    cases: list[Seed] = Field(default_factory=list)
    learning: Learning = Field(default_factory=Learning)

    @cached_property
    def settings(self) -> Settings:
        with at("learning"):
            return self.learning.settings()

    @cached_property
    def reader(self) -> Reader:
        with at("features"):
            return Reader(self.features)

    @cached_property
    def plans_by_goal(self) -> dict[str, list[str]]:
        goals: dict[str, list[str]] = {}
        for name, plan in self.plans.items():
            goals.setdefault(plan.goal, []).append(name)
        return goals

    @cached_property
    def requirements(self) -> dict[str, Condition]:
        """The condition of each plan that has one."""
        conditions = {}
        for name, plan in self.plans.items():
            if plan.requires:
                with at("plans", name, "requires"):
                    conditions[name] = Condition(plan.requires, self.features)
        return conditions

    def document(self) -> dict[str, Any]:
        """The content of a file that defines this case base, without its cases."""
        return self.model_dump(mode="json", exclude={"cases"}, exclude_unset=True)

    def with_learning(self, **settings: Any) -> "Definition":
        """A copy with other learning settings. None takes a setting back to the preset's."""
        document = self.document()
        document["learning"] = document.get("learning", {}) | settings
        return define(document).model_copy(update={"cases": self.cases})


@cache
def _adapter() -> TypeAdapter[Definition]:
    return TypeAdapter(Definition)


def define(document: Any, name: str = "default") -> Definition:
    """Checks a whole case base, and gives every seeded case an id."""
    if not isinstance(document, dict):
        found = "nothing" if document is None else quoted(document)
        raise Fault((), f"a case base is a mapping with `features` and `plans`, but found {found}")
    given = {key: value for key, value in document.items() if key != "$schema"}
    definition = validate(_adapter(), {"name": name} | given)
    _ = definition.settings, definition.reader, definition.requirements
    renamed: set[str] = set()
    for plan_id, plan in definition.plans.items():
        with at("plans", plan_id):
            _check_steps(plan, definition)
            if plan.renamed_from in definition.plans or plan.renamed_from in renamed:
                raise Fault(("renamed_from",), f"another plan also claims {quoted(plan.renamed_from)}")
            if plan.renamed_from:
                renamed.add(plan.renamed_from)
    _check_seeds(definition)
    return definition


def _check_steps(plan: Plan, definition: Definition) -> None:
    if not plan.steps:
        return
    for position, step in enumerate(plan.steps):
        if (step.action is None) == (step.goal is None):
            raise Fault(("steps", position), "a step has either an `action` or a `goal`")
        if step.goal and step.goal not in definition.plans_by_goal:
            raise Fault(("steps", position, "goal"), unknown("goal", step.goal, definition.plans_by_goal))
        with at("steps", position, "args"):
            _check_args(step.args, 0)
    try:
        graphlib.TopologicalSorter(dict(enumerate(plan.predecessors()))).prepare()
    except graphlib.CycleError as error:
        loop = " -> ".join(plan.steps[each].id or f"step {each}" for each in error.args[1])
        raise Fault(("steps",), f"these steps wait for each other: {loop}") from None
    if len(plan.model_dump_json(exclude_unset=True)) > limits.PLAN_BYTES:
        raise Fault(("steps",), f"larger than the limit of {limits.PLAN_BYTES >> 10} KiB for a plan")


def _check_args(value: JsonValue, depth: int) -> None:
    """Refuses what a protobuf Struct would not carry unchanged."""
    if isinstance(value, dict | list):
        if depth >= limits.ARGUMENT_NESTING:
            raise ValueError(f"nested more than {limits.ARGUMENT_NESTING} deep")
        for each in value.values() if isinstance(value, dict) else value:
            _check_args(each, depth + 1)
    elif isinstance(value, int) and abs(value) > 1 << 53:
        raise ValueError(f"{quoted(value)} is above 2^53 and would lose digits; put it in quotes")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")


def _check_seeds(definition: Definition) -> None:
    read, bound = definition.reader.read, definition.settings.bound
    seen: dict[str, Seed] = {}
    for position, seed in enumerate(definition.cases):
        try:
            if seed["plan"] not in definition.plans:
                raise Fault(("plan",), unknown("plan", seed["plan"], definition.plans))
            if abs(seed.get("certainty") or 0) > bound:
                raise Fault(("certainty",), f"it is past the bound of ±{bound:g}")
            values = read(seed.get("situation") or {})
            named = seed.get("id")
            seed["id"] = name = named or case_id(seed["plan"], values)
            if seen.setdefault(name, seed) != seed:
                same = f"the id {quoted(name)}" if named else "this plan and situation, with other values"
                raise Fault((), f"an earlier case has {same}")
        except Fault as fault:
            raise Fault(("cases", position, *fault.place), fault.cause) from None
    definition.cases[:] = seen.values()
