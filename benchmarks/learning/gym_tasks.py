"""Gymnasium's tasks. One goal, with a plan for each action."""

import random
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from benchmarks.learning.tasks import Learner, losses


@dataclass
class Table:
    """A task whose state is one symbol, played from Gymnasium's own table of transitions.

    An episode's regret is the sum of what each choice loses against the optimal one, given the steps
    that remain. It has the same mean as the optimal return less the actual one, without the luck.
    """

    name: str
    env_id: str
    episodes: int
    steps: int
    reward_range: tuple[float, float]
    options: dict[str, Any] = field(default_factory=dict)
    family = "tables"

    def __post_init__(self) -> None:
        self.env: Any = gymnasium.make(self.env_id, **self.options).unwrapped
        self.features = {"state": {"type": "symbol"}}
        self.plans = {"Act": [f"a{action}" for action in range(self.env.action_space.n)]}

    @cached_property
    def _losses(self) -> np.ndarray:
        """By step, state and action."""
        states, actions = len(self.env.P), len(self.plans["Act"])
        rewards, moves = np.zeros((states, actions)), np.zeros((states, actions, states))
        for state, action in np.ndindex(states, actions):
            for chance, following, reward, ended in self.env.P[state][action]:
                rewards[state, action] += chance * reward
                moves[state, action, following] += chance * (not ended)
        return losses(rewards, moves, self.steps)

    def play(self, learner: Learner, seed: int) -> list[float]:
        chance = random.Random(seed)
        starts = self.env.initial_state_distrib
        regrets = []
        for state in chance.choices(range(len(starts)), starts, k=self.episodes):
            regret, ended = 0.0, False
            for step in range(self.steps):
                action = learner.choose("Act", {"state": f"s{state}"})
                regret += self._losses[step, state, action]
                results = self.env.P[state][action]
                if len(results) > 1:
                    results = chance.choices(results, [result[0] for result in results])
                _, state, reward, ended = results[0]
                learner.reward(float(reward))
                if ended:
                    break
            learner.end(0.0, not ended)
            regrets.append(float(regret))
        return regrets


@dataclass
class Control:
    """A task with numeric features. Regret is against the best known mean score."""

    name: str
    env_id: str
    episodes: int
    best_score: float
    ranges: dict[str, float | tuple[float, float]]
    family = "control"
    reward_range = (-1.0, 1.0)

    def __post_init__(self) -> None:
        self.env = gymnasium.make(self.env_id, disable_env_checker=True)
        self.features = {
            name: {"type": "number", "range": list(span) if isinstance(span, tuple) else [-span, span]}
            for name, span in self.ranges.items()
        }
        self.plans = {"Act": [f"a{action}" for action in range(self.env.action_space.n)]}

    def play(self, learner: Learner, seed: int) -> list[float]:
        self.env.reset(seed=seed)
        regrets = []
        for _ in range(self.episodes):
            seen, _ = self.env.reset()
            score, ended, truncated = 0.0, False, False
            while not (ended or truncated):
                action = learner.choose("Act", dict(zip(self.features, seen.tolist(), strict=True)))
                seen, reward, ended, truncated, _ = self.env.step(action)
                learner.reward(float(reward))
                score += float(reward)
            learner.end(0.0, not ended)
            regrets.append(self.best_score - score)
        return regrets


TABLES = [
    Table("Taxi", "Taxi-v4", 1000, 200, (-10, 20)),
    Table("FrozenLake", "FrozenLake-v1", 1000, 100, (0, 1)),
    Table("CliffWalking", "CliffWalking-v1", 300, 200, (-100, 0)),
    Table("FrozenLake8x8", "FrozenLake8x8-v1", 500, 200, (0, 1)),
]
CONTROL = [
    Control("CartPole", "CartPole-v1", 150, 500, {"x": 2.4, "speed": 3.0, "angle": 0.21, "spin": 3.5}),
    Control("MountainCar", "MountainCar-v0", 200, -100, {"x": (-1.2, 0.6), "speed": 0.07}),
    Control(
        "Acrobot",
        "Acrobot-v1",
        60,
        -75,
        {"cos1": 1.0, "sin1": 1.0, "cos2": 1.0, "sin2": 1.0, "spin1": 12.6, "spin2": 28.3},
    ),
]
