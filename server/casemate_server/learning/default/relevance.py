"""Which groups of terms matter to a target, and how much.

Each group has a spike-and-slab prior, once for the weights that a goal's plans share and once for each
plan's own. It is fitted by coordinate ascent on a mean-field bound (Carbonetto and Stephens, 2012).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.basis import Candidates
from casemate_server.learning.default.compiled import Singles, compiled
from casemate_server.learning.default.rows import Blocks
from casemate_server.learning.default.terms import CONSTANT, CURVE, KERNEL, MAIN, PAIR
from casemate_server.learning.protocol import Floats, Ints

SHARED, OWN = range(2)


@dataclass(frozen=True)
class RelevanceConfig:
    # The variances that a group which matters may have, relative to the target's, and their prior chances.
    slabs: tuple[float, ...] = (0.0005, 0.002, 0.0075, 0.03, 0.12, 0.48, 2.0)
    slab_chances: tuple[float, ...] = (0.01, 0.04, 0.2, 0.45, 0.24, 0.05, 0.01)
    # The prior chances that a curve matters if its line does, a pair if both its variables do, and a band.
    curve_chance: float = 0.4
    pair_chance: float = 0.3
    kernel_chance: float = 0.2
    # How far a variable's prior chance follows what the other goals have found.
    pooling: float = 0.5
    # A main effect's variance is scaled by this power of its chance. Below 1, play goes on testing it.
    doubt: float = 0.5
    # The least variance of a plan's own constant, relative to the target's.
    least_level: float = 0.01
    sweeps: int = 3


class Design(NamedTuple):
    """The candidate terms at the rows of a fit."""

    candidates: Candidates
    values: Singles
    blocks: Blocks
    weight: Floats
    following: Ints


class Prior(NamedTuple):
    # By goal, SHARED or OWN, and term.
    variances: Floats
    # By goal: the variance of the noise, and how many times over its autocorrelation makes it count.
    noise: Floats
    inflation: Floats
    # By goal, the target's variance.
    unit: Floats
    # By variable, the chance that it matters.
    relevance: Floats
    residual: Singles


def find_prior(
    design: Design, target: Floats, config: RelevanceConfig, surprise: float, most_unit: float = np.inf
) -> Prior:
    """`surprise` is a deviation that counts as one more row. A plan's effects scale with at most `most_unit`."""
    found, blocks, weight = design.candidates, design.blocks, design.weight
    counts = blocks.sum_by_goal(weight)
    # Not quite the mean, so that a plan that did well ranks above one that was never tried.
    level = blocks.sum_by_goal(weight * target) / (counts + 0.1)
    residual = target - level[blocks.goal_of_row]
    sizes, extra = blocks.sum_by_goal(np.minimum(weight, 1)), surprise**2 / 2 + 1e-12
    noise = unit = (blocks.sum_by_goal(np.minimum(weight, 1) * residual**2) + extra) / (sizes + 1)
    units = np.column_stack([unit, np.minimum(unit, most_unit)])
    residual, narrow = residual.astype(np.float32), weight.astype(np.float32)
    moments = np.zeros((3, len(design.values), len(blocks.goal)))
    _moments(design.values, narrow, blocks.edges, moments)
    beliefs = np.zeros((2, len(counts), 2, len(found.kinds)))
    variances, chances = beliefs
    linked = (blocks.of_row[design.following] == blocks.of_row) * np.minimum(weight, 1)
    linked[design.following == np.arange(len(linked))] = 0
    slabs, odds = np.array(config.slabs), np.log(config.slab_chances)
    powers = np.where(found.kinds <= MAIN, config.doubt, 1.0)
    separate = np.diff(blocks.goal_edges) > 1
    inflation = np.ones(len(counts))
    for sweep in range(config.sweeps + 1):
        squares = blocks.sum_by_goal(np.minimum(weight, 1) * residual**2) + extra
        correlation = np.clip(
            blocks.sum_by_goal(linked * residual * residual[design.following]) / squares, 0, 0.95
        )
        inflation = (1 + correlation) / (1 - correlation)
        if sweep:
            noise = np.clip(squares / (np.maximum(sizes - freedom, 0.2 * sizes) + 1), 1e-4 * unit, unit)
        if sweep == config.sweeps:
            break
        priors = _prior_chances(found, chances, config, sweep == 0)
        priors[~separate, OWN] = 0
        freedom = np.zeros(len(counts))
        _sweep(
            design.values, narrow, residual, blocks.edges, blocks.goal_edges, found.edges, found.shares,
            moments, noise * inflation, units, slabs, odds, priors, powers, beliefs, freedom,
        )  # fmt: skip
    variances[:, OWN, 0] = np.maximum(
        variances[:, OWN, 0], np.where(separate, config.least_level, 0.1) * units[:, OWN]
    )
    by_term = np.repeat(variances, np.diff(found.edges), axis=2) * found.shares
    relevance = _by_variable(found, chances.max(axis=(0, 1))[None, None])[0, 0, :-1]
    return Prior(by_term, noise, inflation, unit, relevance, residual)


