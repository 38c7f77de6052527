"""Learns everything again from the remembered experiences. It runs rarely, and its work is bounded."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from casemate_server import limits
from casemate_server.casebase.cases import CERTAINTY
from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import appraisal, diagnosis, sweeps, trend
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.retrieval.scan import Ints

# The sum of disappointments, in standard deviations, that calls for an early look.
ALARMING = 8.0
_PASSES = 2
_EXACT_PASSES = 8
# How many outcomes the hope in an untried plan counts as: relative to the noise, and at most.
_HOPE_LASTS = 4.0
_HOPE_LASTS_AT_MOST = 0.75
# A goal's method is judged by this many of its latest experiences.
_JUDGED = 1024
# Returns are cut off at this many times the largest reward, which matters only without a discount.
_HORIZON = 10_000.0
# So many changed certainties are listed in a response. The rest are written only if they moved visibly.
_LISTED = 256
# With more cells than this, the same goes for them, which keeps the journal short.
_MANY_CELLS = 4096


def rehearse(memory: Memory, fitting: bool, revising: bool = True) -> None:
    """Sweeps the experiences and, if `fitting`, fits trends and priors to them and looks for a change.

    Unless `revising`, the certainties that cases show stay as they are.
    """
    totals = memory.totals.touch(0)
    totals[[at.UNSWEPT, at.MOVED]] = 0
    if fitting:
        totals[at.FALSE_ALARMS] = (totals[at.FALSE_ALARMS] + 1) * (totals[at.ALARM] > ALARMING)
        totals[at.UNFITTED], totals[at.ALARM] = 0, totals[at.ALARM] / 2
    if not memory.experiences.rows[:, at.WEIGHT].any():
        return
    run = _Rehearsal(memory, fitting)
    if fitting and run.fade_if_changed():
        totals[at.FALSE_ALARMS] = 0
        run = _Rehearsal(memory, fitting)
    if fitting:
        run.fit()
    values = run.finish()
    if revising:
        run.revise(values)
    totals[at.WEIGHED], totals[at.ANY_EXACT] = run.faded.sum(), (run.method == at.EXACT).any()


class _Rehearsal:
    """The experiences, newest first, with a copy of their cells and their returns as now known."""

    def __init__(self, memory: Memory, fitting: bool) -> None:
        self.memory, self.scale, self.fitting = memory, memory.scale, fitting
        rows = memory.experiences.rows
        kept = np.flatnonzero(rows[:, at.WEIGHT])
        self.order = kept[np.argsort(-rows[kept, at.NUMBER], kind="stable")]
        self.goal, self.plan, self.case = (
            self._column(c).astype(np.int64) for c in (at.GOAL, at.PLAN, at.CASE)
        )
        self.reward, self.faded, self.start = map(self._column, (at.REWARD, at.WEIGHT, at.START))
        numbers, following = self._column(at.NUMBER), self._column(at.NEXT)
        found = np.minimum(np.searchsorted(-numbers, -following), len(numbers) - 1)
        lost = np.where(following > 0, at.TRUNCATED, following)
        self.successors = np.where(numbers[found] == following, found, lost).astype(np.int64)
        self.known = self.successors >= at.ENDED
        self.members = _by_label(self.goal)
        if fitting:
            self._choose_methods()
        self.method = memory.goals.data[self.goal, at.METHOD]
        self._gather()
        self.bases = np.zeros((len(self.order), self.slots.shape[1]))
        for goal in self.members:
            self._predict(goal)
        self.targets = np.full(len(self.order), np.nan)
        self.report = self._sweep(0, 1)
        self._guess_futures()

    def _column(self, column: int) -> Floats:
        return self.memory.experiences.data[:, column].take(self.order)

    def _latest(self, members: Ints) -> diagnosis.Latest:
        memory, successors = self.memory, self.successors[members]
        rows, onward = self.order[members], self.order[np.maximum(successors, 0)]
        experiences, linked = memory.experiences.data, successors >= 0
        next_goals = experiences[onward, at.GOAL]
        there = (experiences[onward, at.SITUATION] + next_goals + 1) * linked

        def moves() -> tuple[Floats, Floats]:
            stays, heeded = linked & (next_goals == self.goal[members]), np.flatnonzero(memory.kinds)
            points, later = (
                np.nan_to_num(memory.points.data[each[stays]][:, heeded]) for each in (rows, onward)
            )
            return points / 2, later / 2 - points / 2

        roots, here = experiences[rows, at.ROOT], experiences[rows, at.SITUATION]
        return diagnosis.Latest(roots, here, there, self.reward[members], moves)

    def _choose_methods(self) -> None:
        memory = self.memory
        length = len(self.order) / max(int(np.sum(self.successors < 0)), 1)
        for goal, members in self.members.items():
            row = memory.goals.touch(goal)
            method = row[at.METHOD]
            # In a match this short, no goal comes up often enough for anything but regression.
            if length > 3:
                method = diagnosis.method(method, self._latest(members[:_JUDGED]))
            if method != row[at.METHOD]:
                row[at.METHOD], row[at.HOPE] = method, 0
                memory.drop_cells(memory.cells_of(goal))
                memory.set_trend(goal, trend.blank(0.0))
            ends = self.successors[members] == at.ENDED
            decay = diagnosis.decay(self.plan[members], self.reward[members], ends, length)
            row[at.DECAY] = decay if method == at.REGRESSION else 0

    def _gather(self) -> None:
        memory, cells = self.memory, self.memory.cells
        most = max(len(memory.case_base.numbered_goals[goal].plan_ids) for goal in self.members)
        experiences, goals = memory.experiences.data, memory.goals.data
        while True:
            self.slots, self.weights, self.rows, missing = sweeps.gather(
                experiences, self.order, min(most, at.RIVALS), goals, memory.index(), cells.data, cells.size
            )
            if not missing:
                break
            size = memory.make_room(missing)
            cells.size = sweeps.create_all(experiences, self.order, goals, memory.index(), cells.data, size)
        self.cells = cells.data.take(self.rows, axis=0)
        if self.fitting:
            self.cells[self.cells[:, at.CELL_LAYER] == at.RECENT, at.SHIFT] = 0
        self.teaches = sweeps.recount(
            self.cells, self.slots, self.weights, self.faded, self.method == at.SMOOTH
        )

    def _predict(self, goal: int) -> None:
        memory, members = self.memory, self.members[goal]
        if memory.goals.data[goal, at.METHOD] != at.REGRESSION:
            self.bases[members] = memory.goals.data[goal, at.HOPE]
            return
        fitted = memory.trend(goal)
        stored = memory.experiences.data, memory.points.data
        appraisal.predict(self.bases, *stored, self.order, members, fitted.terms, fitted.blocks, fitted.fits)

    def _sweep(self, fixed: int, passes: int) -> Floats:
        """Fits the cells to the targets for `fixed` passes, and then backs the targets up as well."""
        experiences, goals, order = self.memory.experiences.data, self.memory.goals.data, self.order
        report, says = np.zeros((sweeps.REPORTED, len(order))), np.zeros((len(order), at.PLACES))
        sweeps.recall(says, experiences, order, goals, self.cells, self.slots, self.teaches)
        links = experiences, order, self.successors, goals
        cells = self.cells, self.slots, self.weights, self.teaches
        bound = _HORIZON * self.scale + np.abs(self.start).max()
        for turn in range(fixed + passes):
            sweeps.sweep(report, says, *links, self.bases, *cells, self.targets, bound, turn >= fixed)
        return report

    def _guess_futures(self) -> None:
        """What nothing is known to follow leads where its case does, or else its plan, or as advised."""
        unknown = np.flatnonzero(~self.known)
        futures = np.where(self.known, self.targets - self.reward - self.start, 0.0)
        hope = self.memory.goals.data[self.goal[unknown], at.HOPE]
        by_plan = _mean_by(self.plan * self.memory.goals.size + self.goal, futures, self.known, unknown, hope)
        guess = np.where(self.method[unknown] == at.REGRESSION, by_plan, hope)
        guess = _mean_by(self.case, futures, self.known, unknown, guess)
        self.targets[unknown] = self.reward[unknown] + self.start[unknown] + guess

    def fade_if_changed(self) -> bool:
        memory, errors = self.memory, self.report[sweeps.ERROR].copy()
        # The hope in an exact situation's value is no disappointment.
        exact = np.flatnonzero(self.method == at.EXACT)
        errors[exact] -= _mean_by(self.case, errors, self.known, exact, 0.0)
        judged = np.flatnonzero(self.known & (self.method != at.SMOOTH) & (self.faded == 1))
        if len(judged):
            memory.totals.data[0, at.SURPRISE] = max(errors[judged].std(), 0.02 * self.scale)
        since = diagnosis.change(errors[judged], self.scale)
        if not since:
            return False
        older = self.order[judged[since - 1] + 1 :]
        memory.experiences.touch_all(older.tolist())
        weights = memory.experiences.data[:, at.WEIGHT]
        weights[older] *= min(0.25, since / 2 / weights[older].sum())
        # Shared cells are rebuilt from the experiences, and those that have none left are out of date.
        cells = memory.cells.rows
        smooth = np.isin(cells[:, at.CELL_LAYER], at.NEARBY) & (self.method == at.SMOOTH).any()
        current = np.isin(np.arange(len(cells)), self.rows) & (cells[:, at.CELL_OWNER] == 0)
        absent = ~np.isin(np.arange(len(cells)), self.rows) & (cells[:, at.CELL_OWNER] != 0)
        memory.drop_cells(~(smooth | current | absent))
        memory.totals.data[0, at.ALARM] = 0
        return True

    def fit(self) -> None:
        memory = self.memory
        hints = {
            goal: trend.relevance(memory.trend(goal).groups, len(memory.kinds))
            for goal in self.members
            if len(memory.trend(goal).groups) > 1
        }
        pooled = np.sum(list(hints.values()), axis=0)
        for goal, members in self.members.items():
            if memory.goals.data[goal, at.METHOD] == at.REGRESSION:
                others = len(hints) - (goal in hints)
                self._fit_trend(goal, members, (pooled - hints.get(goal, 0)) / others if others else None)
            else:
                self._fit_hope(goal, members)
            self._predict(goal)
        missed = self._sweep(2, 0)[sweeps.MISSED :]
        for goal, members in self.members.items():
            self._fit_priors(memory.goals.data[goal], members, missed)

    def _fit_trend(self, goal: int, members: Ints, hint: Floats | None) -> None:
        memory, row = self.memory, self.memory.goals.data[goal]
        # A guess is used only for a plan that has nothing better.
        informed = np.isin(self.plan[members], self.plan[members[self.known[members]]])
        used = members[self.known[members] | ~informed][: trend.most_rows(len(memory.kinds))]
        # Repeats of one situation tell less about the others than as many new ones would.
        repeats = self.cells[self.slots[used, 0, at.EDGES[at.SAME]], at.COUNT]
        weights = self.faded[used] / (1 + np.maximum(repeats - 1, 0) / (1 + row[at.PRIOR + at.SAME]))
        returns = (self.targets[used] - self.start[used]) / self.scale
        sample = trend.Sample(memory.points.data[self.order[used]], self.plan[used], returns, weights)
        fitted, noise = trend.fit(sample, memory.kinds, memory.trend(goal).groups, hint, self.scale)
        memory.set_trend(goal, fitted)
        # Until the next fit, a plan's level goes on learning from the evidence that the trend has for it.
        evidence = noise / fitted.fits[:, len(fitted.terms)]
        row[at.PRIOR + at.RECENT] = evidence[0]
        recent, blocks = self.slots[used, 0, 0], fitted.blocks[self.plan[used], 0]
        self.cells[recent, at.COUNT] = self.cells[recent, at.PAST] = np.maximum(
            evidence[blocks] - evidence[0], 1e-3
        )

    def _fit_hope(self, goal: int, members: Ints) -> None:
        """The best return so far, or what the usual reward would add up to if play never ended."""
        row, going_on = self.memory.goals.data[goal], members[self.successors[members] != at.ENDED]
        horizon = 1 / max(1 - self.memory.case_base.settings.discount, 1 / _HORIZON)
        endless = self.reward[going_on].mean() * horizon if len(going_on) else 0.0
        best = (self.report[sweeps.RETURN, members] - self.start[members]).max()
        hope = max(0.0, best, endless - self.start[members].mean())
        row[at.HOPE] = hope if self.memory.totals.data[0, at.LARGEST] else self.scale
        row[at.CAUTION] = min(np.quantile(self.targets[members] - self.start[members], 0.05), 0.0)
        row[at.PRIOR + at.NEARBY] = 0.1

    def _fit_priors(self, row: Floats, members: Ints, missed: Floats) -> None:
        members = members[self.known[members]]
        for layer in range(at.NEARBY, at.LAYERS):
            span = slice(at.EDGES[layer], at.EDGES[layer + 1])
            teaches = self.teaches[members, span]
            taught, places = np.nonzero(teaches)
            if not len(taught):
                if layer >= at.PLAYER or not len(members):
                    row[at.SPREAD + layer] = self.scale**2 / (1 + row[at.PRIOR + layer])
                continue
            cells, errors = (
                self.slots[members[taught], 0, span.start + places],
                missed[layer, members[taught]],
            )
            weights = teaches[taught, places]
            exact = layer == at.SAME and row[at.METHOD] == at.EXACT
            if exact:
                # Else the shortfall from hope, which all share, would make a game of chance look certain.
                errors = errors - errors.mean()
            share = diagnosis.agreement(cells, weights, errors, self.scale)
            row[at.SPREAD + layer] = share * (weights @ errors**2 + self.scale**2 / 2) / (weights.sum() + 2)
            row[at.PRIOR + layer] = (1 - share) / share
            if exact:
                # Hope must outlast a run of bad luck, and vanish at once where there is no luck.
                row[at.PRIOR + layer] = min(
                    _HOPE_LASTS * row[at.PRIOR + layer] * (1 - share) ** 0.5, _HOPE_LASTS_AT_MOST
                )

    def finish(self) -> Floats:
        """Sweeps, and writes the cells back. Returns each experience's value for everyone."""
        memory = self.memory
        passes = _EXACT_PASSES if (self.method == at.EXACT).any() else _PASSES
        common = self._sweep(int(self.fitting), passes)[sweeps.COMMON]
        unseen = 0.002 * self.scale if len(self.rows) > _MANY_CELLS and passes == _PASSES else 0.0
        log = sweeps.write_back(self.cells, self.rows, memory.cells.data, unseen)
        memory.case_base.state.wrote(memory.taught, log)
        waiting = np.flatnonzero(self.successors == at.WAITING)[: limits.EXPERIENCES // 16]
        memory.experiences.touch_all(self.order[waiting].tolist())
        memory.experiences.data[self.order[waiting], at.TARGET] = self.targets[waiting]
        return np.asarray(common)

    def revise(self, common: Floats) -> None:
        """A case's certainty is the mean value of the decisions that used it."""
        memory = self.memory
        learned = memory.case_base.learned
        cases, which = np.unique(self.case, return_inverse=True)
        certainties = np.bincount(which, common * self.faded) / np.bincount(which, self.faded)
        moved = np.abs(certainties - learned.data[cases, CERTAINTY])
        # A case that the call has already changed must be listed as it ends up.
        moved[np.isin(cases, [case for case, _, _ in memory.case_base.revised])] = np.inf
        ranked = np.argsort(-moved, kind="stable")
        listed, rest = ranked[:_LISTED], ranked[_LISTED:]
        rest = rest[moved[rest] > 0.002 * self.scale]
        learned.touch_all(cases[rest].tolist())
        learned.data[cases[rest], CERTAINTY] = certainties[rest]
        memory.case_base.revise(dict(zip(cases[listed].tolist(), certainties[listed].tolist(), strict=True)))


def _mean_by(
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
