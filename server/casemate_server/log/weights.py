"""How much each logged decision still counts, after edits, resets and retirements."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import PLAN, CaseBase
from casemate_server.casebase.features import Floats
from casemate_server.log.log import Log
from casemate_server.log.records import NO_CASE, LoggedDecision

# All that a plan did under other steps counts for half, and at most for this many decisions.
# So the plan is tried again, and play soon corrects it.
_EDITED_PLAN_WEIGHT = 8.0


class Weights:
    """A copy of what decides this, so that a worker thread may use it while play goes on."""

    def __init__(self, case_base: CaseBase, log: Log) -> None:
        goals = case_base.numbered_goals
        # The arrays below have every goal's slots, one goal after another.
        self._starts = np.cumsum([0, *(len(goal.plan_ids) for goal in goals)])
        self._numbers = np.concatenate([goal.plan_numbers for goal in goals])
        self._versions = np.concatenate([goal.versions for goal in goals])
        self._reset_at, self._reset_serials = np.full((2, len(self._numbers)), -1)
        for resets, by_plan in ((log.resets, self._reset_at), (log.private_resets, self._reset_serials)):
            for key, moment in resets.items():
                goal, slot = map(int, key.split("/"))
                by_plan[self._starts[goal] + slot] = moment
        self._any_reset = bool(log.resets)
        places, visits = case_base.places.rows, case_base.visits
        # A case that was only withdrawn has never run, and may yet come back.
        self._retired = {NO_CASE, *np.flatnonzero((places[:, PLAN] < 0) & (visits > 0)).tolist()}

    def plan_numbers(self, goals: NDArray[Any], slots: NDArray[Any]) -> NDArray[np.int64]:
        """Each plan's place among its goal's in the definition, or -1 if it has been removed."""
        return self._numbers[self._starts[goals] + slots]  # type: ignore[no-any-return]

    def retired(self, cases: NDArray[Any]) -> NDArray[np.bool_]:
        return np.isin(cases, list(self._retired))

    def in_full(self, decision: LoggedDecision) -> bool:
        plan = self._starts.item(decision.goal) + decision.plan
        return bool(
            self._versions.item(plan) == decision.version
            and self._numbers.item(plan) >= 0
            and decision.tick > self._reset_at.item(plan)
            and decision.case not in self._retired
        )

    def whole(self, decisions: NDArray[Any]) -> NDArray[np.bool_]:
        """`in_full`, for many, which may be private."""
        plans = self._starts[decisions["goal"]] + decisions["plan"]
        counts = (self._versions[plans] == decisions["version"]) & (self._numbers[plans] >= 0)
        if self._any_reset:
            private = decisions["serial"] > self._reset_serials[plans]
            counts &= np.where(decisions["private"], private, decisions["tick"] > self._reset_at[plans])
        # A private decision's case was only its nearest, if it had any.
        retired = self.retired(decisions["case"]) if len(self._retired) > 1 else decisions["case"] == NO_CASE
        return counts & (decisions["private"] | ~retired)  # type: ignore[no-any-return]

    def of(self, decisions: NDArray[Any]) -> Floats:
        plans = self._starts[decisions["goal"]] + decisions["plan"]
        counts = (self._numbers[plans] >= 0) & (decisions["tick"] > self._reset_at[plans])
        counts &= ~self.retired(decisions["case"])
        edited = counts & (decisions["version"] != self._versions[plans])
        totals = np.bincount(plans[edited], minlength=len(self._numbers))[plans]
        reduced: Floats = _EDITED_PLAN_WEIGHT / np.maximum(totals, 2 * _EDITED_PLAN_WEIGHT)
        return np.asarray(np.where(edited, reduced, counts))
