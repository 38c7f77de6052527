"""What a fit gives: values, their uncertainty, and how to explore."""

from dataclasses import dataclass

import numpy as np

from casemate_server.learning.default import linear
from casemate_server.learning.default import table as at
from casemate_server.learning.default.change import ChangeConfig
from casemate_server.learning.default.linear import Linear, kalman_step
from casemate_server.learning.default.scoring import score_plans
from casemate_server.learning.default.table import Table
from casemate_server.learning.protocol import Floats, Ints, Scores, Step

# The returns of a longer branch are too noisy to learn from before the next fit.
_SHORT = 4
# Until the next fit, no reward counts for more than this many of the largest that the fit saw.
_LARGEST = 100.0
# For each branch's seed, a normal number for each plan.
_HELD = np.random.default_rng(0).normal(size=(509, 127))


@dataclass(frozen=True)
class ExplorationConfig:
    # In standard errors of a plan's own value: what is added to it, the spread of each decision's draw,
    # and that of the draw which a branch keeps.
    optimism: float = 1.5
    spread: float = 0.2
    held: float = 0.1
    # A branch explores at every decision, so the first two are divided by these powers of their number.
    optimism_power: float = 1.2
    spread_power: float = 0.3
    # Among many plans, exploring pays less (Bayati and others, 2020). With this many, it is halved.
    many_plans: float = 100.0
    # Play that follows from the situation alone cannot tell a plan's effect from the situation's. So this
    # share of the best plan's usual lead is added to the spread, and a clear choice stays clear. It is
    # halved in branches of `dither_length` decisions, and again after `dither_lasts` of them.
    dither: float = 0.7
    dither_length: float = 100.0
    dither_lasts: float = 100.0
    # The spread, in largest rewards, when all play has stalled and nothing has been gained yet. It falls to
    # a quarter after this many losses, since some games are only about surviving.
    search: float = 1.0
    search_lasts: float = 20.0
    # The extra variance of a plan that has not been tried, relative to the variance of outcomes.
    untried: float = 0.5
    # A situation, or a goal, is familiar once it has come up this many times for each plan.
    familiar: float = 10.0
    # Away from where a plan was played, its standard error grows. Its value is lowered by this share of
    # that growth, so that frozen play prefers a proven plan to a guess (Jin, Yang and Wang, 2021).
    caution: float = 0.6


class Blank:
    """The model of a case base that has not been played."""

    def __init__(self, value: float, scale: float) -> None:
        self.value, self.scale = float(value), float(scale)

    def score(self, goal: int, points: Floats, plans: Ints, seed: int | None = None) -> Scores:
        shape = len(points), len(plans)
        return Scores(np.full(shape, self.value), np.full(shape, self.scale), np.zeros(shape))

    def observe(self, step: Step, previous: Step | None) -> None:
        pass

    def finish(self, steps: list[Step], final_reward: float, truncated: bool) -> None:
        pass


