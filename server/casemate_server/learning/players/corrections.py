"""What one player's rewards show beyond what all have taught.

A correction is a sum of effects: of the player, of the plan, of the plan against an action, of the plan at
each feature's level, and of the plan in the exact situation. They are tracked by a Kalman filter with a
diagonal covariance, as in Graepel et al. (2010), "Web-scale Bayesian click-through rate prediction". A few
filters with different priors run side by side, and are averaged by their likelihoods (Magill, 1965).
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.players.keys import ANYWHERE, EXACT, Index, grown, term_table
from casemate_server.learning.protocol import Floats, Ints


class Hypothesis(NamedTuple):
    """The prior variance of each kind of effect, as a multiple of the noise's."""

    # How likely it is, until the players have shown otherwise.
    probability: float
    plan: float = 0.0
    payoff: float = 0.0
    # Shared among the features.
    features: float = 0.0
    exact: float = 0.0
    # The correlation of an effect from one of the player's decisions to the next.
    persistence: float = 0.999


@dataclass(frozen=True)
class CorrectionConfig:
    hypotheses: tuple[Hypothesis, ...] = (
        Hypothesis(0.55),
        Hypothesis(0.1, plan=0.08, persistence=0.995),
        Hypothesis(0.1, plan=0.5),
        Hypothesis(0.05, plan=0.6, persistence=0.975),
        Hypothesis(0.05, plan=0.1, exact=0.8),
        Hypothesis(0.05, plan=0.1, features=0.8, persistence=0.998),
        Hypothesis(0.05, plan=8.0, exact=8.0, persistence=0.997),
        Hypothesis(0.05, plan=1.0, payoff=10.0),
    )
    # The prior variance of the player's own level, which all plans share.
    level: float = 0.05
    # The factor by which the evidence for a hypothesis counts for less at each decision.
    memory: float = 0.99
    # For how many decisions everyone's noise counts, and for how many players the probabilities above.
    prior_rows: float = 3.0
    prior_players: float = 2.0
    # In standard deviations of a correction: what exploration adds to it, and the spread of its draw.
    optimism: float = 1.2
    spread: float = 0.3
    # The spread for a plan against an action, which has no optimism since that would make play predictable.
    payoff_spread: float = 0.7


# So many first terms hold for any situation and action. The next is that of a plan against an action.
GENERAL = PAYOFF = 2
# The term of a plan in the exact situation.
IN_SITUATION = 3
_OLDEST = 4_096
# By player and hypothesis: the squared standardized errors, the log variances, and the rows that they are of.
_SQUARES, _LOGS, _ROWS = range(3)


class Design(NamedTuple):
    terms: Ints
    # By term and hypothesis.
    priors: Floats
    # By age and hypothesis, what is left of an effect.
    decay: Floats


@cache
def design(config: CorrectionConfig, columns: int) -> Design:
    _, plan, payoff, features, exact, persistence = np.array(config.hypotheses).T
    terms = [(False, False, ANYWHERE), (True, False, ANYWHERE), (True, True, ANYWHERE), (True, False, EXACT)]
    terms += [(True, False, column) for column in range(columns)]
    priors = [np.full(len(plan), config.level), plan, payoff, exact, *[features / max(columns, 1)] * columns]
    return Design(term_table(terms), np.array(priors), persistence ** np.arange(_OLDEST)[:, None])


@concurrent
def _recall(cells: Floats, found: Ints, now: float, priors: Floats, decay: Floats, moments: Floats) -> None:
    """The mean and variance by term and hypothesis, in `moments`, with their sums in its last row.

    A cell has by hypothesis its means, then how far its variances are below the priors, then when it was set.
    """
    terms, hypotheses = priors.shape
    for each in range(hypotheses):
        moments[terms, 0, each] = moments[terms, 1, each] = 0.0
    for term in range(terms):
        cell = found[term]
        age = min(int(now - cells[max(cell, 0), 2, 0]), len(decay) - 1)
        for each in range(hypotheses):
            mean = variance = 0.0
            if cell >= 0:
                mean = decay[age, each] * cells[cell, 0, each]
                variance = priors[term, each] - decay[age, each] ** 2 * cells[cell, 1, each]
            moments[term, 0, each], moments[term, 1, each] = mean, variance
            moments[terms, 0, each] += mean
            moments[terms, 1, each] += variance


@concurrent
def _filter(
    cells: Floats, found: Ints, rows: Floats, design: Design, memory: float, totals: Floats, clocks: Floats
) -> None:
    """A row is (player, residual, weight)."""
    terms, hypotheses = design.priors.shape
    moments = np.zeros((terms + 1, 2, hypotheses))
    for row in range(len(rows)):
        player, residual, weight = int(rows[row, 0]), rows[row, 1], rows[row, 2]
        clocks[player] += weight
        _recall(cells, found[row], clocks[player], design.priors, design.decay, moments)
        kept = memory**weight
        for each in range(hypotheses):
            error, spread = residual - moments[terms, 0, each], 1 + weight * moments[terms, 1, each]
            totals[player, 0, each] = kept * totals[player, 0, each] + weight * error**2 / spread
            totals[player, 1, each] = kept * totals[player, 1, each] + np.log(spread)
            totals[player, 2, each] = kept * totals[player, 2, each] + weight
            moments[terms, 0, each], moments[terms, 1, each] = weight * error / spread, weight / spread
        for term in range(terms):
            cell = found[row, term]
            if cell > 0:
                for each in range(hypotheses):
                    variance = moments[term, 1, each]
                    cells[cell, 0, each] = moments[term, 0, each] + variance * moments[terms, 0, each]
                    left = variance - variance**2 * moments[terms, 1, each]
                    cells[cell, 1, each] = design.priors[term, each] - left
                cells[cell, 2, 0] = clocks[player]


