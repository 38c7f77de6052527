"""Matches of ten rounds, each with a noisy reward of its own. No feature shows which round it is."""

from typing import Any

import numpy as np
from benchmarks.learning.tasks import Learner


class Rounds:
    name, episodes, reward_range = "rounds", 300, (-1.0, 1.0)

    def __init__(self) -> None:
        self.features: dict[str, Any] = {f"x{i}": {"type": "number", "range": [0, 1]} for i in range(6)}
        self.plans = {"G": "abcd"}

    def play(self, learner: Learner, seed: int) -> list[float]:
        """Each plan likes one feature."""
        rng, regrets = np.random.default_rng(seed), []
        for rounds in rng.random((self.episodes, 10, len(self.features))):
            regret = 0.0
            for x in rounds:
                liked = x[learner.choose("G", dict(zip(self.features, x.tolist(), strict=True)))]
                learner.reward(float(np.clip(liked - 0.5 + 0.3 * rng.normal(), -1, 1)))
                regret += x[:4].max() - liked
            learner.end(0.0, False)
            regrets.append(regret)
        return regrets
