"""What a fit gives: values, their uncertainty, and how to explore."""

from dataclasses import dataclass

import numpy as np

from casemate_server.learning.default import linear
from casemate_server.learning.default.linear import Linear
from casemate_server.learning.protocol import Floats, Ints, Scores, Step


@dataclass(frozen=True)
class ExplorationConfig:
    # In standard errors: what is added to a value, and the spread of the draw.
    optimism: float = 0.5
    spread: float = 0.5
    untried: float = 0.5


class Blank:
    """The model of a case base that has not been played."""

    def __init__(self, value: float, scale: float) -> None:
        self.value, self.scale = value, scale

    def score(self, goal: int, points: Floats, plans: Ints, seed: int | None = None) -> Scores:
        ones = np.ones((len(points), len(plans)))
        return Scores(self.value * ones, self.scale * ones, 0 * ones)

    def observe(self, step: Step, previous: Step | None) -> None:
        pass

    def finish(self, steps: list[Step], final_reward: float, truncated: bool) -> None:
        pass


class Fitted(Blank):
    def __init__(
        self, model: Linear, scale: float, bounds: tuple[float, float], config: ExplorationConfig
    ) -> None:
        self.linear, self.scale, self.bounds, self.config = model, scale, bounds, config

    def score(self, goal: int, points: Floats, plans: Ints, seed: int | None = None) -> Scores:
        model, config = self.linear, self.config
        out = np.empty((4, len(points), len(plans)))
        linear.predict(
            model.basis.at(points),
            model.own_terms,
            model.blocks[goal][plans],
            model.weights,
            model.covariances,
            model.counts,
            0,
            out,
        )
        mean, variance, count, _ = out
        error = np.sqrt(variance + config.untried * model.unit[goal] / (1 + count) ** 2) * self.scale
        value = np.clip(mean, *self.bounds) * self.scale
        return Scores(value, error, count, mean * self.scale + config.optimism * error, config.spread * error)
