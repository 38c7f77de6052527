"""Sets two snapshots or exports side by side: where the preferred plan flipped, and on what evidence."""

import json
import math
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from casemate.errors import FailedPrecondition
from casemate_server.definition.definition import Definition, define
from casemate_server.definition.settings import Settings
from casemate_server.definition.validation import Fault
from casemate_server.formats import files
from casemate_server.messages import RetrieveCaseRequest
from casemate_server.planner import edits
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND, Message
from casemate_server.state.state import State
from casemate_server.tables.importing import number_feature

# For each goal, the most visited situations are compared.
SITUATIONS_PER_GOAL = 2_000


class Side(NamedTuple):
    definition: Definition
    # A snapshot does not say when a plan is on offer, so only plans with a case nearby count.
    is_snapshot: bool


def read(path: Path) -> Side:
    def side(document: Any) -> Side:
        if isinstance(document, dict) and "plans" not in document and "cases" in document:
            return Side(define(_from_snapshot(document["cases"])), True)
        return Side(define(document), False)

    return files.read(path, side)


def _from_snapshot(cases: Any) -> dict[str, Any]:
    """A case base of a snapshot's cases, with features as their values suggest."""
    plans, seeds, seen = {}, list[Message](), dict[str, list[Any]]()
    try:
        for case in cases:
            plan, situation = case.get("plan_id") or case["planId"], case.get("situation") or {}
            plans[plan] = {"goal": case["goal"]}
            flat = {
                name: json.dumps(value) if isinstance(value, list) else value
                for name, value in situation.items()
            }
            learned = {"certainty": case.get("certainty"), "visits": case.get("visits")}
            seeds.append({"id": str(len(seeds)), "plan": plan, "situation": flat} | learned)
            for name, value in flat.items():
                seen.setdefault(name, []).append(value)
    except (AttributeError, KeyError, TypeError):
        raise Fault((), "this is neither a case base nor the output of `casemate snapshot --json`") from None
    if not seeds:
        raise Fault((), "this snapshot has no cases")
    features = {
        name: number_feature(values)
        if all(type(each) in (int, float) for each in values)
        else {"type": "symbol"}
        for name, values in seen.items()
    }
    # Its certainties are all that a snapshot has, so they are read as they are.
    return {
        "features": features,
        "plans": plans,
        "cases": seeds,
        "learning": {"preset": "sarsa", "retain_below": 1},
    }


class _Preferences:
    def __init__(self, side: Side) -> None:
        self._side, state = side, State()
        state.atomically(edits.apply, state, side.definition)
        self._planner = Planner(state, side.definition, {})

    def at(self, goal: str, situation: Message) -> Message | None:
        """The preferred plan, and whether its lead is more than its uncertainty."""
        definition = self._side.definition
        if goal not in definition.plans_by_goal:
            return None
        known = {name: value for name, value in situation.items() if name in definition.features}
        if self._side.is_snapshot:
            known = {
                name: json.dumps(value) if isinstance(value, list) else value for name, value in known.items()
            }
        candidates = []
        with suppress(FailedPrecondition, Fault):
            asked = RetrieveCaseRequest(goal=goal, situation=known, frozen=True, explain=True)
            explanation = self._planner.retrieving.retrieve(asked, UNBOUND).explanation
            candidates = msgspec.to_builtins(explanation)["candidates"]
        if self._side.is_snapshot:
            candidates = [
                each
                | {"value": each["nearest_case"]["certainty"], "evidence": each["nearest_case"]["visits"]}
                for each in candidates
                if each["similarity"] >= Settings().retain_below
            ]
            candidates.sort(key=lambda each: -each["value"])
        if not candidates:
            return None
        best, *others = candidates
        lead = best["value"] - others[0]["value"] if others else math.inf
        if not lead:
            return None
        clear = best["evidence"] > 0 and lead > best["uncertainty"]
        return {"plan": best["plan_id"], "value": best["value"], "evidence": best["evidence"], "clear": clear}


def compare(before: Side, after: Side) -> list[Message]:
    """By goal: how many situations were compared, the flips, and each plan's certainty on both sides."""
    visits: dict[str, Counter[str]] = {}
    for side in (before, after):
        for seed in side.definition.cases:
            goal = side.definition.plans[seed["plan"]].goal
            situation = json.dumps(seed.get("situation") or {}, sort_keys=True)
            visits.setdefault(goal, Counter())[situation] += seed.get("visits") or 0
    old, new = _Preferences(before), _Preferences(after)
    totals = {"before": _totals(before.definition), "after": _totals(after.definition)}
    goals = []
    for goal, counted in visits.items():
        compared, flips = 0, []
        for text, _ in counted.most_common(SITUATIONS_PER_GOAL):
            situation = json.loads(text)
            if (was := old.at(goal, situation)) and (now := new.at(goal, situation)):
                compared += 1
                if was["plan"] != now["plan"]:
                    flips.append({"situation": situation, "before": was, "after": now})
        flips.sort(key=lambda flip: -min(flip["before"]["evidence"], flip["after"]["evidence"]))
        names = [plan for side in (before, after) for plan in side.definition.plans_by_goal.get(goal, ())]
        plans = {plan: {when: each.get(plan) for when, each in totals.items()} for plan in names}
        goals.append({"goal": goal, "compared": compared, "flips": flips, "plans": plans})
    return goals


def _totals(definition: Definition) -> dict[str, Message]:
    """By plan, its visits and its mean certainty over them."""
    visits, earned = Counter[str](), dict[str, float]()
    for seed in definition.cases:
        plan, count = seed["plan"], seed.get("visits") or 0
        visits[plan] += count
        earned[plan] = earned.get(plan, 0.0) + count * (seed.get("certainty") or 0.0)
    return {
        plan: {"certainty": earned[plan] / count, "visits": count} for plan, count in visits.items() if count
    }
