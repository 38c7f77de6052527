"""A plain learner: Sarsa(λ) on hashed tiles (Sutton and Barto, 2018, section 12.7), with one setting."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from benchmarks.learning.outside.log import DISCOUNT, Encoder

from casemate_games.adapters import Game, Situation

_TILINGS, _INPUTS_PER_TILING, _BINS, _WEIGHTS, _TRACE_LENGTH = 16, 4, 4, 2**18, 12


class Tiles:
    def __init__(
        self, game: Game, seed: int, rate: float = 0.2, decay: float = 0.8, epsilon: float = 0.03
    ) -> None:
        self.rng, self.encode = np.random.default_rng(seed), Encoder(game)
        self.rate, self.decay, self.epsilon, self.actions = rate, decay, epsilon, game.actions
        shape = (_TILINGS, self.encode.size)
        self.offsets = self.rng.random(shape)
        self.hashes = self.rng.integers(1, 2**20, shape)
        self.hashes *= self.rng.random(shape).argsort(axis=1) < _INPUTS_PER_TILING
        self.bases = self.rng.integers(0, 2**20, _TILINGS)
        self.weights = np.zeros((_WEIGHTS, game.actions))

    def begin(self) -> None:
        self.trace: deque[tuple[np.ndarray, int]] = deque(maxlen=_TRACE_LENGTH)

    def choose(self, situation: Situation, legal: Sequence[int] | None) -> int:
        bins = np.floor((self.encode(situation) + 1) / 2 * _BINS + self.offsets).astype(np.int64)
        tiles = ((bins * self.hashes).sum(axis=1) + self.bases) % _WEIGHTS
        values = self.weights[tiles].sum(axis=0)
        ranks = self.rng.random(self.actions) if self.rng.random() < self.epsilon else values
        ranks = ranks + self.rng.random(self.actions) * 1e-9
        action = max(legal or range(self.actions), key=ranks.__getitem__)
        if self.trace:
            self._learn(self.reward + DISCOUNT * values[action])
        self.trace.appendleft((tiles, action))
        return action

    def _learn(self, target: float) -> None:
        step = (target - self.weights[self.trace[0]].sum()) * self.rate / _TILINGS
        for used in self.trace:
            self.weights[used] += step
            step *= DISCOUNT * self.decay

    def report(self, reward: float, opponent_action: str | None) -> None:
        self.reward = reward

    def end(self, truncated: bool) -> None:
        if not truncated:
            self._learn(self.reward)
