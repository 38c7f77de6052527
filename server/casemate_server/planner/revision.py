"""Turns a branch's outcomes into a step for the reviser, and takes a step back."""

from contextlib import suppress

from casemate.errors import FailedPrecondition
from casemate_server.casebase.cases import EVIDENCE, IMMEDIATE, PLAYED, VISITS, CaseBase
from casemate_server.learning.decisions import Decision, Outcome, Record
from casemate_server.learning.step import Certainties, Step, Used
from casemate_server.planner.learner import Learner

Traces = dict[int, float]

# A trace below this moves no certainty that anyone could see.
_SPENT = 1e-9


class Loan(Record, frozen=True):
    """A step that borrowed the value of a decision which may yet be cancelled."""

    outcomes: tuple[Outcome, ...]
    before: dict[int, float]
    after: list[float]
    # The branch as it was before the step.
    traces: Traces
    turn: int


class Revision:
    def __init__(self, case_base: CaseBase, learner: Learner) -> None:
        self._case_base, self._learner = case_base, learner

    def outcome(self, decision: Decision, kind: str, global_reward: float, case_reward: float) -> Outcome:
        """Counts a visit to the decision's case, unless the decision is private."""
        case_base, case = self._case_base, decision.case
        settings = self._learner.editions[decision.edition]
        learned = case_base.learned.data[case].copy() if decision.private else case_base.learned.touch(case)
        learned[VISITS] += 1
        learned[EVIDENCE] += 1
        learned[PLAYED] += 1
        case_reward += decision.reward_under
        usual = learned.item(IMMEDIATE)
        step_size = getattr(self._learner.reviser_of(settings), "step_size", None)
        rate = step_size(case_base, settings, case) if step_size else settings.learning_rate
        learned[IMMEDIATE] = usual + rate * (global_reward + case_reward - usual)
        discount = settings.discount ** max(1, decision.steps_under)
        return Outcome(decision, global_reward, case_reward, discount, kind, usual)

    def lend(
        self, outcomes: tuple[Outcome, ...], successor: Decision, traces: Traces, turn: int
    ) -> tuple[Loan, Traces]:
        """Learns from outcomes now that their successor is known."""
        case_base = self._case_base
        if successor.private or _any_private(outcomes):
            return Loan(outcomes, {}, [], traces, turn), traces
        value, best = case_base.certainty(successor.case), successor.best_value
        used = _used(outcomes)
        for each, outcome in zip(used, outcomes, strict=True):
            each.future, each.best_future = outcome.discount * value, outcome.discount * best
        edition = outcomes[0].decision.edition if outcomes else successor.edition
        step = self._step(edition, used, successor.case, traces)
        before = case_base.revise(step.certainty)
        after = [float(step.certainty[case]) for case in before]
        live = {int(case): float(trace) for case, trace in step.eligibility.items() if abs(trace) > _SPENT}
        return Loan(outcomes, before, after, traces, turn), live

    def repay(self, loan: Loan) -> None:
        """Takes a step back, and leaves whatever other steps have taught since."""
        restored = {}
        for (case, before), after in zip(loan.before.items(), loan.after, strict=True):
            restored[case] = before + (self._case_base.certainty(case) - after)
        with suppress(FailedPrecondition):
            self._case_base.revise(restored)

    def finish(self, outcomes: tuple[Outcome, ...], traces: Traces, final: float, truncated: bool) -> None:
        """Learns from the outcomes that nothing followed. They are in the order of their decisions."""
        if _any_private(outcomes):
            return
        case_base, used = self._case_base, _used(outcomes)
        used[-1].final_reward = final
        for each, outcome in zip(used, outcomes, strict=True):
            if truncated:
                each.future = each.best_future = case_base.certainty(each.case) - outcome.usual_reward
            elif not outcome.kind and each is not used[-1]:
                # Never reported, yet play went on: it leads to the last decision, not to nothing.
                each.future = each.best_future = outcome.discount * case_base.certainty(used[-1].case)
        step = self._step(outcomes[0].decision.edition, used, None, traces)
        # An episode whose learning diverged can still be ended.
        with suppress(FailedPrecondition):
            case_base.revise(step.certainty)

    def _step(self, edition: str, used: list[Used], retrieved: int | None, traces: Traces) -> Step:
        settings = self._learner.editions[edition]
        step = Step(self._case_base, settings, used, retrieved, Certainties(self._case_base), traces.copy())
        self._learner.reviser_of(settings).revise(step)
        return step


def _any_private(outcomes: tuple[Outcome, ...]) -> bool:
    """Certainties are shared, so no reviser hears of a private decision. Listeners do."""
    return any(outcome.decision.private for outcome in outcomes)


def _used(outcomes: tuple[Outcome, ...]) -> list[Used]:
    rewards = [outcome.global_reward for outcome in outcomes if outcome.kind]
    shared = sum(rewards) / len(rewards) if rewards else 0.0
    return [Used(outcome.decision.case, shared, outcome.case_reward, 0.0, 0.0, 0.0) for outcome in outcomes]
