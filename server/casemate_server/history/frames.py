"""Samples of each plan's certainty and eligibility over time: the paper's Figures 7 and 8."""

from itertools import islice

import numpy as np

from casemate_server import limits
from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.history.certainties import weighted_cases
from casemate_server.history.series import Point, Series
from casemate_server.learning.decisions import Listener, Outcome
from casemate_server.learning.value_function import Traces, ValueFunction

LINES = 32
# Early on every decision is sampled. The gap then grows with the decisions so far, up to this.
_WIDEST_GAP = 200
# A sample reads all the goal's cases, so a large goal is sampled less often.
_CASES_PER_DECISION = 100
# A model must work its certainties out. So it is asked about so many cases, each time that play has grown
# by such a share.
_FITTED_CASES, _FITTED_GROWTH = 128, 1 / 8


class Frame(Point, frozen=True):
    slots: list[int]
    certainties: list[float]
    # By slot, those that are not 0.
    eligibilities: dict[int, float]


class Frames(Listener):
    def __init__(self, case_base: CaseBase, values: ValueFunction) -> None:
        self._case_base, self._values = case_base, values
        self.series = Series(case_base.state, "history/frames", Frame)
        self._limit = min(max(limits.FRAMES // len(case_base.goals), 8), limits.FRAMES_PER_GOAL)
        # By goal number, the decision from which another sample is due.
        self._due = [self._next_due(goal) for goal in case_base.numbered_goals]

    def _next_due(self, goal: Goal) -> int:
        latest, goals = self.series.latest(str(goal.number)), len(self._case_base.goals)
        gap = min(4 * latest // self._limit, _WIDEST_GAP * goals)
        if not self._values.revises_cases:
            gap = int(latest * _FITTED_GROWTH)
        return latest and latest + max(gap, goal.members.size // _CASES_PER_DECISION, 1)

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        decision = outcome.decision
        # Its draw counts the decisions before it that were not private.
        number, at = decision.choice.goal, decision.choice.draw + 1
        if at < self._due[number] or decision.private:
            return
        goal, traces = case_base.numbered_goals[number], self._values.eligibilities([decision.branch_key])
        # Most revisers make a case eligible in the step that follows its outcome.
        if self._values.revises_cases and case_base.settings.reviser != "paper":
            traces = traces | {decision.case: traces.get(decision.case, 0.0) + 1}
        self.series.add(str(number), self._take(goal, at, traces), self._limit)
        case_base.state.undo.append((self._due.__setitem__, number, self._due[number]))
        self._due[number] = self._next_due(goal)

    def _take(self, goal: Goal, at: int, traces: Traces) -> Frame:
        most = np.inf if self._values.revises_cases else _FITTED_CASES
        weighted = weighted_cases(self._case_base, goal, most)
        means = dict(islice(weighted.means(self._values.certainties(weighted.cases)).items(), LINES))
        eligibilities: dict[int, float] = {}
        for case, trace in traces.items():
            its_goal, _, slot = self._case_base.place(case)
            if its_goal is goal and (slot in eligibilities or len(eligibilities) < LINES):
                eligibilities[slot] = eligibilities.get(slot, 0.0) + trace
        return Frame(at, list(means), list(means.values()), eligibilities)
