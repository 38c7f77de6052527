"""The service behind every door: finds the case base, and runs a method on its planner."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from casemate.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from casemate_server.api.callers import Caller
from casemate_server.api.methods import METHODS, admit
from casemate_server.api.transfers import Transfers
from casemate_server.casebase.definition import Definition, define
from casemate_server.casebase.state import State
from casemate_server.execution.trees import Trees
from casemate_server.names import quoted, unknown
from casemate_server.planner.durable import DurablePlanner
from casemate_server.planner.meter import Meter
from casemate_server.planner.requests import Message
from casemate_server.storage import Store


class Service:
    """Holds any number of case bases. Safe to call from many threads."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._planners: dict[str, DurablePlanner] = {}
        self._defining = threading.Lock()
        self._meter_of: Callable[[str], Meter | None] = lambda name: None
        # The first case base to be defined.
        self.default = ""
        # By case base, the file that a reload reads.
        self.files: dict[str, Path] = {}
        self.transfers = Transfers()

    def define(
        self, definition: Definition, plugins: Mapping[str, Any] | None = None, *, exists: bool | None = None
    ) -> None:
        """Adds a case base or applies an edit; `exists` allows only one of these.

        `plugins` holds objects by kind, such as "reviser".
        """
        name = definition.name
        with self._defining:
            if exists:
                self._check_known(name)
            elif exists is False and name in self.names():
                raise AlreadyExists(
                    f"case base {quoted(name)} exists already; update it, or use another name"
                )
            planner = self._planners.get(name) or self._new_planner(name)
            planner.define(definition, plugins)
            self._planners[name] = planner
            self.default = self.default or name

    def restore(self, name: str, state: State, replace: bool) -> None:
        with self._defining:
            if name in self.names() and not replace:
                raise FailedPrecondition(
                    f"replace: case base {quoted(name)} exists; set `replace` to go ahead"
                )
            planner = self._planners.get(name) or self._new_planner(name)
            planner.replace(state)
            self._planners[name] = planner

    def delete(self, name: str) -> None:
        with self._defining:
            self._check_known(name)
            if planner := self._planners.pop(name, None):
                planner.close()
            if self._store:
                self._store.delete(name)
            self.files.pop(name, None)

    def _check_known(self, name: str) -> None:
        if name not in (names := self.names()):
            raise NotFound(unknown("case base", name, names))

    def _new_planner(self, name: str) -> DurablePlanner:
        planner = DurablePlanner(name, self._store, layers=[Trees])
        planner.measure(self._meter_of(name))
        return planner

    def measure(self, meter_of: Callable[[str], Meter]) -> None:
        """Gives every case base, now and later, a meter. An embedded planner does not pay for one."""
        with self._defining:
            self._meter_of = meter_of
            for name, planner in self._planners.items():
                planner.measure(meter_of(name))

    def planners(self) -> list[DurablePlanner]:
        """Those that have been defined or called."""
        return list(self._planners.values())

    def names(self) -> list[str]:
        """Those that were defined, and those that the store has from before."""
        return list(dict.fromkeys([*self._planners, *(self._store.names() if self._store else ())]))

    def planner(self, name: str) -> DurablePlanner:
        name = name or self.default
        planner = self._planners.get(name)
        if planner is None:
            with self._defining:
                self._check_known(name)
                planner = self._planners.setdefault(name, self._new_planner(name))
        return planner

    def call(self, method: str, request: Message, caller: Caller | None = None) -> Message:
        """With no `caller`, everything is allowed."""
        entry = METHODS.get(method)
        if entry is None:
            raise InvalidArgument(unknown("method", method, METHODS))
        if caller is not None:
            request = admit(method, request, caller)
        if entry.on_service:
            return entry.handler(self, request)
        return self.planner(request.get("case_base", "")).run(entry.handler, request)

    def warm_up(self) -> None:
        """Loads or compiles the kernels, by playing a throwaway case base, so that no call waits for that."""
        learners = [each.run(lambda planner: planner.case_base.settings) for each in self._planners.values()]
        for estimator, policy, reviser in {(each.estimator, each.policy, each.reviser) for each in learners}:
            scratch = Service(None)
            scratch.define(
                define(
                    {
                        "features": {"x": {"type": "number", "range": [0, 1]}},
                        "plans": {"a": {"goal": "g"}, "b": {"goal": "g"}},
                        "learning": {"estimator": estimator, "policy": policy, "reviser": reviser},
                    }
                )
            )
            for turn in range(32):
                asked = {"episode_id": "e", "goal": "g", "situation": {"x": turn % 3 / 2}, "explain": True}
                scratch.call("RetrieveCase", asked | {"frozen": True})
                decision = scratch.call("RetrieveCase", asked)["decision_id"]
                report = {
                    "outcome": "OUTCOME_SUCCEEDED",
                    "case_reward": turn % 2,
                    "end_episode": turn % 4 == 3,
                }
                scratch.call("ReportOutcome", report | {"decision_id": decision})

    def close(self) -> None:
        self.transfers.close()
        for planner in list(self._planners.values()):
            planner.close()
        if self._store:
            self._store.close()
