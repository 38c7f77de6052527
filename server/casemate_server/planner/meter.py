"""Running totals of one case base's play, for monitoring. They start at 0 with the process."""

from collections import defaultdict
from collections.abc import Callable

from casemate_server.casebase.cases import CaseBase
from casemate_server.learning.decisions import Decision, Listener, Outcome


class Meter(Listener):
    def __init__(self, synced: Callable[[float], None]) -> None:
        # Is given the seconds that each write to the store took.
        self.synced = synced
        self.totals: defaultdict[str, float] = defaultdict(float)

    def _count(self, case_base: CaseBase, name: str, amount: float = 1.0) -> None:
        # A call that is refused later on must leave no mark here either.
        case_base.state.undo.append((self.totals.__setitem__, name, self.totals[name]))
        self.totals[name] += amount

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        self._count(case_base, "decisions")

    def cancelled(self, case_base: CaseBase, decision: Decision) -> None:
        self._count(case_base, "cancelled")

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        self._count(case_base, outcome.kind.removeprefix("OUTCOME_").lower() or "unreported")
        own = outcome.case_reward - outcome.decision.reward_under
        self._count(case_base, "reward", outcome.global_reward + own)

    def ended(self, case_base: CaseBase, episode: str, final_reward: float, truncated: bool) -> None:
        self._count(case_base, "truncated" if truncated else "finished")
        self._count(case_base, "final reward", final_reward)
