"""What the planner asks of learning. It never asks which learner answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from threading import Thread
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.features import Floats
from casemate_server.learning.decisions import Decision, Listener, Outcome
from casemate_server.learning.players.sampling import Population
from casemate_server.retrieval.estimators import Estimates, Query

# Eligibilities, by case.
Traces = dict[int, float]


class ValueFunction(Listener, ABC):
    """The papers' rules keep their values in the cases, and a `Learner` has them fitted from the log."""

    # Whether play may be steered away from plans that never get a result. The papers' rules do not.
    avoids_stalled_plans = False
    # Whether the values depend on the log alone, so that they can be had for a part of it.
    follows_log = False
    # Whether each step revises the cases' own certainties, by their eligibilities. Reading those is cheap.
    revises_cases = False

    @abstractmethod
    def estimate(self, query: Query) -> Estimates:
        """What everybody's play has taught of each candidate. Changes nothing."""

    @abstractmethod
    def certainties(self, cases: NDArray[Any]) -> Floats:
        """The value of each case's plan at that case's situation."""

    def certainty(self, case: int) -> float:
        return self.certainties(np.array([case])).item()

    def population(self) -> Population | None:
        """What players share, if that is fitted along with the values."""
        return None

    def prepare(self) -> None:
        """Does now the work that the first estimates would otherwise wait for."""

    def begin_call(self) -> None:
        """A call begins whose changes may yet be undone."""

    def invalidate(self) -> None:
        """The seeded cases or the log have changed, other than by play."""

    def refit(self, former: "ValueFunction | None") -> Thread | None:
        """After an edit: begins the work that it calls for, so that its caller can wait outside the lock.

        Other calls may meanwhile be answered from the `former` values, which may be these before the edit.
        """
        return None

    def precede(self, outcomes: tuple[Outcome, ...], successor: Decision, still_open: bool) -> None:
        """A decision follows these outcomes, of which there may be none. If open, it may be cancelled."""

    def take_back(self, decision: Decision) -> None:
        """Undoes what `precede` learned from a decision that never ran."""

    def eligibilities(self, branches: Iterable[str]) -> Traces:
        """Summed over the branches that have these keys."""
        return {}

    def drop_branch(self, key: str) -> None:
        """The branch has ended."""

    def list_revisions(self) -> None:
        """After an end that a reply reports: adds to the call's revisions those that it has not announced."""

    def pays_power_level(self, settings_hash: str) -> bool:
        """Whether R is the power ratio itself, and not its change."""
        return False
