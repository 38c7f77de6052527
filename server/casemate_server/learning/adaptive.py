"""The default reviser."""

from casemate_server.casebase.cases import EVIDENCE, CaseBase
from casemate_server.casebase.settings import Settings
from casemate_server.learning.revisers import Sarsa


class Adaptive(Sarsa):
    """Sarsa(λ) whose step size starts at 1 and falls with a case's evidence, down to α."""

    def step_size(self, case_base: CaseBase, settings: Settings, case: int) -> float:
        evidence: float = case_base.learned.data.item(case, EVIDENCE)
        return max(settings.learning_rate, 1 / max(evidence, 1))
