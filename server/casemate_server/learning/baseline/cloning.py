"""Behaviour cloning: a decision tree that says what a watched AI would choose."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.learning.baseline.config import CloningConfig
from casemate_server.learning.protocol import Flags, Floats, Ints

Singles = NDArray[np.float32]


class Test(NamedTuple):
    """Whether a column is within these bounds. A missing feature is not."""

    column: int
    low: float
    high: float


class Node(NamedTuple):
    # By plan. Each is chosen in proportion to its strength among those on offer.
    strengths: Floats
    # How many watched decisions it has.
    size: int
    test: Test | None = None
    # Where the test fails, and where it holds.
    children: tuple["Node", ...] = ()

    def leaf(self, point: Floats) -> "Node":
        node = self
        while test := node.test:
            node = node.children[test.low <= point.item(test.column) <= test.high]
        return node


def luce_strengths(chosen: Floats, offered: Singles, prior: Floats, config: CloningConfig) -> Floats:
    """Fits Luce's choice model by Hunter's MM algorithm (2004), from counts by plan and offers by row.

    A plan that is taken whenever it is on offer comes out on top, however seldom that is.
    """
    strengths, wins = prior, chosen + config.parent_weight * prior
    for _ in range(config.iterations):
        strengths = wins / (1 / (offered @ strengths) @ offered + config.parent_weight)
        strengths /= strengths.sum()
    return strengths


def best_split(passes: Singles, chosen: Singles, offered: Singles) -> int:
    """The test that most lowers the Gini impurity of choices among offers, or -1 if none is significant.

    As in CHAID (Kass, 1980), Pearson's χ² must pass a bound that allows for the number of tests.
    """
    wins, offers = chosen.sum(axis=0), offered.sum(axis=0)
    mixed = (wins > 0) & (wins < offers)
    if not mixed.any() or not passes.shape[1]:
        return -1
    rates, offers = wins[mixed] / offers[mixed], offers[mixed]
    inside = passes.T @ offered[:, mixed]
    excess = passes.T @ chosen[:, mixed] - inside * rates
    gains = excess**2 * offers / np.maximum(inside * (offers - inside), 1)
    freedom, tests = max(len(rates) - 1, 1), math.log(passes.shape[1] + 1)
    chi_squared = (gains / (rates * (1 - rates))).sum(axis=1) * freedom / len(rates)
    significant = chi_squared > freedom + math.sqrt(2 * freedom * tests) + 2 * tests
    return int(np.argmax(gains.sum(axis=1) * significant)) if significant.any() else -1


def tests_of(points: Floats, columns: dict[int, bool], config: CloningConfig) -> list[Test]:
    """`columns` says of each whether it holds a symbol's code."""
    tests, most = list[Test](), min(max(config.tests // max(len(columns), 1), 2), config.thresholds)
    for column, symbolic in columns.items():
        known = np.sort(points[~np.isnan(points[:, column]), column])
        values, counts = np.unique(known, return_counts=True)
        if 0 < len(known) < len(points):
            tests.append(Test(column, -math.inf, math.inf))
        if symbolic:
            commonest = values[np.argsort(-counts, kind="stable")[:most]]
            tests += [Test(column, code, code) for code in commonest.tolist()]
        elif len(values) > 1:
            cuts = (values[:-1] + values[1:]) / 2
            if len(cuts) > most:
                quantiles = known[np.arange(1, most + 1) * len(known) // (most + 1)]
                cuts = cuts[np.unique(np.searchsorted(cuts, quantiles).clip(max=len(cuts) - 1))]
            tests += [Test(column, -math.inf, cut) for cut in cuts.tolist()]
    return tests


def grow_tree(
    points: Floats, plans: Ints, offered: Flags, doubtful: Flags, tests: list[Test], config: CloningConfig
) -> Node:
    """CART (Breiman et al., 1984). `plans` has the column of `offered` that each row chose.

    Where an offer is `doubtful`, passing it over does not count against a plan that the node does choose.
    """
    columns, low, high = np.array(tests).reshape(-1, 3).T
    values = points[:, columns.astype(np.int64)]
    passes = ((low <= values) & (values <= high)).astype(np.float32)
    chosen, offers = np.eye(offered.shape[1], dtype=np.float32)[plans], offered.astype(np.float32)

    def grow(rows: Ints, prior: Floats, depth: int) -> Node:
        wins = chosen[rows].sum(axis=0)
        strengths = luce_strengths(wins, offers[rows] * ~(doubtful[rows] & (wins > 0)), prior, config)
        split = best_split(passes[rows], chosen[rows], offers[rows]) if depth < config.depth else -1
        if split < 0:
            return Node(strengths, len(rows))
        children = (grow(rows[passes[rows, split] == side], strengths, depth + 1) for side in (0, 1))
        return Node(strengths, len(rows), tests[split], tuple(children))

    return grow(np.arange(len(points)), np.full(offered.shape[1], 1 / offered.shape[1]), 0)


def resting(plans: Ints, branches: Ints, count: int) -> Flags:
    """By row and plan: whether the branch took the plan more lately than any has been seen to repeat it.

    That is how a cooldown shows in a log that does not say what was on offer. Rows are in order of time.
    """
    order, found = np.argsort(branches, kind="stable"), np.zeros((len(plans), count), np.bool_)
    places, branches = np.arange(len(plans)), branches[order]
    for plan in range(count):
        taken = plans[order] == plan
        before = np.append(-1, np.maximum.accumulate(np.where(taken, places, -1))[:-1])
        gaps = np.where((before >= 0) & (branches[before] == branches), places - before, np.inf)
        found[order, plan] = gaps < gaps[taken].min(initial=np.inf)
    return found


def in_long_runs(flags: Flags, least: int) -> Flags:
    """Which are in an unbroken run of at least so many."""
    runs = np.cumsum(~flags)
    return flags & (np.bincount(runs, flags)[runs] >= least)
