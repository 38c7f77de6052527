"""The estimator and the reviser of the default preset. Together they stand for the default learner."""

from casemate_server.casebase.cases import EVIDENCE, CaseBase
from casemate_server.definition.settings import Settings
from casemate_server.learning.step import Step
from casemate_server.retrieval.estimators import Estimates, Query


class Blend:
    """The learner's own estimates. Under a reviser, those are what `nearest` reads."""

    def estimate(self, query: Query) -> Estimates:
        return query.learned.estimate(query)


class Adaptive:
    """Beside another estimator, which reads the cases: Watkins's Q(λ), uncut, with a step of 1/n at first."""

    def step_size(self, case_base: CaseBase, settings: Settings, case: int) -> float:
        evidence: float = case_base.learned.data.item(case, EVIDENCE)
        return max(settings.learning_rate, 1 / max(evidence, 1))

    def revise(self, step: Step) -> None:
        settings, eligibility = step.settings, step.eligibility
        for used in step.used:
            error = used.reward + used.best_future - step.certainty[used.case]
            for case, trace in (eligibility | {used.case: 1.0}).items():
                step.certainty[case] += self.step_size(step.case_base, settings, case) * error * trace
        eligibility.update((used.case, 1.0) for used in step.used)
        for case in eligibility:
            eligibility[case] *= settings.discount * settings.trace_decay
