"""Matches of two or three decisions that end in a noisy win (+1) or loss (-1).

Each decision adds to the chance of winning an effect that depends on its plan and its situation. The
seed draws the effects, so every seed is another game of the same kind.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from benchmarks.learning.tasks import Learner

TERRAINS = ("plain", "forest", "hills")
WEATHERS = ("sun", "rain", "fog", "snow")
# Numbers in [0, 1], one row a match, to one effect a plan.
Shape = Callable[[np.random.Generator, np.ndarray, int], np.ndarray]


def linear(rng: np.random.Generator, x: np.ndarray, plans: int) -> np.ndarray:
    return (x - 0.5) @ rng.normal(size=(x.shape[1], plans))


def local(rng: np.random.Generator, x: np.ndarray, plans: int) -> np.ndarray:
    """Each plan is good near a point of its own."""
    centres = rng.uniform(0.1, 0.9, size=(plans, 2))
    return np.exp(-((x[:, None, :2] - centres) ** 2).sum(axis=2) / (2 * 0.25**2))


def threshold(rng: np.random.Generator, x: np.ndarray, plans: int) -> np.ndarray:
    """Two thresholds cut the situations in four, and each part has its best plan."""
    part = (x[:, :2] > rng.uniform(0.3, 0.7, size=2)) @ [1, 2]
    return np.eye(plans)[rng.permutation(max(plans, 4))[part] % plans]


def bands(rng: np.random.Generator, x: np.ndarray, plans: int) -> np.ndarray:
    """One feature decides, and the best plan changes several times along it."""
    return np.sin(2 * np.pi * (x[:, :1] * rng.uniform(0.8, 1.3) + rng.permutation(plans) / plans))


def rules(rng: np.random.Generator, x: np.ndarray, plans: int) -> np.ndarray:
    """Each plan works when two conditions of its own hold."""
    tested = np.array([rng.permutation(x.shape[1])[:2] for _ in range(plans)])
    signs = rng.choice([-1, 1], size=(plans, 2))
    return ((x[:, tested] - rng.uniform(0.3, 0.7, size=(plans, 2))) * signs > 0).all(axis=2) * 1.0


def flat(rng: np.random.Generator, x: np.ndarray, plans: int) -> np.ndarray:
    """The numbers do not matter."""
    return np.tile(rng.normal(size=plans), (len(x), 1))


@dataclass
class Match:
    name: str
    shape: Shape
    goals: int
    choices: int
    irrelevant: int
    terrain: float = 0.0
    """How much a symbol matters, beside the numbers."""
    shown: bool = False
    """Whether later situations show, as `lead`, what the earlier plans achieved."""
    episodes: int = 1000
    family = "matches"
    reward_range = (-1.0, 1.0)

    def __post_init__(self) -> None:
        symbols = self.irrelevant // 4
        self.numbers = [f"x{i}" for i in range(3 + self.irrelevant - symbols)]
        self.symbols = {"terrain": TERRAINS} | {f"weather{i}": WEATHERS for i in range(symbols)}
        self.features: dict[str, dict[str, Any]] = {
            **{name: {"type": "number", "range": [0, 100]} for name in self.numbers},
            **{name: {"type": "symbol"} for name in self.symbols},
            **({"lead": {"type": "number", "range": [-3, 3]}} if self.shown else {}),
        }
        self.plans = {f"g{g}": [f"g{g}p{p}" for p in range(self.choices)] for g in range(self.goals)}

    def _draw(self, rng: np.random.Generator) -> tuple[list[dict[str, Any]], np.ndarray]:
        """Return one goal's situation in each match, and each plan's effect there, in log odds."""
        x = rng.random((self.episodes, len(self.numbers)))
        codes = {name: rng.integers(len(of), size=self.episodes) for name, of in self.symbols.items()}
        effects = self.shape(rng, x[:, :3], self.choices)
        effects = effects / effects.std(axis=1).mean()
        effects += self.terrain * rng.normal(size=(len(TERRAINS), self.choices))[codes["terrain"]]
        effects *= 0.65 / effects.std(axis=1).mean()
        # Some situations are better than others whatever the plan, and perfect play still loses at times.
        effects += 0.6 * (x[:, 2:3] - 0.5) - effects.mean() - 0.25
        situations = [
            dict(zip(self.numbers, row, strict=True))
            | {name: self.symbols[name][drawn[match]] for name, drawn in codes.items()}
            for match, row in enumerate((100 * x).tolist())
        ]
        return situations, effects

    def play(self, learner: Learner, seed: int) -> list[float]:
        rng = np.random.default_rng([seed, *self.name.encode()])
        drawn = {goal: self._draw(rng) for goal in self.plans}
        regrets = []
        for match, luck in enumerate(rng.uniform(-1, 1, self.episodes)):
            odds = best = 0.0
            for goal, (situations, effects) in drawn.items():
                situation = situations[match] | ({"lead": odds} if self.shown else {})
                odds += float(effects[match, learner.choose(goal, situation)])
                best += float(effects[match].max())
                learner.reward(0.0)
            # tanh(log odds / 2) is the expected reward.
            learner.end(1.0 if luck < np.tanh(odds / 2) else -1.0, False)
            regrets.append(float(np.tanh(best / 2) - np.tanh(odds / 2)))
        return regrets


MATCHES = [
    Match("linear-0", linear, 2, 4, 0, terrain=0.5),
    Match("linear-12", linear, 3, 3, 12),
    Match("local-0", local, 2, 4, 0),
    Match("local-6-shown", local, 3, 4, 6, shown=True),
    Match("threshold-0", threshold, 3, 3, 0, terrain=0.5),
    Match("threshold-12", threshold, 2, 4, 12),
    Match("symbol-8", flat, 2, 5, 8, terrain=2.0),
    Match("linear-4-shown", linear, 2, 6, 4, terrain=1.0, shown=True),
    Match("local-12", local, 2, 3, 12, terrain=0.5),
    Match("bands-4", bands, 2, 4, 4),
    Match("rules-8", rules, 3, 4, 8),
]
