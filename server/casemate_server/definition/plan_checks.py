"""Checks that a definition's plans, goals and actions fit its features and each other."""

import difflib
import graphlib
import math
import unicodedata
from collections.abc import Collection
from typing import TYPE_CHECKING

from pydantic import JsonValue

from casemate_server import limits
from casemate_server.definition import templates
from casemate_server.definition.bindings import check_binding
from casemate_server.definition.validation import Fault, at
from casemate_server.names import quoted, unknown

if TYPE_CHECKING:
    from casemate_server.definition.definition import Definition, Plan, Step

_SPELLINGS_CHECKED = 64


def check_plans(definition: "Definition") -> None:
    _check_declarations(definition)
    for goal, plans in definition.plans_by_goal.items():
        _check_never_stuck(goal, {plan: definition.plans[plan] for plan in plans})
    renamed: set[str] = set()
    for plan_id, plan in definition.plans.items():
        with at("plans", plan_id):
            _check_steps(plan, definition)
            if plan.renamed_from in definition.plans or plan.renamed_from in renamed:
                raise Fault(("renamed_from",), f"another plan also claims {quoted(plan.renamed_from)}")
            if plan.renamed_from:
                renamed.add(plan.renamed_from)


def _check_never_stuck(goal: str, plans: dict[str, "Plan"]) -> None:
    """Cooldowns count decisions, so none runs out while no plan applies."""
    rests = (max(plan.cooldown, plan.max_repeats is not None) for plan in plans.values())
    if min(rests) >= len(plans):
        cause = f"with these cooldowns and max_repeats, goal {quoted(goal)} would soon have no plan left"
        raise Fault(("plans", next(iter(plans))), f"{cause}. Give it one that is always on offer")


def _check_declarations(definition: "Definition") -> None:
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
        used = {step.action for _, plan in plans for step in plan.steps}
        used.update(name for name, plan in plans if not plan.steps)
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


def _check_adaptation(step: "Step", definition: "Definition") -> None:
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


def _check_steps(plan: "Plan", definition: "Definition") -> None:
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
