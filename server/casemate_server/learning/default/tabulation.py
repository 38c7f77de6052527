"""Builds the table of exact situations from the rows of a fit, and weighs it against the regression."""

from typing import NamedTuple

import numpy as np

from casemate_server.learning.default import table as at
from casemate_server.learning.default.cells import Cells, find_cells
from casemate_server.learning.default.linear import Linear
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.default.table import Table, TableConfig, situation_keys
from casemate_server.learning.default.values import Values
from casemate_server.learning.protocol import Floats, Ints, Play


class Situations(NamedTuple):
    # The columns of a point that tell situations apart, and their numbers by goal and key.
    columns: Ints
    numbers: dict[tuple[int, bytes], int]
    of_row: Ints
    # The share of the decisions that met a situation again.
    repeats: float


def number_situations(play: Play, rows: Rows) -> Situations:
    used = [each for each in play.inputs if each.weight > 0]
    columns = np.array(
        [each.start + place for each in used for place in range(len(each.bounds) or 1)], np.int64
    )
    numbers: dict[tuple[int, bytes], int] = {}
    keys = zip(play.goal.tolist(), situation_keys(play.points, columns), strict=True)
    of_row = np.array([numbers.setdefault(key, len(numbers) + 1) for key in keys])[rows.order]
    return Situations(columns, numbers, of_row, 1 - len(numbers) / max(rows.weight.sum(), len(of_row)))


def tabulate(
    play: Play, rows: Rows, situations: Situations, model: Linear, values: Values,
    bounds: tuple[float, float], config: TableConfig,
) -> Table | None:  # fmt: skip
    """None if situations hardly ever come back, or are too many."""
    columns, numbers, situation, repeats = situations
    known, width = np.flatnonzero(~rows.truncated & (rows.weight > 0)), max(play.plan_counts)
    if repeats < config.least_repeats or len(numbers) * width > config.most_cells or not len(known):
        return None

    older = known[:0]
    if play.summaries and values.situations:
        # A cell's own steps say more than the returns that once followed them.
        cell, summary = (
            (situation * width + rows.plan[rows.blocks.of_row])[known],
            rows.order[known] < play.summaries,
        )
        outweighed = summary & np.isin(cell, cell[~summary])
        older, known = known[outweighed], known[~outweighed]
    table = Table(columns, numbers, width, len(known), config)
    _fill_priors(table, play, rows, model, situation)
    table.cells[situation[older], rows.plan[rows.blocks.of_row[older]], at.OLDER] = rows.weight[older]
    cells = find_cells(situation[known], rows.plan[rows.blocks.of_row[known]], rows.weight[known])
    # In long matches the regression's errors are mostly those of the next situation's value.
    length = len(situation) / np.count_nonzero(rows.discount == 0)
    least = config.least_count * length**2
    residuals, (table.noise, table.variance, _) = cells.shrunken(values.errors[known], least)
    if values.later_errors.any():
        residuals += cells.shrunken(values.later_errors[known], least)[0]
    table.cells[cells.situation, cells.plan, at.RESIDUAL] = residuals
    table.cells[cells.situation, cells.plan, at.COUNT] = cells.counts

    # Over a few steps the regression's own returns reach far enough.
    need = _share(length / config.least_length, 2 * config.power)
    if values.situations and need > config.least_trust:
        following = (situation[rows.following] * ~rows.terminal)[known]
        steps = rows.reward[known], rows.discount[known], following
        chance = _fill_outcomes(table, cells, *steps)
        best = bounds[1] or float(play.reward_range[1] > 0)
        # Where there is something to lose, a value close to the best is good enough for a while.
        risk = min(-bounds[0], 1.0)
        # Where nothing is left to chance, a plan's one try is ever cheaper beside the rest of play.
        growth = config.optimism_growth / (1 + 10 * risk) * len(known) / len(cells.counts) * (1 - chance) ** 8
        ceiling = best * (1 - config.good_enough * risk) + growth + 1e-3
        table.parameters[[at.LOW, at.HIGH, at.CEILING, at.GUIDE]] = *bounds, ceiling, config.guide
        table.parameters[at.LASTS] = config.optimism_lasts * chance**2 + 1e-6
        freedom = values.situations.regression.freedom.sum()
        _solve(table, cells, *steps, chance, freedom, need)
    return table


def _share(ratio: float, power: float) -> float:
    """From 0 to 1, and a half where the ratio is 1."""
    return float(1 - 1 / (1 + min(ratio, 1e3) ** power))


