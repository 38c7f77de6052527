"""What is on offer: a goal's plans, or a request's options, less those that a rule leaves out."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from casemate.errors import FailedPrecondition, InvalidArgument, ResourceExhausted
from casemate_server import limits
from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.casebase.features import Values
from casemate_server.messages import Option, RetrieveCaseRequest
from casemate_server.names import quoted, unknown
from casemate_server.retrieval.scan import Ints

# Keeps the message under the size at which gRPC drops it.
_REASONS_SHOWN = 6
_NOT_ASKED = "not in plan_ids"


class NoPlanApplies(FailedPrecondition):
    """The conditions of all the plans that were asked for fail."""


class Offer(msgspec.Struct, gc=False):
    """The candidates, in order."""

    slots: Ints
    # What the game calls each: its option's id, or else its plan's.
    names: list[str]
    # The values of each one's own features, if any has some.
    overlays: list[Values] | None = None
    options: list[Option] | None = None
    # By name, why the others are not on offer.
    excluded: dict[str, str] = {}

    def features(self, case_base: CaseBase, goal: Goal, position: int) -> dict[str, Any]:
        """One candidate's own features, as they were written."""
        fixed = case_base.definition.plans[goal.plan_ids[self.slots[position]]].features
        sent = (self.options[position].features or {}) if self.options else {}
        return fixed | {name: value for name, value in sent.items() if value is not None}


def on_offer(
    case_base: CaseBase,
    goal: Goal,
    values: Values,
    request: RetrieveCaseRequest,
    ruled_out: Mapping[int, str],
    avoided: Mapping[int, str],
) -> Offer:
    """Both mappings give reasons by slot. A plan is `avoided` only while another is on offer."""
    definition, requirements = case_base.definition, case_base.definition.requirements
    restricted = request.plan_ids or request.no_plans or request.options or ruled_out or avoided
    if not (restricted or requirements or definition.plan_features):
        return Offer(goal.offered, definition.plans_by_goal[goal.name])
    asked = _asked(goal, request)
    names, plans, overlays = _listed(case_base, goal, request.options)
    if request.options and not (request.plan_ids or request.no_plans or ruled_out or avoided or requirements):
        return Offer(
            np.array([goal.slot_of[plan] for plan in plans], np.int64), names, overlays, request.options
        )
    # What the game has done was possible, whatever the case base says.
    made, excluded = request.observed and request.observed.choice, dict[str, str]()
    for name, plan, overlay in zip(names, plans, overlays, strict=True):
        if plan not in asked and name == made:
            raise InvalidArgument(f"observed.choice: {quoted(name)} is {_NOT_ASKED}")
        if plan not in asked:
            excluded[name] = _NOT_ASKED
        elif name == made:
            continue
        elif ruled_out and goal.slot_of[plan] in ruled_out:
            excluded[name] = ruled_out[goal.slot_of[plan]]
        elif plan in requirements and not requirements[plan].holds(
            seen := values | overlay if overlay else values
        ):
            excluded[name] = requirements[plan].failures(seen) if request.explain else ""
    left = [position for position, name in enumerate(names) if name not in excluded]
    if not left:
        reasons = {
            name: excluded[name] or requirements[plan].failures(values | overlay)
            for name, plan, overlay in zip(names, plans, overlays, strict=True)
            if plan in asked
        }
        raise NoPlanApplies(f"no plan for goal {quoted(goal.name)} applies: {_summary(reasons)}")
    if avoided and (others := [each for each in left if goal.slot_of[plans[each]] not in avoided]):
        excluded |= {names[each]: avoided[goal.slot_of[plans[each]]] for each in set(left) - set(others)}
        left = others
    return Offer(
        np.array([goal.slot_of[plans[each]] for each in left], np.int64),
        [names[each] for each in left],
        [overlays[each] for each in left] if request.options or any(overlays) else None,
        [request.options[each] for each in left] if request.options else None,
        excluded,
    )


def _asked(goal: Goal, request: RetrieveCaseRequest) -> Mapping[str, Any]:
    if request.no_plans and request.plan_ids:
        raise InvalidArgument("no_plans: send it or plan_ids, not both")
    for plan in request.plan_ids:
        if plan not in goal.slot_of:
            raise InvalidArgument(f"plan_ids: {unknown_plan(goal, plan)}")
    return {} if request.no_plans else dict.fromkeys(request.plan_ids) or goal.slot_of


def unknown_plan(goal: Goal, plan: str) -> str:
    return f"for goal {quoted(goal.name)}, {unknown('plan', plan, goal.slot_of)}"


def _listed(
    case_base: CaseBase, goal: Goal, options: list[Option]
) -> tuple[list[str], list[str], list[Values]]:
    """Of everything that might be on offer: its name, its plan, and its own features' values."""
    definition = case_base.definition
    fixed, all_plans = definition.plan_features, definition.plans_by_goal[goal.name]
    if not options:
        return all_plans, all_plans, [fixed.get(plan, {}) for plan in all_plans]
    if len(options) > limits.OPTIONS:
        raise ResourceExhausted(f"options: a retrieval has at most {limits.OPTIONS:,}")
    plans, overlays = dict[str, str](), list[Values]()
    for position, option in enumerate(options):
        plan = option.plan or (all_plans[0] if len(all_plans) == 1 else "")
        if not option.id or option.id in plans:
            cause = f"{quoted(option.id)} is given twice" if option.id else "it is required"
            raise InvalidArgument(f"options[{position}].id: {cause}")
        if plan not in goal.slot_of:
            cause = unknown_plan(goal, plan) if plan else "it is required, since the goal has several plans"
            raise InvalidArgument(f"options[{position}].plan: {cause}")
        plans[option.id], own = plan, fixed[plan].copy() if plan in fixed else {}
        overlays.append(
            definition.reader.read_into(own, option.features or {}, ("options", position, "features"))
        )
    return list(plans), list(plans.values()), overlays


def _summary(reasons: dict[str, str]) -> str:
    shown = [f"{name} ({reason[:300]})" for name, reason in list(reasons.items())[:_REASONS_SHOWN]]
    more = f" and {len(reasons) - len(shown):,} more" if len(reasons) > len(shown) else ""
    return ", ".join(shown) + more or "the game allows none"