def _by_variable(found: Candidates, chances: Floats) -> Floats:
    """The greatest chance among the groups of each variable. The last place is for no variable."""
    greatest = np.zeros((len(found.basis.factors.variables) + 1, *chances.shape[:2]))
    np.maximum.at(greatest, found.variables.T, chances.transpose(2, 0, 1))
    return greatest.transpose(1, 2, 0)


def _prior_chances(found: Candidates, chances: Floats, config: RelevanceConfig, first: bool) -> Floats:
    """By goal, part and group, the chance that it matters before its own evidence is weighed."""
    main = found.kinds == MAIN
    if first:
        chances = chances + main * 0.25
    usual = (chances[..., main].sum(axis=2, keepdims=True) + 1) / (np.count_nonzero(main) + 3)
    anyhow = _by_variable(found, chances)
    direct = np.zeros_like(anyhow)
    direct[..., found.variables[main, 0]] = chances[..., main]
    one, other = found.variables.T
    priors = np.where(
        found.kinds == CURVE, config.curve_chance * (0.8 * direct[..., one] + 0.2 * usual), usual
    )
    paired = config.pair_chance * (anyhow[..., one] + 0.05) * (anyhow[..., other] + 0.05)
    priors = np.where(found.kinds == PAIR, paired, priors)
    if len(chances) > 1:
        elsewhere = (chances.sum(axis=0) - chances) / (len(chances) - 1)
        priors += config.pooling * (elsewhere - priors) * (not first)
    priors[..., found.kinds == KERNEL] = config.kernel_chance
    priors[..., found.kinds == CONSTANT] = 0.9
    return np.clip(priors, 1e-4, 0.99)


@compiled
def _moments(values: Singles, weight: Singles, edges: Ints, moments: Floats) -> None:
    """By term and block: the mean that the block's constant takes up, and the sum of squares about it."""
    for block in range(len(edges) - 1):
        weights = weight[edges[block] : edges[block + 1]]
        count = 0.0
        for term in range(len(values)):
            column = values[term, edges[block] : edges[block + 1]]
            total = square = np.float32(0)
            for row in range(len(column)):
                total += weights[row] * column[row]
                square += weights[row] * column[row] * column[row]
            count = count if term else total
            mean = total / (count + 4) if term else 0.0
            moments[0, term, block] = mean
            moments[1, term, block] = max(square - mean * (2 * total - mean * count), 0.0)


@compiled
def _quality(
    column: Singles, mean: np.float32, weight: Singles, residual: Singles, start: int, stop: int
) -> float:
    total = np.float32(0)
    for row in range(np.uint64(start), np.uint64(stop)):
        total += (column[row] - mean) * weight[row] * residual[row]
    return float(total)


