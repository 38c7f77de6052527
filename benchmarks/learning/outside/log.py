"""What the plain learners share: a log of transitions, and λ-returns over it."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from casemate_games.adapters import Game, Situation

DISCOUNT = 0.99
GOES_ON, ENDED, TRUNCATED = range(3)


class Encoder:
    """Numbers in [-1, 1], and an indicator for each value of a symbol."""

    def __init__(self, game: Game) -> None:
        self.numbers, self.symbols, self.size = {}, {}, 0
        for name, feature in game.features.items():
            if feature["type"] == "number":
                self.numbers[name] = (self.size, *feature["range"])
            else:
                self.symbols[name] = {value: self.size + i for i, value in enumerate(feature["values"])}
            self.size += len(feature.get("values", "x"))

    def __call__(self, situation: Situation) -> np.ndarray:
        x = np.zeros(self.size, np.float32)
        for name, (place, low, high) in self.numbers.items():
            x[place] = 2 * (situation[name] - low) / (high - low) - 1
        for name, places in self.symbols.items():
            x[places[situation[name]]] = 1
        return x


class LogLearner:
    """Plays the legal action with the highest of `values`, and calls `fit` when the log has grown enough."""

    CAPACITY = 250_000

    def __init__(self, game: Game, seed: int, growth: float) -> None:
        self.rng, self.encode = np.random.default_rng(seed), Encoder(game)
        self.actions, self.inputs, self.growth = game.actions, self.encode.size, growth
        self._situations = np.zeros((self.CAPACITY, self.inputs), np.float32)
        self._legal = np.zeros((self.CAPACITY, self.actions), bool)
        self._taken, self._ends = np.zeros(self.CAPACITY, np.int64), np.zeros(self.CAPACITY, np.int8)
        self._rewards = np.zeros(self.CAPACITY)
        self.size = self.fitted = self.matches = 0
        self.centre, self.spread = np.zeros(self.inputs, np.float32), np.ones(self.inputs, np.float32)

    def values(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self) -> None:
        raise NotImplementedError

    def begin(self) -> None:
        pass

    def choose(self, situation: Situation, legal: Sequence[int] | None) -> int:
        row = self.size
        self._situations[row] = self.encode(situation)
        self._legal[row, legal or slice(None)] = True
        values = self.values(self._situations[row]) + self.rng.random(self.actions) * 1e-9
        self._taken[row] = np.where(self._legal[row], values, -np.inf).argmax()
        self.size += 1
        return int(self._taken[row])

    def report(self, reward: float, opponent_action: str | None) -> None:
        self._rewards[self.size - 1] = reward

    def end(self, truncated: bool) -> None:
        self._ends[self.size - 1] = TRUNCATED if truncated else ENDED
        self.matches += 1
        if self.size > self.fitted * self.growth:
            logged = (self._situations, self._legal, self._taken, self._rewards, self._ends)
            self.situations, self.legal, self.taken, self.rewards, self.ends = (
                x[: self.size] for x in logged
            )
            self.fit()
            self.fitted = self.size

    def restandardise(self) -> None:
        self.centre = self.situations.mean(axis=0)
        self.spread = np.sqrt(self.situations.var(axis=0) + 0.01 + 1 / self.size).astype(np.float32)

    def standardised(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centre) / self.spread

    @property
    def is_sequential(self) -> bool:
        return bool((self.ends == GOES_ON).any())

    @property
    def largest_reward(self) -> float:
        return max(np.abs(self.rewards).max(), 1e-3)

    def targets(self, values: np.ndarray, decay: float) -> np.ndarray:
        """λ-returns, with the values clipped to about the returns seen, since least squares can diverge."""
        zeros = np.zeros(self.size)
        seen = lambda_returns(zeros, zeros, self.rewards, self.ends, 1.0)
        endless = self.rewards.mean() / (1 - DISCOUNT) if (self.ends == TRUNCATED).any() else 0
        low = min(seen.min(), endless) - 0.1 * self.largest_reward
        high = max(seen.max(), endless) + 0.3 * self.largest_reward
        best = np.where(self.legal, values, -np.inf).max(axis=1).clip(low, high)
        taken = values[np.arange(self.size), self.taken].clip(low, high)
        return lambda_returns(best, taken, self.rewards, self.ends, decay)


@njit(cache=True)
def lambda_returns(
    best: np.ndarray, taken: np.ndarray, rewards: np.ndarray, ends: np.ndarray, decay: float
) -> np.ndarray:
    """Halfway between Peng's Q(λ) (Peng and Williams, 1996) and Q*(λ) (Harutyunyan et al., 2016).

    `best` and `taken` are the values of each row's best action and of the one played.
    """
    returns = np.zeros(len(rewards))
    for i in range(len(rewards) - 1, -1, -1):
        if ends[i] == ENDED:
            returns[i] = rewards[i]
        elif ends[i] == TRUNCATED:
            returns[i] = taken[i]
        else:
            surprise = returns[i + 1] - (best[i + 1] + taken[i + 1]) / 2
            returns[i] = rewards[i] + DISCOUNT * (best[i + 1] + decay * surprise)
    return returns
