"""Which groups of terms matter to a target, and how much.

Each group has a spike-and-slab prior, once for the weights that a goal's plans share and once for each
plan's own. It is fitted by coordinate ascent on a mean-field bound (Carbonetto and Stephens, 2012).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.basis import Candidates
from casemate_server.learning.default.coordinate_ascent import OWN, summarise, sweep
from casemate_server.learning.default.rows import Blocks
from casemate_server.learning.default.terms import CONSTANT, KERNEL, MAIN, PAIR, STEP
from casemate_server.learning.protocol import Floats, Ints, Singles


@dataclass(frozen=True)
class RelevanceConfig:
    # The variances that a group which matters may have, relative to the target's, and their prior chances.
    slabs: tuple[float, ...] = (0.0007, 0.0028, 0.01, 0.04, 0.17, 0.67, 2.8)
    slab_chances: tuple[float, ...] = (0.01, 0.04, 0.2, 0.45, 0.24, 0.05, 0.01)
    # The prior chances that a curve matters if its line does, a pair if both its variables do, and a band.
    curve_chance: float = 0.4
    step_chance: float = 0.1
    pair_chance: float = 0.3
    kernel_chance: float = 0.2
    # How far a variable's prior chance follows what the other goals have found.
    pooling: float = 0.5
    # A main effect's variance is scaled by this power of its chance. Below 1, play goes on testing it.
    doubt: float = 0.7
    # The least variance of a plan's own constant, relative to the target's.
    least_level: float = 0.01
    sweeps: int = 2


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
    """`surprise` is a deviation that counts as one more row. `most_unit` caps the scale of own weights."""
    found, blocks, weight = design.candidates, design.blocks, design.weight
    counts, once = blocks.sum_by_goal(weight), np.minimum(weight, 1)
    # Not quite the mean, so that a plan that did well ranks above one that was never tried.
    level = blocks.sum_by_goal(weight * target) / (counts + 0.1)
    residual, narrow = (target - level[blocks.goal_of_row]).astype(np.float32), weight.astype(np.float32)
    sizes, extra = blocks.sum_by_goal(once), surprise**2 / 2 + 1e-12
    noise = unit = (blocks.sum_by_goal(once * residual**2) + extra) / (sizes + 1)
    units = np.column_stack([unit, np.minimum(unit, most_unit)])
    state = np.zeros((len(design.values), len(blocks.goal), 4))
    summarise(design.values, narrow, blocks.edges, state)
    beliefs = np.zeros((len(counts), 2, len(found.kinds), 3))
    variances, chances, priors = beliefs.transpose(3, 0, 1, 2)
    linked = (blocks.of_row[design.following] == blocks.of_row) * once
    linked[design.following == np.arange(len(linked))] = 0
    slabs = np.array([(0, *config.slabs), (0, *config.slab_chances)])
    powers = np.where(found.kinds <= MAIN, config.doubt, 1.0)
    separate = np.diff(blocks.goal_edges) > 1

    def left() -> tuple[Floats, Floats]:
        """By goal, the residual sum of squares, and the inflation that its autocorrelation brings."""
        squares = blocks.sum_by_goal(once * residual**2) + extra
        correlation = (blocks.sum_by_goal(linked * residual * residual[design.following]) / squares).clip(
            0, 0.95
        )
        return squares, (1 + correlation) / (1 - correlation)

    inflation = left()[1]
    for turn in range(config.sweeps):
        priors[:] = _prior_chances(found, chances, config, turn == 0)
        priors[~separate, OWN] = 0
        freedom = np.zeros(len(counts))
        sweep(
            design.values, narrow, residual, blocks.edges, blocks.goal_edges, found.edges, found.shares,
            powers, slabs, noise * inflation, units, state, beliefs, freedom,
        )  # fmt: skip
        squares, inflation = left()
        noise = (squares / (np.maximum(sizes - freedom, 0.2 * sizes) + 1)).clip(1e-4 * unit, unit)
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
    priors = np.where(main, usual, config.curve_chance * (0.8 * direct[..., one] + 0.2 * usual))
    priors[..., found.kinds == STEP] *= config.step_chance / config.curve_chance
    paired = config.pair_chance * (anyhow[..., one] + 0.05) * (anyhow[..., other] + 0.05)
    priors = np.where(found.kinds == PAIR, paired, priors)
    if len(chances) > 1:
        elsewhere = (chances.sum(axis=0) - chances) / (len(chances) - 1)
        priors += config.pooling * (elsewhere - priors) * (not first)
    priors[..., found.kinds == KERNEL] = config.kernel_chance
    priors[..., found.kinds == CONSTANT] = 0.9
    return np.clip(priors, 1e-4, 0.99)
