"""Turns what all have taught into values for one player."""

from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import Goal
from casemate_server.learning.players.corrections import GENERAL, PAYOFF
from casemate_server.learning.players.keys import NO_ACTION
from casemate_server.learning.players.moves import Moves, Reading
from casemate_server.learning.players.population import GoalPopulation, pairs
from casemate_server.learning.players.returns import Bounds
from casemate_server.learning.players.starts import Starts
from casemate_server.learning.players.weakness import Weakness
from casemate_server.learning.players.window import Window
from casemate_server.learning.protocol import Floats, Ints

_NO_ACTIONS = np.array([NO_ACTION])
# What the objects of a player take, besides their arrays.
_BYTES, _BYTES_PER_DECISION = 12_000, 150


class Personal(NamedTuple):
    """Against an action, a candidate is worth `kept` times its shared value, plus its payoff."""

    kept: float
    # By candidate and action: the payoff, and the variance of what is particular to that pair.
    payoffs: Floats
    variances: Floats
    # By candidate: the variance of the correction, the part of it that holds anywhere, and the player's own
    # decisions that it rests on, in all and in private.
    variance: Floats
    general: Floats
    counts: Floats
    private_counts: Floats
    # What the rewards that have been seen could add up to.
    bounds: Bounds

    def values(self, shared: Floats, probabilities: Floats) -> Floats:
        """`probabilities` are by action, or by candidate and action."""
        values = self.kept * shared + (self.payoffs * probabilities).sum(axis=1)
        lowest, highest = np.minimum(shared, self.bounds.lowest), np.maximum(shared, self.bounds.highest)
        return np.asarray(np.minimum(np.maximum(values, lowest), highest))


class Player:
    """A cache of what follows from one player's window. Each part catches up with it when it is used."""

    def __init__(self, window: Window, named: bool, starts: Starts | None = None) -> None:
        self.window, self._named, self.starts = window, named, starts
        self._moves = Moves(window)
        self._readings: dict[int, Reading] = {}
        self._weaknesses: dict[int, Weakness] = {}

    @property
    def nbytes(self) -> int:
        parts = sum(each.nbytes for each in (*self._readings.values(), *self._weaknesses.values()))  # type: ignore[attr-defined]
        return _BYTES + _BYTES_PER_DECISION * len(self.window.decisions) + self._moves.nbytes + parts

    def reading(self, goal: Goal, population: GoalPopulation) -> Reading | None:
        """None if no report has said what anybody did in this goal."""
        self._moves.advance()
        if not (len(population.actions) or goal.number in self._moves.actions):
            return None
        if goal.number not in self._readings:
            config = self.window.source.config
            memory = config.habit_memory if self._named else config.anonymous_habit_memory
            self._readings[goal.number] = Reading(self._moves, goal, memory)
        self._readings[goal.number].update_actions(population)
        return self._readings[goal.number]

    def place(self, match: int, branch: int, step: int) -> tuple[int, int, int]:
        return self._moves.place(match, branch, step)

    def _weakness(self, goal: Goal, population: GoalPopulation) -> Weakness:
        weakness = self._weaknesses.get(goal.number)
        if weakness is None or weakness.population is not population:
            weakness = self._weaknesses[goal.number] = Weakness(self.window, goal, population)
        weakness.advance()
        return weakness

    def personal(
        self, goal: Goal, population: GoalPopulation, reading: Reading | None, plans: Ints, levels: Ints
    ) -> Personal:
        """For candidates, each a plan with its row of levels."""
        actions, zeros = reading.actions if reading else _NO_ACTIONS, np.zeros(len(plans))
        shape, trust = (len(plans), len(actions)), population.trust
        payoffs, variances = np.zeros((2, *shape))
        if len(population.actions):
            payoffs, variances = population.payoffs(plans, actions, levels)
        # With no name, play may be anybody's. It is corrected only to keep the payoffs current.
        if not (weight := 1.0 if self._named else trust):
            return Personal(1 - trust, payoffs, variances, zeros, zeros, zeros, zeros, population.bounds)
        weakness = self._weakness(goal, population)
        means, spreads = weakness.effects(*pairs(plans, actions, levels)).reshape(2, *shape, -1)
        spreads *= weight**2
        corrections, general = weight * means.sum(axis=2), weight * means[:, 0, :GENERAL].sum(axis=1)
        counts, bounds = weakness.counts[plans], weakness.bounds
        if self.starts and (start := self.starts.of(goal, weakness.counts, plans, levels)):
            corrections += start.share[:, None] * (start.amount[:, None] - corrections)
            general += start.share * (start.general - general)
            counts, bounds = counts + start.evidence, Bounds(-np.inf, np.inf)
        return Personal(
            1 - trust,
            payoffs + corrections,
            variances + self.window.source.config.corrections.payoff_spread**2 * spreads[:, :, PAYOFF],
            spreads[:, 0, 1:].sum(axis=1) - spreads[:, 0, PAYOFF],
            general,
            counts,
            weakness.private_counts[plans],
            bounds,
        )
