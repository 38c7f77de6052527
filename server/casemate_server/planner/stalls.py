"""Finds plans that never get a result, because they crash the match, are cancelled or go unreported.

A learner hears nothing of such a plan, stays in doubt about it, and would go on exploring it for ever.
"""

import numpy as np

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning.decisions import Decision, Listener, Outcome
from casemate_server.state.table import Table

# By slot, since the plan's last result: how often it was chosen, and how often that came to nothing; the
# number of the decision that made it suspect, and of its latest. Then that of its latest with a result.
_CHOSEN, _LOST, _SUSPECT_AT, _CHOSEN_AT, _ANSWERED_AT = range(5)
_SUSPECT = 5
# A stalled plan is tried again after a pause that doubles each time, up to this many decisions.
_LONGEST_PAUSE = 4_096


class Stalls(Listener):
    def __init__(self, case_base: CaseBase) -> None:
        self._tables: list[Table] = []
        for goal in case_base.numbered_goals:
            table = case_base.state.table(f"goal/{goal.number}/stalls", 5, np.int64)
            if missing := len(goal.plan_ids) - table.size:
                table.extend(missing, 0)
            self._tables.append(table)

    def of(self, goal: Goal, now: int | None = None) -> dict[int, int]:
        """By slot, how often each stalled plan has gone without a result. `now` leaves out those due a try.

        A plan is stalled once several of its decisions were lost, or a later one has had its result first.
        """
        rows = self._tables[goal.number].rows
        if rows[:, _CHOSEN].max() < _SUSPECT:
            return {}
        overtaken = (rows[:, _CHOSEN] >= _SUSPECT) & (rows[:, _SUSPECT_AT] < rows[:, _ANSWERED_AT].max())
        stalled = overtaken | (rows[:, _LOST] >= _SUSPECT)
        if now is not None:
            pause = np.minimum(2.0 ** np.minimum(rows[:, _CHOSEN] - 1, 32), _LONGEST_PAUSE)
            stalled &= now < rows[:, _CHOSEN_AT] + pause
        return {slot: rows.item(slot, _CHOSEN) for slot in np.flatnonzero(stalled).tolist()}

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        if not decision.private:
            row = self._tables[decision.choice.goal].touch(decision.choice.plan)
            row[_CHOSEN] += 1
            row[_CHOSEN_AT] = decision.choice.draw
            if row[_CHOSEN] == _SUSPECT:
                row[_SUSPECT_AT] = decision.choice.draw

    def cancelled(self, case_base: CaseBase, decision: Decision) -> None:
        if not decision.private:
            self._tables[decision.choice.goal].add(decision.choice.plan, _LOST, 1)

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        if outcome.global_reward or outcome.case_reward:
            self._answered(outcome.decision)

    def followed(self, case_base: CaseBase, outcomes: tuple[Outcome, ...], successor: Decision) -> None:
        for outcome in outcomes:
            self._answered(outcome.decision)

    def branch_ended(
        self, case_base: CaseBase, outcomes: tuple[Outcome, ...], final_reward: float, truncated: bool
    ) -> None:
        for outcome in outcomes:
            if final_reward or not truncated:
                self._answered(outcome.decision)
            elif not (outcome.global_reward or outcome.case_reward):
                self.cancelled(case_base, outcome.decision)

    def plan_reset(self, case_base: CaseBase, goal: Goal, slot: int) -> None:
        self._tables[goal.number].touch(slot)[:] = 0

    def _answered(self, decision: Decision) -> None:
        table, choice = self._tables[decision.choice.goal], decision.choice
        latest = table.data.item(choice.plan, _ANSWERED_AT)
        if not decision.private and latest != choice.draw + 1:
            table.touch(choice.plan)[:] = 0, 0, 0, 0, max(latest, choice.draw + 1)
