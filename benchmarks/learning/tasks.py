"""What a task and a learner are, to the benchmark."""

from collections.abc import Sequence
from typing import Any, Protocol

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
