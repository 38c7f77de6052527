"""Samples of each plan's certainty and eligibility over time: the paper's Figures 7 and 8."""

from operator import itemgetter

import numpy as np

from casemate_server import limits
from casemate_server.casebase.cases import PLAN, CaseBase, Goal
from casemate_server.casebase.features import Floats
from casemate_server.history.series import Point, Series
from casemate_server.learning.value_function import Traces, ValueFunction

LINES = 32
# Early on every decision is sampled. The gap then grows with the decisions so far, up to this.
_WIDEST_GAP = 200
# A sample reads all the goal's cases, so a large goal is sampled less often.
_CASES_PER_DECISION = 100


class Frame(Point, frozen=True):
    slots: list[int]
    certainties: list[float]
    # By slot, those that are not 0.
    eligibilities: dict[int, float]


def visits_by_plan(case_base: CaseBase, goal: Goal) -> Floats:
    cases = case_base.live(goal)
    return np.bincount(case_base.places.data[cases, PLAN], case_base.visits[cases], len(goal.plan_ids))


class Frames:
    def __init__(self, case_base: CaseBase, values: ValueFunction) -> None:
        self._case_base, self._values = case_base, values
        self.series = Series(case_base.state, "history/frames", Frame, itemgetter(-1))
        self._limit = min(max(limits.FRAMES // len(case_base.goals), 8), limits.FRAMES_PER_GOAL)
        # By goal number, the decision from which another sample is due.
        self.due = [self._next_due(goal) for goal in case_base.numbered_goals]

    def _next_due(self, goal: Goal) -> int:
        latest, goals = self.series.latest(str(goal.number)), len(self._case_base.goals)
        gap = min(4 * latest // self._limit, _WIDEST_GAP * goals)
        gap = max(gap, goal.members.size // _CASES_PER_DECISION, 1)
        return latest and latest + gap

    def take(self, goal: Goal, at: int, traces: Traces) -> Frame:
        case_base, cases = self._case_base, self._case_base.live(goal)
        # Unvisited cases count only until some case has a visit.
        plans, weights = case_base.places.data[cases, PLAN], case_base.visits[cases] + 1e-12
        visits = np.bincount(plans, weights, len(goal.plan_ids))
        totals = np.bincount(plans, weights * self._values.certainties(cases), len(visits))
        certainties = totals / np.where(visits, visits, np.nan)
        slots = goal.offered[~np.isnan(certainties[goal.offered])]
        slots = slots[np.argsort(-visits[slots], kind="stable")[:LINES]]
        eligibilities: dict[int, float] = {}
        for case, trace in traces.items():
            its_goal, _, slot = self._case_base.place(case)
            if its_goal is goal and (slot in eligibilities or len(eligibilities) < LINES):
                eligibilities[slot] = eligibilities.get(slot, 0.0) + trace
        return Frame(at, slots.tolist(), certainties[slots].tolist(), eligibilities)

    def add(self, goal: Goal, at: int, traces: Traces) -> None:
        self.series.add(str(goal.number), self.take(goal, at, traces), self._limit)
        self._case_base.state.undo.append((self.due.__setitem__, goal.number, self.due[goal.number]))
        self.due[goal.number] = self._next_due(goal)
