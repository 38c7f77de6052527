"""Finds plans that never get a result, because they crash the match, are cancelled or go unreported.

A learner hears nothing of such a plan, stays in doubt about it, and would go on exploring it for ever.
"""

from msgspec.structs import replace

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning.decisions import Choice, Decision, Listener, Outcome, Record
from casemate_server.state.state import Records

# A plan is suspect once it has been chosen, or lost, so many times since its last result.
_SUSPECT = 5
# A stalled plan is tried again after a pause that doubles each time, up to this many decisions.
_LONGEST_PAUSE = 4_096


class Streak(Record, frozen=True):
    """One plan since its last result. Times are the numbers of decisions' draws."""

    # Just after its latest decision that had a result.
    answered_at: int = 0
    # How often it was chosen, and how often that came to nothing.
    chosen: int = 0
    lost: int = 0
    # Of the decision that made it suspect, and of its latest.
    suspect_at: int = 0
    chosen_at: int = 0


class GoalStreaks(Record, frozen=True):
    # The latest of its plans'.
    answered_at: int = 0
    # The slots of those that are suspect.
    suspects: tuple[int, ...] = ()


_NO_STREAK, _NO_STREAKS = Streak(), GoalStreaks()


class Stalls(Listener):
    def __init__(self, case_base: CaseBase) -> None:
        # By "goal/slot", and by the goal's number.
        self._plans: Records[Streak] = case_base.state.records("stalls/plans", Streak)
        self._goals: Records[GoalStreaks] = case_base.state.records("stalls/goals", GoalStreaks)

    def of(self, goal: Goal, now: int | None = None) -> dict[int, int]:
        """By slot, how often each stalled plan has gone without a result. `now` leaves out those due a try.

        A plan is stalled once several of its decisions were lost, or a later one has had its result first.
        """
        streaks, stalled = self._goals.get(str(goal.number), _NO_STREAKS), {}
        for slot in streaks.suspects:
            streak = self._plans[f"{goal.number}/{slot}"]
            overtaken = streak.chosen >= _SUSPECT and streak.suspect_at < streaks.answered_at
            if overtaken or streak.lost >= _SUSPECT:
                pause = min(2 ** min(streak.chosen - 1, 32), _LONGEST_PAUSE)
                if now is None or now < streak.chosen_at + pause:
                    stalled[slot] = streak.chosen
        return stalled

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        if decision.private:
            return
        choice = decision.choice
        before = self._plans.get(key := f"{choice.goal}/{choice.plan}", _NO_STREAK)
        streak = replace(before, chosen=before.chosen + 1, chosen_at=choice.draw)
        if streak.chosen == _SUSPECT:
            streak = replace(streak, suspect_at=choice.draw)
            self._suspect(choice)
        self._plans.put(key, streak)

    def cancelled(self, case_base: CaseBase, decision: Decision) -> None:
        if decision.private:
            return
        choice = decision.choice
        before = self._plans.get(key := f"{choice.goal}/{choice.plan}", _NO_STREAK)
        self._plans.put(key, replace(before, lost=before.lost + 1))
        if before.lost + 1 == _SUSPECT:
            self._suspect(choice)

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
        self._clear(goal.number, slot, 0)

    def _suspect(self, choice: Choice) -> None:
        streaks = self._goals.get(key := str(choice.goal), _NO_STREAKS)
        self._goals.put(key, replace(streaks, suspects=tuple(sorted({*streaks.suspects, choice.plan}))))

    def _answered(self, decision: Decision) -> None:
        choice = decision.choice
        latest = self._plans.get(f"{choice.goal}/{choice.plan}", _NO_STREAK).answered_at
        if not decision.private and latest != choice.draw + 1:
            self._clear(choice.goal, choice.plan, max(latest, choice.draw + 1))

    def _clear(self, goal: int, slot: int, answered_at: int) -> None:
        self._plans.put(f"{goal}/{slot}", Streak(answered_at))
        streaks = self._goals.get(key := str(goal), _NO_STREAKS)
        suspects = streaks.suspects and tuple(each for each in streaks.suspects if each != slot)
        self._goals.put(key, GoalStreaks(max(streaks.answered_at, answered_at), suspects))
