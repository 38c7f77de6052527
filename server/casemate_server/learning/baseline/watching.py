"""Finds the decisions that the game made itself, and clones the AI that made them."""

from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning.baseline.cloning import Node, grow_tree, in_long_runs, tests_of
from casemate_server.learning.baseline.config import CloningConfig
from casemate_server.learning.players.sampling import offered_plans
from casemate_server.learning.protocol import Floats, Ints
from casemate_server.log.log import Log, shared_decisions
from casemate_server.log.weights import Weights


class Clone(NamedTuple):
    # Of the decisions that it was fitted to.
    serials: Ints
    # By slot, its place in the tree's strengths, or -1 if the AI never chose it.
    places: Ints
    tree: Node

    def counts(self, point: Floats, slots: Ints) -> Floats:
        """About how often the AI took each of these plans, in such situations and with this offer."""
        places, leaf = self.places[slots], self.tree.leaf(point)
        strengths = leaf.strengths[places] * (places >= 0)
        return strengths * (leaf.size / (strengths.sum() or 1.0))


def watched(config: CloningConfig, log: Log, span: slice, goal: Goal, weights: Weights, forced: bool) -> Ints:
    """The positions of a goal's latest observed decisions and, if `forced` ones count, of those too."""
    rows = log.decisions.rows[span]
    own = np.flatnonzero((rows["goal"] == goal.number) & shared_decisions(rows) & ~rows["among_options"])
    by_game = rows["observed"][own]
    if forced and len(goal.offered) > 1:
        alone = np.bitwise_count(log.offers.data[span][own]).sum(axis=1) == 1
        by_game |= in_long_runs(alone, config.forced_run)
    own = own[by_game][-config.rows :]
    return own[weights.of(rows[own]) > 0] + span.start  # type: ignore[no-any-return]


def clone(config: CloningConfig, case_base: CaseBase, log: Log, goal: Goal, positions: Ints) -> Clone:
    rows = log.decisions.rows[positions]
    slots, counts = np.unique(rows["plan"], return_counts=True)
    slots = slots[np.argsort(-counts, kind="stable")[: config.plans]]
    places = np.full(len(goal.plan_ids), -1)
    places[slots] = np.arange(len(slots))
    plans = places[rows["plan"]]
    positions, plans = positions[plans >= 0], plans[plans >= 0]
    offered = offered_plans(log.offers.data[positions], goal)
    # Where the game forced a plan, it did not say which others it had considered.
    forced = (offered.sum(axis=1) == 1) & ~log.decisions.rows["observed"][positions]
    points = case_base.with_defaults(log.points.data[positions])
    columns = {
        column.start + offset: column.numeric is None
        for column in case_base.columns.all
        if column.feature.weight > 0
        for offset in range(column.width)
    }
    tests = tests_of(points, columns, config)
    return Clone(
        rows["serial"], places, grow_tree(points, plans, offered[:, slots] | forced[:, None], tests, config)
    )
