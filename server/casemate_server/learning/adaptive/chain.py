"""The remembered experiences as one chain to sweep, on a copy of their cells."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import appraisal, sweeps
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.diagnosis import SHORT
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.retrieval.scan import Ints

# Without a discount, a return is still taken to be at most this many rewards.
_LONGEST_HORIZON = 10_000.0
# From this many experiences on, regression changes little, and a decision's weaker rivals stay weak.
_SETTLED, _SETTLED_RIVALS = 4096, 3


class Chain:
    """Its arrays have a position for each experience, the newest first."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self.scale = memory, memory.scale
        # The worth of a reward of 1 at every decision for ever.
        self.horizon = 1 / max(1 - memory.case_base.settings.discount, 1 / _LONGEST_HORIZON)
        rows = memory.experiences.rows
        # A copy, since reading one column at a time would fetch every row as often.
        facts = rows[:, at.NOTED :].T.copy()
        kept = np.flatnonzero(facts[at.WEIGHT - at.NOTED])
        self.order = kept[np.argsort(-facts[at.NUMBER - at.NOTED, kept], kind="stable")]
        numbers, following, self.reward, self.faded, case, depth = (
            facts[column - at.NOTED].take(self.order)
            for column in (at.NUMBER, at.NEXT, at.REWARD, at.WEIGHT, at.CASE, at.DEPTH)
        )
        goal, plan, self.start = (rows[:, column][self.order] for column in (at.GOAL, at.PLAN, at.START))
        self.goal, self.plan, self.case = goal.astype(np.int64), plan.astype(np.int64), case.astype(np.int64)
        self.stage = np.clip(depth, 1, at.STAGES).astype(np.int64) - 1
        found = np.minimum(np.searchsorted(-numbers, -following), len(numbers) - 1)
        lost = np.where(following > 0, at.TRUNCATED, following)
        self.successors = np.where(numbers[found] == following, found, lost).astype(np.int64)
        self.known = self.successors >= at.ENDED
        # The mean number of decisions in an unbroken line.
        self.length = len(self.order) / max(int(np.sum(self.successors < 0)), 1)
        self.members = _by_label(self.goal)

    def evaluate(self, refitted: list[int]) -> None:
        """Finds the cells, and works out the returns as now known.

        The goals that are to be `refitted` lose what they have learned since their last fit.
        """
        memory, cells = self.memory, self.memory.cells
        self.method = memory.goals.data[self.goal, at.METHOD]
        self.any_exact = bool((self.method == at.EXACT).any())
        most = max(len(memory.case_base.numbered_goals[goal].plan_ids) for goal in self.members)
        regressing = self.method == at.REGRESSION
        self.settled = bool(self.faded.sum() > _SETTLED and regressing.all())
        most = min(most, _SETTLED_RIVALS if self.settled else at.RIVALS)
        experiences, goals = memory.experiences.data, memory.goals.data
        while True:
            self.slots, self.weights, self.rows, missing = sweeps.gather(
                experiences, self.order, most, goals, memory.index(), cells.data, cells.size
            )
            if not missing:
                break
            size = memory.make_room(missing)
            cells.size = sweeps.create_all(experiences, self.order, goals, memory.index(), cells.data, size)
        self.cells = cells.data.take(self.rows, axis=0)
        for goal in refitted:
            recent = self.slots[self.members[goal], :, 0]
            self.cells[recent[recent >= 0], at.SHIFT] = 0
        self.teaches = sweeps.recount(self.cells, self.slots, self.weights, self.faded, self.method)
        self.bases = np.zeros((len(self.order), self.slots.shape[1]))
        for goal in self.members:
            self.predict(goal)
        self.targets = np.full(len(self.order), np.nan)
        self.ceiling = self._ceiling() if regressing.any() and self.length > SHORT else np.inf
        self.report = self.sweep(0, 1)
        self._guess_futures()

    def _ceiling(self) -> float:
        """The best return so far, and what unfinished play, advice and hope may add to it.

        The best of several fitted values errs high. Round a loop of situations the error would add up, until
        dawdling looked better than winning.
        """
        unfinished = np.mean(~self.known) * self.length
        added = unfinished * max(self.endless(slice(None)), 0) + max(self.start.max(), 0)
        return float(max(self.returns.max(), 0) + added + self.memory.goals.rows[:, at.HOPE].max())

    @cached_property
    def returns(self) -> Floats:
        return sweeps.returns(self.memory.experiences.data, self.order, self.successors)

    def endless(self, members: Ints | slice) -> float:
        """What these experiences' usual reward on the way would add up to, if play never ended."""
        rewards = self.reward[members][self.successors[members] != at.ENDED]
        return float(rewards.mean() * self.horizon) if len(rewards) else 0.0

    @property
    def staged(self) -> Floats:
        """What each experience's stage adds to its value."""
        return np.asarray(self.memory.goals.data[self.goal, at.STAGE + self.stage])

    def predict(self, goal: int) -> None:
        """Works out `bases`, the values before any cell, for a goal's experiences."""
        memory, members, row = self.memory, self.members[goal], self.memory.goals.data[goal]
        if row[at.METHOD] != at.REGRESSION:
            self.bases[members] = row[at.HOPE]
            return
        fitted, stored = memory.trend(goal), (memory.experiences.data, memory.points.data)
        appraisal.predict(
            self.bases, *stored, self.order, members, row, fitted.terms, fitted.blocks, fitted.fits
        )

    def sweep(self, fixed: int, passes: int) -> Floats:
        """Fits the cells to the targets for `fixed` passes, and then backs the targets up as well."""
        experiences, goals, order = self.memory.experiences.data, self.memory.goals.data, self.order
        report, says = np.zeros((sweeps.REPORTED, len(order))), np.zeros((len(order), at.PLACES))
        sweeps.recall(says, experiences, order, goals, self.cells, self.slots, self.teaches)
        links = experiences, order, self.successors, goals
        cells = self.cells, self.slots, self.weights, self.teaches
        bound = self.horizon * self.scale + np.abs(self.start).max()
        for turn in range(fixed + passes):
            sweeps.sweep(
                report, says, *links, self.bases, *cells, self.targets, bound, self.ceiling, turn >= fixed
            )
        return report

    def _guess_futures(self) -> None:
        """What nothing is known to follow leads where its case does, or else its plan, or as advised."""
        unknown = np.flatnonzero(~self.known)
        plain = self.reward + self.start + self.staged
        futures = np.where(self.known, self.targets - plain, 0.0)
        hope = self.memory.goals.data[self.goal[unknown], at.HOPE]
        by_plan = mean_by(self.plan * self.memory.goals.size + self.goal, futures, self.known, unknown, hope)
        guess = np.where(self.method[unknown] == at.REGRESSION, by_plan, hope)
        guess = mean_by(self.case, futures, self.known, unknown, guess)
        self.targets[unknown] = plain[unknown] + guess


def mean_by(
    labels: Ints, values: Floats, known: NDArray[np.bool_], wanted: Ints, otherwise: Floats | float
) -> Floats:
    """For each wanted position, the mean of the known values that share its label."""
    if not len(wanted):
        return np.zeros(0)
    counts, sums = (
        np.bincount(labels, known)[labels[wanted]],
        np.bincount(labels, values * known)[labels[wanted]],
    )
    return np.where(counts > 0, sums / np.maximum(counts, 1), otherwise)


def _by_label(labels: Ints) -> dict[int, Ints]:
    """The positions that have each label, in order."""
    positions, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    used = np.flatnonzero(counts)
    edges = [0, *counts[used].cumsum().tolist()]
    return {
        label: positions[start:stop]
        for label, (start, stop) in zip(used.tolist(), pairwise(edges), strict=True)
    }
