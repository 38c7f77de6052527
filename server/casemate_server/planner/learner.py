"""A case base's estimator, policy and revisers, and the editions of its settings."""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

from casemate_server import plugins
from casemate_server.casebase.cases import CaseBase
from casemate_server.casebase.settings import Settings
from casemate_server.casebase.state import Records, State
from casemate_server.learning.adaptive.blend import Blend, note_choice, personalise
from casemate_server.learning.adaptive.memory import memory_of
from casemate_server.learning.adaptive.reviser import Adaptive
from casemate_server.learning.adaptive.teacher import Teacher
from casemate_server.learning.decisions import Listener
from casemate_server.learning.step import Reviser
from casemate_server.retrieval.estimators import Estimates, Estimator, Nearest, Query
from casemate_server.retrieval.policies import Policy


def editions(state: State) -> Records[Settings]:
    """Every version of the settings, so that an open decision finishes under its own."""
    return state.records("editions", Settings)


def digest(content: Any) -> str:
    return hashlib.blake2b(msgspec.json.encode(content), digest_size=6).hexdigest()


class Learner:
    def __init__(self, case_base: CaseBase, given: Mapping[str, Any]) -> None:
        """`given` holds plug-in objects, by kind, to use in place of the named ones."""
        self._given, self._made = given, dict[tuple[str, str], Any]()
        settings = case_base.settings
        self.edition = digest(settings)
        self.editions = editions(case_base.state)
        self.estimator: Estimator = self._plugin("estimator", settings.estimator)
        self.policy: Policy = self._plugin("policy", settings.policy)
        self.reviser = self.reviser_of(settings)
        self.listeners = [each for each in (self.estimator, self.reviser) if isinstance(each, Listener)]
        self.listeners.append(Teacher(memory_of(case_base)))
        self._adaptive = isinstance(self.reviser, Adaptive)
        if isinstance(self.estimator, Blend) and not self._adaptive:
            # Another reviser writes nothing but certainties, so they are all there is to read.
            self.estimator = Nearest()

    def estimate(self, query: Query) -> Estimates:
        estimates = self.estimator.estimate(query)
        return personalise(query, estimates) if query.profile and estimates.workings is None else estimates

    def note(self, query: Query, estimates: Estimates, chosen: int, private: bool) -> bytes:
        """What the default learner will need of a decision. Empty if it has nothing to learn from it."""
        if self._adaptive and not private and not isinstance(self.estimator, Blend):
            estimates = Blend().estimate(query)
        return b"" if estimates.workings is None else note_choice(query, estimates, chosen, private)

    def reviser_of(self, settings: Settings) -> Reviser:
        reviser: Reviser = self._plugin("reviser", settings.reviser)
        return reviser

    def pays_power_level(self, settings: Settings) -> bool:
        """Whether R is the power ratio itself, rather than its change."""
        return getattr(self.reviser_of(settings), "pays_power_level", False)

    def _plugin(self, kind: str, name: str) -> Any:
        if (kind, name) not in self._made:
            self._made[kind, name] = self._given.get(kind) or plugins.find(kind, name)()
        return self._made[kind, name]
