"""The default reviser."""

from casemate_server.casebase.cases import EVIDENCE, CaseBase
from casemate_server.definition.settings import Settings
from casemate_server.learning.adaptive.steps import TRACE
from casemate_server.learning.adaptive.teacher import Teacher
from casemate_server.learning.decisions import Outcome


class Adaptive(Teacher):
    """It takes no steps that a cancellation could undo: it learns once the next decision has run."""

    rehearses = True

    def step_size(self, case_base: CaseBase, settings: Settings, case: int) -> float:
        evidence: float = case_base.learned.data.item(case, EVIDENCE)
        return max(settings.learning_rate, 1 / max(evidence, 1))

    def trace(
        self, settings: Settings, outcomes: tuple[Outcome, ...], traces: dict[int, float]
    ) -> dict[int, float]:
        """The eligibilities that snapshots show."""
        decay = settings.discount * settings.trace_decay
        traces = {case: trace * decay for case, trace in traces.items()}
        for outcome in outcomes:
            traces[outcome.decision.case] = traces.pop(outcome.decision.case, 0.0) + decay
        while len(traces) > TRACE:
            del traces[next(iter(traces))]
        return traces
