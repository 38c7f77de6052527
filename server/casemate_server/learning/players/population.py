"""What all players share: each plan's payoff against each action, their habits, and how much they differ.

Like the shared model, it depends on the definition and on the shared rows of the log up to a tick.
"""

from collections import Counter
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from casemate_server.learning.players.additive import (
    Additive,
    Effects,
    Grouping,
    Knows,
    fit,
    summed,
)
from casemate_server.learning.players.config import PlayersConfig
from casemate_server.learning.players.corrections import Filters, hypothesis_probabilities, typical_effects
from casemate_server.learning.players.habits import Habits, Observed, Prior, echoes, uniform
from casemate_server.learning.players.keys import ANYWHERE, EXACT, NO_ACTION, NOWHERE, OTHER, Term, term_keys
from casemate_server.learning.players.returns import LATER, OWN, Bounds, Rows
from casemate_server.learning.protocol import Flags, Floats, Ints

# The third target of a fit: the later rewards as the shared model's values see them.
_LONG_RUN = 2


class Sample(NamedTuple):
    """One goal's decisions."""

    rows: Rows
    levels: Ints
    # By row: its own reward, the later ones, and their long-run estimate.
    targets: Floats
    weights: Floats
    shares: Floats
    # The goal and plan of the decision before it in its branch, as one number, or -1.
    previous_plans: Ints
    # The shared model's value of each situation, which the long-run estimate is relative to; and its doubt.
    values: Floats
    uncertainties: Floats


@cache
def _terms(columns: int, actions: bool) -> tuple[Term, ...]:
    kinds = [(False, False), (True, False), *([(False, True), (True, True)] if actions else [])]
    by_feature = [(*kind, column) for column in (ANYWHERE, *range(columns)) for kind in kinds]
    return (*by_feature, (True, False, EXACT))


def commonest(actions: Ints, count: int) -> Ints:
    """In the order of their codes."""
    codes, counts = np.unique(actions[actions != NO_ACTION], return_counts=True)
    return np.sort(codes[np.argsort(-counts, kind="stable")[:count]])


def positions_in(known: Ints, actions: Ints) -> Ints:
    """Where each action is among the sorted `known`. Any other is at 0, where OTHER would be."""
    found = np.minimum(np.searchsorted(known, actions), len(known) - 1)
    return np.where(known[found] == actions, found, 0)


def pairs(plans: Ints, actions: Ints, levels: Ints) -> tuple[Ints, Ints, Ints]:
    """Each candidate, a plan with its row of levels, against each action in turn."""
    return plans.repeat(len(actions)), np.tile(actions, len(plans)), levels.repeat(len(actions), axis=0)


class Differences(NamedTuple):
    """How players differ from the fit, by part of the return."""

    # By plan and part, what a typical player adds.
    typical: Floats
    # The variance of the residuals, and how common each hypothesis of `corrections` is.
    variances: Floats
    probabilities: Floats