@compiled
def _sweep(
    values: Singles, weight: Singles, residual: Singles, edges: Ints, goal_edges: Ints, groups: Ints,
    shares: Floats, moments: Floats, noise: Floats, units: Floats, slabs: Floats, odds: Floats,
    priors: Floats, powers: Floats, beliefs: Floats, freedom: Floats,
) -> None:  # fmt: skip
    """Weighs each group's evidence in turn, and moves its weights to their posterior means."""
    means, squares, fitted = moments[0], moments[1], moments[2]
    quality, gains = np.empty(fitted.shape), np.empty(len(slabs))
    for goal in range(len(noise)):
        first, last, precision = goal_edges[goal], goal_edges[goal + 1], 1 / noise[goal]
        for group in range(len(groups) - 1):
            for term in range(groups[group], groups[group + 1]):
                for at in range(first, last):
                    found = _quality(
                        values[term], np.float32(means[term, at]), weight, residual, edges[at], edges[at + 1]
                    )
                    quality[term, at] = (found + squares[term, at] * fitted[term, at]) * precision
            for part in range(2):
                prior = priors[goal, part, group]
                if prior == 0:
                    continue
                best = -np.inf
                for slab in range(len(slabs)):
                    size = slabs[slab] * units[goal, part]
                    shared_size = size if part == SHARED else beliefs[0, goal, SHARED, group]
                    own_size = size if part == OWN else beliefs[0, goal, OWN, group]
                    gains[slab] = odds[slab] + _evidence(
                        quality,
                        squares,
                        shares,
                        groups[group],
                        groups[group + 1],
                        first,
                        last,
                        precision,
                        shared_size,
                        own_size,
                    )
                    best = max(best, gains[slab])
                shared_size = 0.0 if part == SHARED else beliefs[0, goal, SHARED, group]
                own_size = 0.0 if part == OWN else beliefs[0, goal, OWN, group]
                without = _evidence(
                    quality,
                    squares,
                    shares,
                    groups[group],
                    groups[group + 1],
                    first,
                    last,
                    precision,
                    shared_size,
                    own_size,
                )
                total = log_size = 0.0
                for slab in range(len(slabs)):
                    chance = np.exp(gains[slab] - best)
                    total += chance
                    log_size += chance * np.log(slabs[slab])
                chance = 1 / (1 + np.exp(min(without - best, 50.0)) * (1 - prior) / (prior * total))
                beliefs[1, goal, part, group] = chance
                beliefs[0, goal, part, group] = (
                    chance ** powers[group] * np.exp(log_size / total) * units[goal, part]
                )
            for term in range(groups[group], groups[group + 1]):
                shared, own = (
                    beliefs[0, goal, SHARED, group] * shares[term],
                    beliefs[0, goal, OWN, group] * shares[term],
                )
                pooled = information = 0.0
                for at in range(first, last):
                    if term > groups[group]:
                        found = _quality(
                            values[term],
                            np.float32(means[term, at]),
                            weight,
                            residual,
                            edges[at],
                            edges[at + 1],
                        )
                        quality[term, at] = (found + squares[term, at] * fitted[term, at]) * precision
                    kept = 1 / (1 + squares[term, at] * precision * own)
                    pooled += quality[term, at] * kept
                    information += squares[term, at] * precision * kept
                    freedom[goal] += 1 - kept
                common = pooled * shared / (1 + information * shared)
                freedom[goal] += information * shared / (1 + information * shared)
                column = values[term]
                for at in range(first, last):
                    new = (common + quality[term, at] * own) / (1 + squares[term, at] * precision * own)
                    change, mean = np.float32(new - fitted[term, at]), np.float32(means[term, at])
                    fitted[term, at] = new
                    for row in range(np.uint64(edges[at]), np.uint64(edges[at + 1])):
                        residual[row] -= change * (column[row] - mean)


@compiled
def _evidence(
    quality: Floats, squares: Floats, shares: Floats, start: int, stop: int, first: int, last: int,
    precision: float, shared: float, own: float,
) -> float:  # fmt: skip
    """The log marginal likelihood of some terms in some blocks, over that of leaving them out."""
    gain, volume = 0.0, 1.0
    for term in range(start, stop):
        pooled = information = 0.0
        for block in range(first, last):
            growth = 1 + squares[term, block] * precision * own * shares[term]
            kept = 1 / growth
            gain += quality[term, block] ** 2 * own * shares[term] * kept
            pooled += quality[term, block] * kept
            information += squares[term, block] * precision * kept
            volume *= growth
            if volume > 1e200:
                gain, volume = gain - np.log(volume), 1.0
        growth = 1 + information * shared * shares[term]
        gain += pooled**2 * shared * shares[term] / growth
        volume *= growth
    return float(gain - np.log(volume)) / 2
