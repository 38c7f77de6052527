"""What a task and a learner are to the benchmark, and what a choice loses."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

Situation = dict[str, Any]


class Learner(Protocol):
    def choose(self, goal: str, situation: Situation) -> int:
        """Return the place of a plan in the goal's list. The first call after `end` starts an episode."""

    def reward(self, reward: float) -> None:
        """Report on the last choice."""

    def end(self, final_reward: float, truncated: bool) -> None: ...


class Task(Protocol):
    """A learner is told the features, the plans and the reward range, and nothing else."""

    name: str
    family: str
    episodes: int
    features: dict[str, dict[str, Any]]
    plans: dict[str, Sequence[str]]
    reward_range: tuple[float, float]

    def play(self, learner: Learner, seed: int) -> list[float]:
        """Return the regret of each episode."""


def losses(rewards: np.ndarray, moves: Any, steps: int) -> np.ndarray:
    """By step, state and plan, what a choice loses against the optimal one, given the steps that remain.

    `rewards` is by state and plan. `moves` has a row of chances over the next states for each of those pairs.
    """
    values, lost = np.zeros(len(rewards)), []
    for _ in range(steps):
        plan_values = rewards + (moves @ values).reshape(rewards.shape)
        values = plan_values.max(axis=1)
        lost.append(values[:, None] - plan_values)
    return np.array(lost[::-1])
