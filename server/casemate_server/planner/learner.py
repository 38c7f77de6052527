"""A case base's estimator, policy and revisers, and the editions of its settings."""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

from casemate_server import plugins
from casemate_server.casebase.cases import CaseBase
from casemate_server.casebase.settings import Settings
from casemate_server.casebase.state import Records, State
from casemate_server.learning.decisions import Listener
from casemate_server.learning.step import Reviser
from casemate_server.retrieval.estimators import Estimator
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
