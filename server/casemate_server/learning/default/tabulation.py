"""Builds the table of exact situations from the rows of a fit."""

import numpy as np

from casemate_server.learning.default import table as at
from casemate_server.learning.default.linear import Linear
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.default.table import Table, TableConfig, shrunken, situation_keys, spreads
from casemate_server.learning.default.values import Values
from casemate_server.learning.protocol import Play


def tabulate(
    play: Play, rows: Rows, model: Linear, values: Values, bounds: tuple[float, float], config: TableConfig
) -> Table | None:
    columns = np.array(
        [each.start + at for each in play.inputs if each.weight > 0 for at in range(len(each.bounds) or 1)],
        np.int64,
    )
    numbers: dict[tuple[int, bytes], int] = {}
    keys = zip(play.goal.tolist(), situation_keys(play.points, columns), strict=True)
    situation = np.array([numbers.setdefault(key, len(numbers) + 1) for key in keys])[rows.order]
    count, width = len(numbers), max(play.plan_counts)
    if count > (1 - config.least_repeats) * rows.weight.sum() or count * width > config.most_cells:
        return None
    known = np.flatnonzero(~rows.truncated & (rows.weight > 0))
    if not len(known):
        return None
    table = Table(columns, numbers, width, len(known), config)
    example = np.zeros(count + 1, np.int64)
    example[situation] = np.arange(len(situation))
    goals = rows.goal[rows.blocks.of_row]
    for goal in np.unique(rows.goal).tolist():
        members = 1 + np.flatnonzero(goals[example[1:]] == goal)
        table.cells[members, : play.plan_counts[goal], at.PRIOR] = model.means(
            goal, rows.points[example[members]]
        )
    by_situation = np.argsort(situation, kind="stable")
    starts = np.searchsorted(situation[by_situation], np.arange(1, count + 1))
    table.cells[1 : count + 1, :, at.OFFERED] = np.logical_or.reduceat(
        play.offered[rows.order[by_situation], :width], starts
    )
    prior_values = np.where(
        table.cells[1 : count + 1, :, at.OFFERED] > 0, table.cells[1 : count + 1, :, at.PRIOR], -np.inf
    ).max(axis=1)
    table.values[1 : count + 1] = prior_values = np.clip(prior_values, *bounds)[:, None]

    plan, weight = rows.plan[rows.blocks.of_row[known]], rows.weight[known]
    following, reward, discount = (
        situation[rows.following[known]] * ~rows.terminal[known],
        rows.reward[known],
        rows.discount[known],
    )
    cell_keys, cell = np.unique(situation[known] * width + plan, return_inverse=True)
    cell_situation, cell_plan = np.divmod(cell_keys, width)
    merged, outcome = np.unique(cell * (count + 1) + following, return_inverse=True)
    weights, size = np.bincount(outcome, weight), len(merged)
    owner, leads_to = np.divmod(merged, count + 1)
    table.size = size
    table.outcomes[:size] = np.column_stack(
        [
            weights,
            np.bincount(outcome, weight * reward) / weights,
            np.bincount(outcome, weight * discount) / weights,
        ]
    )
    owners = cell_situation[owner]
    table.links[:size] = np.column_stack(
        [cell_plan[owner], leads_to, np.where(np.diff(owners, prepend=-1), -1, np.arange(size) - 1)]
    )
    table.latest[owners] = np.arange(size)
    counts = np.bincount(cell, weight)
    later = (
        shrunken(cell, cell_situation, weight, values.later_errors[known], config.least_count)[0]
        if values.later_errors.any()
        else 0.0
    )
    residual, table.noise, table.variance = shrunken(
        cell, cell_situation, weight, values.errors[known], config.least_count
    )
    table.cells[cell_situation, cell_plan, at.RESIDUAL] = (residual + later) * config.residual

    if not values.situations:
        table.cells[cell_situation, cell_plan, at.COUNT] = counts
        return table
    freedom = values.situations.regression.freedom.sum()
    # The chance that two tries of one cell lead to different places, or pay differently.
    sizes, alike = np.bincount(cell), np.bincount(owner, np.bincount(outcome) ** 2)
    differ = ((sizes - alike / sizes).sum() + 0.25) / ((sizes - 1).sum() + 1)
    within = reward - (np.bincount(cell, weight * reward) / counts)[cell]
    chance = min(max(differ, within @ within / ((sizes - 1).sum() + 1) / (reward.var() + 1e-12)), 1.0)
    gained = bounds[1] or float(play.reward_range[1] > 0)
    ceiling = gained + config.optimism_growth * len(known) / len(counts) * (1 - chance) ** 8 + 1e-3
    table.parameters[at.GUIDE :] = (
        config.guide,
        ceiling,
        config.optimism_lasts * chance**2 + 1e-6,
        *bounds,
        0.0,
    )
    priors = table.cells[cell_situation, cell_plan, at.PRIOR][cell]
    for turn in range(2):
        errors = reward + discount * table.values[following, 0] - priors
        noise, own, common = spreads(cell, cell_situation, weight, errors)
        table.parameters[at.PRIOR_COUNT] = noise / (own + common) * min(10 * chance, 1.0) ** 2 + 1e-6
        table.sweep(config.most_sweeps // 4)
    found, visits = table.values[1 : count + 1, 0], np.minimum(np.bincount(situation)[1:], 3)
    slack = 1e-6 * (1 + bounds[1] - bounds[0]) ** 2
    unexplained = (np.cov(found - prior_values[:, 0], aweights=visits, ddof=0) + slack) / (
        np.cov(found, aweights=visits, ddof=0) + slack
    )
    table.u = unexplained, freedom / count, chance
    unexplained = min(unexplained / max(1 - config.capacity * freedom / count, 1e-3) ** 2, 2.0)
    length = len(rows.weight) / np.count_nonzero(rows.discount == 0)
    doubt, trust = (unexplained / config.threshold / np.array([1, config.tt * chance + 0.02])) ** config.power
    table.parameters[at.DOUBT], table.trust = (
        doubt / (1 + doubt),
        trust / (1 + trust) / (1 + (4 / length) ** 12),
    )
    if table.trust > 0.02:
        table.sweep(config.most_sweeps)
    table.noise += table.trust * ((own + common) * table.parameters[at.PRIOR_COUNT] - table.noise)
    table.variance += table.trust * (own + common - table.variance)
    return table
