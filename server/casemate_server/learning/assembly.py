"""Puts together the learner, the estimator and the policy that a case base's settings name."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from casemate_server import plugins
from casemate_server.casebase.cases import CERTAINTY, CaseBase
from casemate_server.definition.settings import Settings
from casemate_server.learning.adaptive import Adaptive, Blend
from casemate_server.learning.baseline.policy import Baselines
from casemate_server.learning.decisions import Listener, Listeners
from casemate_server.learning.fitted import FittedValues
from casemate_server.learning.players.players import Players
from casemate_server.learning.temporal_difference import TemporalDifference, drop_traces
from casemate_server.learning.value_function import ValueFunction
from casemate_server.log.log import Log
from casemate_server.names import digest
from casemate_server.retrieval.estimators import Estimates, Estimator, Query
from casemate_server.retrieval.policies import Policy
from casemate_server.retrieval.similarity import Indexes
from casemate_server.state.state import Records, State

DEFAULT_LEARNER = "default"


def settings_history(state: State) -> Records[Settings]:
    """Every version of the settings by its hash, so that an open decision finishes under its own."""
    return state.records("editions", Settings)


class Learning:
    def __init__(self, case_base: CaseBase, log: Log, indexes: Indexes, given: Mapping[str, Any]) -> None:
        """`given` holds plug-in objects, by kind, to use in place of the named ones."""
        settings, self._history = case_base.settings, settings_history(case_base.state)
        self.settings_hash = digest(settings)
        if self.settings_hash not in self._history:
            self._history.put(self.settings_hash, settings)
        plugin = cache(lambda kind, name: given.get(kind) or plugins.find(kind, name)())
        self.policy: Policy = plugin("policy", settings.policy)
        self._estimator: Estimator = plugin("estimator", settings.estimator)
        reviser = plugin("reviser", settings.reviser)

        def fitted() -> FittedValues:
            return FittedValues(
                plugin("learner", settings.learner or DEFAULT_LEARNER), case_base, log, indexes
            )

        self.values: ValueFunction
        blending = isinstance(self._estimator, Blend)
        if "learner" in given or settings.learner or (blending and isinstance(reviser, Adaptive)):
            self.values = fitted()
            _leave_cases(case_base)
        else:
            self.values = TemporalDifference(
                case_base, self.settings_of, lambda name: plugin("reviser", name)
            )
            _take_over_cases(case_base, fitted)
        # Whether the estimates are a fitted learner's own. Those take many points in one query.
        self.estimates_by_model = type(self._estimator) is Blend and isinstance(self.values, FittedValues)
        own = [each for each in (self._estimator, reviser) if isinstance(each, Listener)]
        self.players = Players(case_base, log, self.values.population)
        self.baselines = Baselines(case_base, log, infers=isinstance(self.values, FittedValues))
        self.listeners = Listeners(self.values, self.players, *own)

    def settings_of(self, settings_hash: str) -> Settings:
        return self._history[settings_hash]

    def invalidate(self) -> None:
        """After a change to the seeded cases or the log, other than by play."""
        self.values.invalidate()
        self.players.invalidate()
        self.baselines.invalidate()

    def estimate(self, query: Query) -> Estimates:
        if self.estimates_by_model:
            return self.values.estimate(query)
        if query.points is None:
            return self._estimator.estimate(query)
        return Estimates.joined([self.estimate(query.only(each)) for each in range(len(query.candidates))])


def _facts(state: State) -> Records[bool]:
    """`fitted` is there while the cases' own certainties are not kept up."""
    return state.records("learning", bool)


def _leave_cases(case_base: CaseBase) -> None:
    if "fitted" not in _facts(case_base.state):
        _facts(case_base.state).put("fitted", True)
        drop_traces(case_base.state)


def _take_over_cases(case_base: CaseBase, fitted: Callable[[], FittedValues]) -> None:
    """A reviser starts from what the learner before it knew."""
    if "fitted" in _facts(case_base.state):
        _facts(case_base.state).drop("fitted")
        cases, learned = case_base.in_use(), case_base.learned.rows.copy()
        learned[cases, CERTAINTY] = fitted().certainties(cases)
        case_base.learned.replace(learned)
