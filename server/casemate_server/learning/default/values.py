"""Fitted policy iteration, with a plan's advantage split by how soon it shows.

A plan's value is the situation's value plus three regressions, after the dueling decomposition (Baird,
1993) and TD(Δ) (Romoff and others, 2019): on the reward at once, on the change in the situation's value,
and on what later decisions earned beyond their own values. Each has its own noise and its own evidence, so
a clear early effect is not drowned by a noisy later one, and a later one counts once the data show it.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.effects import Effects
from casemate_server.learning.default.regression import Regression, RegressionConfig
from casemate_server.learning.default.relevance import Design, RelevanceConfig, find_prior
from casemate_server.learning.default.returns import discounted_sums
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.protocol import Flags, Floats

REWARD, CHANGE, LATER = range(3)


@dataclass(frozen=True)
class ValuesConfig:
    # λ, for the situations' values and for the later effects.
    trace_decay: float = 0.8
    later_decay: float = 0.9
    evaluations: int = 3
    improvements: int = 3
    # The share of what a decision lost against the best plan that is added back to earlier returns.
    correction: float = 1.0
    later: bool = False
    change: bool = True
    later_unit: float = 1.0
    rehyper: bool = False
    flat: float = 0.0
    vinfl: float = 1.0
    novelty: float = 0.0
    novelty_decay: float = 0.9
    keep: float = 1.0


class Part(NamedTuple):
    regression: Regression
    shared: Floats
    own: Floats


class Values(NamedTuple):
    situations: Part | None
    advantages: dict[int, Part]
    # By block and term.
    lookahead: Floats
    bonus: Floats
    # By row: the chosen plan's value, the best plan's, and the error of the former.
    chosen: Floats
    best: Floats
    errors: Floats


def fit_values(
    rows: Rows, design: Design, effects: list[Effects], offered: Flags, returns: Floats, bounds: tuple[float, float],
    config: ValuesConfig, relevance: RelevanceConfig, sizes: RegressionConfig,
) -> Values:  # fmt: skip
    """`returns` are the Monte Carlo returns, from which the iteration starts."""
    linked, blocks = bool(rows.discount.any()), rows.blocks
    known = design._replace(weight=design.weight * ~rows.truncated)
    at_once = rows.reward * ~rows.terminal
    at_end = rows.reward - at_once
    value, situations = np.zeros(len(returns)), None

    def changes() -> Floats:
        return (at_end + rows.discount * np.clip(value, *bounds)[rows.following] - value) * ~rows.truncated

    def evaluate(regression: Regression, target: Floats) -> tuple[Part, Floats]:
        part = Part(regression, *regression.solve(np.clip(target, *bounds)))
        return part, regression.predict(part.shared)

    def critic(target: Floats) -> Regression:
        whole = known._replace(blocks=rows.blocks.whole_goals())
        prior = find_prior(whole, target, relevance, 1.0)
        prior.variances[:, 0] += config.flat * prior.unit[:, None] * design.candidates.shares
        return Regression(whole, prior._replace(inflation=prior.inflation**config.vinfl), sizes, with_own=False)

    if linked:
        regression = critic(returns)
        situations, value = evaluate(regression, returns)
        for turn in range(config.evaluations):
            target = value + discounted_sums(rows, changes() + at_once * ~rows.truncated, config.trace_decay)
            if turn == 0:
                regression = critic(target)
            situations, value = evaluate(regression, target)

    parts: dict[int, Part] = {}
    fitted = {}
    lookahead, bonus = np.zeros((2, len(blocks.goal), len(design.values)))

    def regress(name: int, where: Design, target: Floats, surprise: float, most: float = np.inf, again: bool = False) -> None:
        if name in parts and not again:
            regression = parts[name].regression
        else:
            regression = Regression(where, find_prior(where, target, relevance, surprise, most), sizes)
        parts[name] = Part(regression, *regression.solve(target))
        fitted[name] = _by_plan(rows, parts[name].own, regression.values, regression.predict(parts[name].shared))

    if at_once.any():
        regress(REWARD, design, at_once, np.abs(at_once).max())
    for turn in range(config.improvements + 1 if linked else 1):
        again = config.rehyper and turn == config.improvements
        change = changes()
        if effects:
            weights = np.zeros((len(situations.shared), len(design.values)), np.float32)
            weights[:, situations.regression.terms] = situations.shared
            for each in effects:
                first, last = blocks.goal_edges[each.goal : each.goal + 2]
                lookahead[first:last, each.terms] = each.operators @ weights[each.goal, each.terms]
            fitted[-1] = _by_plan(rows, lookahead, design.values, 0.0)
            change = change - fitted[-1].chosen
        if config.change or not effects:
            regress(CHANGE, known, change, 1.0, again=again)
        else:
            if CHANGE not in parts:
                prior = find_prior(known, change, relevance, 1.0)
                prior.variances[:, 1] *= 1e-6
                parts[CHANGE] = Part(Regression(known, prior, sizes), None, None)
            regress(CHANGE, known, change, 1.0)
        errors = (at_once + change - _chosen([fitted[name] for name in parts if name != LATER])) * ~rows.truncated
        if linked and config.later:
            # The later effects that are already known are no surprise to the decisions before them.
            left = errors - (fitted[LATER].chosen * ~rows.truncated if LATER in parts else 0)
            later = rows.discount * discounted_sums(rows, left, config.later_decay)[rows.following] * config.later_decay
            regress(LATER, known, later, 0.0, config.later_unit * (np.mean(errors**2) + 1e-9), again)
            errors = errors - fitted[LATER].chosen * ~rows.truncated
        chosen = value + _chosen(list(fitted.values()))
        best = np.maximum(value + _best(rows, list(fitted.values()), offered), chosen)
        if situations and turn < config.improvements:
            improved = chosen + config.correction * (np.minimum(best, np.maximum(chosen, bounds[1])) - chosen)
            gains = (improved - value + errors) * ~rows.truncated
            situations, value = evaluate(situations.regression, value + discounted_sums(rows, gains, config.trace_decay))
    for each in effects if config.novelty else ():
        first, last = blocks.goal_edges[each.goal : each.goal + 2]
        values = design.values[each.terms]
        leverage = np.sqrt(np.maximum(((each.inverse.astype(np.float32) @ values) * values).sum(axis=0), 0) * len(each.rows) / len(value))
        ahead = discounted_sums(rows, leverage * np.where(rows.truncated, 1, 1 - config.novelty_decay), config.novelty_decay)
        weights = each.inverse @ (each.values @ ahead[each.rows].astype(np.float32))
        bonus[first:last, each.terms] = each.operators @ weights * config.novelty * np.sqrt(situations.regression.prior.noise[each.goal] + 1e-2)
    return Values(situations, parts, lookahead, bonus, chosen, best, errors)


class _Fitted(NamedTuple):
    shared: Floats
    # For each goal, by block and row.
    own: list[np.ndarray]
    chosen: Floats


def _by_plan(rows: Rows, weights: Floats, values, shared) -> _Fitted:
    blocks, values = rows.blocks, values[: weights.shape[1]]
    own, chosen = [], []
    for (first, last), (start, stop) in zip(pairwise(blocks.goal_edges.tolist()), pairwise(blocks.goal_rows.tolist()), strict=True):
        own.append(weights[first:last].astype(np.float32) @ values[:, start:stop])
        chosen.append(own[-1][blocks.of_row[start:stop] - first, np.arange(stop - start)])
    return _Fitted(shared, own, shared + np.concatenate(chosen))


def _chosen(fitted: list[_Fitted]) -> Floats:
    return sum(each.chosen for each in fitted)


def _best(rows: Rows, fitted: list[_Fitted], offered: Flags) -> Floats:
    blocks, best = rows.blocks, []
    for goal, ((first, last), (start, stop)) in enumerate(zip(pairwise(blocks.goal_edges.tolist()), pairwise(blocks.goal_rows.tolist()), strict=True)):
        own = sum(each.own[goal] for each in fitted)
        best.append(np.where(offered[rows.plan[first:last], start:stop], own, -np.inf).max(axis=0))
    return sum(each.shared for each in fitted) + np.concatenate(best)
