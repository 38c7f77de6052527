"""The learners that Casemate is measured against, each with the grid of settings that it may pick from."""

import itertools
import random
from typing import Any

import numpy as np
from benchmarks.learning.tasks import Situation, Task
from numba import njit


def grid(**axes: list[Any]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def centred(task: Task, situation: Situation) -> dict[str, float]:
    """Numbers in [-1, 1], and an indicator for each symbol."""
    terms = {}
    for name, value in situation.items():
        if isinstance(value, str):
            terms[f"{name}={value}"] = 1.0
        else:
            low, high = task.features[name]["range"]
            terms[name] = 2 * (value - low) / (high - low) - 1
    return terms


class VowpalWabbit:
    """A contextual bandit for each goal, with situation-by-plan interactions, taught the match's result."""

    GRID = grid(
        explore=[
            *(f"--squarecb --gamma_scale {scale}" for scale in (1, 10, 30, 100, 1000)),
            *(f"--epsilon {epsilon}" for epsilon in (0.05, 0.2)),
        ],
        rate=[0.03, 0.1, 0.5, 1.5],
    )

    def __init__(self, task: Task, seed: int, explore: str, rate: float) -> None:
        from vowpalwabbit import Workspace

        options = f"--cb_explore_adf -q sa --quiet {explore} -l {rate}"
        self.models = {goal: Workspace(options) for goal in task.plans}
        self.task, self.chance = task, random.Random(seed)
        self.made: list[tuple[str, list[str], int, float]] = []

    def choose(self, goal: str, situation: Situation) -> int:
        shared = " ".join(f"{name}:{value:.4f}" for name, value in centred(self.task, situation).items())
        lines = [f"shared |s {shared}", *(f"|a {plan}" for plan in self.task.plans[goal])]
        chances = self.models[goal].predict(lines)
        [plan] = self.chance.choices(range(len(chances)), chances)
        self.made.append((goal, lines, plan, chances[plan]))
        return plan

    def reward(self, reward: float) -> None:
        pass

    def end(self, final_reward: float, truncated: bool) -> None:
        for goal, lines, plan, chance in self.made:
            lines[plan + 1] = f"0:{-final_reward}:{chance} {lines[plan + 1]}"
            self.models[goal].learn(lines)
        self.made.clear()


class LinUcb:
    """Li et al. (2010), with a ridge regression for each plan."""

    GRID = grid(alpha=[0.25, 0.5, 1.0, 2.0], ridge=[1.0, 10.0, 30.0, 100.0])

    def __init__(self, task: Task, seed: int, alpha: float, ridge: float) -> None:
        size = 1 + sum(4 if feature["type"] == "symbol" else 1 for feature in task.features.values())
        self.inverses = {g: np.tile(np.eye(size) / ridge, (len(p), 1, 1)) for g, p in task.plans.items()}
        self.sums = {goal: np.zeros((len(plans), size)) for goal, plans in task.plans.items()}
        self.task, self.alpha, self.size = task, alpha, size
        self.places: dict[str, int] = {}
        self.made: list[tuple[str, int, np.ndarray]] = []

    def choose(self, goal: str, situation: Situation) -> int:
        x = np.zeros(self.size)
        for name, value in (centred(self.task, situation) | {"": 1.0}).items():
            x[self.places.setdefault(name, len(self.places))] = value
        spread = self.inverses[goal] @ x
        plan = int(np.argmax((spread * self.sums[goal]).sum(axis=1) + self.alpha * np.sqrt(spread @ x)))
        self.made.append((goal, plan, x))
        return plan

    def reward(self, reward: float) -> None:
        pass

    def end(self, final_reward: float, truncated: bool) -> None:
        for goal, plan, x in self.made:
            spread = self.inverses[goal][plan] @ x
            self.inverses[goal][plan] -= np.outer(spread, spread) / (1 + spread @ x)
            self.sums[goal][plan] += final_reward * x
        self.made.clear()


@njit(cache=True)
def _values(weights: np.ndarray, tiles: np.ndarray) -> np.ndarray:
    return weights[tiles].sum(axis=0)


@njit(cache=True)
def credit(weights: np.ndarray, tiles: np.ndarray, actions: np.ndarray, step: float, decay: float) -> None:
    """Replacing traces: a weight is credited once, for its latest use."""
    credited = set()
    for age in range(len(actions) - 1, -1, -1):
        for tile in tiles[age]:
            if (tile, actions[age]) not in credited:
                credited.add((tile, actions[age]))
                weights[tile, actions[age]] += step
        step *= decay


class TemporalDifference:
    """Q-learning (`decay` is None) or Sarsa(λ) over binary features. ε halves ten times in a run."""

    DISCOUNT = 0.99
    TILINGS = 1

    def __init__(
        self, task: Task, seed: int, rate: float, decay: float | None, epsilon: float, start: float
    ) -> None:
        self.actions = len(task.plans["Act"])
        self.weights = np.full((self.size(), self.actions), start * task.reward_range[1] / self.TILINGS)
        self.rate, self.decay, self.epsilon = rate / self.TILINGS, decay, epsilon
        self.cooling = 0.5 ** (10 / task.episodes)
        self.memory = 1 if not decay else int(np.log(0.01) / np.log(decay * self.DISCOUNT))
        self.used = np.zeros((1000, self.TILINGS), np.int64)
        self.taken = np.zeros(1000, np.int64)
        self.steps, self.error, self.chance = 0, 0.0, random.Random(seed)

    def size(self) -> int:
        raise NotImplementedError

    def tiles(self, situation: Situation) -> Any:
        raise NotImplementedError

    def choose(self, goal: str, situation: Situation) -> int:
        self.used[self.steps] = self.tiles(situation)
        values = _values(self.weights, self.used[self.steps]).tolist()
        best = max(values)
        exploring = self.chance.random() < self.epsilon
        action = self.chance.choice([a for a, value in enumerate(values) if exploring or value == best])
        if self.steps:
            self._learn(best if self.decay is None else values[action])
        self.taken[self.steps] = action
        self.error = -float(_values(self.weights, self.used[self.steps])[action])
        self.steps += 1
        return action

    def _learn(self, onward: float) -> None:
        recent = slice(max(0, self.steps - self.memory), self.steps)
        step = self.rate * (self.error + self.DISCOUNT * onward)
        credit(self.weights, self.used[recent], self.taken[recent], step, self.DISCOUNT * (self.decay or 0))

    def reward(self, reward: float) -> None:
        self.error += reward

    def end(self, final_reward: float, truncated: bool) -> None:
        if not truncated:
            self._learn(0.0)
        self.steps = 0
        self.epsilon *= self.cooling


class Tabular(TemporalDifference):
    GRID = grid(rate=[0.1, 0.3, 1.0], decay=[None, 0.5, 0.9], epsilon=[0.0, 0.2], start=[0.0, 1.0])

    def size(self) -> int:
        return 500

    def tiles(self, situation: Situation) -> int:
        return int(situation["state"][1:])


@njit(cache=True)
def _tiles(x: np.ndarray, bins: int, tilings: int) -> np.ndarray:
    """Tilings are offset by odd multiples of a step, as Sutton and Barto advise (section 9.5.4)."""
    tiles = np.arange(tilings)
    for tiling in range(tilings):
        for axis in range(len(x)):
            offset = tiling * (2 * axis + 1) % tilings / tilings
            tiles[tiling] = tiles[tiling] * (bins + 1) + int(min(max(x[axis], 0.0), 1.0) * bins + offset)
    return tiles


class TileCoded(TemporalDifference):
    GRID = grid(bins=[4, 8], rate=[0.1, 0.3, 0.8], decay=[0.7, 0.9], epsilon=[0.0, 0.1], start=[0.0])
    GRID += grid(bins=[4, 8], rate=[0.3], decay=[0.9], epsilon=[0.0], start=[30.0, 100.0])
    TILINGS = 8

    def __init__(self, task: Task, seed: int, bins: int, **settings: Any) -> None:
        self.bins = bins
        self.low, self.high = np.array([feature["range"] for feature in task.features.values()]).T
        super().__init__(task, seed, **settings)

    def size(self) -> int:
        return self.TILINGS * (self.bins + 1) ** len(self.low)

    def tiles(self, situation: Situation) -> np.ndarray:
        x = (np.array(list(situation.values())) - self.low) / (self.high - self.low)
        return _tiles(x, self.bins, self.TILINGS)


PEERS: dict[str, dict[str, Any]] = {
    "matches": {"vw": VowpalWabbit, "linucb": LinUcb},
    "tables": {"tabular": Tabular},
    "control": {"sarsa": TileCoded},
    "long-games": {"sarsa": TileCoded},
}
