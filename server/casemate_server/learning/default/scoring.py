"""The one compiled call that scores plans."""

import numpy as np

from casemate_server.learning.default import linear
from casemate_server.learning.default.compiled import Singles, compiled
from casemate_server.learning.default.table import COUNT, OPTIMISTIC, PENDING, RESIDUAL, VALUE
from casemate_server.learning.protocol import Floats, Ints

# The places in `settings`. The first three are the goal's, as in `Linear.goals`.
SCALE, LOW, HIGH, OPTIMISM, SPREAD, UNTRIED, TRUST, CELL_NOISE, CELL_VARIANCE, CELL, ROOM, FLOOR, MATURITY = range(3, 16)
# Values beyond their bounds are pressed into this share of the range, and so keep their order.
_MARGIN = 1e-6


@compiled
def score_plans(
    terms: Singles, plans: Ints, blocks: Ints, counts: Floats, own_terms: Ints, weights: Floats, covariances: Singles,
    situations: Ints, cells: Floats, mixture: Floats, settings: Floats, out: Floats,
) -> None:  # fmt: skip
    """Fills `out` with the five arrays of `Scores`. `mixture` weighs the samples for this branch."""
    point, own = np.empty(len(terms)), np.empty(len(own_terms), np.float32)
    scale, trust, low, high = settings[SCALE], settings[TRUST], settings[LOW], settings[HIGH]
    margin = _MARGIN * (high - low)
    for row in range(terms.shape[1]):
        for term in range(len(point)):
            point[term] = terms[term, row]
        for term in range(len(own)):
            own[term] = point[own_terms[term]]
        best, visits = -np.inf, 0.0
        for plan in plans:
            visits += cells[situations[row], plan, COUNT] if situations[row] else 0.0
        for column in range(len(plans)):
            plan, situation = plans[column], situations[row]
            block, evidence = blocks[plan], counts[plan]
            mean = bonus = sampled = variance = 0.0
            untested = max(1 - evidence, 0.0)
            for kind in range(weights.shape[1]):
                total = 0.0
                for term in range(len(point)):
                    total += weights[block, kind, term] * point[term]
                if kind == linear.MEAN:
                    mean = total
                elif kind == linear.BONUS:
                    bonus += total
                else:
                    bonus += mixture[kind - linear.SAMPLES] * total
                    sampled += total * total / (weights.shape[1] - linear.SAMPLES)
            for one in range(len(own)):
                reach = np.float32(0)
                for other in range(len(own)):
                    reach += covariances[block, one, other] * own[other]
                variance += reach * own[one]
            variance, untried = (
                max(variance, 0.0),
                settings[UNTRIED] * settings[linear.UNIT] / (1 + evidence) ** 2,
            )
            evidence = min(evidence, settings[linear.NOISE] / (variance + untried + 1e-300))
            optimistic, kept = mean, 1.0
            if situation:
                count = cells[situation, plan, COUNT]
                mean = (1 - trust) * (mean + cells[situation, plan, RESIDUAL])
                optimistic = mean + trust * cells[situation, plan, OPTIMISTIC]
                mean += trust * cells[situation, plan, VALUE]
                kept = settings[CELL_NOISE] / (
                    settings[CELL_NOISE] + settings[CELL_VARIANCE] * (count + cells[situation, plan, PENDING])
                )
                evidence = count + kept * max(evidence - count, 0.0)
                bonus *= 1 - trust
            variance *= 1 - trust * (1 - kept * kept)
            # What is learned of one situation pays only as often as it comes back.
            doubt = (
                variance
                + settings[CELL_VARIANCE] * kept * (visits / (visits + settings[CELL] * len(plans))) ** 2
            )
            # A plan is hardly going to beat the best return so far, unless it has hardly been tried.
            room = (max(high - optimistic, 0.0) + 0.05 * (high - low) + 1e-3) * settings[ROOM]
            error = np.sqrt(doubt / (1 + doubt / room**2) + untried)
            if mean > high - margin:
                mean = high - margin / (1 + mean - high + margin)
            elif mean < low + margin:
                mean = low + margin / (1 + low + margin - mean)
            out[0, row, column] = mean * scale
            out[1, row, column] = (
                np.sqrt(
                    variance + untried + settings[CELL_VARIANCE] * kept + sampled + settings[linear.COMMON]
                )
                * scale
            )
            out[2, row, column] = evidence
            # Below the lowest return, differences are only the regression's extrapolation.
            optimistic = max(optimistic, low + (optimistic - low) * settings[FLOOR])
            # A plan that has never been tried may be as good as any, once there has been time to try them all.
            optimistic += untested * settings[MATURITY] * max(high + 0.1 * (high - low) - optimistic, 0.0)
            out[3, row, column] = (optimistic + bonus + settings[OPTIMISM] * error) * scale
            best = max(best, mean)
            out[4, row, column] = settings[SPREAD] * error * scale
        # Where a situation keeps coming back and goes badly, each plan is worth one try.
        for column in range(len(plans) if situation else 0):
            if not cells[situation, plans[column], COUNT] + cells[situation, plans[column], PENDING]:
                recurring = (visits / (visits + settings[CELL] * len(plans))) ** 2
                out[3, row, column] += (1 - trust) * recurring * (high - best) * scale
