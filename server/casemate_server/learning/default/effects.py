"""What each plan does to the numeric features, and so to any value of situations.

Where one step changes little, a plan's effect on the features is far easier to learn than its effect on
the return. Each recorded step is replayed with every other plan's effect in place of its own, and the
result is a linear model of the next terms, as in linear Dyna (Sutton and others, 2008).
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.compiled import Singles
from casemate_server.learning.default.regression import gram, inverse_root
from casemate_server.learning.default.relevance import Design
from casemate_server.learning.default.rows import Blocks, Rows
from casemate_server.learning.default.terms import LINE, MAIN
from casemate_server.learning.protocol import Floats, Ints


@dataclass(frozen=True)
class EffectsConfig:
    most_columns: int = 24
    most_plans: int = 32
    least_rows: int = 32
    most_rows: int = 4096
    most_replays: int = 8192
    most_terms: int = 224
    # A plan's effect is linear in this many of the leading terms.
    own_terms: int = 16
    # Penalties, in rows.
    ridge: float = 0.02
    own_ridge: float = 30.0


class Effects(NamedTuple):
    """For one goal."""

    goal: int
    terms: Ints
    # The rows that it was fitted to, their terms, and the map from a target at those rows to weights.
    rows: Ints
    values: Singles
    root: Floats
    # By block: from the weights of a value of situations, to those of what the plan adds to the next value.
    operators: Singles


def fit_effects(rows: Rows, design: Design, config: EffectsConfig) -> list[Effects]:
    found, blocks = design.candidates, rows.blocks
    layout = found.basis.factors.layout
    columns = layout[layout[:, 1] == LINE, 0][: config.most_columns]
    kinds = np.repeat(found.kinds, np.diff(found.edges))
    terms = np.sort(np.argsort(-found.shares - 9 * (kinds <= MAIN), kind="stable")[: config.most_terms])
    basis, fitted = found.basis.only(terms), []
    usable = (rows.discount * rows.weight > 0) & (blocks.goal_of_row[rows.following] == blocks.goal_of_row)
    for goal, (start, stop) in enumerate(pairwise(blocks.goal_rows.tolist())):
        first, last = blocks.goal_edges[goal : goal + 2]
        used = start + np.flatnonzero(usable[start:stop])
        if not len(columns) or len(used) < config.least_rows or not 1 < last - first <= config.most_plans:
            continue
        used = used[:: len(used) // config.most_rows + 1]
        values, plans = design.values[terms][:, used], blocks.of_row[used] - first
        penalty = config.ridge / found.shares[terms]
        shared = _ridge(values, penalty)
        following = rows.points[rows.following[used]]
        moves = np.nan_to_num(following[:, columns] - rows.points[used][:, columns], posinf=0, neginf=0)
        size = min(config.own_terms, np.count_nonzero(kinds <= MAIN), max(128 // (last - first), 1))
        shifts = _shifts(values, shared, plans, last - first, size, moves, config.own_ridge)
        if not shifts.any():
            continue
        some = slice(None, None, len(used) * (last - first) // config.most_replays + 1)
        if some.step > 1:
            values = np.ascontiguousarray(values[:, some])
            shared = _ridge(values, penalty)
        products = []
        for shift in shifts[:, some]:
            replayed = following[some].copy()
            replayed[:, columns] += shift
            products.append(basis.at(replayed))
        products = np.array(products)
        products -= products.mean(axis=0)
        operators = (shared.T @ shared).astype(np.float32) @ (values @ products.transpose(0, 2, 1))
        fitted.append(
            Effects(
                goal, terms, used[some], values, shared, operators * np.float32(rows.discount[used].mean())
            )
        )
    return fitted


def look_ahead(effects: list[Effects], blocks: Blocks, weights: Floats) -> Floats:
    """From values of situations, by goal, sample and term, to what each block adds to the next value."""
    found = np.zeros((len(blocks.goal), *weights.shape[1:]))
    for each in effects:
        first, last = blocks.goal_edges[each.goal : each.goal + 2]
        found[first:last, :, each.terms] = (
            weights[each.goal][:, each.terms].astype(np.float32) @ each.operators.mT
        )
    return found


def _ridge(values: Singles, penalty: Floats) -> Floats:
    return inverse_root(gram(values) + np.diag(penalty))


def _shifts(
    values: Singles, shared: Floats, plans: Ints, count: int, size: int, moves: Floats, ridge: float
) -> Floats:
    """By plan, row and column: how much further that plan would have moved the column than the chosen one."""
    scales = np.abs(moves).max(axis=0) + 1e-300
    own = ((plans == np.arange(count)[:, None, None]) * values[:size]).reshape(count * size, -1)
    # What the situation explains is taken out of both sides first (Frisch, Waugh and Lovell).
    both = np.concatenate([own, (moves / scales).T], dtype=np.float32)
    cross = shared @ (values @ both.T)
    sums = both @ both.T - cross.T @ cross
    penalty = np.tile(np.where(np.arange(size), ridge, 1.0), count) + 1e-4 * len(plans)
    system, moments, totals = (
        sums[: len(own), : len(own)],
        sums[: len(own), len(own) :],
        sums.diagonal()[len(own) :],
    )
    solver = np.linalg.inv(system + np.diag(penalty))
    weights = solver @ moments
    explained, freedom = (weights * moments).sum(axis=0), (solver * system).sum()
    by_chance = (
        freedom
        * np.maximum(totals - explained, 1e-6 * len(plans))
        / max(len(plans) - len(values) / 2 - freedom, len(plans) / 4)
    )
    # James and Stein's shrinkage, with a margin, drops the columns that no plan moves.
    weights *= np.maximum(1 - 2 * by_chance / np.maximum(explained, 1e-300), 0) * scales
    effects = values[:size].T @ weights.reshape(count, size, -1)
    return np.asarray(effects - effects[plans, np.arange(len(plans))])
