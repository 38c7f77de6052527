"""How likely the logged choices were: as stated, or by their frequency in like decisions."""

from typing import NamedTuple

import numpy as np

from casemate_server.evaluation import behaviour
from casemate_server.evaluation.columns import indicators
from casemate_server.evaluation.matches import Matches
from casemate_server.learning.protocol import Flags, Floats, Ints

# A choice with this probability left no real chance to any other.
CERTAIN = 0.98
# A probability counts as at least this share of its choice's frequency, which bounds the ratio.
_LEAST_PROBABILITY = 0.05
# Stated probabilities give way to frequencies where more than this share ruled the judged choice out.
_RULED_OUT = 0.05


class Propensities(NamedTuple):
    """By decision."""

    # Of the logged choice.
    probability: Floats
    # The importance ratio: 1 over the probability of the judged choice where that was made, and else 0.
    ratio: Floats
    # How many decisions are like it, and the shares of them that made the judged and the shipped choice.
    alike: Floats
    of_judged: Floats
    of_shipped: Floats
    # Whether the ratio rests on a frequency, though whoever chose may have seen more than the log shows.
    assumed: Flags


def propensities(matches: Matches, plans: Ints, shipped: Ints, judged: Flags, differs: Flags) -> Propensities:
    """`plans` and `shipped` are as in `Choices`.

    A log may mix several policies, such as a script and a learner. Where one never tried what another did,
    they count as one policy: their mixture (Agarwal and others, 2017). So do the stages of Casemate's own
    learning where it chose by the situation alone, since a mixture's ratios are far less extreme.
    """
    rows, stated = matches.decisions, matches.decisions["probability"]
    # Options are not the same from one decision to the next, so only their stated probabilities speak.
    probability, estimated = np.nan_to_num(stated, nan=1.0), np.zeros(len(rows), bool)
    of_judged = np.where(differs, (1 - probability) * (probability < CERTAIN), probability)
    alike, of_shipped = np.full(len(rows), float(len(rows))), of_judged.copy()
    among_plans, agreement = judged.copy(), np.ones(len(rows))
    among_plans[list(matches.options)] = False
    # Whether the game had a say in the choice, or what Casemate knew of the player.
    informed = (
        rows["observed"] | (rows["baseline"] >= 0) | (rows["player"] != 0) | (rows["opponent_action"] != 0)
    )
    inputs = np.hstack([matches.description, matches.step[:, None]])
    if (rows["baseline"][judged] >= 0).all():
        inputs = np.hstack([inputs, indicators(rows["baseline"])])
    for goal in np.unique(rows["goal"][among_plans]):
        own = np.flatnonzero(among_plans & (rows["goal"] == goal))
        logged = rows["plan"][own].astype(np.int64)
        leaves = behaviour.groups(inputs[own], logged)
        alike[own], frequency = np.bincount(leaves)[leaves], _frequency(leaves, logged, logged)
        of_judged[own] = _frequency(leaves, logged, plans[own])
        of_shipped[own] = _frequency(leaves, logged, shipped[own])
        ruled_out = np.bincount(leaves, differs[own] & (stated[own] >= CERTAIN))[leaves] / alike[own]
        estimated[own] = np.isnan(stated[own]) | (ruled_out > _RULED_OUT) | ~informed[own]
        bounded = np.maximum(stated[own], frequency * _LEAST_PROBABILITY)
        probability[own] = np.where(estimated[own], frequency, bounded)
        if estimated[own].any():
            agreement[own] = _agreement(inputs[own], plans[own], ~differs[own])
    ratio = np.where(judged, ~differs / np.where(estimated, agreement, probability), 1.0)
    return Propensities(probability, ratio, alike, of_judged, of_shipped, estimated & informed)


def _agreement(inputs: Floats, plans: Ints, agrees: Flags) -> Floats:
    """For each row, how often like decisions went as the judged policy would have them.

    That policy may know more than a tree of the logged choices shows, so its plan is one of the inputs.
    """
    outcomes = agrees.astype(np.int64)
    return _frequency(behaviour.groups(np.hstack([inputs, indicators(plans)]), outcomes), outcomes, outcomes)


def _frequency(leaves: Ints, logged: Ints, wanted: Ints) -> Floats:
    """For each row, the share of its leaf that logged the plan that it wants."""
    made, keys = np.sort(leaves << 32 | logged), leaves << 32 | wanted
    return (np.searchsorted(made, keys, "right") - np.searchsorted(made, keys)) / np.bincount(leaves)[leaves]