@concurrent
def _estimate(cells: Floats, found: Ints, now: float, design: Design, weights: Floats, out: Floats) -> None:
    """By row and term, the mean and variance. `weights` has a row for each, by hypothesis."""
    terms, hypotheses = design.priors.shape
    moments = np.zeros((terms + 1, 2, hypotheses))
    for row in range(len(found)):
        _recall(cells, found[row], now, design.priors, design.decay, moments)
        for moment in range(2):
            for term in range(terms):
                for each in range(hypotheses):
                    out[moment, row, term] += weights[moment, each] * moments[term, moment, each]


class Filters:
    """The filters of some players, numbered from 0. The keys of different players must differ."""

    def __init__(self, config: CorrectionConfig, columns: int, players: int = 1) -> None:
        self.config, self.design = config, design(config, columns)
        self._index = Index()
        self._cells: Floats = np.zeros((1, 3, len(config.hypotheses)))
        self._totals, self._clocks = np.zeros((players, 3, len(config.hypotheses))), np.zeros(players)

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes + self._index.nbytes

    def learn(self, keys: Ints, players: Ints, residuals: Floats, weights: Floats) -> None:
        found = self._index.add(keys) - (keys == 0)
        self._cells = grown(self._cells, self._index.size)
        rows = np.array([players, residuals, weights]).T.copy()
        _filter(self._cells, found, rows, self.design, self.config.memory, self._totals, self._clocks)

    def evidence(self, variance: float) -> tuple[Floats, Floats]:
        """By player and hypothesis: the likelihood, up to a factor, and the variance of the noise.

        `variance` is that of everyone's residuals. The noise is integrated out under an inverse gamma prior.
        """
        prior = self.config.prior_rows
        expected = variance / (1 + self.design.priors.sum(axis=0) - self.design.priors[PAYOFF]) + 1e-200
        squares, rows = self._totals[:, _SQUARES] + prior * expected, self._totals[:, _ROWS] + prior
        logs = (prior * np.log(expected) - rows * np.log(squares) - self._totals[:, _LOGS]) / 2
        return np.exp(logs - logs.max(axis=1, keepdims=True)), squares / rows

    def estimate(self, keys: Ints, variance: float, probabilities: Floats) -> Floats:
        """The first player's effects: their means, then their variances, by row and term."""
        likelihoods, noise = self.evidence(variance)
        posterior = likelihoods[0] * probabilities
        posterior /= posterior.sum()
        out, found = np.zeros((2, *keys.shape)), self._index.find(keys) - (keys == 0)
        weights = np.array([posterior, posterior * noise[0]])
        _estimate(self._cells, found, self._clocks[0], self.design, weights, out)
        return out


def hypothesis_probabilities(config: CorrectionConfig, likelihoods: Floats, steps: int = 8) -> Floats:
    """How common each hypothesis is among the players, by expectation-maximization with a Dirichlet prior."""
    probabilities = prior = np.array([each.probability for each in config.hypotheses])
    for _ in range(steps):
        posteriors = likelihoods * probabilities
        counts = (posteriors / posteriors.sum(axis=1, keepdims=True)).sum(
            axis=0
        ) + config.prior_players * prior
        probabilities = counts / counts.sum()
    return probabilities


def typical_effects(players: Ints, plans: Ints, residuals: Floats, weights: Floats, count: int) -> Floats:
    """By plan, the mean residual of a typical player, as in DerSimonian and Laird's meta-analysis (1986).

    The mean over rows is too high for a new player, since each plan is played most where it works.
    """
    pairs, groups = np.unique(players * count + plans, return_inverse=True)
    sizes = np.bincount(groups, weights)
    means, plan = np.bincount(groups, weights * residuals) / sizes, pairs % count
    filled = np.minimum(sizes, 1)
    noise = weights @ (residuals - means[groups]) ** 2 / max(weights.sum() - filled.sum(), 1)
    overall = np.bincount(plan, sizes * means, count) / np.maximum(np.bincount(plan, sizes, count), 1e-12)
    between = (sizes @ (means - overall[plan]) ** 2 - noise * filled.sum()) / weights.sum()
    if between <= 0:
        return np.zeros(count)
    precisions = 1 / (between + noise / sizes)
    shift = np.bincount(plan, precisions * (means - overall[plan]), count)
    return np.asarray(shift / np.maximum(np.bincount(plan, precisions, count), 1e-300))
