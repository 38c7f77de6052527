"""A goal's trend: a Bayesian regression of returns on the situation, with a part that all plans share
and a part for each plan.

Each group of terms has a spike-and-slab prior, so features that do not matter stop costing anything.
The evidence for a group comes from the sparsity and quality factors of Tipping and Faul (2003).
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import basis
from casemate_server.learning.adaptive.basis import CURVE, GAP, MAIN, PAIR, Candidates

# The prior variances of a term that matters, relative to the variance of returns, and their odds.
_SLABS = np.array([0.0075, 0.03, 0.12, 0.48])
_SLAB_ODDS = np.array([0.2, 0.5, 0.25, 0.05])
# The prior variance of the shared constant, and the least of each plan's own.
_LEVELS = (10.0, 0.03)
_CURVED = 0.4
_PAIRED = 0.3
# How much the relevance that other goals have found counts in a feature's prior.
_HINTED = 0.5
_ROUNDS = 2
_TERMS = 40
# Bounds on the work of one fit: covariances stored, and terms evaluated.
_COVARIANCES = 50_000
_EVALUATIONS = 2_000_000
_triangle = cache(np.triu_indices)


class Trend(NamedTuple):
    terms: Floats
    # By plan slot, its row in `fits`. Row 0 is for the plans that have not been played.
    blocks: NDArray[np.int64]
    # The weights of the terms, then the upper triangle of the covariance of the plan's own part of
    # them. What stands for two entries counts twice.
    fits: Floats
    # By group: its kind and columns, the shared and the own variance, and the chance that it matters.
    groups: Floats


def blank(scale: float) -> Trend:
    constant = np.array([basis.CONSTANT * 2])
    return Trend(constant, np.zeros((0, 1), np.int64), np.array([[0.0, 0.25 * scale**2]]), np.zeros((0, 6)))


def relevance(groups: Floats, width: int) -> Floats:
    """By column, the chance that the best plan depends on it."""
    chances = np.zeros(width + 1)
    np.maximum.at(chances, groups[:, 1:3].astype(np.int64), groups[:, 5:6])
    return chances[:-1]


def most_rows(width: int) -> int:
    return _EVALUATIONS // (4 * width + 64)


class Sample(NamedTuple):
    points: Floats
    plans: NDArray[np.int64]
    # In units of the largest reward.
    returns: Floats
    weights: Floats


class _Posterior:
    """Of the active terms' weights. Eliminating each plan's own part leaves a small shared system."""

    def __init__(self, gram: Floats, moments: Floats, variances: Floats) -> None:
        self.own = np.linalg.inv(gram + np.diag(1 / variances[1]))
        self.absorbed = gram @ self.own
        self.shared = np.linalg.inv(np.diag(1 / variances[0]) + (gram - self.absorbed @ gram).sum(axis=0))
        self.common = self.shared @ (moments - _times(self.absorbed, moments)).sum(axis=0)
        self.weights = self.common + _times(self.own, moments - gram @ self.common)
        self.explained = float((self.weights * (2 * moments - _times(gram, self.weights))).sum())
        self.freedom = (
            np.einsum("pii", self.absorbed).sum() + (1 - self.shared.diagonal() / variances[0]).sum()
        )

    def factors(self, cross: Floats, squares: Floats, moments: Floats) -> tuple[Floats, Floats]:
        """Every term's sparsity and quality: first as a shared term, then as each plan's own."""
        quality = moments - (self.weights[:, None] @ cross)[:, 0]
        sparsity = squares - (cross * (self.own @ cross)).sum(axis=1)
        left = cross - self.absorbed @ cross
        sparsity, quality, left = (
            np.concatenate([x.sum(axis=0)[None], x]) for x in (sparsity, quality, left)
        )
        return np.maximum(sparsity - (left * (self.shared @ left)).sum(axis=1), 0), quality


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def fit(
    sample: Sample, kinds: Floats, former: Floats, hint: Floats | None, scale: float
) -> tuple[Trend, float]:
    """The trend, and the variance that it leaves. `former` is the last fit's groups."""
    order = np.argsort(sample.plans, kind="stable")
    played, starts = np.unique(sample.plans[order], return_index=True)
    columns, roots, count = (
        sample.points[order].T.copy(),
        np.sqrt(sample.weights[order]),
        sample.weights.sum(),
    )
    # Not quite the mean, so that a plan that did well ranks above one that was never tried.
    level = sample.returns @ sample.weights / (count + 0.1)
    returns = (sample.returns[order] - level) * roots
    total = float(returns @ returns)
    noise = spread = (total + 0.5) / (count + 1)

    found = basis.candidates(columns, kinds, relevance(former, len(kinds)))
    design = basis.expand(columns, found.terms, roots)
    spans = list(map(slice, starts.tolist(), [*starts[1:].tolist(), None]))
    parts, narrow = [design[:, span] for span in spans], returns.astype(np.float32)
    moments = np.array([part @ narrow[span] for part, span in zip(parts, spans, strict=True)], float)
    squares = np.array([np.einsum("ij,ij->i", part, part) for part in parts], float)
    known = {tuple(group[:3]): group[3:] for group in former.tolist()}
    beliefs = np.array([known.get(tuple(group), (0, 0, 0)) for group in found.groups.tolist()], float).T
    most = int(np.clip(np.sqrt(_COVARIANCES / len(played)), 1, _TERMS))

    for rounds_left in range(_ROUNDS, -1, -1):
        beliefs[:2, 0] = _LEVELS[0], max(beliefs[1, 0], _LEVELS[1])
        variances = beliefs[:2, found.group] * found.share
        merit = variances[1] + 0.3 * variances[0]
        active = np.argsort(-merit, kind="stable")[: min(most, np.count_nonzero(merit > 2e-4))]
        variances = np.maximum(variances[:, active], 1e-7) * spread
        wanted = slice(None) if rounds_left else active
        cross = np.array([part[active] @ part[wanted].T for part in parts], float) / noise
        posterior = _Posterior(
            cross[:, :, active] if rounds_left else cross, moments[:, active] / noise, variances
        )
        if rounds_left:
            sparsity, quality = posterior.factors(cross, squares / noise, moments / noise)
            # An active term is judged as if it were left out.
            inflation = 1 / np.maximum(1 - variances[[0] + [1] * len(parts)] * sparsity[:, active], 1e-4)
            sparsity[:, active] *= inflation
            quality[:, active] *= inflation
            beliefs = _beliefs(
                found, sparsity * spread, quality**2 * spread, _priors(found, beliefs[2], hint)
            )
        left = max(total - noise * posterior.explained, 0)
        # The floor keeps the single-precision sums from mattering.
        noise = max((left + 0.5) / (max(count - posterior.freedom, 0) + 2), 1e-4 * spread)

    weights = np.vstack([posterior.common, posterior.weights])
    weights[:, 0] += level
    covariances = np.concatenate([np.diag(variances[1])[None], posterior.own])
    blocks = np.zeros((played[-1] + 1, 1), np.int64)
    blocks[played, 0] = np.arange(1, len(played) + 1)
    one, other = _triangle(len(active))
    fits = np.hstack([weights * scale, covariances[:, one, other] * (scale**2 * (1 + (one != other)))])
    return Trend(found.terms[active], blocks, fits, np.hstack([found.groups, beliefs.T])), noise * scale**2


