"""Turns a branch's outcomes into a step for the reviser, and takes a step back."""

from contextlib import suppress

from msgspec.structs import replace

from casemate.errors import FailedPrecondition
from casemate_server.casebase.cases import IMMEDIATE, CaseBase, Revised
from casemate_server.learning.decisions import Decision, Outcome, Record
from casemate_server.learning.step import Certainties, Step, Used
from casemate_server.planner.learner import Learner, Rules

Traces = dict[int, float]

# A trace below this moves no certainty that anyone could see.
_SPENT = 1e-9


class Loan(Record, frozen=True):
    """A step that borrowed the value of a decision which may yet be cancelled."""

    outcomes: tuple[Outcome, ...]
    revised: Revised
    # The branch as it was before the step.
    traces: Traces
    turn: int


class Revision:
    def __init__(self, case_base: CaseBase, learner: Learner) -> None:
        self._case_base, self._rules_of = case_base, learner.rules_of

    def outcome(self, decision: Decision, kind: str, global_reward: float, case_reward: float) -> Outcome:
        """Closes the decision at its case, and counts a visit there unless the decision is private."""
        case_base, case, rules = self._case_base, decision.case, self._rules_of(decision.edition)
        settings, learned = rules.settings, case_base.learned.touch(case)
        certainty, visits, evidence, usual, still_open, played = learned.tolist()
        case_reward += decision.reward_under
        visit = 0.0 if decision.private else 1.0
        learned[:] = certainty, visits + visit, evidence + visit, usual, still_open - 1, played + visit
        rate = rules.step_size(case_base, settings, case) if rules.step_size else settings.learning_rate
        learned[IMMEDIATE] = usual + visit * rate * (global_reward + case_reward - usual)
        discount = settings.discount ** (decision.steps_under or 1)
        return Outcome(decision, global_reward, case_reward, discount, kind, usual)

    def lend(
        self, outcomes: tuple[Outcome, ...], successor: Decision, traces: Traces, turn: int
    ) -> tuple[Loan, Traces]:
        """Learns from outcomes now that their successor is known. Also returns the new traces."""
        if len(outcomes) > 1:
            outcomes = pooled(outcomes)
        if successor.private or _any_private(outcomes):
            return Loan(outcomes, [], traces, turn), traces
        rules = self._rules_of(outcomes[0].decision.edition if outcomes else successor.edition)
        if rules.trace:
            return Loan(outcomes, [], traces, turn), rules.trace(rules.settings, outcomes, traces)
        value, best = self._case_base.certainty(successor.case), successor.best_value
        used = [_used(outcome, outcome.discount * value, outcome.discount * best) for outcome in outcomes]
        step = self._step(rules, used, successor.case, traces)
        live = {int(case): float(trace) for case, trace in step.eligibility.items() if abs(trace) > _SPENT}
        return Loan(outcomes, self._case_base.revise(step.certainty), traces, turn), live

    def repay(self, loan: Loan) -> None:
        """Takes a step back, and leaves whatever other steps have taught since."""
        now = self._case_base.certainty
        with suppress(FailedPrecondition):
            self._case_base.revise(
                {case: before + (now(case) - after) for case, before, after in loan.revised}
            )

    def finish(self, outcomes: tuple[Outcome, ...], traces: Traces, final: float, truncated: bool) -> None:
        """Learns from the pooled outcomes that nothing followed, which are in their decisions' order."""
        case_base, last = self._case_base, outcomes[-1]
        rules = self._rules_of(outcomes[0].decision.edition)
        if rules.trace or _any_private(outcomes):
            return
        used = []
        for outcome in outcomes:
            future = 0.0
            if truncated:
                future = case_base.certainty(outcome.decision.case) - outcome.usual_reward
            elif not outcome.kind and outcome is not last:
                # Never reported, yet play went on: it leads to the last decision, not to nothing.
                future = outcome.discount * case_base.certainty(last.decision.case)
            used.append(_used(outcome, future, future))
        used[-1].final_reward = final
        step = self._step(rules, used, None, traces)
        # An episode whose learning diverged can still be ended.
        with suppress(FailedPrecondition):
            case_base.revise(step.certainty)

    def _step(self, rules: Rules, used: list[Used], retrieved: int | None, traces: Traces) -> Step:
        case_base = self._case_base
        step = Step(case_base, rules.settings, used, retrieved, Certainties(case_base), traces.copy())
        rules.reviser.revise(step)
        return step


def pooled(outcomes: tuple[Outcome, ...]) -> tuple[Outcome, ...]:
    """Plans that finished together share the mean of the Rs that were reported."""
    rewards = [outcome.global_reward for outcome in outcomes if outcome.kind]
    mean = sum(rewards) / len(rewards) if rewards else 0.0
    return tuple([replace(outcome, global_reward=mean) for outcome in outcomes])


def _any_private(outcomes: tuple[Outcome, ...]) -> bool:
    """Certainties are shared, so no reviser hears of a private decision. Listeners do."""
    return True in [outcome.decision.private for outcome in outcomes]


def _used(outcome: Outcome, future: float, best_future: float) -> Used:
    return Used(outcome.decision.case, outcome.global_reward, outcome.case_reward, 0.0, future, best_future)
