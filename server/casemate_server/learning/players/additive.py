"""An additive model of random effects, fitted by backfitting (Hastie and Tibshirani, 1990).

Each term has an effect for each of its keys. A term's variance is estimated by the method of moments, and its
effects are shrunk accordingly (Efron and Morris, 1973). A term that explains no more than chance is dropped.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.players.keys import ANYWHERE, Index, Term, term_keys, term_table
from casemate_server.learning.protocol import Floats, Ints

PAYOFF_TERM = (True, True, ANYWHERE)


@dataclass(frozen=True)
class AdditiveConfig:
    passes: int = 4
    # By how many standard errors a term must beat chance: one that depends on the situation, one that
    # depends on the action, and the one of a plan against an action.
    situation_threshold: float = 2.5
    action_threshold: float = 1.5
    payoff_threshold: float = 0.5
    # The prior of the noise counts as this many rows. It takes all variance for noise, except that a game
    # which reports actions is expected to have only this share left once plan and action are known.
    prior_rows: float = 2.0
    payoff_noise: float = 0.1

    def prior(self, term: Term) -> tuple[float, float]:
        """A term's threshold, and the share of variance that it expects to be noise."""
        by_plan, by_action, column = term
        if column != ANYWHERE:
            return self.situation_threshold, 1.0
        if by_plan and by_action:
            return self.payoff_threshold, self.payoff_noise
        return self.action_threshold if by_action else 0.0, 1.0


@concurrent
def _fit_term(
    groups: Ints, residuals: Floats, weights: Floats, prior: Floats, prior_rows: float, fitted: Floats
) -> tuple[float, float]:
    """Refits one term, whose effects and their variances are the columns of `fitted`. Updates the residuals.

    Returns the term's variance and its degrees of freedom. Group 0 is of rows without the term.
    """
    counts, sums = np.zeros(len(fitted)), np.zeros(len(fitted))
    total = squares = between = filled = freedom = 0.0
    for row, group in enumerate(groups):
        if group:
            residuals[row] += fitted[group, 0]
            counts[group] += weights[row]
            sums[group] += weights[row] * residuals[row]
            squares += weights[row] * residuals[row] ** 2
            total += weights[row]
    for group, count in enumerate(counts):
        if count > 0:
            between += sums[group] ** 2 / count
            filled += min(count, 1.0)
    variance = noise = 0.0
    if squares > 0:
        spare = total - filled + prior_rows
        noise = (max(squares - between, 0.0) + prior_rows * prior[1] * squares / total) / spare
        chance = noise * filled * (1 + prior[0] * np.sqrt(2 / filled + 2 / spare))
        variance = max(between - chance, 0.0) / total
    for group, count in enumerate(counts):
        gain = variance / (variance * count + noise) if variance > 0 else 0.0
        fitted[group, 0], fitted[group, 1] = gain * sums[group], gain * noise
        freedom += gain * count
    for row, group in enumerate(groups):
        residuals[row] -= fitted[group, 0]
    return variance, freedom


@concurrent
def _backfit(
    groups: Ints,
    starts: Ints,
    residuals: Floats,
    weights: Floats,
    priors: Floats,
    prior_rows: float,
    passes: int,
) -> tuple[Floats, Floats]:
    """Returns each key's effect and its variance less its term's; and each term's variance and freedom.

    A term's prior ends with which row of `weights` it uses, or -1 if it is left out.
    """
    # Each term has a place for its group 0 here.
    fitted, terms = np.zeros((starts[-1] + len(groups), 2)), np.zeros((len(groups), 2))
    table = np.zeros((starts[-1] + 1, 2))
    for _ in range(passes):
        for term in range(len(groups)):
            if priors[term, 2] < 0:
                continue
            own, weighted = (
                fitted[starts[term] + term : starts[term + 1] + term + 1],
                weights[int(priors[term, 2])],
            )
            terms[term, 0], terms[term, 1] = _fit_term(
                groups[term], residuals, weighted, priors[term], prior_rows, own
            )
            for group in range(1, len(own)):
                table[starts[term] + group, 0] = own[group, 0]
                table[starts[term] + group, 1] = own[group, 1] - terms[term, 0]
    return table, terms


