"""What a case base file says: features, plans, seeded cases and learning settings."""

import zlib
from functools import cache, cached_property
from typing import Annotated, Any

import msgspec
from pydantic import BeforeValidator, Field, JsonValue, PlainValidator, TypeAdapter

from casemate_server import limits
from casemate_server.casebase.features import Values
from casemate_server.definition.bindings import WrittenBinding
from casemate_server.definition.case_checks import checked, without_repeats
from casemate_server.definition.case_list import CaseList, Seed
from casemate_server.definition.conditions import Condition
from casemate_server.definition.experience import Experience
from casemate_server.definition.features import Feature, Reader
from casemate_server.definition.plan_checks import check_plans
from casemate_server.definition.settings import Learning, Settings
from casemate_server.definition.validation import Fault, Model, Name, at, check_encodes, validate
from casemate_server.names import quoted, unknown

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


# A name alone stands for a step with that action.
_MAY_BE_A_NAME = BeforeValidator(
    lambda given: {"action": given} if isinstance(given, str) else given, Step | Name
)


class Plan(Model):
    """One way to reach a goal."""

    goal: Name
    steps: list[Annotated[Step, _MAY_BE_A_NAME]] = Field(default_factory=list)
    requires: dict[Name, JsonValue] = Field(default_factory=dict)
    """When the plan is on offer: by feature, a value, a list of values or bounds; also `not` and `any`."""
    alive: dict[Name, JsonValue] = Field(default_factory=dict)
    """In a plan tree, the plan fails as soon as this does not hold."""
    cooldown: Annotated[int, Field(ge=0, le=limits.COOLDOWN)] = 0
    """Once chosen, it is not on offer for this many of the agent's next decisions for its goal."""
    max_repeats: Annotated[int, Field(ge=1, le=limits.COOLDOWN)] | None = None
    """How many times in a row an agent may choose it for its goal."""
    features: dict[Name, JsonValue] = Field(default_factory=dict)
    """Values of declared features that describe the plan, so that similar plans learn from each other."""
    renamed_from: Name | None = None
    """The plan's former id, so that it keeps what it learned."""
    description: str = ""

    @property
    def version(self) -> int:
        """A checksum of the steps, which fits in 31 bits."""
        steps = [step.model_dump(exclude_defaults=True) for step in self.steps]
        return zlib.crc32(msgspec.json.encode(steps, order="sorted")) >> 1 if steps else 0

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
    def goal_positions(self) -> dict[str, int]:
        return {goal: position for position, goal in enumerate(self.plans_by_goal)}

    @cached_property
    def plan_features(self) -> dict[str, Values]:
        """The parsed `features` of each plan that has any."""
        return {
            name: self.reader.read_into({}, plan.features, ("plans", name, "features"))
            for name, plan in self.plans.items()
            if plan.features
        }

    @cached_property
    def requirements(self) -> dict[str, Condition]:
        """The condition of each plan that has one."""
        conditions = {}
        for name, plan in self.plans.items():
            if plan.requires:
                with at("plans", name, "requires"):
                    conditions[name] = Condition(plan.requires, self.features)
        return conditions

    @property
    def stored_features(self) -> dict[str, Feature]:
        """The features as an export's cases may use them, with symbols that have since been taken out."""
        gone: dict[str, set[str]] = {}
        for each in self.experience:
            for name in each.get("symbols", {}).keys() & self.features.keys():
                gone.setdefault(name, set()).update(each["symbols"][name])
        return self.features | {name: self.features[name].also_accepting(it) for name, it in gone.items()}

    def checked(self, cases: CaseList) -> CaseList:
        """These cases, each with an id. Raises a fault for one that does not fit this case base."""
        return checked(cases, self.stored_features, self.plans, self.settings.bound)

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
    definition = validate(_adapter(), given | {"name": name} if given.get("name") is None else given)
    _ = definition.settings, definition.reader, definition.requirements, definition.plan_features
    check_plans(definition)
    check_encodes({key: given[key] for key in given if key != "experience"}, stored=True)
    cases = CaseList.of([] if document.get("cases") is None else document["cases"])
    return definition.model_copy(update={"cases": without_repeats(definition.checked(cases), cases.ids)})