def _fill_priors(table: Table, play: Play, rows: Rows, model: Linear, situation: Ints) -> None:
    order = np.argsort(situation, kind="stable")
    starts = np.flatnonzero(np.diff(situation[order], prepend=0))
    example, held = order[starts], table.cells[1 : len(starts) + 1]
    goals = rows.goal[rows.blocks.of_row[example]]
    for goal in np.unique(goals).tolist():
        members = np.flatnonzero(goals == goal)
        held[members, : play.plan_counts[goal], at.PRIOR] = model.means(goal, rows.points[example[members]])
    held[:, :, at.OFFERED] = np.logical_or.reduceat(play.offered[rows.order[order], : held.shape[1]], starts)


def _fill_outcomes(table: Table, cells: Cells, reward: Floats, discount: Floats, following: Ints) -> float:
    """Returns the chance that two tries of one cell lead to different places, or pay differently."""
    stride = len(table.numbers) + 1
    keys, outcome = np.unique(cells.of_row * stride + following, return_inverse=True)
    cell, weights, size = keys // stride, np.bincount(outcome, cells.weight), len(keys)
    means = [np.bincount(outcome, cells.weight * each) / weights for each in (reward, discount)]
    earlier = np.where(np.diff(cells.situation[cell], prepend=-1), -1, np.arange(size) - 1)
    table.size, table.latest[cells.situation[cell]] = size, np.arange(size)
    table.outcomes[:size] = np.column_stack([weights, *means])
    table.links[:size] = np.column_stack([cells.plan[cell], keys % stride, earlier])

    tries, alike = np.bincount(cells.of_row), np.bincount(cell, np.bincount(outcome) ** 2)
    repeats, within = (tries - 1).sum() + 1, reward - cells.means(reward)[cells.of_row]
    differ = ((tries - alike / tries).sum() + 0.25) / repeats
    return float(min(max(differ, within @ within / repeats / (reward.var() + 1e-12)), 1.0))


def _solve(
    table: Table,
    cells: Cells,
    reward: Floats,
    discount: Floats,
    following: Ints,
    chance: float,
    freedom: float,
    need: float,
) -> None:
    """`freedom` is the effective number of weights in the regression's values of situations."""
    config, count = table.config, len(table.numbers)
    held, found = table.cells[1 : count + 1], table.values[1 : count + 1]
    low, high = table.parameters[[at.LOW, at.HIGH]]
    expected = np.clip(
        np.where(held[:, :, at.OFFERED] > 0, held[:, :, at.PRIOR], -np.inf).max(axis=1), low, high
    )
    found[:] = expected[:, None]
    priors = table.cells[cells.situation, cells.plan, at.PRIOR][cells.of_row]
    for _ in range(2):
        noise, own, common = cells.variances(reward + discount * table.values[following, 0] - priors)
        noise *= min(10 * chance, 1.0) ** 2
        table.parameters[at.PRIOR_COUNT] = noise / (own + common) + 1e-6
        table.sweep(config.most_sweeps // 4)

    # The share of the values' variance that the regression misses in a situation that it was not fitted
    # to, by generalised cross-validation (Craven and Wahba, 1979).
    visits, slack = np.minimum(held[:, :, at.COUNT].sum(axis=1), 3), 1e-6 * (1 + high - low) ** 2
    missed, total = (
        np.cov(each, aweights=visits, ddof=0) + slack for each in (found[:, 0] - expected, found[:, 0])
    )
    leverage = min(freedom / count, 0.999)
    unexplained = min(missed / total / (1 - leverage) ** 2, 4.0) / config.threshold
    # A regression with nearly a weight for each situation only memorises, which the table does better.
    memorised = _share(leverage / config.memorising, config.power)
    # The table's own values err only by chance.
    tolerance = min(config.chance_weight * chance**0.5 + 0.02, config.most_tolerance)
    alone = max(_share(unexplained / tolerance, config.power), memorised)
    table.trust, table.independence = need, need * alone
    table.parameters[at.DOUBT] = alone * max(_share(unexplained / (1 + 2 * chance), config.power), memorised)
    fewest = min(table.parameters[at.PRIOR_COUNT], chance + 1e-6)
    table.parameters[at.PRIOR_COUNT] = config.prior_count + alone * (fewest - config.prior_count)
    table.sweep(config.most_sweeps)
    table.noise += table.independence * (noise + 1e-6 * (own + common) - table.noise)
    table.variance += table.independence * (own + common - table.variance)
