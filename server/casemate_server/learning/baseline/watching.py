"""Finds the decisions that the game made itself, and clones the AI that made them."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning.baseline.cloning import Node, grow_tree, in_long_runs, resting, tests_of
from casemate_server.learning.baseline.config import CloningConfig
from casemate_server.learning.players.sampling import offered_plans
from casemate_server.learning.protocol import Floats, Ints
from casemate_server.log.log import Log, shared_decisions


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


class Logged:
    """A span of the log, read once for all goals, most of which have nothing to watch."""

    def __init__(self, config: CloningConfig, log: Log, span: slice, forced: bool) -> None:
        """Long runs of `forced` decisions may count as watched."""
        self._config, self._start, self._rows = config, span.start, log.decisions.rows[span]
        shared, self._goals = shared_decisions(self._rows), self._rows["goal"].copy()
        self._plain = shared & ~self._rows["among_options"]
        self._alone = (np.bitwise_count(log.offers.data[span]).sum(axis=1) == 1) & forced
        # By goal, how many decisions it has had.
        self.played = _tally(self._goals[shared])
        self._observed = _tally(self._goals[self._plain & self._rows["observed"]])
        self._forced = _tally(self._goals[self._plain & self._alone])

    def watched(self, goal: Goal) -> Ints:
        """The positions of the goal's decisions that the game made."""
        forced = len(goal.offered) > 1 and self._forced[goal.number] >= self._config.forced_run
        if not (forced or self._observed[goal.number]):
            return np.zeros(0, np.int64)
        own = np.flatnonzero(self._plain & (self._goals == goal.number))
        by_game = self._rows["observed"][own] | in_long_runs(
            self._alone[own] & forced, self._config.forced_run
        )
        return own[by_game] + self._start  # type: ignore[no-any-return]


def _tally(numbers: Ints) -> Counter[int]:
    return Counter(dict(enumerate(np.bincount(numbers).tolist())))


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
    doubtful = resting(plans, log.decisions.rows["branch"][positions], len(slots)) & forced[:, None]
    offered, tests = offered[:, slots] | forced[:, None], tests_of(points, columns, config)
    return Clone(rows["serial"], places, grow_tree(points, plans, offered, doubtful, tests, config))
