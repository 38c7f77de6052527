"""Similarity between a situation and the stored ones, with every kind of measure."""

from typing import Any

import msgspec
import numpy as np

from casemate_server.casebase.cases import PLAN, ROW, CaseBase, Goal
from casemate_server.casebase.columns import Column, Columns
from casemate_server.casebase.features import Comparing, Floats, Values
from casemate_server.retrieval import scan

_NO_EXTRA = np.zeros((2, 0))


class Neighbours(msgspec.Struct, gc=False):
    # By plan slot, its k most similar cases, the nearest first; -1 and similarity 0 past the last.
    # After a search with a subset, as many rows follow, each with the plan's nearest case in the subset.
    cases: scan.Ints
    similarity: Floats
    # The most similar stored situation, or -1. Of equally similar ones, the first stored.
    row: int
    row_similarity: float


class Subset(msgspec.Struct, gc=False):
    """Some of a goal's cases: marks by member and by run of rows, and counts by plan slot."""

    marks: scan.Bytes
    runs: scan.Bytes
    counts: scan.Ints

    @classmethod
    def of(cls, case_base: CaseBase, goal: Goal, cases: scan.Numbers) -> "Subset":
        if not len(cases):
            return NO_SUBSET
        rows, plans = (case_base.places.data[:, column][cases] for column in (ROW, PLAN))
        marks = np.isin(goal.members.rows[:, 0], cases).view(np.uint8)
        runs = np.zeros(rows.max() // scan.RUN + 1, np.uint8)
        runs[rows // scan.RUN] = 1
        return cls(marks, runs, np.bincount(np.maximum(plans, ~plans), minlength=len(goal.plan_ids)))


NO_SUBSET = Subset(np.zeros(0, np.uint8), np.zeros(0, np.uint8), np.zeros(0, np.int64))


class Index:
    """What the scan needs of one goal. It catches up with the goal when it is next used."""

    def __init__(self, case_base: CaseBase, goal: Goal) -> None:
        self._case_base, self._goal = case_base, goal
        self._clear()

    def _clear(self) -> None:
        width = self._case_base.columns.width
        self._sketch, self._used = np.zeros((width, 0), np.uint8), np.zeros(width, np.uint8)
        self._links, self._counts = np.zeros((0, 3), np.int32), np.zeros(len(self._goal.plan_ids), np.int64)
        self._rows = self._members = 0

    def catch_up(self) -> None:
        case_base, situations, members = self._case_base, self._goal.situations, self._goal.members
        if self._sketch.shape[1] < situations.size:
            self._sketch = np.pad(self._sketch, ((0, 0), (0, len(situations.data) - self._sketch.shape[1])))
        if len(self._links) < situations.size or len(self._links) < members.size:
            more = max(len(situations.data), len(members.data)) - len(self._links)
            self._links = np.pad(self._links, ((0, more), (0, 0)), constant_values=-1)
        self._rows = scan.take_in(
            self._sketch,
            self._used,
            self._links,
            self._counts,
            self._rows,
            members.data[: members.size],
            case_base.places.data,
            situations.data,
            case_base.columns.scales,
            self._members,
        )
        self._members = members.size
        # Cases that were added in a call are taken away again if it is refused.
        if undo := case_base.state.undo:
            undo.append((self._clear,))

    def search(
        self,
        point: Floats,
        values: Values,
        k: int = 1,
        weights: Floats | None = None,
        subset: Subset = NO_SUBSET,
        radius: float | None = None,
    ) -> Neighbours:
        """`weights` has one number per column, and replaces those of the definition.

        With a `radius`, it finds only the most similar situation within that distance, its cases, and the
        nearest of the subset.
        """
        case_base, situations = self._case_base, self._goal.situations
        if self._members < self._goal.members.size:
            self.catch_up()
        columns = case_base.columns
        weights, extra = columns.weights if weights is None else weights, _NO_EXTRA
        if columns.compared:
            weights, extra = _own_measures(columns, situations.data[: self._rows], values, weights)
        shape = len(self._counts) + len(subset.counts), k
        cases, similarities = np.empty(shape, np.int64), np.empty(shape)
        row, row_similarity = scan.search(
            self._sketch,
            self._used,
            self._links,
            self._counts,
            self._rows,
            case_base.places.data,
            situations.data,
            columns.scales,
            subset.marks,
            subset.runs,
            subset.counts,
            point,
            weights,
            extra,
            extra[1].max() if extra.size else 0.0,
            -1.0 if radius is None else radius,
            cases,
            similarities,
        )
        return Neighbours(cases, similarities, row, row_similarity)


# By the goal's name.
Indexes = dict[str, Index]


def similarity(columns: Columns, values: Values, stored: Floats, weights: Floats | None = None) -> float:
    """Between parsed values and one stored point."""
    points = stored.reshape(1, -1)
    weights, extra = _own_measures(columns, points, values, columns.weights if weights is None else weights)
    return 1 - scan.distance(points, 0, columns.point(values), columns.scales, weights, extra)


def feature_similarities(columns: Columns, values: Values, stored: Floats) -> dict[str, float]:
    """For each feature that either side has."""
    points, point = stored.reshape(1, -1), columns.point(values)
    similarities = {}
    for column in columns.all:
        if column.name in values or not np.isnan(stored[column.start]):
            weights, extra = np.zeros(columns.width), _NO_EXTRA
            weights[column.start] = 1
            if column.comparing:
                weights, extra = _own_measures(columns, points, values, weights)
            similarities[column.name] = 1 - scan.distance(points, 0, point, columns.scales, weights, extra)
    return similarities


def _own_measures(columns: Columns, points: Floats, values: Values, weights: Floats) -> tuple[Floats, Floats]:
    """Compares the features whose measures have a rule of their own.

    Returns the weights left to the scan, and each row's weighted difference and weight so far.
    """
    extra, left = np.zeros((2, len(points))), weights.copy()
    for column, measure in columns.compared:
        weight, left[column.start] = weights[column.start], 0
        if not weight:
            continue
        present = ~np.isnan(points[:, column.start])
        if column.name not in values:
            extra += weight * present
            continue
        apart = np.ones(len(points))
        if present.any():
            stored = points[present, column.start : column.start + column.width]
            apart[present] -= _compare(column, measure, values[column.name], stored)
        extra[0] += weight * apart
        extra[1] += weight
    return left, extra


def _compare(column: Column, measure: Comparing, query: Any, stored: Floats) -> Floats:
    if column.symbols is None:
        found = measure.compare(query, stored[:, 0] if column.width == 1 else stored)
    elif len(stored) < len(column.symbols.parsed):
        found = measure.compare(query, [column.symbols.parsed[int(code)] for code in stored[:, 0].tolist()])
    else:
        found = np.asarray(measure.compare(query, column.symbols.parsed))[stored[:, 0].astype(np.intp)]
    return np.clip(found, 0, 1)
