"""The fitted regressions as one linear model, which a Kalman filter keeps current until the next fit."""

from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.basis import Basis
from casemate_server.learning.default.compiled import Singles, compiled
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.default.values import Values
from casemate_server.learning.protocol import Floats, Ints

# The rows of what `predict` gives. The first variance is of the plan's own weights alone.
MEAN, OWN_VARIANCE, COUNT, SAMPLE = range(4)


class Linear(NamedTuple):
    basis: Basis
    # The terms that plans have weights of their own for.
    own_terms: Ints
    # By goal and plan, its block. A goal's unplayed plans share a block that holds the prior.
    blocks: list[Ints]
    # By block.
    weights: Floats
    covariances: Singles
    counts: Floats
    # By goal.
    noise: Floats
    unit: Floats
    shared_variances: Floats


def merge(values: Values, basis: Basis, rows: Rows, plan_counts: tuple[int, ...]) -> Linear:
    parts = [*values.advantages.values(), *filter(None, [values.situations])]
    terms = np.unique(np.concatenate([np.flatnonzero(values.lookahead.any(axis=0) | values.bonus.any(axis=0)), *(part.regression.terms for part in parts)]))
    own = np.unique(np.concatenate([part.regression.terms[: part.own.shape[1]] for part in parts]))
    played, goals = len(rows.goal), len(rows.blocks.goal_edges) - 1
    goal_of_block = np.concatenate([rows.blocks.goal, np.arange(goals)])
    weights = np.zeros((played + goals + 1, len(terms)))
    covariances = np.zeros((len(weights), len(own), len(own)), np.float32)
    noise, unit, shared_variances = np.ones((3, len(plan_counts)))
    numbers = rows.goal[rows.blocks.goal_edges[:-1]]
    noise[numbers] = unit[numbers] = shared_variances[numbers] = 0
    for part in parts:
        regression, size = part.regression, part.own.shape[1]
        places, own_places = (
            np.searchsorted(terms, regression.terms),
            np.searchsorted(own, regression.terms[:size]),
        )
        weights[:-1, places] += part.shared[goal_of_block]
        shared_variances[numbers] += regression.shared[:, 0, 0]
        if size:
            weights[:played, places[:size]] += part.own
            covariances[:played, own_places[:, None], own_places] += regression.own
            covariances[played:-1, own_places, own_places] += regression.own_variances
            noise[numbers] += regression.prior.noise * regression.prior.inflation
            unit[numbers] += regression.prior.unit
    covariances[-1, 0, 0] = 1
    weights[:played] += (values.lookahead + values.bonus)[:, terms]
    blocks = [np.full(count, len(weights) - 1) for count in plan_counts]
    for goal, number in enumerate(numbers.tolist()):
        first, last = rows.blocks.goal_edges[goal : goal + 2]
        blocks[number][:] = played + goal
        blocks[number][rows.plan[first:last]] = np.arange(first, last)
    counts = np.bincount(rows.blocks.of_row, rows.weight, len(weights))
    return Linear(
        basis.only(terms),
        np.searchsorted(terms, own),
        blocks,
        weights,
        covariances,
        counts,
        noise,
        unit,
        shared_variances,
    )


@compiled
def predict(
    terms: Singles,
    own_terms: Ints,
    blocks: Ints,
    weights: Floats,
    covariances: Singles,
    counts: Floats,
    seed: int,
    out: Floats,
) -> None:
    point, own = np.empty(len(terms)), np.empty(len(own_terms), np.float32)
    for row in range(terms.shape[1]):
        for term in range(len(point)):
            point[term] = terms[term, row]
        for term in range(len(own)):
            own[term] = point[own_terms[term]]
        for column in range(len(blocks)):
            block, mean, variance = blocks[column], 0.0, 0.0
            for term in range(len(point)):
                mean += weights[block, term] * point[term]
            for one in range(len(own)):
                total = np.float32(0)
                for other in range(len(own)):
                    total += covariances[block, one, other] * own[other]
                variance += total * own[one]
            out[MEAN, row, column], out[OWN_VARIANCE, row, column] = mean, max(variance, 0.0)
            out[COUNT, row, column] = counts[block]
