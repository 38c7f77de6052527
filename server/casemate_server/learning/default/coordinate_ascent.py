"""The loops of the mean-field fit in `relevance.py`. `edges` bounds each block's rows."""

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.protocol import Floats, Ints, Singles

SHARED, OWN = range(2)
# The last axis of `state`, which is by term and block. MEAN is what the block's constant takes up, and
# SQUARES the sum of squares about it. QUALITY is the product with what the other terms leave.
MEAN, SQUARES, WEIGHT, QUALITY = range(4)
# The last axis of `beliefs`, which is by goal, part and group.
VARIANCE, CHANCE, PRIOR = range(3)
# A block's constant counts as this many rows at 0.
_CONSTANT_PRIOR = 4.0


@concurrent
def summarise(values: Singles, weight: Singles, edges: Ints, state: Floats) -> None:
    for block in range(len(edges) - 1):
        count = 0.0
        for term in range(len(values)):
            total = square = np.float32(0)
            for row in range(np.uint64(edges[block]), np.uint64(edges[block + 1])):
                total += weight[row] * values[term, row]
                square += weight[row] * values[term, row] * values[term, row]
            count = count if term else np.float64(total)
            mean = state[term, block, MEAN] = total / (count + _CONSTANT_PRIOR) if term else 0.0
            state[term, block, SQUARES] = abs(square - mean * (2 * total - mean * count))


@concurrent
def evidence(
    state: Floats, shares: Floats, start: int, stop: int, first: int, last: int,
    shared: float, own: float, noise: float,
) -> float:  # fmt: skip
    """Twice the log Bayes factor of some terms in some blocks, at these variances relative to the noise."""
    gain, volume = 0.0, 1.0
    for term in range(start, stop):
        pooled = information = 0.0
        for block in range(first, last):
            quality, squares = state[term, block, QUALITY], state[term, block, SQUARES]
            growth = 1 + squares * own * shares[term]
            gain += quality * quality * own * shares[term] / (growth * noise)
            pooled += quality / growth
            information += squares / growth
            volume *= growth
            if volume > 1e200:
                gain, volume = gain - np.log(volume), 1.0
        growth = 1 + information * shared * shares[term]
        gain += pooled * pooled * shared * shares[term] / (growth * noise)
        volume *= growth
    return float(gain - np.log(volume))


@concurrent
def sweep(
    values: Singles, weight: Singles, residual: Singles, edges: Ints, goal_edges: Ints, groups: Ints,
    shares: Floats, powers: Floats, slabs: Floats, noise: Floats, units: Floats, state: Floats,
    beliefs: Floats, freedom: Floats,
) -> None:  # fmt: skip
    """Weighs each group's evidence in turn, and moves its weights to their posterior means.

    `slabs` has the sizes, the first being 0, and then their chances.
    """
    for goal in range(len(noise)):
        first, last = goal_edges[goal], goal_edges[goal + 1]
        for group in range(len(groups) - 1):
            start, stop = groups[group], groups[group + 1]
            # The first turn only measures, and the second moves one term after another.
            for turn in range(2):
                for term in range(start, stop):
                    shared = beliefs[goal, SHARED, group, VARIANCE] * shares[term] / noise[goal]
                    own = beliefs[goal, OWN, group, VARIANCE] * shares[term] / noise[goal]
                    pooled = information = 0.0
                    for block in range(first, last):
                        mean, total = np.float32(state[term, block, MEAN]), np.float32(0)
                        for row in range(np.uint64(edges[block]), np.uint64(edges[block + 1])):
                            total += (values[term, row] - mean) * weight[row] * residual[row]
                        squares = state[term, block, SQUARES]
                        state[term, block, QUALITY] = total + squares * state[term, block, WEIGHT]
                        pooled += state[term, block, QUALITY] / (1 + squares * own)
                        information += squares / (1 + squares * own)
                    freedom[goal] += turn * (1 - 1 / (1 + information * shared))
                    common = pooled * shared / (1 + information * shared)
                    for block in range(first, last if turn else first):
                        kept = 1 / (1 + state[term, block, SQUARES] * own)
                        new = (common + state[term, block, QUALITY] * own) * kept
                        change = np.float32(new - state[term, block, WEIGHT])
                        mean, state[term, block, WEIGHT] = np.float32(state[term, block, MEAN]), new
                        freedom[goal] += 1 - kept
                        for row in range(np.uint64(edges[block]), np.uint64(edges[block + 1])):
                            residual[row] -= change * (values[term, row] - mean)
                for part in range(0 if turn else 2):
                    best = without = mass = log_size = 0.0
                    for slab in range(slabs.shape[1]):
                        beliefs[goal, part, group, VARIANCE] = slabs[0, slab] * units[goal, part]
                        shared = beliefs[goal, SHARED, group, VARIANCE] / noise[goal]
                        own = beliefs[goal, OWN, group, VARIANCE] / noise[goal]
                        gain = evidence(state, shares, start, stop, first, last, shared, own, noise[goal]) / 2
                        if not slab:
                            best = without = gain
                            continue
                        if gain > best:
                            fading, best = np.exp(best - gain), gain
                            mass, log_size = mass * fading, log_size * fading
                        odds = slabs[1, slab] * np.exp(gain - best)
                        mass, log_size = mass + odds, log_size + odds * np.log(slabs[0, slab])
                    prior, mass = beliefs[goal, part, group, PRIOR], mass + 1e-300
                    chance = prior * mass / (prior * mass + (1 - prior) * np.exp(without - best) + 1e-300)
                    size = np.exp(log_size / mass + powers[group] * np.log(chance + 1e-300))
                    beliefs[goal, part, group, CHANCE] = chance
                    beliefs[goal, part, group, VARIANCE] = size * units[goal, part]
