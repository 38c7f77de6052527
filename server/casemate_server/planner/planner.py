"""One case base's parts, and the transaction in which its calls run. One thread calls at a time."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from casemate.errors import InvalidArgument
from casemate_server import limits
from casemate_server.casebase.cases import CaseBase
from casemate_server.definition.definition import Definition
from casemate_server.learning.assembly import Learning
from casemate_server.log import ageing
from casemate_server.log.log import Log
from casemate_server.planner import edits, sources
from casemate_server.planner.choosing import Chooser
from casemate_server.planner.episodes import Episodes
from casemate_server.planner.idempotency import IdempotencyCache
from casemate_server.planner.reporting import Reporting
from casemate_server.planner.retrieving import Retrieving
from casemate_server.planner.snapshots import Snapshots
from casemate_server.retrieval.similarity import Index
from casemate_server.state.state import State

T = TypeVar("T")

_SWEEP_SECONDS = 1.0


class Planner:
    def __init__(self, state: State, definition: Definition, plugins: Mapping[str, Any]) -> None:
        """Opens a state to which `edits.apply` has applied this definition."""
        self.state = state
        state.atomically(self._assemble, definition, plugins)
        self._started = time.monotonic() - state.clock
        self._next_sweep = 0.0
        self._layers: dict[Any, Any] = {}

    def _assemble(self, definition: Definition, plugins: Mapping[str, Any]) -> None:
        drawn, given = edits.drawn_seed(self.state), definition.settings.seed
        case_base = self.case_base = CaseBase(self.state, definition)
        log = self.log = Log(case_base)
        indexes = self.indexes = {name: Index(case_base, goal) for name, goal in case_base.goals.items()}
        learning = self.learning = Learning(case_base, log, indexes, plugins)
        episodes = self.episodes = Episodes(case_base, log, learning)
        if given is None and not self.state.decisions and "salt" not in log.counts:
            episodes.salt_ids()
        chooser = Chooser(case_base, log, learning, episodes, indexes, drawn if given is None else given)
        answers = IdempotencyCache(self.state)
        self.chooser, self.answers = chooser, answers
        self.retrieving = Retrieving(case_base, log, learning, chooser, episodes, answers)
        self.reporting = Reporting(case_base, learning, episodes, chooser.repeats, answers)
        self.snapshots = Snapshots(case_base, learning, episodes)
        learning.listeners.add(sources.NewSource())
        episodes.after_end.append(chooser.repeats.forget)

    @classmethod
    def of(cls, state: State, plugins: Mapping[str, Any] | None = None) -> "Planner":
        """Opens a copy of a state, under the definition that it holds."""
        definition = edits.stored_definition(state)
        if definition is None:
            raise InvalidArgument("it holds no case base")
        return cls(state, definition, plugins or {})

    def prepare(self) -> None:
        """Does now the work that the first calls would otherwise wait for."""
        self.case_base.known_ids()
        for index in self.indexes.values():
            index.catch_up()
        self.learning.values.prepare()

    def layer(self, make: "Callable[[Planner], T]") -> T:
        """Something built on this planner, such as its plan trees. It is made once."""
        if make not in self._layers:
            self._layers[make] = make(self)
        made: T = self._layers[make]
        return made

    def change(self, call: Callable[..., T], *arguments: Any, tidy: bool = True) -> T:
        """Runs a call, all or nothing. If it is to `tidy`, what has expired is dropped first."""
        state = self.state
        if not state.in_call:
            state.clock = time.monotonic() - self._started
            self.case_base.revised = []
            if tidy and (state.clock >= self._next_sweep or self.answers.crowded):
                state.atomically(self._expire)
            if tidy and ageing.is_due(self.log):
                state.atomically(self._age)
            self.case_base.revised = []
            self.learning.values.begin_call()
        return state.atomically(call, *arguments)

    def _expire(self) -> None:
        more = self.answers.expire() | bool(self.episodes.expire(limits.IDLE_SECONDS))
        self._next_sweep = self.state.clock + (0 if more else _SWEEP_SECONDS)

    def _age(self) -> None:
        ageing.age(self.case_base, self.log, [each.match for each in self.episodes.episodes.values()])
        self.learning.invalidate()

    def sizes(self) -> dict[str, int]:
        case_base = self.case_base
        return {
            "cases": sum(len(case_base.live(goal)) for goal in case_base.goals.values()),
            "full_goals": sum(map(case_base.is_full, case_base.goals.values())),
            "open_episodes": len(self.episodes.episodes),
            "open_decisions": len(self.episodes.open),
        }