class GoalPopulation:
    def __init__(self, config: PlayersConfig, sample: Sample, plans: int, gamma: float) -> None:
        self._config, self._sample, self._plan_count = config, sample, plans
        rows, levels, targets, weights, shares, *_ = sample
        self._plans, taken = rows["plan"].astype(np.int64), rows["opponent_action"]
        self.actions = commonest(taken, config.shared_actions)
        self._known = np.append(NO_ACTION, self.actions)
        self._taken = self.known(taken)
        if (self._taken == OTHER).any():
            self.actions = np.union1d(self.actions, [OTHER])
        ended = ~np.isnan(targets[:, LATER])
        # The share of a match's result that one decision usually has.
        self.share = shares[ended].mean().item() if ended.any() else None
        self.bounds = (
            Bounds().with_returns(targets[ended, OWN] + targets[ended, LATER]).with_steps(rows, gamma)
        )
        self._weights = [weights, weights * shares, weights]
        self._grouping = Grouping(
            _terms(levels.shape[1] - 1, len(self.actions) > 0), self._plans, self._taken, levels
        )
        # By target: a fit that does not know the action, and the better of that and one that does.
        self._blind = self._fits = [self._fit(target) for target in range(3 if len(self.actions) else 2)]
        # How far the payoffs replace the shared values.
        self.trust = 0.0
        if len(self.actions):
            self._fit_payoffs()
        self._expected = Additive(self._grouping, self._fits[:_LONG_RUN])

    def _fit_payoffs(self) -> None:
        informed = [self._fit(target, Knows.ACTION) for target in range(3)]
        later = self._sample.targets[:, LATER]
        self._fits = [
            min(pair, key=lambda each: each.error) for pair in zip(self._blind, informed, strict=True)
        ]
        # Payoffs are trusted in full for the first half of `presumed` decisions, and then less and less.
        presumed = min(2 - 2 * len(later) / self._config.presumed, 1) if self._signal(informed[OWN]) else 0
        if presumed > 0:
            self._fits[OWN] = informed[OWN]
        # By target, its weight in a payoff.
        self._horizon = [1.0, 0.0, self._long_run_weight(later[~np.isnan(later)])]
        self.trust = max(self._trust(), presumed)

    def _fit(self, target: int, knows: Knows = Knows.PLAN) -> Effects:
        return fit(
            self._config.additive,
            self._grouping,
            self._sample.targets[:, target],
            self._weights[target],
            knows,
        )

    def _signal(self, effects: Effects) -> float:
        """The variance of the terms that depend on the plan."""
        return float(effects.variances @ self._grouping.table[:, 0])

    def _long_run_weight(self, later: Floats) -> float:
        """The shared values' errors do not average out, so the long run counts as far as it exceeds them.

        It also counts as far as the own rewards are too small to stand in for a decision's share of it.
        """
        own = self._signal(self._blind[OWN]) + self._blind[OWN].noise
        long_run = self._signal(self._fits[_LONG_RUN])
        if not (own and long_run):
            return 1.0
        errors = self._config.value_errors * np.mean(self._sample.uncertainties**2)
        usual = np.sqrt(np.mean(later**2)) * (self.share or 0) if len(later) else 0.0
        return float(max(1 - errors / long_run, 1 - np.sqrt(own) / usual if usual else 0, 0))

    def _trust(self) -> float:
        """By the share of noise that the action explains. A target counts by how much plans differ in it.

        The long run earns none where it is an estimate, as it is then no better than the shared values.
        """
        explained = total = 0.0
        for target, (blind, informed) in enumerate(zip(self._blind, self._fits, strict=True)):
            signal = self._signal(informed) * self._horizon[target] ** 2
            total += signal
            if blind.noise and (target == OWN or (self.share == 1 and not self._sample.values.any())):
                explained += signal * max(1 - informed.noise / blind.noise, 0)
        return min(explained / total / self._config.full_trust, 1.0) if total else 0.0

    def known(self, actions: Ints) -> Ints:
        """With OTHER in place of those that are not told apart."""
        known = self._known
        return np.where(known[positions_in(known, actions)] == actions, actions, OTHER)

    @cached_property
    def echoes(self) -> Flags:
        """By column of levels, whether it mostly repeats our previous plan."""
        return echoes(self._sample.previous_plans, self._sample.levels)

    @cached_property
    def habits(self) -> Prior:
        known, sample = self._taken != NO_ACTION, self._sample
        if not known.any():
            return uniform
        moves = Observed(
            self._taken[known], sample.levels[known], sample.rows["match"][known], np.ones(known.sum())
        )
        return Habits(self._config.additive, self.actions, moves, self.echoes, uniform).probabilities

    @cached_property
    def _moves(self) -> Counter[int]:
        return Counter(self._sample.rows["player"][self._taken != NO_ACTION].tolist())

    def others(self, player: int) -> float:
        """The share of the reported actions that were not this player's."""
        total = np.count_nonzero(self._taken)
        return 1 - self._moves[player] / total if total else 0.0

    @cached_property
    def _payoffs(self) -> Additive:
        values, weights = self._sample.values, self._weights[OWN]
        level = fit(self._config.additive, self._grouping, values, weights, Knows.SITUATION)
        return Additive(self._grouping, [self._informed, level], doubt=True)

    def payoffs(self, plans: Ints, actions: Ints, levels: Ints) -> tuple[Floats, Floats]:
        """By candidate and action: what to add to the untrusted part of a shared value, and its variance.

        That part already holds the payoff against everyone's habits, so that is taken off.
        """
        found = self._payoffs.predict(*pairs(plans, actions, levels))
        payoffs, level, variances = found.T.reshape(3, len(plans), len(actions))
        usual = (payoffs * self.habits(actions, levels)).sum(axis=1, keepdims=True) if self.trust < 1 else 0
        return payoffs + self.trust * level - (1 - self.trust) * usual, self.trust * np.maximum(variances, 0)

    @cached_property
    def _informed(self) -> Effects:
        return summed(self._fits, self._horizon)

    def table(self, actions: Ints) -> Floats:
        """By plan and action, the payoffs in no situation in particular."""
        if not len(self.actions):
            return np.zeros((self._plan_count, len(actions)))
        plans = np.repeat(np.arange(self._plan_count), len(actions))
        levels = np.full((len(plans), self._sample.levels.shape[1]), NOWHERE)
        payoffs = Additive(self._grouping, [self._informed]).predict(
            plans, np.tile(actions, self._plan_count), levels
        )
        return payoffs.reshape(-1, len(actions))

    def expected(self, plans: Ints, actions: Ints, levels: Ints) -> Floats:
        """By row, the own and the later rewards of a typical player."""
        return np.asarray(
            self._expected.predict(plans, self.known(actions), levels) + self.differences.typical[plans]
        )

    @cached_property
    def differences(self) -> Differences:
        sample, config = self._sample, self._config.corrections
        residuals = sample.targets[:, :_LONG_RUN] - self._expected.predict(
            self._plans, self._taken, sample.levels
        )
        typical, probabilities = np.zeros((self._plan_count, 2)), np.zeros((2, len(config.hypotheses)))
        variances = np.array([each.noise for each in self._fits[:_LONG_RUN]])
        for part in (OWN, LATER):
            weights = self._weights[part]
            used = np.flatnonzero(
                (sample.rows["player"] != 0) & (weights > 0) & ~np.isnan(residuals[:, part])
            )
            names, players = np.unique(sample.rows["player"][used], return_inverse=True)
            likelihoods = np.zeros((0, len(config.hypotheses)))
            if len(names) > 1 and variances[part] > 0:
                plans, left = self._plans[used], residuals[used, part]
                typical[:, part] = typical_effects(players, plans, left, weights[used], self._plan_count)
                filters = Filters(config, sample.levels.shape[1] - 1, len(names))
                keys = term_keys(filters.design.terms, plans, self._taken[used], sample.levels[used])
                filters.learn(
                    keys * (2 * players[:, None] + 1), players, left - typical[plans, part], weights[used]
                )
                likelihoods = filters.evidence(variances[part])[0]
            probabilities[part] = hypothesis_probabilities(config, likelihoods)
        return Differences(typical, variances, probabilities)

    @cached_property
    def offsets(self) -> Floats:
        """By plan, what turns its mean value over decisions into its mean over players."""
        return np.asarray(self.differences.typical @ [1, self.share or 0])