class Grouping:
    """Which rows share each term's keys. Several fits can be made on it."""

    def __init__(self, terms: tuple[Term, ...], plans: Ints, actions: Ints, levels: Ints) -> None:
        self.terms, self.table, self.index = terms, term_table(terms), Index()
        numbers = self.index.add(term_keys(self.table, plans, actions, levels).T.copy())
        # A term's keys have consecutive numbers. `starts` has the number before its first.
        self.starts = np.maximum.accumulate(np.append(0, numbers.max(axis=1, initial=0)))
        self.groups = np.maximum(numbers - self.starts[:-1, None], 0)


class Effects(NamedTuple):
    """The fit of one target."""

    # By key: its effect, and its variance less its term's.
    table: Floats
    # By term.
    variances: Floats
    # The variance that is left, and the error to expect on new rows, by generalized cross-validation.
    noise: float
    error: float


class Knows(IntEnum):
    """What a fit's terms may depend on. Each includes those before it."""

    SITUATION = 0
    PLAN = 1
    ACTION = 2


@cache
def _priors(config: AdditiveConfig, terms: tuple[Term, ...], knows: Knows) -> Floats:
    def weighting(term: Term) -> int:
        if max(term[0] * Knows.PLAN, term[1] * Knows.ACTION) > knows:
            return -1
        return knows == Knows.ACTION and term[2] == ANYWHERE and term != PAYOFF_TERM

    return np.array([(*config.prior(term), weighting(term)) for term in terms])


def fit(
    config: AdditiveConfig, grouping: Grouping, target: Floats, weights: Floats, knows: Knows = Knows.PLAN
) -> Effects:
    """Rows whose target is NaN are left out."""
    known = ~np.isnan(target)
    residuals, weights = np.where(known, target, 0.0), np.where(known, weights, 0.0)
    if not residuals.any():
        return Effects(np.zeros((grouping.index.size, 2)), np.zeros(len(grouping.terms)), 0.0, 0.0)
    both = np.array([weights, weights])
    if knows == Knows.ACTION:
        # A plan that has met one action a hundred times has shown no more of its mean against all actions.
        cells = grouping.groups[grouping.terms.index(PAYOFF_TERM)]
        both[1] /= np.where(cells, np.maximum(np.bincount(cells, weights)[cells], 1), 1)
    priors = _priors(config, grouping.terms, knows)
    table, terms = _backfit(
        grouping.groups, grouping.starts, residuals, both, priors, config.prior_rows, config.passes
    )
    rows = weights.sum()
    spare = max(rows - terms[:, 1].sum(), 1.0)
    noise = float(weights @ residuals**2 / spare)
    return Effects(table, terms[:, 0], noise, noise * rows / spare)


def summed(fits: Sequence[Effects], weights: Sequence[float]) -> Effects:
    """The fit of a weighted sum of independent targets."""
    scaled = [
        (
            each.table * (weight, weight**2),
            each.variances * weight**2,
            each.noise * weight**2,
            each.error * weight**2,
        )
        for each, weight in zip(fits, weights, strict=True)
    ]
    return Effects(*map(sum, zip(*scaled, strict=True)))  # type: ignore[arg-type]


@concurrent
def _add_up(table: Floats, found: Ints) -> Floats:
    sums = np.zeros((len(found), table.shape[1]))
    for row in range(len(found)):
        for key in found[row]:
            for column in range(table.shape[1]):
                sums[row, column] += table[key, column]
    return sums


class Additive:
    """Predicts by several fits at once."""

    def __init__(self, grouping: Grouping, fits: Sequence[Effects], doubt: bool = False) -> None:
        """With `doubt`, a last column has the first fit's variance in the terms of plan and action."""
        self._index, terms = grouping.index, grouping.table
        self._terms = terms[np.any([each.variances for each in fits], axis=0)]
        columns, self._base = [each.table[:, 0] for each in fits], np.zeros(len(fits) + doubt)
        if doubt:
            paired = terms[:, 0] * terms[:, 1]
            columns.append(fits[0].table[:, 1] * np.append(0, paired.repeat(np.diff(grouping.starts))))
            self._base[-1] = fits[0].variances @ paired
        self._table = np.column_stack(columns)

    def predict(self, plans: Ints, actions: Ints, levels: Ints) -> Floats:
        """By row and fit."""
        return (
            _add_up(self._table, self._index.find(term_keys(self._terms, plans, actions, levels)))
            + self._base
        )
