"""What a case base file says: features, plans, seeded cases and learning settings."""

import difflib
import graphlib
import math
import unicodedata
from collections.abc import Collection
from functools import cache, cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue, PlainValidator, TypeAdapter

from casemate_server import limits
from casemate_server.casebase import templates
from casemate_server.casebase.bindings import WrittenBinding, check_binding
from casemate_server.casebase.case_checks import checked, without_repeats
from casemate_server.casebase.case_list import CaseList, Seed
from casemate_server.casebase.conditions import Condition
from casemate_server.casebase.experience import Experience
from casemate_server.casebase.features import Feature, Reader
from casemate_server.casebase.settings import Learning, Settings
from casemate_server.casebase.validation import Fault, Model, Name, at, check_encodes, validate
from casemate_server.names import quoted, unknown

_SPELLINGS_CHECKED = 64
Timeout = Annotated[float, Field(gt=0)]
# A name with nothing after it declares nothing more.
_MAY_BE_BLANK = BeforeValidator(lambda given: {} if given is None else given)


class GoalDeclaration(Model):
    """What is known of a goal besides its plans."""

    params: list[Name] = Field(default_factory=list)
    """The features whose values a step gives in its `args`."""
    success: dict[Name, JsonValue] = Field(default_factory=dict)
    """When the goal holds. Left out: when one of its plans has finished."""
    description: str = ""


class ActionDeclaration(Model):
    """What holds for every step with this action. `$name` stands for an argument of the step."""

    requires: dict[Name, JsonValue] = Field(default_factory=dict)
    """What must hold before it starts."""
    achieves: dict[Name, JsonValue] = Field(default_factory=dict)
    """What holds after it. If that holds already, the step is skipped."""
    timeout: Timeout | None = None
    """How long it may wait for its requirements, and then how long it may run."""
    description: str = ""


class Step(Model):
    """An action for the game to carry out, or a subgoal."""

    action: Name | None = None
    goal: Name | None = None
    id: Name | None = None
    """What other steps call this one in `after`."""
    args: dict[str, JsonValue] = Field(default_factory=dict)
    after: list[Name] | None = None
    """The steps that must finish first. Left out: the step above. Empty: none."""
    bind: dict[str, WrittenBinding] = Field(default_factory=dict)
    """Arguments that are worked out as the step starts."""
    requires: dict[Name, JsonValue] = Field(default_factory=dict)
    """What must hold before it starts, besides what its action requires."""
    achieves: dict[Name, JsonValue] = Field(default_factory=dict)
    """What holds after it, besides what its action achieves."""
    timeout: Timeout | None = None
    """In place of its action's."""


class Plan(Model):
    """One way to reach a goal."""

    goal: Name
    steps: list[Step] = Field(default_factory=list)
    requires: dict[Name, JsonValue] = Field(default_factory=dict)
    """When the plan is on offer: by feature, a value, a list of values, or `min` and `max`."""
    alive: dict[Name, JsonValue] = Field(default_factory=dict)
    """In a plan tree, the plan fails as soon as this does not hold."""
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


class Definition(Model):
    """A Casemate case base."""

    name: Name
    """What clients call it. Left out of a file: the file's name."""
    description: str = ""
    features: dict[Name, Feature] = Field(default_factory=dict, max_length=limits.FEATURES)
    goals: dict[Name, Annotated[GoalDeclaration, _MAY_BE_BLANK]] = Field(
        default_factory=dict, max_length=limits.PLANS
    )
    actions: dict[Name, Annotated[ActionDeclaration, _MAY_BE_BLANK]] = Field(
        default_factory=dict, max_length=limits.PLANS
    )
    plans: dict[Name, Plan] = Field(min_length=1, max_length=limits.PLANS)
    cases: Annotated[CaseList, PlainValidator(CaseList.of, list[Seed])] = Field(default_factory=CaseList)
    learning: Learning = Field(default_factory=Learning)
    learned_from: list[Name] = Field(default_factory=list)
    """Fingerprints of the matches that `casemate learn` has put in, so that none counts twice."""
    experience: list[Experience] = Field(default_factory=list, max_length=limits.MERGED_COPIES)
    """Where the cases' learning came from. Left out, they count as written by hand."""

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

    def checked(self, cases: CaseList) -> CaseList:
        """These cases, each with an id. Raises a fault for one that does not fit this case base."""
        return checked(cases, self.features, self.plans, self.settings.bound)

    def document(self) -> dict[str, Any]:
        """The content of a file that defines this case base, without what it has learned."""
        return self.model_dump(mode="json", exclude={"cases", "experience"}, exclude_unset=True)

    def bare(self) -> "Definition":
        """Without the cases and the experience, which a case base holds in its tables."""
        return self.model_copy(update={"cases": CaseList(), "experience": []})

    def with_learning(self, **settings: Any) -> "Definition":
        """A copy with other learning settings. None takes a setting back to the preset's."""
        document = self.document()
        document["learning"] = document.get("learning", {}) | settings
        return define(document).model_copy(update={"cases": self.cases, "experience": self.experience})


@cache
def _adapter() -> TypeAdapter[Definition]:
    return TypeAdapter(Definition)


