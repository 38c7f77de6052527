"""The service behind every door: finds the case base, and runs a method on its planner."""

import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

from casemate.errors import CasemateError, InvalidArgument, NotFound, ResourceExhausted
from casemate_server import limits
from casemate_server.casebase.definition import Definition, define
from casemate_server.names import quoted, unknown
from casemate_server.planner.durable import DurablePlanner
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message
from casemate_server.storage import Store

Handler = Callable[[Planner, Message], Message]
log = logging.getLogger(__name__)

OPERATIONS: dict[str, Handler] = {
    "retrieve_case": Planner.retrieve,
    "report_outcome": Planner.report,
    "end_episode": Planner.end_episode,
}


def batch(planner: Planner, request: Message) -> Message:
    operations = request.get("operations", ())
    if len(operations) > limits.BATCH_OPERATIONS:
        raise ResourceExhausted(f"a batch has at most {limits.BATCH_OPERATIONS:,} operations")
    return {"results": [_operate(planner, operation) for operation in operations]}


def _operate(planner: Planner, operation: Message) -> Message:
    try:
        if len(operation) != 1 or not operation.keys() <= OPERATIONS.keys():
            raise InvalidArgument(f"an operation has exactly one of {', '.join(OPERATIONS)}")
        [(kind, request)] = operation.items()
        if (named := request.get("case_base")) and named != planner.case_base.definition.name:
            raise InvalidArgument(f"case_base: {quoted(named)} is not the batch's")
        return {kind: OPERATIONS[kind](planner, request)}
    except CasemateError as error:
        return {"error": {"code": error.code, "message": str(error)}}
    except Exception:
        # The operations before it stand, so their results must still be returned.
        log.exception("an operation in a batch failed")
        return {"error": {"code": CasemateError.code, "message": "internal error; see the server's log"}}


METHODS: dict[str, Handler] = {
    "RetrieveCase": Planner.retrieve,
    "ReportOutcome": Planner.report,
    "EndEpisode": Planner.end_episode,
    "Batch": batch,
    "Snapshot": Planner.snapshot,
}


class Service:
    """Holds any number of case bases. Safe to call from many threads."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._planners: dict[str, DurablePlanner] = {}
        self._defining = threading.Lock()
        # The first case base to be defined.
        self.default = ""

    def define(self, definition: Definition, plugins: Mapping[str, Any] | None = None) -> None:
        """Adds a case base or applies an edit. `plugins` holds objects by kind, such as "reviser"."""
        name = definition.name
        with self._defining:
            planner = self._planners.get(name) or DurablePlanner(name, self._store)
            planner.define(definition, plugins or {})
            self._planners[name] = planner
            self.default = self.default or name

    def names(self) -> list[str]:
        """Those that were defined, and those that the store has from before."""
        return list(dict.fromkeys([*self._planners, *(self._store.names() if self._store else ())]))

    def planner(self, name: str) -> DurablePlanner:
        name = name or self.default
        if name not in self._planners:
            with self._defining:
                if name not in (names := self.names()):
                    raise NotFound(unknown("case base", name, names))
                self._planners.setdefault(name, DurablePlanner(name, self._store))
        return self._planners[name]

    def call(self, method: str, request: Message, caller: object = None) -> Message:
        if method not in METHODS:
            raise InvalidArgument(unknown("method", method, METHODS))
        return self.planner(request.get("case_base", "")).run(METHODS[method], request)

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
        for planner in list(self._planners.values()):
            planner.close()
        if self._store:
            self._store.close()
