"""What a departure from the baseline is worth, and how often one can be afforded."""

from typing import NamedTuple

import numpy as np

from casemate_server.learning.protocol import Floats


class Belief(NamedTuple):
    """A normal distribution of θ, where a departure's advantage is θ · (doubt, predicted gain, 1).

    So θ holds what an untried plan gains, the share of a predicted gain that comes true, and what any
    departure gains. The last is negative where the baseline knows something that the features do not show.
    """

    mean: Floats
    covariance: Floats

    def advantages(self, terms: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation, for each row of `terms`."""
        return terms @ self.mean, np.sqrt((terms @ self.covariance * terms).sum(axis=1))


def terms_of(doubt: Floats, gain: Floats) -> Floats:
    terms = np.ones((len(doubt), 3))
    terms[:, 0], terms[:, 1] = doubt, gain
    return terms


def credibility(evidence: Floats, baseline_evidence: float, half: float) -> Floats:
    """Bühlmann's n / (n + k): how far to believe that a plan differs from the baseline as their values say.

    It is a smooth form of the count below which SPIBB keeps to the baseline (Laroche et al., 2019).
    Nothing can be compared with a baseline that has no outcome yet.
    """
    outcomes = evidence * (baseline_evidence / (baseline_evidence + 0.5))
    return outcomes / (outcomes + half)


def learn_from_trials(
    prior: Belief, terms: Floats, departed: Floats, chances: Floats, outcomes: Floats, precisions: Floats
) -> Belief:
    """Bayesian regression of outcome = (departed - chance) θ · terms + noise.

    Centring the action on its known probability leaves θ unbiased, whatever else moves the outcomes
    (Greenewald et al., Action Centered Contextual Bandits, 2017).
    """
    design = terms * (departed - chances)[:, None]
    weighted, known = design.T * precisions, np.linalg.inv(prior.covariance)
    covariance = np.linalg.inv(known + weighted @ design)
    return Belief(covariance @ (known @ prior.mean + weighted @ outcomes), covariance)


def affordable(costs: Floats, allowance: float) -> Floats:
    """For each departure, the highest probability at which its expected cost is within the allowance.

    It is the constraint of conservative bandits (Wu et al., 2016), met in expectation at each decision.
    """
    return np.divide(allowance, costs, out=np.ones(len(costs)), where=costs > allowance)


def after_vetoes(proposed: Floats, chances: Floats, baseline: int) -> Floats:
    """The probability of each candidate, if a proposal that is not let through becomes the baseline."""
    probabilities = proposed * chances
    probabilities[baseline] = min(probabilities[baseline] + (proposed - probabilities).sum(), 1.0)
    return probabilities
