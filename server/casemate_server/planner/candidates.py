"""Which plans are on offer, and the account of a choice among them."""

import numpy as np

from casemate.errors import FailedPrecondition, InvalidArgument
from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.casebase.features import Values
from casemate_server.names import quoted, unknown
from casemate_server.planner.requests import Message
from casemate_server.retrieval.estimators import Estimates, Query
from casemate_server.retrieval.policies import leaders
from casemate_server.retrieval.scan import Ints
from casemate_server.retrieval.similarity import feature_similarities

# Keeps the message under the size at which gRPC drops it.
_REASONS_SHOWN = 6


class NoPlanApplies(FailedPrecondition):
    """The conditions of all the plans that were asked for fail."""


def on_offer(case_base: CaseBase, goal: Goal, values: Values, plan_ids: tuple[str, ...]) -> Ints:
    """The slots of the goal's plans whose conditions hold, within `plan_ids` if there are any."""
    requirements = case_base.definition.requirements
    if not (plan_ids or requirements):
        return goal.offered
    for plan in plan_ids:
        if plan not in goal.slot_of:
            raise InvalidArgument(
                f"plan_ids: for goal {quoted(goal.name)}, {unknown('plan', plan, goal.slot_of)}"
            )
    asked = sorted(set(plan_ids), key=goal.slot_of.__getitem__) or goal.slot_of
    slots = [
        goal.slot_of[plan] for plan in asked if plan not in requirements or requirements[plan].holds(values)
    ]
    if not slots:
        reasons = [
            f"{plan} ({requirements[plan].failures(values)[:300]})" for plan in list(asked)[:_REASONS_SHOWN]
        ]
        more = f" and {len(asked) - len(reasons):,} more" if len(asked) > len(reasons) else ""
        raise NoPlanApplies(f"no plan for goal {quoted(goal.name)} applies: {', '.join(reasons)}{more}")
    return np.array(slots, np.int64)


def best_known(query: Query, estimates: Estimates) -> int:
    """The frozen choice. Ties go to the more similar case, then to the lowest id."""
    tied = leaders(estimates.value, estimates.similarity)
    if len(tied) == 1:
        return tied[0]

    def ids(position: int) -> tuple[bool, str, str]:
        plan = query.candidates[position]
        case = estimates.neighbours.cases[plan, 0]
        return case < 0, query.case_base.id(case) if case >= 0 else "", query.goal.plan_ids[plan]

    return min(tied, key=ids)


def explain(query: Query, estimates: Estimates, chosen: int, plan_ids: tuple[str, ...]) -> Message:
    case_base, goal = query.case_base, query.goal
    candidates = []
    for position, plan in enumerate(query.candidates.tolist()):
        candidate = {
            "plan_id": goal.plan_ids[plan],
            "value": estimates.value.item(position),
            "evidence": estimates.evidence.item(position),
            "uncertainty": estimates.uncertainty.item(position),
            "similarity": estimates.similarity.item(position),
            "chosen": position == chosen,
        }
        case = estimates.neighbours.cases.item(plan, 0)
        if case >= 0:
            candidate["nearest_case"] = case_base.show(case)
            candidate["feature_similarities"] = feature_similarities(
                case_base.columns, query.values, case_base.point(case)
            )
        candidates.append(candidate)
    candidates.sort(key=lambda each: (each["value"], each["similarity"], each["chosen"]), reverse=True)
    offered, asked = {each["plan_id"] for each in candidates}, set(plan_ids or goal.slot_of)
    requirements = case_base.definition.requirements
    excluded = [
        {
            "plan_id": plan,
            "reason": requirements[plan].failures(query.values) if plan in asked else "not in plan_ids",
        }
        for plan in goal.slot_of
        if plan not in offered
    ]
    return {"candidates": candidates, "excluded": excluded}