def define(document: Any, name: str = "default") -> Definition:
    """Checks a whole case base, and gives every seeded case an id."""
    if not isinstance(document, dict):
        found = "nothing" if document is None else quoted(document)
        raise Fault((), f"a case base is a mapping with `features` and `plans`, but found {found}")
    given = {key: value for key, value in document.items() if key not in ("$schema", "cases")}
    if isinstance(given.get("plans"), dict) and len(given["plans"]) > limits.PLANS:
        raise Fault((), f"plans: there are {len(given['plans']):,}, and the limit is {limits.PLANS:,}")
    definition = validate(_adapter(), {"name": name} | given)
    _ = definition.settings, definition.reader, definition.requirements
    _check_declarations(definition)
    renamed: set[str] = set()
    for plan_id, plan in definition.plans.items():
        with at("plans", plan_id):
            _check_steps(plan, definition)
            if plan.renamed_from in definition.plans or plan.renamed_from in renamed:
                raise Fault(("renamed_from",), f"another plan also claims {quoted(plan.renamed_from)}")
            if plan.renamed_from:
                renamed.add(plan.renamed_from)
    check_encodes({key: given[key] for key in given if key != "experience"}, stored=True)
    cases = CaseList.of([] if document.get("cases") is None else document["cases"])
    return definition.model_copy(update={"cases": without_repeats(definition.checked(cases), cases.ids)})


def _check_declarations(definition: Definition) -> None:
    features = definition.features
    for name, feature in features.items():
        if feature.deep and feature.default is not None:
            raise Fault(("features", name), "a deep feature has no default: until computed, it is unknown")
    for name, goal in definition.goals.items():
        with at("goals", name):
            for param in goal.params:
                if param not in features:
                    cause = unknown("feature", param, features)
                    raise Fault(("params",), f"a parameter is declared under `features`, but found {cause}")
            with at("success"):
                templates.check(goal.success, features, features)
    for name, action in definition.actions.items():
        for key in ("requires", "achieves"):
            with at("actions", name, key):
                templates.check(getattr(action, key), features, None)
    _check_spelling("goals", definition.goals, definition.plans_by_goal)
    if definition.actions:
        # A plan without steps is an action of its own name.
        plans = definition.plans.items()
        used = {step.action for name, plan in plans for step in plan.steps or [Step(action=name)]}
        _check_spelling("actions", definition.actions, sorted(filter(None, used)))


def _check_spelling(block: str, declared: Collection[str], used: Collection[str]) -> None:
    """Declarations are optional and may go unused, so a slip in a name would otherwise pass unseen."""
    undeclared = [name for name in used if name not in declared]
    by_letters = {_letters(name): name for name in declared}
    for name in undeclared:
        if other := by_letters.get(_letters(name)):
            cause = f"a plan writes {quoted(name)} for this. If that is another one, declare it too"
            raise Fault((block, other), cause)
    by_letters = {"".join(sorted(_letters(name))): name for name in undeclared}
    for name in sorted(set(declared).difference(used))[:_SPELLINGS_CHECKED]:
        swapped = by_letters.get("".join(sorted(_letters(name))))
        for other in [swapped] if swapped else difflib.get_close_matches(name, undeclared, 1, 0.85):
            cause = f"no plan uses this; did you mean {quoted(other)}? If not, declare that one too"
            raise Fault((block, name), cause)


def _letters(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(". ")


def _check_adaptation(step: Step, definition: Definition) -> None:
    """Checks the names in a step's bindings and conditions, and the arguments that it gives a goal."""
    features = definition.features
    for name, binding in step.bind.items():
        with at("bind", name):
            check_binding(binding, step.args.get(name), features)
    action = definition.actions.get(step.action or "")
    for source in (step, action) if action else (step,):
        for key in ("requires", "achieves"):
            if written := getattr(source, key):
                with at(key) if source is step else at("action"):
                    fixed = {name: value for name, value in step.args.items() if name not in step.bind}
                    templates.check(written, features, [*step.args, *step.bind, *features], fixed)
    if step.goal in definition.goals:
        params = definition.goals[step.goal].params
        for name in (*step.args, *step.bind):
            with at("bind" if name in step.bind else "args", name):
                if name not in params:
                    raise ValueError(f"for goal {quoted(step.goal)}, {unknown('parameter', name, params)}")
                if name not in step.bind:
                    features[name].measure.parse(step.args[name])


def _check_steps(plan: Plan, definition: Definition) -> None:
    if plan.alive:
        with at("alive"):
            templates.check(plan.alive, definition.features, definition.features)
    if not plan.steps:
        return
    for position, step in enumerate(plan.steps):
        if (step.action is None) == (step.goal is None):
            raise Fault(("steps", position), "a step has either an `action` or a `goal`")
        if step.goal and step.goal not in definition.plans_by_goal:
            raise Fault(("steps", position, "goal"), unknown("goal", step.goal, definition.plans_by_goal))
        with at("steps", position, "args"):
            check_args(step.args)
        with at("steps", position):
            _check_adaptation(step, definition)
    try:
        graphlib.TopologicalSorter(dict(enumerate(plan.predecessors()))).prepare()
    except graphlib.CycleError as error:
        loop = " -> ".join(plan.steps[each].id or f"step {each}" for each in error.args[1])
        raise Fault(("steps",), f"these steps wait for each other: {loop}") from None
    if len(plan.model_dump_json(exclude_unset=True)) > limits.PLAN_BYTES:
        raise Fault(("steps",), f"larger than the limit of {limits.PLAN_BYTES >> 10} KiB for a plan")


def check_args(value: JsonValue, depth: int = 0) -> None:
    """Refuses what a protobuf Struct would not carry unchanged."""
    if isinstance(value, dict | list):
        if depth >= limits.ARGUMENT_NESTING:
            raise ValueError(f"nested more than {limits.ARGUMENT_NESTING} deep")
        for each in value.values() if isinstance(value, dict) else value:
            check_args(each, depth + 1)
    elif isinstance(value, int) and abs(value) > 1 << 53:
        raise ValueError(f"{quoted(value)} is above 2^53 and would lose digits; put it in quotes")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a finite number")
