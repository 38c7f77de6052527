"""Values that a `Learner` has fitted from the log, with the seeded cases laid over them."""

from functools import partial
from threading import Thread
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import GOAL, PLAN, ROW, SEEDED, CaseBase, Goal
from casemate_server.casebase.features import Floats, Values
from casemate_server.learning.decisions import Outcome
from casemate_server.learning.fitting import Fitting, Follower
from casemate_server.learning.players.sampling import Population
from casemate_server.learning.priors import Prior, Priors
from casemate_server.learning.protocol import Ints, Learner, Model, Scores
from casemate_server.learning.value_function import ValueFunction
from casemate_server.log.log import Log
from casemate_server.retrieval.estimators import Estimates, Query
from casemate_server.retrieval.similarity import NO_SUBSET, Indexes, Neighbours

# The end of a match lists the changes in so many of its last cases.
_LISTED = 16
_POINTS_AT_ONCE = 4_096
_OPTIONS_AT_ONCE = 32


class FittedValues(ValueFunction):
    avoids_stalled_plans = follows_log = True

    def __init__(self, learner: Learner, case_base: CaseBase, log: Log, indexes: Indexes) -> None:
        self._case_base, self._log, self._indexes = case_base, log, indexes
        self._fitting, self._priors = Fitting(learner, case_base, log), Priors(case_base)
        # The log's ticks before the current call. A model cannot unlearn, so it reads no further.
        self._committed = log.ticks
        # The last cases of the match that is ending.
        self._ending: list[int] = []
        self._outdated: Follower | None = None
        # The latest estimate's tick, goal and point, its slots and their values. A new case is at that point.
        self._latest: tuple[tuple[int, int, bytes], list[int], Floats] | None = None

    def prepare(self) -> None:
        for goal in self._case_base.goals.values():
            self._priors.of(goal)
        self.model()

    def begin_call(self) -> None:
        self._committed, self._ending = self._log.ticks, []

    def refit(self, former: ValueFunction | None) -> Thread | None:
        outdated = None
        if isinstance(former, FittedValues) and _shape(former._case_base) == _shape(self._case_base):
            outdated = former._fitting.latest or former._outdated
        fit, self._outdated = self._fitting.refit(self._log.ticks, outdated), None
        return fit

    def invalidate(self) -> None:
        # In case a `refit` follows.
        self._outdated = self._fitting.latest
        self._forget()
        self._case_base.state.undo.append((self._forget,))

    def _forget(self) -> None:
        self._fitting.invalidate()
        self._priors, self._latest = Priors(self._case_base), None

    def _tick(self) -> int:
        return self._committed if self._case_base.state.in_call else self._log.ticks

    def model(self) -> Model:
        return self._fitting.at(self._tick()).model

    def population(self) -> Population:
        return self._fitting.at(self._tick()).population

    def _score(
        self, goal: Goal, points: Floats, plans: Ints, seed: int | None = None, values: Values | None = None
    ) -> Scores:
        fitted = self._fitting.at(self._tick())
        return fitted.model.score(goal.position, fitted.familiar(points, values), plans, seed)

    def estimate(self, query: Query) -> Estimates:
        goal, slots = query.goal, query.candidates
        seeded = self._priors.of(goal)
        valued = self._priors.give_values(goal)
        subset, radius = seeded, None
        if query.only_stand_ins:
            # Once the goal is full, the nearest stands in however unlike it is.
            radius = 1.0 if self._case_base.is_full(goal) else 1.0 - self._case_base.settings.retain_below
            subset = seeded if valued else NO_SUBSET
        found = query.index.search(query.point, query.values, subset=subset, radius=radius)
        if query.points is None:
            scores = self._score(goal, query.point[None], goal.plan_numbers[slots], query.seed, query.values)
            estimates = _estimates(scores, 0, found.similarity[:, 0][slots], query, found)
        else:
            estimates = self._of_options(query, query.points, found)
        if len(seeded.counts):
            prior = self._prior(query, found) if valued else None
            estimates.resemblance = partial(self._resemblance, query, found, prior, estimates.evidence)
            if prior:
                self._priors.apply(prior, estimates)
        if query.points is None:
            self._latest = (self._tick(), goal.number, query.point.tobytes()), slots.tolist(), estimates.value
        return estimates

    def _of_options(self, query: Query, points: Floats, found: Neighbours) -> Estimates:
        """A model scores every plan at every point, so a long list of options goes to it in parts."""
        numbers = query.goal.plan_numbers[query.candidates]
        if len(points) <= _OPTIONS_AT_ONCE:
            return self._of_some(query, points, numbers, found)
        order = np.argsort(numbers, kind="stable")
        starts = np.flatnonzero(np.diff(numbers[order])) + 1
        # Each part has the plans whose options begin within one stretch of the order.
        starts = starts[np.diff(starts // _OPTIONS_AT_ONCE, prepend=0) > 0]
        parts = [self._of_some(query, points[some], numbers[some], found) for some in np.split(order, starts)]
        return Estimates.joined(parts, np.argsort(order))

    def _of_some(self, query: Query, points: Floats, numbers: Ints, found: Neighbours) -> Estimates:
        plans, columns = np.unique(numbers, return_inverse=True)
        scores = self._score(query.goal, points, plans, query.seed)
        return _estimates(scores, (np.arange(len(points)), columns), np.zeros(len(points)), query, found)

    def _prior(self, query: Query, found: Neighbours) -> Prior:
        if query.points is None:
            return self._priors.nearest(query.goal, found, query.candidates)
        return self._nearest_seeded(query.goal, query.points, query.candidates)

    def _resemblance(
        self, query: Query, found: Neighbours, prior: Prior | None, evidence: Floats
    ) -> Floats | None:
        if prior:
            return self._priors.resemblance(prior, evidence)
        if query.only_stand_ins:
            found = query.index.search(query.point, query.values, subset=self._priors.of(query.goal))
        # No seeded case has a certainty, so each recommends its plan.
        cases, similarity = self._prior(query, found)
        return similarity if cases[similarity.argmax()] >= 0 else None

    def _nearest_seeded(self, goal: Goal, points: Floats, slots: Ints) -> Prior:
        """For each point, that of its own plan."""
        columns, index, seeded = self._case_base.columns, self._indexes[goal.name], self._priors.of(goal)
        found = (index.search(point, columns.values(point), subset=seeded) for point in points)
        each = [self._priors.nearest(goal, one, slots[row : row + 1]) for row, one in enumerate(found)]
        return Prior(*map(np.concatenate, zip(*each, strict=True)))

    def certainty(self, case: int) -> float:
        goal, row, slot = self._case_base.place(case)
        points = goal.situations.data[row : row + 1]
        if self._latest:
            where, slots, values = self._latest
            if where == (self._tick(), goal.number, points.tobytes()) and slot in slots:
                return values.item(slots.index(slot))
        plans = goal.plan_numbers[slot : slot + 1]
        if plans.item() < 0:
            return self._case_base.settings.initial_certainty
        if self._priors.give_values(goal):
            return self._of_one_plan(goal, slot, np.array([case])).item()
        return self._score(goal, points, plans).value.item()

    def certainties(self, cases: NDArray[Any]) -> Floats:
        case_base, places = self._case_base, self._case_base.places.data[cases].astype(np.int64)
        certainties = np.full(len(cases), case_base.settings.initial_certainty)
        plans = places[:, GOAL] << 32 | np.maximum(places[:, PLAN], ~places[:, PLAN])
        order = np.argsort(plans, kind="stable")
        for same in np.split(order, np.flatnonzero(np.diff(plans[order])) + 1):
            for start in range(0, len(same), _POINTS_AT_ONCE):
                some = same[start : start + _POINTS_AT_ONCE]
                goal, _, slot = case_base.place(cases[some[0]])
                if goal.plan_numbers[slot] >= 0:
                    certainties[some] = self._of_one_plan(goal, slot, cases[some])
        return certainties

    def _of_one_plan(self, goal: Goal, slot: int, cases: NDArray[Any]) -> Floats:
        places = self._case_base.places.data[cases]
        points = goal.situations.data[places[:, ROW]]
        scores = self._score(goal, points, goal.plan_numbers[slot : slot + 1])
        if not self._priors.give_values(goal):
            return scores.value[:, 0]
        # A seeded case is its own nearest.
        prior, retained = Prior(cases.astype(np.int64), np.ones(len(cases))), places[:, SEEDED] == 0
        if retained.any():
            nearest = self._nearest_seeded(goal, points[retained], np.full(retained.sum(), slot))
            prior.cases[retained], prior.similarity[retained] = nearest
        certainty, _, share = self._priors.shares(prior, scores.evidence[:, 0])
        return np.asarray((1 - share) * scores.value[:, 0] + share * certainty)

    def branch_ended(
        self, case_base: CaseBase, outcomes: tuple[Outcome, ...], final_reward: float, truncated: bool
    ) -> None:
        self._ending += [each.decision.case for each in outcomes if not each.decision.private]

    def list_revisions(self) -> None:
        cases, self._ending = list(dict.fromkeys(self._ending))[-_LISTED:], []
        if not cases:
            return
        before = list(map(self.certainty, cases))
        self._committed = self._log.ticks
        self._case_base.state.undo.append((self._forget,))
        self._case_base.revised += zip(cases, before, map(self.certainty, cases), strict=True)


def _shape(case_base: CaseBase) -> object:
    """A model can score for any case base that has the same."""
    columns = [(column.name, column.start, column.width) for column in case_base.columns.all]
    return columns, [(goal.number, goal.offered.tolist()) for goal in case_base.goals.values()]


def _estimates(scores: Scores, cells: Any, similarity: Floats, query: Query, found: Neighbours) -> Estimates:
    return Estimates(
        scores.value[cells],
        scores.evidence[cells],
        scores.uncertainty[cells],
        similarity,
        found,
        query.is_new(found),
        centre=None if scores.centre is None else scores.centre[cells],
        spread=None if scores.spread is None else scores.spread[cells],
    )