class Fitted:
    def __init__(
        self, model: Linear, table: Table | None, scale: float, bounds: tuple[float, float],
        lengths: Floats, dither: Floats, config: ExplorationConfig, change: ChangeConfig,
    ) -> None:  # fmt: skip
        """By goal: `lengths` says how often a branch decides on it, and `dither` is added to every spread."""
        self.linear, self.table, self.scale, self.change = model, table, scale, change
        mixed = (table.trust, table.independence, table.noise, table.variance) if table else (0, 0, 1, 0)
        shared = scale, *bounds, *mixed, config.untried, config.familiar, config.caution
        common = np.tile(shared, (len(lengths), 1))
        optimism, spread = (
            config.optimism / lengths**config.optimism_power,
            config.spread / lengths**config.spread_power,
        )
        crowding = 1 + np.array([len(each) for each in model.counts]) / config.many_plans
        optimism, spread = optimism / crowding, spread / crowding
        # In short matches all the chance is in the spread, where the logged probabilities account for it.
        held = config.held * np.maximum(1 - _SHORT / lengths, 0)
        maturity = [each.sum() / (each.sum() + config.familiar * len(each) + 1e-9) for each in model.counts]
        self.settings = np.column_stack([model.goals, common, optimism, spread, held, maturity, dither])
        self.cells = table.cells if table else np.zeros((1, 1, 1))
        self.scratch = np.empty(len(model.own_terms), np.float32)
        # The table is kept current only while it has a say.
        self.live = table if table and table.trust else None
        self.shortfall = 0.0

    def score(self, goal: int, points: Floats, plans: Ints, seed: int | None = None) -> Scores:
        model, out = self.linear, np.empty((5, len(points), len(plans)))
        situations = self.table.find(goal, points) if self.table else np.zeros(len(points), np.int64)
        terms, plans = np.ascontiguousarray(model.basis.at(points).T), np.ascontiguousarray(plans, np.int64)
        score_plans(
            terms, plans, model.blocks[goal], model.counts[goal], model.own_terms, model.weights,
            model.covariances, situations, self.cells, _HELD[(seed or 0) % len(_HELD)],
            self.settings[goal], self.scratch, out,
        )  # fmt: skip
        return Scores(out[0], out[1], out[2], out[3], out[4])

    def observe(self, step: Step, previous: Step | None) -> None:
        self.linear.counts[step.goal][step.plan] += 1
        if self.live and (number := self._situation(self.live, step)):
            self.live.cells[number, step.plan, at.PENDING] += 1
            before = self._situation(self.live, previous) if previous else 0
            if previous and before:
                self.live.add_outcome(
                    before, previous.plan, self._scaled(previous.reward), previous.discount, number
                )
            self.live.back_up(np.array([number, before, number] if before else [number]))

    def finish(self, steps: list[Step], final_reward: float, truncated: bool) -> None:
        if not steps:
            return
        last = steps[-1]
        if self.live and (number := self._situation(self.live, last)):
            if truncated:
                self.live.settle(number, last.plan)
            else:
                self.live.add_outcome(number, last.plan, self._scaled(last.reward + final_reward), 0.0, 0)
            self.live.back_up(np.array([number]))
        if not truncated:
            self._learn_returns(
                steps if len(steps) <= _SHORT else steps[-1:], final_reward, len(steps) <= _SHORT
            )

    def _learn_returns(self, steps: list[Step], final_reward: float, whole: bool) -> None:
        model, onward = self.linear, self._scaled(final_reward)
        terms = model.basis.at(np.array([step.point for step in steps])).T
        for place, (step, point) in enumerate(zip(steps[::-1], terms[::-1], strict=True)):
            onward = self._scaled(step.reward) + (step.discount if place else 1.0) * onward
            block, noise = model.blocks[step.goal][step.plan], model.goals[step.goal, linear.NOISE]
            error = onward - model.weights[block, linear.MEAN] @ point
            if not place:
                self._watch(error / np.sqrt(noise + model.goals[step.goal, linear.COMMON]))
            if block < model.played and whole:
                kalman_step(model, block, point, error, noise)

    def _watch(self, error: float) -> None:
        """Page's CUSUM test (1954) for results that fall short. An alarm makes every level uncertain."""
        self.shortfall = max(self.shortfall - max(error, -3.0) - self.change.allowance, 0.0)
        if self.shortfall > self.change.threshold:
            self.shortfall = 0.0
            for goal, blocks in enumerate(self.linear.blocks):
                self.linear.covariances[blocks, 0, 0] += self.linear.goals[goal, linear.UNIT] / 4

    def _scaled(self, reward: float) -> float:
        return min(max(reward, -_LARGEST * self.scale), _LARGEST * self.scale) / self.scale

    def _situation(self, table: Table, step: Step) -> int:
        number = int(table.find(step.goal, step.point[None])[0])
        if not number:
            number = table.add_situation(
                step.goal, step.point, self.linear.means(step.goal, step.point[None])[0]
            )
        if number:
            table.cells[number, step.offered, at.OFFERED] = 1
        return number
