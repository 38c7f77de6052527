"""Estimates the reward per match of a policy that did not play, from the matches of one that did.

The estimator is per-decision doubly robust (Jiang and Li, 2016), with calibrated importance weights
(Deville and Särndal, 1992). A decision's weight is the product of its match's ratios so far, and so
its variance grows exponentially. Where that leaves too few matches, the product is replaced by its
regression on the situation (Kallus and Uehara, 2020) and on its own terms up to some order (Tang, Valko
and Munos, 2020). What is then assumed is that no more than so many earlier choices interact in ways
that the situation does not show.
"""

from typing import NamedTuple

import numpy as np

from casemate_server.evaluation import columns
from casemate_server.evaluation.columns import standardised
from casemate_server.evaluation.intervals import Mean
from casemate_server.learning.protocol import Floats, Ints

# The highest order of interaction that is tried, short of the whole product.
_HIGHEST_ORDER = 3
# Weights of a higher order are preferred while they leave an effective sample of so many matches.
_AMPLE = 30.0
# With so many, they can still show that those of a lower order are biased.
_TELLING = 10.0
# Calibration is shrunk, as if by so many decisions that needed none.
_SHRINKAGE = 0.5


class Decisions(NamedTuple):
    """Whole matches, one after another, each in the order of its decisions."""

    # How many decisions its match had made before it.
    step: Ints
    # Undiscounted: what was paid between it and the next.
    reward: Floats
    # 1 / the logged probability where the judged policy makes the same choice, and otherwise 0.
    ratio: Floats
    # A model's value of the judged policy's choice. A poor model costs precision, and adds no bias.
    value: Floats
    # Columns that describe the situation.
    description: Floats
    # About how often the judged choice is made in like decisions. It only sets the least variance.
    frequency: Floats


class Estimate(NamedTuple):
    mean: Mean
    # How many earlier choices may interact. 0: all of them, so that nothing is assumed.
    order: int
    # The effective sample size of the weights at the matches' ends.
    effective_matches: float


class _Step(NamedTuple):
    """The decisions that have the same place in their matches."""

    rows: Ints
    # Orthonormal columns that the earlier weights were regressed on. None: they were kept.
    basis: Floats | None
    incoming: Floats
    # `regressors @ (solver @ y)` is the calibrating regression of y.
    regressors: Floats
    solver: Floats


def estimate(decisions: Decisions) -> Estimate:
    """With the weights of the highest order that the log can bear."""
    longest, matches = int(decisions.step.max()) + 1, int((decisions.step == 0).sum())
    ample, higher = min(_AMPLE, matches / 2), None
    for order in (0, *range(min(_HIGHEST_ORDER, longest - 1), 0, -1)):
        found = with_order(decisions, order)
        if found.effective_matches >= ample:
            break
        higher = found if found.effective_matches >= _TELLING and order != 1 else higher
    if higher and found.order:
        # Lepski's rule: a gap that chance cannot explain is the lower order's bias.
        return higher if higher.mean.differs_from(found.mean) else found
    return found


def with_order(decisions: Decisions, order: int) -> Estimate:
    step, reward, ratio, value, _, frequency = decisions
    last, match = np.append(step[1:] == 0, True), np.cumsum(step == 0) - 1
    steps, weights = _weigh(decisions, order)
    residual = reward + np.where(last, 0.0, np.roll(value, -1)) - value
    first = value[step == 0]
    total = float(first.mean() + weights @ residual / len(first))

    # The delta method, from the last step back. `onward` is what a unit of weight goes on to add.
    onward, influence, unseen = np.zeros(len(step) + 1), first.copy(), 0.0
    for rows, basis, incoming, regressors, solver in reversed(steps):
        target = residual[rows] + np.where(last[rows], 0.0, onward[rows + 1])
        fitted, leverage = regressors @ (solver @ target), np.einsum("ij,ji->i", regressors, solver)
        # Residuals are scaled as a jackknife would (MacKinnon and White, 1985).
        own = fitted + ratio[rows] * (target - fitted) / np.maximum(1 - leverage, 0.5)
        onward[rows] = own if basis is None else basis @ (basis.T @ own)
        influence[match[rows]] += incoming * (own - onward[rows])
        left = residual[rows] - regressors @ (solver @ residual[rows])
        unseen += unseen_variance(incoming, ratio[rows], frequency[rows], left)
    influence += onward[:-1][step == 0]

    if not np.isfinite(influence).all():
        return Estimate(Mean(total, np.zeros(len(first))), order, 0.0)
    mean = Mean(total, Mean.of(influence).errors, max(unseen, 0.0) / len(first) ** 2)
    return Estimate(mean, order, effective_sample(weights[last]))


def effective_sample(weights: Floats) -> float:
    """Kish's (1965). Weights that add up to less than their count have lost some that the log never shows."""
    squares = float(weights @ weights)
    return min(float(weights.sum()), len(weights)) ** 2 / squares if squares > 0 else 0.0


def unseen_variance(incoming: Floats, ratio: Floats, frequency: Floats, residual: Floats) -> float:
    """A step's variance if its residuals were all of the usual size, less the variance that they show.

    The few decisions with a large ratio may all have gone alike, or be missing, by luck.
    """
    if not (agrees := ratio > 0).any():
        return 0.0
    squares = residual**2
    mass = incoming @ incoming * (1 / frequency).mean()
    return float(mass * squares[agrees].mean() - (incoming * ratio) ** 2 @ squares)


def _weigh(decisions: Decisions, order: int) -> tuple[list[_Step], Floats]:
    step, _, ratio, value, description, _ = decisions
    weights, steps = np.zeros(len(step)), list[_Step]()
    # By row, the elementary symmetric polynomials of its match's earlier (ratio - 1), from degree 0 up.
    terms = np.zeros((len(step), order + 1))
    terms[:, 0] = 1.0
    by_step = np.argsort(step, kind="stable")
    for rows in np.split(by_step, np.flatnonzero(np.diff(step[by_step])) + 1):
        incoming, basis = weights[rows - 1] if steps else np.ones(len(rows)), None
        if order and steps:
            before = terms[rows - 1]
            terms[rows, 1:] = before[:, 1:] + before[:, :-1] * (ratio[rows - 1, None] - 1)
            if len(steps) > order:
                basis = _basis(terms[rows, 1:], value[rows], description[rows])
                incoming = basis @ (basis.T @ incoming)
        regressors = np.hstack([np.ones((len(rows), 1)), standardised(value[rows, None])])
        if order and steps:
            regressors = np.hstack([regressors, standardised(terms[rows, 1:2])])
        solver = _solver(regressors, ratio[rows] * np.abs(incoming))
        raw = ratio[rows] * incoming
        weights[rows] = raw + (incoming - raw) @ regressors @ solver
        steps.append(_Step(rows, basis, incoming, regressors, solver))
    return steps, weights


def _solver(regressors: Floats, weights: Floats) -> Floats:
    """Of a weighted ridge regression."""
    weighted = regressors.T * weights
    typical = weights @ weights / weights.sum() if weights.any() else 1.0
    ridge = _SHRINKAGE * typical * np.diag([0.1] + [1.0] * (regressors.shape[1] - 1))
    return np.linalg.solve(weighted @ regressors + ridge, weighted)  # type: ignore[return-value]


def _basis(terms: Floats, value: Floats, description: Floats) -> Floats:
    situation = columns.principal(description)[:, : len(value) // columns.ROWS_PER_COLUMN]
    worth = standardised(value[:, None])
    return columns.basis(terms, worth, worth**2, situation)
