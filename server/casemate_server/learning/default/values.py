"""Fitted policy iteration, with a plan's advantage split by how soon it shows.

A plan's value is the situation's value plus three regressions, after advantage updating (Baird, 1993) and
TD(Δ) (Romoff and others, 2019): on the reward at once, on the change in the situation's value, and on what
later decisions earned beyond their own values. Each has its own noise and its own evidence, so a clear
early effect is not drowned by a noisy later one, and a later one counts once the data show it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.coordinate_ascent import OWN, SHARED
from casemate_server.learning.default.effects import Effects, look_ahead
from casemate_server.learning.default.regression import Regression, RegressionConfig, Weights
from casemate_server.learning.default.relevance import Design, RelevanceConfig, find_prior
from casemate_server.learning.default.returns import discounted_sums
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.protocol import Floats, Singles

REWARD, EFFECTS, CHANGE, LATER = range(4)


@dataclass(frozen=True)
class ValuesConfig:
    # λ, for the situations' values and for the later effects. With 0 for the latter, they are left out.
    trace_decay: float = 0.7
    later_decay: float = 0.9
    # Rounds that evaluate play as it was.
    evaluations: int = 2
    # Rounds that improve on it, and the share of what a decision lost against the best plan that is added
    # back to earlier returns. Each is given where the effects explain no change in value, and all of it.
    improvements: tuple[int, int] = (2, 10)
    corrections: tuple[float, float] = (0.25, 0.95)
    # Errors that run in streaks hide the evidence for terms. Each group then has at least this variance.
    least_variance: float = 0.03
    # For that, a streak lasts at least this share of a branch.
    least_streak: float = 0.125
    # The power of the streaks' length by which the situations' values are shrunk.
    streak_power: float = 0.25
    # A plan's later effects have the prior variance of one step's error, times this.
    later_variance: float = 1.0
    # For every so many steps of a branch, a plan's other effects shrink to the share that its moves miss.
    indirect_steps: float = 4.0
    least_direct: float = 0.003
    # Putting off a loss for ever teaches nothing. The bonus below grows by this where all play has stalled.
    stalling: float = 3.0
    # The exploration bonus for unfamiliar situations, in largest rewards, and how far ahead it looks.
    novelty: float = 0.2
    novelty_decay: float = 0.9
    # After this many matches, play trusts what a plan does to the future as much as its own reward.
    short_horizon: float = 25.0


class Part(NamedTuple):
    regression: Regression
    weights: Weights


class Values(NamedTuple):
    # None if no decision follows another.
    situations: Part | None
    advantages: dict[int, Part]
    # By block and term: what the plan's effect on the features adds to its value, and its exploration bonus.
    lookahead: Floats
    bonus: Floats
    # By row, what the regressions miss: of the next step, and of the later ones.
    errors: Floats
    later_errors: Floats
    # By goal, the variance that the situations' values add to every plan's.
    doubt: Floats
    # By goal, the median lead of the best plan over the mean of those on offer.
    lead: Floats


class PolicyIteration:
    def __init__(
        self, rows: Rows, design: Design, effects: list[Effects], bounds: tuple[float, float],
        config: ValuesConfig, relevance: RelevanceConfig, sizes: RegressionConfig,
    ) -> None:  # fmt: skip
        self.rows, self.design, self.effects, self.bounds = rows, design, effects, bounds
        self.config, self.relevance, self.sizes = config, relevance, sizes
        self.known = ~rows.truncated
        self.followed = design._replace(weight=design.weight * self.known)
        # A row after which nothing is known may be the last of its match. It teaches its reward only to
        # a plan that has nothing better.
        alone = np.bincount(rows.blocks.of_row, self.followed.weight)[rows.blocks.of_row] == 0
        self.paid = design._replace(weight=design.weight * (self.known | alone))
        # What a last decision is paid beyond the usual is the result of the match.
        usual = rows.reward[~rows.terminal & self.known].sum() / max(np.sum(~rows.terminal & self.known), 1)
        self.at_once = np.where(~rows.terminal & (self.paid.weight > 0), rows.reward, usual)
        if np.ptp(self.at_once) < 1e-9 and self.known.any():
            self.at_once[:] = 0
        self.value, self.lost, self.correction = np.zeros((3, len(rows.reward)))
        # By goal: how far the effects' predictions are believed, and the share of the changes that they miss.
        self.credit, self.missed, self.inflation = np.ones((3, len(rows.blocks.goal_edges) - 1))
        self.length = np.median(np.diff(np.flatnonzero(rows.discount[rows.place] == 0), prepend=-1))
        self.parts: dict[int, Part] = {}
        # For each part, by row: what each plan adds, and the chosen plan's whole share.
        self.own: dict[int, Singles] = {}
        self.chosen: dict[int, Floats] = {}

    def run(self, returns: Floats, stalled: float, tabulated: float) -> Values:
        """`returns` are the Monte Carlo returns, from which it starts.

        `stalled` is the share of play that is getting nowhere, and `tabulated` the share that a table covers.
        """
        rows, config, later = self.rows, self.config, np.zeros(len(returns))
        lookahead = np.zeros((len(rows.goal), len(self.design.values)))
        if self.at_once.any():
            self._regress(REWARD, self.paid, self.at_once, np.abs(self.at_once).max())
        if not rows.discount.any():
            self._regress(CHANGE, self.followed, self._change(), 1.0)
            errors = (rows.reward - self._sum(REWARD, CHANGE)) * self.known
            nothing = np.zeros(len(self.credit))
            return Values(None, self.parts, lookahead, lookahead, errors, later, nothing, nothing)

        critic = self._critic(returns)
        situations = self._evaluate(critic, returns)
        for _ in range(config.evaluations):
            errors = (self.at_once + self._change()) * self.known
            situations = self._evaluate(
                critic, self.value + discounted_sums(rows, errors, config.trace_decay)
            )
        if self.effects:
            self.credit, self.missed = self._weigh_effects(critic, situations.weights.shared, self._change())
        # What a decision lost is known as far as the effects explain it. A table improves on play by itself.
        known = (1 - self.missed) * (1 - tabulated)
        self.correction = np.interp(known**1.5, (0, 1), config.corrections)[rows.blocks.goal_of_row]
        for left in range(round(np.interp(known.max(), (0, 1), config.improvements)), -1, -1):
            change = self._change()
            if self.effects:
                lookahead = self._look_ahead(critic, situations.weights.shared, self.credit)
                self.own[EFFECTS] = rows.by_plan(lookahead, self.design.values)
                self.chosen[EFFECTS] = self.own[EFFECTS].take(rows.chosen).astype(np.float64)
            self._regress(CHANGE, self.followed, change - self._sum(EFFECTS), 1.0)
            errors = (self.at_once + change - self._sum(REWARD, EFFECTS, CHANGE)) * self.known
            if config.later_decay:
                later = (
                    rows.discount
                    * self._gains(errors, config.later_decay, config.later_decay)[rows.following]
                )
                self._regress(
                    LATER, self.followed, later, 0.0, config.later_variance * np.mean(errors**2) + 1e-9
                )
            if left:
                situations = self._evaluate(critic, self.value + self._gains(errors, config.trace_decay, 1.0))
        bonus = self._novelty(critic, stalled) + self._short_horizon()
        later_errors = (later - self._sum(LATER)) * self.known
        doubt, lead = self._doubt(critic), self._lead()
        return Values(situations, self.parts, lookahead, bonus, errors, later_errors, doubt, lead)

    def _critic(self, returns: Floats) -> Regression:
        whole = self.followed._replace(blocks=self.rows.blocks.whole_goals())
        prior = find_prior(whole, returns, self.relevance, 1.0)
        streak = np.maximum(prior.inflation, self.length * self.config.least_streak)
        least = self.config.least_variance * prior.unit * (1 - 1 / streak)
        prior.variances[:, SHARED] += least[:, None] * whole.candidates.shares
        # Bootstrapping takes most of the streaks out of the later targets.
        self.inflation = prior.inflation
        prior = prior._replace(inflation=prior.inflation**self.config.streak_power)
        return Regression(whole, prior, self.sizes, with_own=False)

    def _evaluate(self, critic: Regression, target: Floats) -> Part:
        weights = critic.solve(target.clip(*self.bounds))
        self.value = critic.predict(weights.shared)
        return Part(critic, weights)

    def _change(self) -> Floats:
        """From each situation's value to the next one's, or to the result of the match."""
        rows = self.rows
        onward = rows.discount * self.value.clip(*self.bounds)[rows.following]
        return np.asarray((rows.reward - self.at_once + onward - self.value) * self.known)

    def _regress(
        self, name: int, design: Design, target: Floats, surprise: float, most: float = np.inf
    ) -> None:
        if name in self.parts:
            regression = self.parts[name].regression
        else:
            prior = find_prior(design, target, self.relevance, surprise, most)
            # A goal's only plan keeps its weights as its own, so that it explores among options.
            lone = np.diff(design.blocks.goal_edges) == 1
            prior.variances[lone, :, 1:] = prior.variances[lone, ::-1, 1:]
            if name != REWARD:
                # A plan that is seen to act through the features is less likely to act in other ways too.
                prior.variances[:, OWN] *= np.maximum(
                    self.missed ** (self.length / self.config.indirect_steps), self.config.least_direct
                )[:, None]
            regression = Regression(design, prior, self.sizes)
        weights = regression.solve(target)
        self.parts[name] = Part(regression, weights)
        self.own[name] = self.rows.by_plan(weights.own, regression.values)
        self.chosen[name] = regression.predict(weights.shared) + self.own[name].take(self.rows.chosen)

    def _sum(self, *names: int) -> Floats:
        """Of those parts, for each row's chosen plan."""
        return sum((self.chosen[name] for name in names if name in self.chosen), np.zeros(len(self.value)))

    def _gains(self, errors: Floats, decay: float, trust: float) -> Floats:
        """How far the λ-return of better play lies above each situation's value."""
        own, chosen = np.add.reduce(list(self.own.values())), self._sum(*self.chosen)
        self.lost = (self.bounds[1] - self.value - chosen).clip(
            0, self.rows.best(own) - own.take(self.rows.chosen)
        )
        gains = chosen + self.correction * self.lost + trust * (errors - self._sum(LATER))
        return discounted_sums(self.rows, gains * self.known, decay)

    def _look_ahead(self, critic: Regression, shared: Floats, credit: Floats) -> Floats:
        weights = np.zeros((len(shared), len(self.design.values)))
        weights[:, critic.terms] = shared * credit[:, None]
        return look_ahead(self.effects, self.rows.blocks, weights)

    def _weigh_effects(self, critic: Regression, shared: Floats, change: Floats) -> tuple[Floats, Floats]:
        """Regresses the real changes in a value on those that the effects predict, given the situation.

        Returns, by goal, the slope and the share of the changes that is left unexplained.
        """
        rows, going_on = self.rows, self.rows.discount > 0
        predicted = rows.by_plan(self._look_ahead(critic, shared, np.ones(len(shared))), self.design.values)
        both = np.array([predicted.take(rows.chosen), change]) * going_on
        x, y = ((each - critic.predict(critic.solve(each).shared)) * going_on for each in both)
        square, product, total = (
            rows.blocks.sum_by_goal(rows.weight * each) for each in (x * x, x * y, y * y)
        )
        credit = (product / (square + 1e-300)).clip(0, 1)
        return credit, 1 - credit * (2 * product - credit * square) / (total + 1e-300)

    def _novelty(self, critic: Regression, stalled: float) -> Floats:
        """What each plan adds to the elliptical bonus (Jin and others, 2020) over the next steps."""
        rows, decay, change = self.rows, self.config.novelty_decay, self.parts[CHANGE].regression
        ahead = discounted_sums(
            rows, critic.leverage() ** 0.5 * np.where(rows.discount > 0, 1 - decay, 1), decay
        )
        shared = critic.solve((self.config.novelty + self.config.stalling * stalled) * ahead).shared
        value, found = critic.predict(shared), np.zeros((len(rows.goal), len(self.design.values)))
        target = rows.discount * value[rows.following] - value
        if self.effects:
            # The values may be flat, and so say nothing of how far the effects can be believed.
            found = self._look_ahead(critic, shared, self._weigh_effects(critic, shared, target)[0])
            target -= rows.by_plan(found, self.design.values).take(rows.chosen)
        found[:, change.terms[: change.size]] += change.solve(target).own
        return found

    def _short_horizon(self) -> Floats:
        """With few matches, a shorter horizon plans better (Jiang and others, 2015).

        So a plan's reward counts for more, except as far as the future is seen to take it back.
        """
        rows, found = self.rows, np.zeros((len(self.rows.goal), len(self.design.values)))
        if REWARD in self.parts:
            offered = rows.barred == 0
            now, whole = (
                (each - (each * offered).sum(axis=0) / offered.sum(axis=0)) * offered
                for each in (self.own[REWARD], np.add.reduce(list(self.own.values())))
            )
            slope = np.clip(np.vdot(now, whole) / (np.vdot(now, now) + 1e-300), 0, 2)
            matches = np.count_nonzero(rows.discount == 0) + np.sum(1 - rows.discount[rows.discount > 0])
            regression, weights = self.parts[REWARD]
            share = min(self.config.short_horizon / matches, 2.0)
            found[:, regression.terms[: regression.size]] = slope * share * weights.own
        return found

    def _lead(self) -> Floats:
        rows, own = self.rows, np.add.reduce(list(self.own.values()))
        offered = rows.barred == 0
        lead = rows.best(own) - (own * offered).sum(axis=0) / offered.sum(axis=0)
        return np.array([np.median(each) for each in np.split(lead, rows.blocks.goal_rows[1:-1])])

    def _doubt(self, critic: Regression) -> Floats:
        """What the values of a goal may all be off by: the streaks, and what was lost and not added back."""
        rows = self.rows
        unrecovered = discounted_sums(rows, self.lost) - self.correction * self.lost
        bias = rows.blocks.sum_by_goal(self.followed.weight * unrecovered) / (critic.counts + 1)
        return np.asarray(
            (self.inflation**self.config.streak_power - 1) * critic.mean_variance + (bias / 1.5) ** 2
        )
