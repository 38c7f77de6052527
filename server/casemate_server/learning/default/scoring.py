"""The one compiled call that scores plans."""

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.default.linear import BONUS, COMMON, MEAN, NOISE, UNIT
from casemate_server.learning.default.table import COUNT, OLDER, OPTIMISTIC, PENDING, RESIDUAL, VALUE
from casemate_server.learning.protocol import Floats, Ints, Singles

# The places in a goal's `settings`. The first three are those of `Linear.goals`.
SCALE, LOW, HIGH, TRUST, INDEPENDENCE, CELL_NOISE, CELL_VARIANCE, UNTRIED, RECURRING = range(3, 12)
CAUTION, OPTIMISM, SPREAD, HELD, MATURITY, DITHER = range(12, 18)
# Values beyond their bounds are pressed into this share of the range, and so keep their order.
_MARGIN = 1e-6
# Below the lowest return a difference is only extrapolation, and exploration heeds this share of it.
_BELOW_LOWEST = 0.2
# The share of the range, from its low end, in which there is little to lose.
_HOPELESS = 0.1


@concurrent
def score_plans(
    terms: Singles, plans: Ints, blocks: Ints, counts: Floats, own_terms: Ints, weights: Floats,
    covariances: Singles, situations: Ints, cells: Floats, held: Floats, settings: Floats,
    own: Singles, out: Floats,
) -> None:  # fmt: skip
    """Fills `out` with the five arrays of `Scores`. `terms` has a row for each point, and `own` is scratch.

    `held` has a normal number for each plan, which stays the same throughout a branch.
    """
    scale, trust, low, high = settings[SCALE], settings[TRUST], settings[LOW], settings[HIGH]
    # A goal that has not been played has no order to keep.
    played = blocks[0] < len(weights) - 1
    margin, alone = _MARGIN * (high - low) * played, settings[INDEPENDENCE]
    for row in range(len(terms)):
        for term in range(len(own)):
            own[term] = terms[row, own_terms[term]]
        situation, best, visits = situations[row], low, 0.0
        for column in range(len(plans) if situation else 0):
            visits += cells[situation, plans[column], COUNT]
        # What is learned of one situation pays only as often as it comes back.
        recurring = visits / (visits + settings[RECURRING] * len(plans))
        recurring *= recurring
        for column in range(len(plans)):
            plan = plans[column]
            block, tries = blocks[plan], counts[plan]
            mean = bonus = variance = 0.0
            for term in range(terms.shape[1]):
                mean += weights[block, MEAN, term] * terms[row, term]
                bonus += weights[block, BONUS, term] * terms[row, term]
            for one in range(len(own)):
                reach = np.float32(0)
                for other in range(len(own)):
                    reach += covariances[block, one, other] * own[other]
                variance += reach * own[one]
            variance = abs(variance) + settings[UNTRIED] * settings[UNIT] / ((1 + tries) * (1 + tries))
            evidence = settings[NOISE] / (variance + settings[COMMON] / 4)
            evidence = evidence if evidence < tries else tries
            optimistic, local = mean, settings[CELL_VARIANCE]
            if situation:
                count = cells[situation, plan, COUNT]
                mean = (1 - trust) * (mean + cells[situation, plan, RESIDUAL])
                optimistic = mean + trust * cells[situation, plan, OPTIMISTIC]
                mean += trust * cells[situation, plan, VALUE]
                kept = settings[CELL_NOISE] / (
                    settings[CELL_NOISE] + local * (count + cells[situation, plan, PENDING])
                )
                count += cells[situation, plan, OLDER]
                evidence = count + kept * (evidence - count) if evidence > count else count
                bonus, local, variance = (
                    bonus * (1 - alone),
                    local * kept,
                    variance * (1 - alone + alone * kept * kept),
                )
            error = np.sqrt(variance + local * recurring)
            usual = np.sqrt(
                (settings[NOISE] + settings[UNTRIED] * settings[UNIT] / (1 + tries)) / (1 + tries)
            )
            mean -= settings[CAUTION] * played * (1 - alone) * max(np.sqrt(variance) - usual, 0.0)
            if mean > high - margin:
                mean = high - margin / (1 + mean - high + margin)
            elif mean < low + margin:
                mean = low + margin / (1 + low + margin - mean)
            if optimistic < low:
                optimistic = low + (optimistic - low) * _BELOW_LOWEST
            # A plan that was never tried may be better than any, once there has been time to try them all.
            ideal = high + 0.3 * (high - low)
            if tries < 1 and optimistic < ideal:
                optimistic += settings[MATURITY] * (ideal - optimistic)
            best = mean if mean > best else best
            bonus += (settings[OPTIMISM] + settings[HELD] * held[plan % len(held)]) * error
            out[0, row, column], out[2, row, column] = mean * scale, evidence
            out[1, row, column] = np.sqrt(variance + local + settings[COMMON]) * scale
            out[3, row, column], out[4, row, column] = (
                (optimistic + bonus) * scale,
                (settings[SPREAD] * error + settings[DITHER]) * scale,
            )
        # Where a situation keeps coming back and goes about as badly as it can, each plan is worth one try.
        hopeless = _HOPELESS * (high - low) - (best - low)
        for column in range(len(plans) if situation and hopeless > 0 else 0):
            if cells[situation, plans[column], COUNT] + cells[situation, plans[column], PENDING] == 0:
                out[3, row, column] += (1 - alone) * recurring * hopeless / _HOPELESS * scale
