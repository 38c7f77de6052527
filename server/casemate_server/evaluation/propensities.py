"""How likely the logged choices were: as stated, or by their frequency in like decisions."""

from typing import NamedTuple

import numpy as np

from casemate_server.evaluation import behaviour
from casemate_server.evaluation.matches import Matches, indicators
from casemate_server.learning.protocol import Flags, Floats, Ints

# A choice with this probability left no real chance to any other.
CERTAIN = 0.98
# A probability counts as at least this share of its choice's frequency, which bounds the ratio.
_LEAST_PROBABILITY = 0.05
# Stated probabilities give way to frequencies where more than this share ruled the judged choice out.
_RULED_OUT = 0.05


class Propensities(NamedTuple):
    """By decision."""

    probability: Floats
    # How often the judged policy's choice was made in like decisions: as a share, and as a count.
    of_judged: Floats
    trials: Floats
    # The same count, for the plan that would ship.
    shipped_trials: Floats
    # Whether `probability` is a frequency.
    estimated: Flags


def propensities(matches: Matches, plans: Ints, shipped: Ints, judged: Flags, differs: Flags) -> Propensities:
    """`plans` and `shipped` are as in `Choices`.

    A log may mix several policies, such as a script and a learner. Where one never tried what another did,
    they count as one policy: their mixture (Agarwal and others, 2017).
    """
    rows, stated = matches.decisions, matches.decisions["probability"]
    # Options are not the same from one decision to the next, so only their stated probabilities speak.
    probability, estimated = np.nan_to_num(stated, nan=1.0), np.zeros(len(rows), bool)
    of_judged = np.where(differs, (1 - probability) * (probability < CERTAIN), probability)
    among_plans, trials = judged.copy(), np.tile(of_judged * len(rows), (2, 1))
    among_plans[list(matches.options)] = False
    offers = np.unique(matches.offers, axis=0, return_inverse=True)[1].ravel()
    inputs = np.hstack([matches.description, matches.step[:, None], indicators(offers)])
    if (rows["baseline"][judged] >= 0).all():
        inputs = np.hstack([inputs, indicators(rows["baseline"])])
    for goal in np.unique(rows["goal"][among_plans]):
        own = np.flatnonzero(among_plans & (rows["goal"] == goal))
        logged = rows["plan"][own].astype(np.int64)
        leaves = behaviour.groups(inputs[own], logged)
        frequency, of_judged[own] = (_frequency(leaves, logged, wanted) for wanted in (logged, plans[own]))
        trials[:, own] = np.bincount(leaves)[leaves] * [
            of_judged[own],
            _frequency(leaves, logged, shipped[own]),
        ]
        ruled_out = np.bincount(leaves, differs[own] & (stated[own] >= CERTAIN)) / np.bincount(leaves)
        estimated[own] = np.isnan(stated[own]) | (ruled_out[leaves] > _RULED_OUT)
        bounded = np.maximum(stated[own], frequency * _LEAST_PROBABILITY)
        probability[own] = np.where(estimated[own], frequency, bounded)
    return Propensities(probability, of_judged, trials[0], trials[1], estimated)


def _frequency(leaves: Ints, logged: Ints, wanted: Ints) -> Floats:
    """For each row, the share of its leaf that logged the plan that it wants."""
    made, keys = np.sort(leaves << 32 | logged), leaves << 32 | wanted
    return (np.searchsorted(made, keys, "right") - np.searchsorted(made, keys)) / np.bincount(leaves)[leaves]
