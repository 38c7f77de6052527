"""The default reviser."""

from casemate_server.casebase.cases import EVIDENCE, CaseBase
from casemate_server.casebase.settings import Settings
from casemate_server.learning.adaptive import steps
from casemate_server.learning.step import Step


class Adaptive:
    """Marks a case base as learned by the `Teacher`, and keeps the traces that snapshots show.

    The teacher learns from a step only when its next decision can no longer be cancelled.
    """

    def step_size(self, case_base: CaseBase, settings: Settings, case: int) -> float:
        evidence: float = case_base.learned.data.item(case, EVIDENCE)
        return max(settings.learning_rate, 1 / max(evidence, 1))

    def revise(self, step: Step) -> None:
        decay = step.settings.discount * step.settings.trace_decay
        for used in step.used:
            step.eligibility[used.case] = step.eligibility.get(used.case, 0.0) + 1
        recent = list(step.eligibility.items())[-steps.TRACE :]
        step.eligibility = {case: trace * decay for case, trace in recent}
