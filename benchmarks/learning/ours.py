"""Casemate as a learner in the benchmark, through its public client."""

from dataclasses import replace
from typing import Any, Self

from benchmarks.learning.tasks import Situation, Task

import casemate_server
from casemate import Planner


def embed(definition: dict[str, Any], seed: int, default: dict[str, Any] | None = None) -> Planner:
    """`default` changes the default learner: its `methods`, or by name the fields of a config."""
    if not default:
        return casemate_server.embed(definition, seed=seed)
    # Imported here, since the release has no such module.
    from casemate_server.learning.default import Default

    changes = {
        name: replace(getattr(Default(), name), **value) if isinstance(value, dict) else value
        for name, value in default.items()
    }
    return casemate_server.embed(definition, seed=seed, learner=Default(**changes))


class Casemate:
    def __init__(self, task: Task, seed: int, default: dict[str, Any] | None = None, **learning: Any) -> None:
        definition = {
            "features": task.features,
            "plans": {plan: {"goal": goal} for goal, plans in task.plans.items() for plan in plans},
            "learning": {"reward_range": task.reward_range, **learning},
        }
        self.planner = embed(definition, seed, default)
        self.places = {plan: place for plans in task.plans.values() for place, plan in enumerate(plans)}
        self.match: Any = None
        self.profile, self.decisions = "", 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.planner.close()

    def choose(self, goal: str, situation: Situation) -> int:
        self.match = self.match or self.planner.episode(profile=self.profile)
        self.decisions += 1
        self.decision = self.match.retrieve(goal, situation)
        return self.places[self.decision.plan.id]

    def reward(self, reward: float) -> None:
        self.decision.succeeded(case_reward=reward)

    def end(self, final_reward: float, truncated: bool) -> None:
        self.match.end(final_reward=final_reward, truncated=truncated)
        self.match = None
