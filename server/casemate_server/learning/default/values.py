"""Fitted policy iteration, with a plan's advantage split by how soon it shows.

A plan's value is the situation's value plus three regressions, after advantage updating (Baird, 1993) and
TD(Δ) (Romoff and others, 2019): on the reward at once, on the change in the situation's value, and on what
later decisions earned beyond their own values. Each has its own noise and its own evidence, so a clear
early effect is not drowned by a noisy later one, and a later one counts once the data show it.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.effects import Effects, look_ahead
from casemate_server.learning.default.regression import Regression, RegressionConfig, Weights
from casemate_server.learning.default.relevance import OWN, SHARED, Design, RelevanceConfig, find_prior
from casemate_server.learning.default.returns import discounted_sums
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.protocol import Floats


@dataclass(frozen=True)
class ValuesConfig:
    # λ, for the situations' values and for the later effects.
    trace_decay: float = 0.75
    later_decay: float = 0.9
    evaluations: int = 2
    improvements: int = 3
    # The share of what a decision lost against the best plan that is added back to earlier returns.
    correction: float = 0.3
    # Every group of terms has at least this prior variance in the situations' values, relative to theirs.
    least_variance: float = 0.02
    vinfl: float = 0.0
    later: bool = True
    later_unit: float = 1.0
    later_in_loop: bool = True
    missed_power: float = 2.0
    samples: int = 6
    novelty: float = 0.2
    novelty_decay: float = 0.9
    own_scale: float = 1.0
    refit: bool = True


class Part(NamedTuple):
    regression: Regression
    weights: Weights


class Values(NamedTuple):
    # None if no decision follows another.
    situations: Part | None
    advantages: list[Part]
    # By block and term: what the plan's effect on the features adds.
    lookahead: Floats
    # By block, sample and term: what the advantages would gain under other likely values of situations.
    samples: Floats
    # By row: what the regressions miss of the next step; and the plan's later effect, and what that misses.
    errors: Floats
    later: Floats
    later_errors: Floats


class PolicyIteration:
    def __init__(
        self, rows: Rows, design: Design, effects: list[Effects], bounds: tuple[float, float],
        config: ValuesConfig, relevance: RelevanceConfig, sizes: RegressionConfig,
    ) -> None:  # fmt: skip
        self.rows, self.design, self.effects, self.bounds = rows, design, effects, bounds
        self.config, self.relevance, self.sizes = config, relevance, sizes
        # A row after which nothing is known teaches only its reward.
        self.known = ~rows.truncated
        self.followed = design._replace(weight=design.weight * self.known)
        # It counts only for a plan that has nothing better, since it may be the last of its match.
        alone = np.bincount(rows.blocks.of_row, self.followed.weight)[rows.blocks.of_row] == 0
        self.paid = design._replace(weight=design.weight * (self.known | alone))
        on_the_way = ~rows.terminal & (self.paid.weight > 0)
        # What a last decision is paid beyond the usual is the result of the match, and not its own reward.
        usual = rows.reward[on_the_way & self.known].mean() if (on_the_way & self.known).any() else 0.0
        self.at_once = np.where(on_the_way, rows.reward, usual)
        if np.ptp(self.at_once) < 1e-9 and self.known.any():
            self.at_once[:] = 0
        self.value = np.zeros(len(rows.reward))
        # By block, how far the effects' predictions are believed.
        self.credit = np.ones(len(rows.goal))
        self.missed = np.ones(len(rows.blocks.goal_edges) - 1)
        self.parts: dict[str, Part] = {}
        # For each part: by row, what the plans share, and what each plan adds.
        self.shared: dict[str, Floats] = {}
        self.own: dict[str, Floats] = {}

    def run(self, returns: Floats) -> Values:
        """`returns` are the Monte Carlo returns, from which it starts."""
        rows, config, nothing = self.rows, self.config, np.zeros(len(returns))
        lookahead = np.zeros((len(rows.goal), len(self.design.values)))
        if self.at_once.any():
            self._regress("reward", self.paid, self.at_once, np.abs(self.at_once).max())
        if not rows.discount.any():
            self._regress("change", self.followed, self._change(), 1.0)
            errors = (rows.reward - self._chosen()) * self.known
            return Values(
                None, list(self.parts.values()), lookahead, lookahead[:, None], errors, nothing, nothing
            )

        critic = self._critic(returns)
        situations = self._evaluate(critic, returns)
        for _ in range(config.evaluations):
            errors = (self.at_once + self._change()) * self.known
            situations = self._evaluate(
                critic, self.value + discounted_sums(rows, errors, config.trace_decay)
            )
        if config.refit:
            target = self.value + discounted_sums(rows, (self.at_once + self._change()) * self.known, config.trace_decay)
            critic = self._critic(target)
            situations = self._evaluate(critic, target)
        if self.effects:
            self._weigh_effects(situations)
        for left in range(config.improvements, -1, -1):
            change = self._change()
            if self.effects:
                lookahead = self._look_ahead(situations.weights.shared, critic)[:, 0]
                self.own["effects"] = rows.by_plan(lookahead, self.design.values)
            self._regress("change", self.followed, change - self._chosen("effects"), 1.0)
            errors = (self.at_once + change - self._chosen("reward", "effects", "change")) * self.known
            later = nothing
            if config.later and (config.later_in_loop or not left):
                later = (
                    rows.discount
                    * self._gains(errors, config.later_decay, config.later_decay)[rows.following]
                )
                self._regress(
                    "later", self.followed, later, 0.0, config.later_unit * (np.mean(errors**2) + 1e-9)
                )
            if left:
                situations = self._evaluate(critic, self.value + self._gains(errors, config.trace_decay, 1.0))
        effect = self._chosen("later")
        return Values(
            situations, list(self.parts.values()), lookahead, self._samples(critic), errors,
            effect - self.shared.get("later", nothing), (later - effect) * self.known,
        )  # fmt: skip

    def _critic(self, returns: Floats) -> Regression:
        whole = self.followed._replace(blocks=self.rows.blocks.whole_goals())
        prior = find_prior(whole, returns, self.relevance, 1.0)
        prior.variances[:, SHARED] += (
            self.config.least_variance * (prior.unit * (1 - 1 / prior.inflation))[:, None] * whole.candidates.shares
        )
        return Regression(
            whole, prior._replace(inflation=prior.inflation**self.config.vinfl), self.sizes, with_own=False
        )

    def _evaluate(self, critic: Regression, target: Floats) -> Part:
        weights = critic.solve(np.clip(target, *self.bounds)[None])
        self.value = critic.predict(weights.shared)[0]
        return Part(critic, weights)

    def _change(self) -> Floats:
        """From each situation's value to the next one's, or to the result of the match."""
        rows = self.rows
        onward = rows.discount * np.clip(self.value, *self.bounds)[rows.following]
        return (rows.reward - self.at_once + onward - self.value) * self.known

    def _regress(
        self, name: str, design: Design, target: Floats, surprise: float, most: float = np.inf
    ) -> None:
        if name in self.parts:
            regression = self.parts[name].regression
        else:
            prior = find_prior(design, target, self.relevance, surprise, most)
            if name != "reward":
                prior.variances[:, OWN] *= np.maximum(self.missed**self.config.missed_power * np.where(self.missed < 0.9, self.config.own_scale, 1), 1e-3)[:, None]
            regression = Regression(design, prior, self.sizes)
        weights = regression.solve(target[None])
        self.parts[name] = Part(regression, weights)
        self.shared[name] = regression.predict(weights.shared)[0]
        self.own[name] = self.rows.by_plan(weights.own[:, 0], regression.values)

    def _chosen(self, *names: str) -> Floats:
        """The sum of those parts, or of all, for each row's chosen plan."""
        total = np.zeros(len(self.value))
        for name in names or self.own:
            if name in self.own:
                total += self.own[name].take(self.rows.chosen) + self.shared.get(name, 0.0)
        return total

    def _gains(self, errors: Floats, decay: float, trust: float) -> Floats:
        """How far the λ-return of better play lies above each situation's value."""
        own = sum(self.own.values())
        lost = self.rows.best(own) - own.take(self.rows.chosen)
        chosen = self._chosen()
        regained = self.config.correction * np.clip(self.bounds[1] - self.value - chosen, 0, lost)
        gains = (chosen + regained + trust * (errors - self._chosen("later"))) * self.known
        return discounted_sums(self.rows, gains, decay)

    def _look_ahead(self, shared: Floats, critic: Regression) -> Floats:
        weights = np.zeros((*shared.shape[:2], len(self.design.values)))
        weights[:, :, critic.terms] = shared
        return look_ahead(self.effects, self.rows.blocks, weights) * self.credit[:, None, None]

    def _weigh_effects(self, situations: Part) -> None:
        """The slope of the real changes in value on those that the effects predict, given the situation."""
        rows, critic = self.rows, situations.regression
        predicted = rows.by_plan(
            self._look_ahead(situations.weights.shared, critic)[:, 0], self.design.values
        )
        both = np.array([predicted.take(rows.chosen), self._change()])
        both *= rows.discount > 0
        both -= critic.predict(critic.solve(both).shared)
        weighted = both * self.design.weight * (rows.discount > 0)
        square, product, total = (rows.blocks.sum_by_goal(weighted[i] * both[j]) for i, j in ((0, 0), (0, 1), (1, 1)))
        slope = np.clip(product / (square + 1e-300), 0, 1)
        self.credit = slope[rows.blocks.goal]
        self.missed = 1 - slope * (2 * product - slope * square) / (total + 1e-300)

    def _novelty(self, critic: Regression) -> Floats:
        """The weights of a value that is high where play is about to meet situations whose values are uncertain.

        This is the elliptical bonus of Jin and others (2020), averaged over the next steps.
        """
        rows, decay, errors = self.rows, self.config.novelty_decay, np.empty(len(self.value))
        for root, (start, stop) in zip(
            critic.root.astype(np.float32), pairwise(rows.blocks.goal_rows.tolist()), strict=True
        ):
            whitened = root @ critic.values[:, start:stop]
            errors[start:stop] = np.sqrt(np.einsum("ij,ij->j", whitened, whitened))
        errors /= np.sqrt(critic.noise)[rows.blocks.goal_of_row]
        ahead = discounted_sums(rows, errors * np.where(rows.discount > 0, 1 - decay, 1), decay)
        return critic.solve(ahead[None]).shared * self.config.novelty

    def _samples(self, critic: Regression) -> Floats:
        """Randomised value functions (Osband and others, 2016), as deviations from the mean."""
        rows, change = self.rows, self.parts["change"].regression
        normal = np.random.default_rng(len(self.value)).normal(size=(self.config.samples, len(critic.terms)))
        shared = np.concatenate([self._novelty(critic), normal @ critic.root], axis=1)
        values = critic.predict(shared)
        targets = rows.discount * values[:, rows.following] - values
        found = self._look_ahead(shared, critic)
        for sample, target in enumerate(targets if self.effects else ()):
            target -= rows.by_plan(found[:, sample], self.design.values).take(rows.chosen)
        found[:, :, change.terms[: change.size]] += change.solve(targets).own
        return found
