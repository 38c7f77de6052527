"""One player's corrections in one goal, kept in step with their window."""

import numpy as np

from casemate_server.casebase.cases import Goal
from casemate_server.learning.players.corrections import IN_SITUATION, Filters
from casemate_server.learning.players.keys import term_keys
from casemate_server.learning.players.population import GoalPopulation
from casemate_server.learning.players.returns import LATER, OWN, own_rewards, returns_of
from casemate_server.learning.players.window import Batch, Window
from casemate_server.learning.protocol import Floats, Ints


class Weakness:
    """It holds for one population, since it learns what that leaves unexplained."""

    def __init__(self, window: Window, goal: Goal, population: GoalPopulation) -> None:
        self._window, self._goal, self.population = window, goal, population
        source = window.source
        self._filters = [Filters(source.config.corrections, source.binning.columns) for _ in (OWN, LATER)]
        self._decisions = self._ends = 0
        # By plan: the player's decisions, and those of them that nobody else has learned from.
        self.counts, self.private_counts = np.zeros((2, len(goal.plan_ids)))
        # Of the matches that were played to their end: how many, and how many decisions they had.
        self._matches: set[int] = set()
        self._ended = 0
        self.bounds, self._gamma = population.bounds, source.case_base.settings.discount

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self._filters) + 100 * len(self._matches)

    @property
    def share(self) -> float:
        """How much of a match's result one decision usually has."""
        return len(self._matches) / self._ended if self._ended else self.population.share or 0.0

    def advance(self) -> None:
        window = self._window
        if self._decisions < len(window.decisions):
            batch, self._decisions = window.since(self._decisions), len(window.decisions)
            batch = batch.where(batch.counts & (batch.rows["goal"] == self._goal.number))
            if len(batch.rows):
                plans, rewards = batch.rows["plan"], own_rewards(batch.rows)
                self.counts += np.bincount(plans, minlength=len(self.counts))
                self.private_counts += np.bincount(plans, batch.rows["private"], len(self.counts))
                self._learn(OWN, batch, rewards)
                self.bounds = self.bounds.with_steps(batch.rows, self._gamma)
        if self._ends < len(window.ends):
            (batch, matches), self._ends = window.ended(self._ends), len(window.ends)
            own, later, *_ = returns_of(batch.rows, matches, self._gamma)
            used = batch.counts & (batch.rows["goal"] == self._goal.number) & ~np.isnan(later)
            if used.any():
                self._matches.update(batch.rows["match"][used].tolist())
                self._ended += used.sum()
                self._learn(LATER, batch.where(used), later[used])
                self.bounds = self.bounds.with_returns((own + later)[used])

    def _learn(self, part: int, batch: Batch, rewards: Floats) -> None:
        plans, actions = batch.rows["plan"].astype(np.int64), batch.rows["opponent_action"].copy()
        residuals = rewards - self.population.expected(plans, actions, batch.levels)[:, part]
        filters = self._filters[part]
        keys = term_keys(filters.design.terms, plans, actions, batch.levels)
        filters.learn(keys, np.zeros(len(plans), np.int64), residuals, np.ones(len(plans)))

    def effects(self, plans: Ints, actions: Ints, levels: Ints) -> Floats:
        """What each term of `corrections` adds to a value: the means, then the variances, by row and term."""
        differences, (own, later) = self.population.differences, self._filters
        keys = term_keys(own.design.terms, plans, actions, levels)
        effects = own.estimate(keys, differences.variances[OWN], differences.probabilities[OWN])
        if share := self.share:
            # A match's decisions share what holds throughout it, but meet an exact situation about once.
            scale = np.where(np.arange(keys.shape[1]) == IN_SITUATION, 1.0, share)
            found = later.estimate(keys, differences.variances[LATER], differences.probabilities[LATER])
            effects += found * np.array([[scale], [scale**2]])
        return effects
