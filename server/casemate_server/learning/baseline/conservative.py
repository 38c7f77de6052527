"""What a departure from the baseline is worth, and how often one can be afforded."""

import math
from typing import NamedTuple

import numpy as np

from casemate_server.kernels import kernel
from casemate_server.learning.protocol import Floats

# The rows of what `judge` gives.
DOUBT, GAIN, ADVANTAGE, CHANCE = range(4)


class Belief(NamedTuple):
    """A normal distribution of θ, where a departure's advantage is θ · (doubt, predicted gain, 1).

    So θ holds what an untried plan gains, the share of a predicted gain that comes true, and what any
    departure gains. The last is negative where the baseline knows something that the features do not show.
    """

    mean: Floats
    covariance: Floats


def learn_from_trials(
    prior: Belief, terms: Floats, departed: Floats, chances: Floats, outcomes: Floats, precisions: Floats
) -> Belief:
    """Bayesian regression of outcome = (departed - chance) θ · terms + noise.

    Centring the action on its known probability leaves θ unbiased, whatever else moves the outcomes
    (Greenewald et al., Action Centered Contextual Bandits, 2017).
    """
    return _regress(prior, terms * (departed - chances)[:, None], outcomes, precisions)


def learn_from_totals(prior: Belief, terms: Floats, rewards: Floats, precisions: Floats) -> Belief:
    """Bayesian regression of a match's reward = the baseline's + θ · its departures' terms + noise.

    The equation is the performance difference lemma (Kakade and Langford, 2002). The baseline's own mean
    reward has a flat prior, so only differences between the rows count.
    """
    shares = precisions / precisions.sum()
    return _regress(prior, terms - shares @ terms, rewards - shares @ rewards, precisions)


def _regress(prior: Belief, design: Floats, outcomes: Floats, precisions: Floats) -> Belief:
    weighted, known = design.T * precisions, np.linalg.inv(prior.covariance)
    covariance = np.linalg.inv(known + weighted @ design)
    return Belief(covariance @ (known @ prior.mean + weighted @ outcomes), covariance)


@kernel
def credibility(evidence: float, baseline_evidence: float, half: float) -> float:
    """Bühlmann's n / (n + k): how far to believe that a plan differs from the baseline as their values say.

    It is a smooth form of the count below which SPIBB keeps to the baseline (Laroche et al., 2019).
    Nothing can be compared with a baseline that has no outcome yet.
    """
    outcomes = evidence * baseline_evidence / (baseline_evidence + 0.5)
    return outcomes / (outcomes + half)


@kernel
def affordable(cost: float, allowance: float) -> float:
    """The highest probability at which a departure's expected cost is within the allowance.

    It is the constraint of conservative bandits (Wu et al., 2016), met in expectation at each decision.
    """
    return allowance / cost if cost > allowance else 1.0


@kernel
def judge(
    values: Floats, evidence: Floats, baseline: int, mean: Floats, covariance: Floats,
    half: float, caution: float, optimism: float, allowance: float,
) -> Floats:  # fmt: skip
    """A column for each candidate.

    Its cost is a confidence bound on its loss: `caution` standard deviations above the mean, less up to
    `optimism` of them while its value is in doubt.
    """
    found = np.empty((4, len(values)))
    for each in range(len(values)):
        believed = credibility(evidence[each], evidence[baseline], half)
        terms = 1 - believed, believed * (values[each] - values[baseline]), 1.0
        advantage = variance = 0.0
        for one in range(3):
            advantage += mean[one] * terms[one]
            for other in range(3):
                variance += terms[one] * covariance[one, other] * terms[other]
        found[DOUBT, each], found[GAIN, each], found[ADVANTAGE, each] = terms[0], terms[1], advantage
        margin = (caution - optimism * terms[0] ** 2) * math.sqrt(max(variance, 0.0))
        found[CHANCE, each] = affordable(margin - advantage, allowance)
    return found


def after_vetoes(proposed: Floats, chances: Floats, baseline: int) -> Floats:
    """The probability of each candidate, if a proposal that is not let through becomes the baseline."""
    probabilities = proposed * chances
    probabilities[baseline] = min(probabilities[baseline] + (proposed - probabilities).sum(), 1.0)
    return probabilities
