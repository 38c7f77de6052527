"""The probability of each action by the situation alone: a linear probability model, above a prior.

A feature that repeats our previous plan also shows what we had come to believe about the player. Frozen play
has no such beliefs, and would only confirm itself. So that feature's effect is estimated within matches, as
by the fixed-effects estimator of panel data, and the others' effects on what it leaves.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from casemate_server.learning.players.additive import Additive, AdditiveConfig, Grouping, fit
from casemate_server.learning.players.keys import ANYWHERE, NOWHERE
from casemate_server.learning.protocol import Flags, Floats, Ints

# Takes sorted actions and rows of levels, and gives the probabilities by row and action.
Prior = Callable[[Ints, Ints], Floats]
# No action is ever thought impossible: this much probability is left for each to share.
_LEAST_CHANCE = 0.02
# A column repeats the previous plan if knowing that plan removes this share of the errors in guessing it.
_ECHO = 0.8


def uniform(actions: Ints, levels: Ints) -> Floats:
    return np.full((len(levels), len(actions)), 1 / len(actions))


def echoes(previous_plans: Ints, levels: Ints) -> Flags:
    """By column, whether the previous plan predicts it, by Goodman and Kruskal's λ (1954)."""
    known, found = previous_plans >= 0, np.zeros(levels.shape[1], np.bool_)
    plans = np.unique(previous_plans[known], return_inverse=True)[1]
    for column in range(levels.shape[1] - 1) if known.any() else ():
        codes = np.unique(levels[known, column], return_inverse=True)[1]
        pairs, counts = np.unique(plans << 32 | codes, return_counts=True)
        guessed = np.maximum.reduceat(counts, np.flatnonzero(np.diff(pairs >> 32, prepend=-1))).sum()
        commonest = np.bincount(codes).max()
        found[column] = guessed - commonest > _ECHO * (len(codes) - commonest)
    return found


class Observed(NamedTuple):
    """By move."""

    actions: Ints
    levels: Ints
    matches: Ints
    weights: Floats


class Habits:
    def __init__(
        self, config: AdditiveConfig, actions: Ints, moves: Observed, echoing: Flags, prior: Prior
    ) -> None:
        self._actions, self._prior = actions, prior
        # Each fit, with the columns that it predicts by.
        self._fits: list[tuple[Additive, Flags]] = []
        columns = np.argsort(echoing[:-1], kind="stable").tolist()
        terms = tuple((False, False, column) for column in (ANYWHERE, *columns))
        # The match takes the place of a term's plan.
        within = [(((True, False, ANYWHERE), *terms[1:]), moves.levels, echoing)] if echoing.any() else []
        for own_terms, levels, used in (*within, (terms, np.where(echoing, NOWHERE, moves.levels), ~echoing)):
            targets = (moves.actions[:, None] == actions) - self._unclipped(moves.levels)
            grouping = Grouping(own_terms, moves.matches.astype(np.int64), moves.actions, levels)
            fits = [fit(config, grouping, target, moves.weights) for target in targets.T]
            self._fits.append((Additive(grouping, fits), used))

    def _unclipped(self, levels: Ints) -> Floats:
        chances, nobody = self._prior(self._actions, levels), np.full(len(levels), -1)
        for fitted, used in self._fits:
            chances += fitted.predict(nobody, nobody, np.where(used, levels, NOWHERE))
        return chances

    def probabilities(self, actions: Ints, levels: Ints) -> Floats:
        """A `Prior`, for actions that include its own."""
        chances = np.zeros((len(levels), len(actions)))
        chances[:, np.searchsorted(actions, self._actions)] = self._unclipped(levels)
        chances = np.maximum(chances, _LEAST_CHANCE / len(actions))
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))
