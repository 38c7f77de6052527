"""What each plan does to the features, and so to any value of situations.

A plan's effect on the features is often far easier to learn than its effect on the return. Each recorded
step is replayed with every other plan's effect in place of its own. The result is a linear model of the
next terms, as in linear Dyna (Sutton and others, 2008).
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.basis import Basis
from casemate_server.learning.default.regression import gram, inverse_root
from casemate_server.learning.default.relevance import Design
from casemate_server.learning.default.rows import Blocks, Rows
from casemate_server.learning.default.terms import MAIN
from casemate_server.learning.protocol import Floats, Ints, Singles


@dataclass(frozen=True)
class EffectsConfig:
    # Beyond these sizes, the method is left out.
    most_factors: int = 256
    most_plans: int = 64
    least_rows: int = 32
    # Bounds on the work of one fit.
    most_rows: int = 4096
    most_replays: int = 8192
    most_terms: int = 224
    # A plan's effect is linear in the leading terms: this many for one plan, and this many for all.
    own_terms: int = 16
    all_own_terms: int = 128
    # Penalties, in rows.
    ridge: float = 0.02
    own_ridge: float = 8.0


class Effects(NamedTuple):
    """For one goal."""

    goal: int
    terms: Ints
    # By block: from the weights of a value of situations, to those of what the plan adds to the next value.
    operators: Singles


def fit_effects(rows: Rows, design: Design, config: EffectsConfig) -> list[Effects]:
    found, blocks = design.candidates, rows.blocks
    usable = (rows.discount * rows.weight > 0) & (blocks.goal_of_row[rows.following] == blocks.goal_of_row)
    if np.count_nonzero(usable) < config.least_rows:
        return []
    mains, on_mains = found.basis.factors.on_main_factors()
    if not 0 < len(mains) <= config.most_factors:
        return []
    plain = np.repeat(found.kinds, np.diff(found.edges)) <= MAIN
    terms = np.sort(np.lexsort((-found.shares, ~plain))[: config.most_terms])
    positions, basis = Basis(found.basis.factors, mains), found.basis.only(terms)._replace(factors=on_mains)
    fitted, share = [], np.count_nonzero(usable) / config.most_rows
    for goal, (start, stop) in enumerate(pairwise(blocks.goal_rows.tolist())):
        first, last = blocks.goal_edges[goal : goal + 2]
        used, count = (start + np.flatnonzero(usable[start:stop]))[:: int(share) + 1], last - first
        if len(used) < config.least_rows or not 1 < count <= config.most_plans:
            continue
        values, penalty = design.values[terms].take(used, axis=1), np.diag(config.ridge / found.shares[terms])
        root, plans = inverse_root(gram(values) + penalty), blocks.of_row[used] - first
        after = positions.at(rows.points[rows.following[used]])
        size = min(config.own_terms, np.count_nonzero(plain), config.all_own_terms // count)
        own = (plans == np.arange(count)[:, None, None]) * values[:size]
        weights = plan_effects(own, values, root, after - positions.at(rows.points[used]), config.own_ridge)
        if not weights.any():
            continue
        if stride := len(used) * count // config.most_replays:
            some = np.arange(0, len(used), stride + 1)
            values, after, plans = values[:, some], after[:, some], plans[some]
            root = inverse_root(gram(values) + penalty)
        moves = values[:size].T @ weights
        replayed = after.T + moves - moves[plans, np.arange(len(plans))]
        products = np.array([values @ basis.at(points).T for points in replayed])
        products = (products - products.mean(axis=0)) * np.float32(rows.discount[used].mean())
        fitted.append(Effects(goal, terms, (root.T @ root).astype(np.float32) @ products))
    return fitted


def plan_effects(own: Singles, shared: Singles, root: Floats, moves: Singles, ridge: float) -> Floats:
    """By plan, own term and row of `moves`, the weight with which that plan moves it.

    `own` is by plan, term and row, and is 0 where the plan was not chosen. `root` whitens `shared`.
    """
    count, size, length = own.shape
    # What the situation explains is taken out of both sides first (Frisch and Waugh, 1933).
    both, split = np.concatenate([own.reshape(-1, length), moves]), count * size
    cross = root @ (shared @ both.T)
    sums = both @ both.T - cross.T @ cross
    system, moments = sums[:split, :split], sums[:split, split:]
    penalty = np.tile(np.where(np.arange(size), ridge, 1.0), count) + 1e-4 * length
    solver = np.linalg.inv(system + np.diag(penalty))
    weights, freedom = solver @ moments, (solver * system).sum()
    explained = (weights * moments).sum(axis=0)
    left = np.maximum(sums.diagonal()[split:] - explained, 1e-6 * length)
    by_chance = freedom * left / max(length - len(shared) / 2 - freedom, length / 4)
    # James and Stein's shrinkage, with a margin, drops what no plan moves.
    weights *= np.maximum(1 - 2 * by_chance / np.maximum(explained, 1e-30), 0)
    return np.asarray(weights.reshape(count, size, -1))


def look_ahead(effects: list[Effects], blocks: Blocks, weights: Floats) -> Floats:
    """From values of situations, by goal and term, to what each block adds to the next value."""
    found = np.zeros((len(blocks.goal), weights.shape[1]))
    for goal, terms, operators in effects:
        first, last = blocks.goal_edges[goal : goal + 2]
        found[first:last, terms] = operators @ weights[goal, terms].astype(np.float32)
    return found
