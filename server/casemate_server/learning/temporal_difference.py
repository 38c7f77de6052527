"""The papers' learner: an estimator reads certainties from the cases, and a reviser updates them."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from numpy.typing import NDArray

from casemate.errors import FailedPrecondition
from casemate_server.casebase.cases import CERTAINTY, IMMEDIATE, CaseBase, Revised
from casemate_server.casebase.features import Floats
from casemate_server.definition.settings import Settings
from casemate_server.learning.decisions import Decision, Outcome, Record
from casemate_server.learning.step import Certainties, Step, Used
from casemate_server.learning.value_function import Traces, ValueFunction
from casemate_server.retrieval.estimators import Estimates, Nearest, Query
from casemate_server.state.state import Records, State

# A trace below this moves no certainty that anyone could see.
_SPENT = 1e-9


class Eligible(Record, frozen=True):
    """A branch's traces, and how many steps have changed them."""

    traces: Traces = {}  # noqa: RUF012
    turn: int = 0


class Provisional(Record, frozen=True):
    """A step that bootstrapped from a decision which may yet be cancelled."""

    revised: Revised
    # The branch as it was before the step.
    before: Eligible


class Rule:
    """A reviser's optional parts, which `step.Reviser` explains, and the settings that it works under."""

    def __init__(self, settings: Settings, reviser: Any) -> None:
        self.settings, self.reviser = settings, reviser
        self.every_retrieval: bool = getattr(reviser, "every_retrieval", False)
        self.pays_power_level: bool = getattr(reviser, "pays_power_level", False)
        self.step_size = getattr(reviser, "step_size", None)
        self.trace = getattr(reviser, "trace", None)


def _records(state: State) -> tuple[Records[Eligible], Records[list[Provisional]]]:
    """By branch, and by open decision."""
    return state.records("traces", Eligible), state.records("provisional steps", list[Provisional])


def drop_traces(state: State) -> None:
    for records in _records(state):
        for key in list(records):
            records.drop(key)


class TemporalDifference(ValueFunction):
    revises_cases = True

    def __init__(
        self, case_base: CaseBase, settings_of: Callable[[str], Settings], reviser_of: Callable[[str], Any]
    ) -> None:
        """Settings are found by their hash, and revisers by their name."""
        self._case_base, self._nearest = case_base, Nearest()
        self._rule = cache(lambda key: Rule(settings_of(key), reviser_of(settings_of(key).reviser)))
        self._eligible, self._provisional = _records(case_base.state)

    def estimate(self, query: Query) -> Estimates:
        return self._nearest.estimate(query)

    def certainties(self, cases: NDArray[Any]) -> Floats:
        certainties: Floats = self._case_base.learned.data[:, CERTAINTY][cases]
        return certainties

    def eligibilities(self, branches: Iterable[str]) -> Traces:
        total: Counter[int] = Counter()
        for key in branches:
            total.update(self._eligible.get(key, Eligible()).traces)
        return dict(total)

    def pays_power_level(self, settings_hash: str) -> bool:
        return self._rule(settings_hash).pays_power_level

    def precede(self, outcomes: tuple[Outcome, ...], successor: Decision, still_open: bool) -> None:
        rule = self._rule((outcomes[0].decision if outcomes else successor).settings_hash)
        if successor.private or _any_private(outcomes) or not (outcomes or rule.every_retrieval):
            return
        before, revised = self._eligible.get(successor.branch_key, Eligible()), Revised()
        if rule.trace:
            traces = rule.trace(rule.settings, outcomes, before.traces)
        else:
            value, best = self._case_base.certainty(successor.case), successor.best_value
            used = [_used(each, each.discount * value, each.discount * best) for each in outcomes]
            step = self._step(rule, used, successor.case, before.traces)
            traces = {int(case): float(e) for case, e in step.eligibility.items() if abs(e) > _SPENT}
            revised = self._case_base.revise(step.certainty)
        self._eligible.put(successor.branch_key, Eligible(traces, before.turn + 1))
        if still_open:
            earlier = self._provisional.get(successor.id, [])
            self._provisional.put(successor.id, [*earlier, Provisional(revised, before)])

    def take_back(self, decision: Decision) -> None:
        """Whatever other steps have taught since stays."""
        if decision.id not in self._provisional:
            return
        now, eligible = self._case_base.certainty, self._eligible[decision.branch_key]
        for step in reversed(self._provisional.drop(decision.id)):
            with suppress(FailedPrecondition):
                self._case_base.revise({case: old + (now(case) - new) for case, old, new in step.revised})
            if eligible.turn == step.before.turn + 1:
                eligible = step.before
            elif decision.case in eligible.traces:
                # Later steps have built on the traces, so only the case's own gain can be taken out.
                own = min(eligible.traces[decision.case], step.before.traces.get(decision.case, 0.0))
                eligible = Eligible(eligible.traces | {decision.case: own}, eligible.turn)
        self._eligible.put(decision.branch_key, eligible)

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        decision = outcome.decision
        if decision.id in self._provisional:
            self._provisional.drop(decision.id)
        if not decision.private:
            rule, case = self._rule(decision.settings_hash), decision.case
            rate = rule.settings.learning_rate
            if rule.step_size:
                rate = rule.step_size(case_base, rule.settings, case)
            error = outcome.global_reward + outcome.case_reward - outcome.usual_reward
            case_base.learned.add(case, IMMEDIATE, rate * error)

    def branch_ended(
        self, case_base: CaseBase, outcomes: tuple[Outcome, ...], final_reward: float, truncated: bool
    ) -> None:
        last, rule = outcomes[-1], self._rule(outcomes[0].decision.settings_hash)
        if rule.trace or _any_private(outcomes):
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
        used[-1].final_reward = final_reward
        step = self._step(rule, used, None, self.eligibilities([last.decision.branch_key]))
        # An episode whose learning diverged can still be ended.
        with suppress(FailedPrecondition):
            case_base.revise(step.certainty)

    def drop_branch(self, key: str) -> None:
        if key in self._eligible:
            self._eligible.drop(key)

    def _step(self, rule: Rule, used: list[Used], retrieved: int | None, traces: Traces) -> Step:
        case_base = self._case_base
        step = Step(case_base, rule.settings, used, retrieved, Certainties(case_base), traces.copy())
        rule.reviser.revise(step)
        return step


def _any_private(outcomes: tuple[Outcome, ...]) -> bool:
    """Certainties are shared, so no reviser hears of a private decision. Listeners do."""
    return any(outcome.decision.private for outcome in outcomes)


def _used(outcome: Outcome, future: float, best_future: float) -> Used:
    return Used(outcome.decision.case, outcome.global_reward, outcome.case_reward, 0.0, future, best_future)
