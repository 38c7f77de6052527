"""Estimates a policy's reward per match from single steps, pooled over all places in a match.

It assumes that the situation shows all that earlier choices leave behind. In return its variance does not
grow exponentially with a match's length. The values are fitted by off-policy LSTD (Bradtke and Barto, 1996),
which is also doubly robust with linear marginalised importance weights (Uehara, Huang and Jiang, 2020).
"""

import numpy as np

from casemate_server.evaluation import columns
from casemate_server.evaluation.doubly_robust import Decisions, effective_sample, unseen_variance
from casemate_server.evaluation.intervals import Mean
from casemate_server.learning.protocol import Flags, Floats, Ints

# Of the situation's principal components, at most so many are used.
_COMPONENTS = 64
# The quantiles at which the values may bend.
_KNOTS = (0.05, 0.2, 0.4, 0.6, 0.8, 0.95)
# Off-policy, the system may be nearly singular, so the fit is shrunk to the logged play's values (Tikhonov).
# This is a share of the least that a singular value should be, which is 1 over a match's length.
_SHRINKAGE = 0.05
# If more than this share of the surprise comes with a match's last decision, the situation hid its course.
_HIDDEN = 0.5
# The prior standard deviation of the bias from what the situation hides, as a share of a match's reward's.
_BIAS = 0.07
# A larger bias is believed only beyond this many standard errors.
_SHOWN = 2.0


def estimate(decisions: Decisions) -> tuple[Mean, float] | None:
    """The reward per match, and its effective sample in matches. None if the log belies the assumption."""
    step, reward, ratio, *_ = decisions
    match, earned = np.cumsum(step == 0) - 1, _earlier_sum(reward, step)
    totals = np.bincount(match, reward)
    remaining = totals[match] - earned
    features = _features(decisions, earned, remaining)
    surprise = reward - _differences(features, step) @ (features.T @ remaining)
    if (surprise[_ends(step)] ** 2).sum() >= _HIDDEN * (surprise**2).sum():
        return None
    plain, effective = _fit(decisions, features, remaining)
    # Health lost by a departure from the judged policy does not show a strong player, as other losses do.
    # Counting departures removes most of such bias, and adds noise, so it is believed as the log allows.
    departures = _earlier_sum(1.0 * (ratio == 0), step)
    corrected, _ = _fit(decisions, columns.basis(features, departures), remaining)
    return _shrunk(plain, corrected, _BIAS**2 * float(totals.var())), effective


def _fit(decisions: Decisions, features: Floats, remaining: Floats) -> tuple[Mean, float]:
    step, reward, ratio, _, _, frequency = decisions
    first, differences, weighted = step == 0, _differences(features, step), features.T * ratio
    system, ridge = weighted @ differences, (_SHRINKAGE * first.mean()) ** 2 * np.eye(len(weighted))
    inverse, logged = np.linalg.solve(system.T @ system + ridge, system.T), features.T @ remaining
    coefficients = logged + inverse @ (weighted @ (reward - differences @ logged))
    residual = reward - differences @ coefficients
    # How much more often the judged policy meets each situation than the logged play did.
    density = features @ (features[first].sum(axis=0) @ inverse)
    weights, starts = density * ratio, features[first] @ coefficients
    errors = Mean.of(starts + np.bincount(np.cumsum(first) - 1, weights * residual)).errors
    unseen = max(unseen_variance(density, ratio, frequency, residual), 0.0) / len(starts) ** 2
    return Mean(float(starts.mean()), errors, unseen), effective_sample(weights[_ends(step)])


def _shrunk(biased: Mean, noisy: Mean, prior: float) -> Mean:
    """The posterior mean, if the first one's bias has this `prior` variance, or more if their gap shows it.

    What is left of the bias counts as unseen variance.
    """
    gap, added = noisy.minus(biased), max(noisy.unseen - biased.unseen, 0.0)
    noise = float(gap.errors @ gap.errors) + added
    prior = max(prior, gap.value**2 - _SHOWN**2 * noise)
    share = prior / (prior + noise) if prior else 0.0
    unseen = biased.unseen + share**2 * added + (1 - share) ** 2 * prior
    return Mean(biased.value + share * gap.value, biased.errors + share * gap.errors, unseen)


def _ends(step: Ints) -> Flags:
    return np.append(step[1:] == 0, True)


def _differences(features: Floats, step: Ints) -> Floats:
    """By row, its features less the next situation's. A match ends with a value of 0."""
    return features - np.roll(features, -1, axis=0) * ~_ends(step)[:, None]


def _earlier_sum(values: Floats, step: Ints) -> Floats:
    """For each row, over the rows before it in its match."""
    sums = np.cumsum(values) - values
    return np.asarray(sums - sums[np.arange(len(step)) - step])


def _features(decisions: Decisions, earned: Floats, remaining: Floats) -> Floats:
    """Orthonormal columns: the situation, and a spline of what a linear fit expects from it.

    The spline is for results such as a win, which level off once a side is far ahead.
    """
    step, _, ratio, value, description, _ = decisions
    count = min(np.count_nonzero(ratio) // columns.ROWS_PER_COLUMN, _COMPONENTS)
    linear = columns.basis(columns.principal(description)[:, :count], value, earned, step.astype(float))
    outlook = linear @ (linear.T @ remaining)
    spline = np.column_stack([outlook, np.maximum(outlook[:, None] - np.quantile(outlook, _KNOTS), 0)])
    return columns.basis(linear, spline, spline * step[:, None])
