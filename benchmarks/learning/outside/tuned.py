"""Two peers that pick the best of a grid of settings for each game."""

import itertools
import random
from collections.abc import Sequence

import numpy as np
from benchmarks.learning.outside.log import DISCOUNT
from benchmarks.learning.peers import credit, grid

from casemate_games.adapters import Game, Situation


class TileCodedSarsa:
    """Sarsa(λ) with replacing traces on hashed tile coding (Sutton and Barto, 2018, sections 9.5.4 and 12.7).

    A tiling covers `span` features, drawn at random, and cuts each number into `bins`. ε halves every
    `half_life` decisions. With no ε it explores by an optimistic start, at `start` times the highest reward.
    """

    _SHAPES = (*grid(span=[1, 3], bins=[6]), *grid(span=[6], bins=[3, 8]), {"span": 64, "bins": 5})
    _RULES = (
        *grid(rate=[0.1, 0.4], epsilon=[0.0, 0.2], decay=[0.9]),
        {"rate": 0.3, "epsilon": 0.05, "decay": 0.5},
        {"rate": 0.4, "epsilon": 0.0, "decay": 0.8, "start": 40},
        {"rate": 0.4, "epsilon": 0.0, "decay": 0.8, "start": 5},
        {"rate": 0.05, "epsilon": 0.2, "decay": 0.8, "half_life": 1500},
    )
    GRID = tuple(shape | rule for shape, rule in itertools.product(_SHAPES, _RULES))
    _WEIGHTS, _LONGEST_MATCH = 2**18, 1000

    def __init__(
        self,
        game: Game,
        seed: int,
        span: int,
        bins: int,
        rate: float,
        epsilon: float,
        decay: float,
        start: float = 1,
        half_life: int = 500,
    ) -> None:
        rng, self.chance = np.random.default_rng(seed), random.Random(seed + 1)
        features = list(game.features.values())
        tilings = 16 if span >= len(features) else max(32, len(features))
        self.codes = [{value: i for i, value in enumerate(each.get("values", ()))} for each in features]
        self.low, high = np.array([each.get("range", (0, bins)) for each in features], float).T
        self.scale = bins / (high - self.low)
        # Offsets under 1 leave a symbol's code whole.
        self.offsets = rng.permuted(np.tile(np.arange(tilings)[:, None] / tilings, len(features)), axis=0)
        order = rng.random(self.offsets.shape)
        order[np.arange(tilings), np.arange(tilings) % len(features)] = -1
        self.hashes = rng.integers(1, 2**30, order.shape) * (order.argsort(axis=1).argsort(axis=1) < span)
        self.bases = rng.integers(0, 2**30, tilings)
        self.weights = np.full(
            (self._WEIGHTS, game.actions), 0 if epsilon else start * game.reward_range[1] / tilings, float
        )
        self.rate, self.epsilon, self.decay = rate / tilings, epsilon, decay * DISCOUNT
        self.cooling = 0.5 ** (1 / half_life)
        self.memory = int(np.log(0.02) / np.log(self.decay))
        self.used = np.zeros((self._LONGEST_MATCH, tilings), np.int64)
        self.taken = np.zeros(self._LONGEST_MATCH, np.int64)

    def begin(self) -> None:
        self.steps = 0

    def choose(self, situation: Situation, legal: Sequence[int] | None) -> int:
        x = [
            codes[value] if codes else value
            for codes, value in zip(self.codes, situation.values(), strict=True)
        ]
        bins = np.floor((x - self.low) * self.scale + self.offsets).astype(np.int64)
        tiles = ((bins * self.hashes).sum(axis=1) + self.bases) % self._WEIGHTS
        values = self.weights[tiles].sum(axis=0).tolist()
        choices = legal or range(len(values))
        if self.chance.random() >= self.epsilon:
            best = max(values[action] for action in choices)
            choices = [action for action in choices if values[action] == best]
        action = self.chance.choice(choices)
        if self.steps:
            self._learn(self.reward + DISCOUNT * values[action])
        self.used[self.steps], self.taken[self.steps] = tiles, action
        self.steps += 1
        self.epsilon *= self.cooling
        return action

    def _learn(self, target: float) -> None:
        last, recent = self.steps - 1, slice(max(0, self.steps - self.memory), self.steps)
        error = target - self.weights[self.used[last], self.taken[last]].sum()
        credit(self.weights, self.used[recent], self.taken[recent], self.rate * error, self.decay)

    def report(self, reward: float, opponent_action: str | None) -> None:
        self.reward = reward

    def end(self, truncated: bool) -> None:
        if not truncated:
            self._learn(self.reward)


class VowpalWabbit:
    """Its contextual bandit, with situation-by-action interactions, taught each decision's discounted return.

    Returns are standardised. With `bins`, a number is also given as the indicator of its bin.
    """

    _SQUARE_CB = ("--squarecb --gamma_scale 30", "--squarecb --gamma_scale 300")
    GRID = grid(options=_SQUARE_CB, rate=[0.05, 0.5], bins=[0, 8])
    GRID += grid(options=["--epsilon 0.05"], rate=[0.15], bins=[0, 8])
    GRID += grid(options=[f"{_SQUARE_CB[0]} --cubic ssa"], rate=[0.05, 0.3], bins=[8])

    def __init__(self, game: Game, seed: int, options: str, rate: float, bins: int) -> None:
        from vowpalwabbit import Workspace

        self.model = Workspace(f"--cb_explore_adf -q sa --quiet {options} -l {rate}")
        self.game, self.bins, self.chance = game, bins, random.Random(seed + 1)
        self.moments = np.zeros(3)

    def begin(self) -> None:
        self.made: list[tuple[list[str], int, float]] = []
        self.rewards: list[float] = []

    def _terms(self, name: str, value: float | str) -> str:
        if isinstance(value, str):
            return f"{name}={value}"
        low, high = self.game.features[name]["range"]
        share = (value - low) / (high - low)
        return f"{name}:{2 * share - 1:.4f}" + (f" {name}@{int(share * self.bins)}" if self.bins else "")

    def choose(self, situation: Situation, legal: Sequence[int] | None) -> int:
        actions = legal or range(self.game.actions)
        shared = " ".join(self._terms(*each) for each in situation.items())
        lines = [f"shared |s {shared}", *(f"|a a{action}" for action in actions)]
        chances = self.model.predict(lines)
        [place] = self.chance.choices(range(len(chances)), chances)
        self.made.append((lines, place + 1, chances[place]))
        return actions[place]

    def report(self, reward: float, opponent_action: str | None) -> None:
        self.rewards.append(reward)

    def end(self, truncated: bool) -> None:
        returns = np.array(self.rewards, float)
        for i in reversed(range(len(returns) - 1)):
            returns[i] += DISCOUNT * returns[i + 1]
        self.moments += len(returns), returns.sum(), returns @ returns
        _, mean, square = self.moments / self.moments[0]
        costs = (mean - returns) / np.sqrt(max(square - mean**2, 1e-9))
        for (lines, line, chance), cost in zip(self.made, costs, strict=True):
            lines[line] = f"0:{cost:.4f}:{chance} {lines[line]}"
            self.model.learn(lines)
