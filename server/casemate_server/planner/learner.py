"""A case base's estimator, policy and revisers, and the editions of its settings."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import msgspec

from casemate_server import plugins
from casemate_server.casebase.cases import CaseBase
from casemate_server.definition.settings import Settings
from casemate_server.learning.adaptive.blend import Blend, note_choice, personalise
from casemate_server.learning.adaptive.reviser import Adaptive
from casemate_server.learning.adaptive.teacher import Teacher
from casemate_server.learning.decisions import Listener
from casemate_server.retrieval.estimators import Estimates, Estimator, Nearest, Query
from casemate_server.retrieval.policies import Policy
from casemate_server.state.state import Records, State


def editions(state: State) -> Records[Settings]:
    """Every version of the settings, so that an open decision finishes under its own."""
    return state.records("editions", Settings)


def digest(content: Any) -> str:
    return hashlib.blake2b(msgspec.json.encode(content), digest_size=6).hexdigest()


class Rules:
    """One edition of the settings, and its reviser's parts. `learning.step.Reviser` explains them."""

    def __init__(self, settings: Settings, reviser: Any) -> None:
        self.settings, self.reviser = settings, reviser
        self.every_retrieval: bool = getattr(reviser, "every_retrieval", False)
        self.pays_power_level: bool = getattr(reviser, "pays_power_level", False)
        self.step_size = getattr(reviser, "step_size", None)
        self.trace = getattr(reviser, "trace", None)


class Learner:
    def __init__(self, case_base: CaseBase, given: Mapping[str, Any]) -> None:
        """`given` holds plug-in objects, by kind, to use in place of the named ones."""
        settings, known = case_base.settings, editions(case_base.state)
        plugin = cache(lambda kind, name: given.get(kind) or plugins.find(kind, name)())
        self.edition = digest(settings)
        self.rules_of: Callable[[str], Rules] = cache(
            lambda edition: Rules(known[edition], plugin("reviser", known[edition].reviser))
        )
        self.rules = self.rules_of(self.edition)
        self.policy: Policy = plugin("policy", settings.policy)
        estimator, reviser = plugin("estimator", settings.estimator), self.rules.reviser
        self.listeners = [each for each in (estimator, reviser) if isinstance(each, Listener)]
        adaptive, blending = isinstance(reviser, Adaptive), isinstance(estimator, Blend)
        if not adaptive:
            # Profiles are learned in one way under every reviser.
            self.listeners.append(Teacher())
        # Another reviser writes nothing but certainties, so they are all there is to read.
        self._estimator: Estimator = Nearest() if blending and not adaptive else estimator
        # The default reviser learns from the default estimator's workings, whichever one chooses.
        self._informant = Blend() if adaptive and not blending else None

    def estimate(self, query: Query) -> Estimates:
        estimates = self._estimator.estimate(query)
        return personalise(query, estimates) if query.profile and estimates.workings is None else estimates

    def note(self, query: Query, estimates: Estimates, chosen: int, private: bool) -> bytes:
        """What the default learner will need of a decision. Empty if it has nothing to learn from it."""
        if self._informant and not private:
            estimates = self._informant.estimate(query)
        return b"" if estimates.workings is None else note_choice(query, estimates, chosen, private)