def _priors(found: Candidates, chances: Floats, hint: Floats | None) -> Floats:
    """By group, the chance that it matters before its own evidence is weighed."""
    kind, one, other = found.groups.T
    main = (kind == MAIN) & (one >= 0)
    usual = (chances[main].sum() + 1) / (main.sum() + 3)
    direct, anyhow = np.zeros((2, one.max() + 2))
    direct[one[main]] = chances[main]
    np.maximum.at(anyhow, found.groups[:, 1:], chances[:, None])
    priors = np.where(kind == CURVE, _CURVED * (0.8 * direct[one] + 0.2 * usual), usual)
    priors = np.where(kind == PAIR, _PAIRED * (anyhow[one] + 0.05) * (anyhow[other] + 0.05), priors)
    if hint is not None:
        priors[main] += _HINTED * (hint[one[main]] - usual)
    priors[0] = 1
    return np.asarray(np.clip(priors, 1e-4, 0.99))


def _beliefs(found: Candidates, sparsity: Floats, quality: Floats, priors: Floats) -> Floats:
    """By group: the expected variance of its shared and its own weights, and the chance of the latter."""
    slabs = _SLABS[:, None, None] * found.share
    gains = 0.5 * (quality * slabs / (1 + sparsity * slabs) - np.log1p(sparsity * slabs))
    gains = np.stack([gains[:, 0], gains[:, 1:].sum(axis=1)], axis=1)
    gains = np.add.reduceat(gains, np.searchsorted(found.group, np.arange(len(priors))), axis=2)
    best = gains.max(axis=0)
    odds = np.exp(gains - best) * _SLAB_ODDS[:, None, None]
    sizes = np.exp((np.log(_SLABS)[:, None, None] * odds).sum(axis=0) / odds.sum(axis=0))
    evidence = np.clip(best + np.log(odds.sum(axis=0) * priors / (1 - priors)), -30, 30)
    chances = 1 / (1 + np.exp(-evidence))
    # A plain effect is given the benefit of the doubt, or play would never gather the evidence for it.
    kind = found.groups[:, 0]
    doubted = np.where((kind == MAIN) | (kind == GAP), np.sqrt(chances), chances)
    return np.vstack([doubted * sizes, chances[1]])
