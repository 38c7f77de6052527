"""The bounded sample of the log that a fit reads.

It has the recent decisions in full. Of the older ones it has each case's latest, so that rare
transitions stay known; the ends of the latest branches to finish; and each case's mean return.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import GOAL, PLAN, ROW, CaseBase
from casemate_server.casebase.columns import Column
from casemate_server.casebase.features import Nested
from casemate_server.learning.protocol import (
    CONTINUES,
    TERMINAL,
    TRUNCATED,
    Flags,
    Floats,
    Input,
    Ints,
    Play,
)
from casemate_server.log.ageing import WAITING, add_to_summaries
from casemate_server.log.branches import Branches, in_branches, rank_from_end
from casemate_server.log.log import Log, shared_decisions, shared_matches, shared_returns, up_to
from casemate_server.log.weights import Weights
from casemate_server.state.columns import taken

# At least so many ticks are recent. The boundary moves in steps, so that older ones are seldom read.
RECENT, BOUNDARY_STEP = 16_384, 8_192
# Older decisions that are kept whole: for one case, and in all.
_PER_CASE, _OLDER = 2, 4_096
# The ends of so many finished branches are kept, with this many decisions in all.
_ENDINGS, _IN_ENDINGS = 128, 4_096
# A case's mean return tops up its recent decisions to this count, for at most so many cases.
_TOP_UP, _SUMMARIES = 32.0, 16_384
# `Play.offered` has at most so many cells.
_OFFER_CELLS = 64 << 20


class Archive(NamedTuple):
    """What is taken from the ticks up to a boundary."""

    boundary: int
    # The serials of the decisions that are kept whole, and of their matches.
    decisions: Ints
    matches: Ints
    # For each of those decisions: whether it only shows where another led, and so leads nowhere itself.
    linking: Flags
    # By case, the count and mean return of all the others.
    summaries: Floats


class Snapshot:
    """The log as of a tick. Making one is quick, and a worker thread may read it while play goes on."""

    def __init__(self, case_base: CaseBase, log: Log, weights: Weights, tick: int) -> None:
        self.case_base, self._weights, self._tick = case_base, weights, tick
        count = up_to(log.decisions.rows, tick)
        self._decisions = log.decisions.rows[:count]
        self._points, self._offers = log.points.data[:count], log.offers.data[:count]
        self._matches = log.matches.rows[: up_to(log.matches.rows, tick)]
        self._summaries = log.summaries.rows
        self._goal_positions = np.array([goal.position for goal in case_base.numbered_goals])
        self.boundary = max((tick - RECENT) // BOUNDARY_STEP * BOUNDARY_STEP, 0)

    def archive(self) -> Archive:
        """It reads no further than the first tick that has this boundary, so it holds for them all."""
        if not self.boundary:
            return Archive(0, np.zeros(0, int), np.zeros(0, int), np.zeros(0, bool), self._summaries)
        horizon = self.boundary + RECENT
        rows, matches = (each[: up_to(each, horizon)] for each in (self._decisions, self._matches))
        rows, matches = shared_returns(rows), matches[shared_matches(matches)]
        branches = in_branches(rows, matches, self.case_base.settings.discount)
        order = branches.order
        cases, match, old = rows["case"][order], rows["match"][order], rows["tick"][order] <= self.boundary
        weights = self._weights.of(rows)[order] * old
        waiting = old & ~branches.ended & (rank_from_end(rows["branch"][order]) < WAITING)
        eligible = (weights > 0) & ~waiting
        latest = np.zeros(len(rows), bool)
        latest[np.flatnonzero(eligible)[rank_from_end(cases[eligible]) < _PER_CASE][-_OLDER:]] = True
        whole = latest | waiting | (old & _endings(branches))
        linking = np.roll(latest & ~branches.last, 1) & old & ~whole
        return Archive(
            self.boundary,
            rows["serial"][order][whole | linking],
            matches["serial"][np.isin(matches["match"], match[whole]) & (matches["tick"] <= self.boundary)],
            linking[whole | linking],
            add_to_summaries(self._summaries, cases, weights * ~whole, branches.returns()),
        )

    def play(self, archive: Archive) -> Play:
        case_base, settings = self.case_base, self.case_base.settings
        positions = self._positions(self._decisions, archive.decisions)
        linking = np.pad(archive.linking, (0, len(positions) - len(archive.linking)))
        rows = taken(self._decisions, positions)
        wanted = shared_decisions(rows) & (self._goal_positions[rows["goal"]] >= 0)
        matches = self._matches[self._positions(self._matches, archive.matches)]
        branches = in_branches(taken(rows, wanted), matches[shared_matches(matches)], settings.discount)
        order = np.flatnonzero(wanted)[branches.order]
        positions, linking, rows = positions[order], linking[order], taken(rows, order)
        weight = self._weights.of(rows) * ~linking
        ending = np.where(branches.terminal, TERMINAL, np.where(branches.last, TRUNCATED, CONTINUES))
        cases, counts, means = self._top_ups(archive.summaries, rows["case"], weight)
        places, ones = case_base.places.data[cases], np.ones(len(cases), np.int64)
        goal, slot = np.append(places[:, GOAL], rows["goal"]), np.append(places[:, PLAN], rows["plan"])
        plan = np.maximum(self._weights.plan_numbers(goal, slot), 0)
        points = np.vstack([case_base.points(places[:, GOAL], places[:, ROW]), self._points[positions]])
        points = case_base.with_defaults(points)
        return Play(
            inputs=tuple(_input(column, points) for column in case_base.columns.all),
            plan_counts=tuple(len(each.slot_of) for each in case_base.goals.values()),
            reward_range=settings.reward_range,
            initial_value=settings.initial_certainty,
            gamma=settings.discount,
            goal=self._goal_positions[goal],
            plan=plan,
            points=points,
            offered=self._offered(rows, positions, plan),
            reward=np.append(means, branches.reward),
            discount=np.append(ones * settings.discount, branches.discount),
            ending=np.append(ones * TERMINAL, np.where(linking, TRUNCATED, ending)),
            weight=np.append(counts, weight),
            match=np.append(
                np.cumsum(ones) - 1, len(cases) + np.unique(rows["match"], return_inverse=True)[1]
            ),
            step=np.append(ones * 0, rows["step"]),
            summaries=len(cases),
        )

    def _positions(self, rows: NDArray[Any], older: Ints) -> Ints:
        """Of the rows with these serials, and then of the recent ones."""
        start = up_to(rows, self.boundary) if self.boundary else 0
        found = np.searchsorted(rows["serial"][:start], older) if len(older) else older
        return np.append(found, np.arange(start, len(rows)))

    def _top_ups(self, summaries: Floats, cases: Ints, weights: Floats) -> tuple[Ints, Floats, Floats]:
        """The cases whose mean return is wanted, how many decisions it counts for, and the mean."""
        recent = np.bincount(np.maximum(cases, 0), weights * (cases >= 0), len(summaries))[: len(summaries)]
        counts = np.minimum(summaries[:, 0], _TOP_UP - recent)
        wanted = np.flatnonzero(counts > 0)
        wanted = wanted[~self._weights.retired(wanted)]
        places = self.case_base.places.data[wanted]
        in_use = (places[:, PLAN] >= 0) & (self._weights.plan_numbers(*places[:, [GOAL, PLAN]].T) >= 0)
        # Goal by goal, as an export lists them, so that it gives the same sample.
        wanted = wanted[in_use][np.argsort(self._goal_positions[places[in_use, GOAL]], kind="stable")]
        wanted = wanted[np.sort(np.argsort(-counts[wanted], kind="stable")[:_SUMMARIES])]
        return wanted, counts[wanted], summaries[wanted, 1]

    def _offered(self, rows: NDArray[Any], positions: Ints, plan: Ints) -> Flags:
        """For the top-ups and then these rows. `plan` has the chosen plan of each."""
        goals = self.case_base.goals.values()
        offered = np.zeros((len(plan), max(len(goal.slot_of) for goal in goals)), bool)
        logged, plain = offered[len(plan) - len(rows) :], ~rows["among_options"]
        for goal in goals if offered.size <= _OFFER_CELLS else ():
            own = np.flatnonzero(plain & (rows["goal"] == goal.number))
            bits = np.unpackbits(self._offers[positions[own]], axis=1, bitorder="little")
            logged[own, : len(goal.offered)] = bits[:, goal.offered]
        offered[np.arange(len(plan)), plan] = True
        return offered


def _endings(branches: Branches) -> Flags:
    """Play that has learned to avoid an ending no longer meets it, and would otherwise forget why."""
    ends = np.flatnonzero(branches.terminal)[-_ENDINGS:]
    lasts, rows = np.flatnonzero(branches.last), np.arange(len(branches.last))
    end = lasts[np.searchsorted(lasts, rows)]
    return np.asarray(np.isin(end, ends) & (end - rows < _IN_ENDINGS // max(len(ends), 1)))


def _input(column: Column, points: Floats) -> Input:
    weight, measure = column.feature.weight, column.feature.measure
    if column.symbols is None:
        assert column.numeric is not None
        return Input(column.name, column.start, weight, tuple(column.numeric.bounds))
    # Only the codes in the sample are listed, so that those given out later make no difference.
    codes = points[:, column.start]
    parts: list[tuple[str, ...]] = [()] * int(codes.max(initial=-1, where=codes >= 0) + 1)
    for code in np.unique(codes[codes >= 0]).astype(int).tolist():
        value = column.symbols.parsed[code]
        if isinstance(measure, Nested):
            value = measure.lineage(value)
        parts[code] = value if isinstance(value, tuple) else (value,)
    return Input(column.name, column.start, weight, symbols=tuple(parts))
