"""The service behind every transport: finds the case base, and runs a method on its planner."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import msgspec

from casemate.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from casemate_server import heap
from casemate_server.access.callers import Caller, Role
from casemate_server.definition.definition import Definition
from casemate_server.definition.settings import PRESETS, Settings
from casemate_server.execution.trees import Trees
from casemate_server.history import slices
from casemate_server.history.recorder import History
from casemate_server.names import quoted, unknown
from casemate_server.planner.durable import DurablePlanner
from casemate_server.planner.meter import Meter
from casemate_server.planner.requests import UNBOUND, Message
from casemate_server.service import file_history, warm_up
from casemate_server.service.file_history import FileHistory
from casemate_server.service.methods import METHODS, admit
from casemate_server.service.play import play
from casemate_server.service.transfers import Transfers
from casemate_server.service.warm_up import Learner, learner_of
from casemate_server.state.state import State
from casemate_server.storage import OwnedElsewhere, SharedStore, Store
from casemate_server.storage.forks import ForkGuard

log = logging.getLogger(__name__)

# How long a replica that starts waits for another that is starting.
_START_SECONDS = 300.0


def _published(history: FileHistory) -> str:
    """What a replica that starts reads, so that it need not take the case base to look."""
    return msgspec.json.encode((version("casemate"), history)).decode()


def _from_published(text: str) -> FileHistory:
    """Empty unless this version wrote it, since another may read the same file differently."""
    with suppress(msgspec.DecodeError):
        written_by, history = msgspec.json.decode(text, type=tuple[str, FileHistory])
        if written_by == version("casemate"):
            return history
    return FileHistory()


class Service:
    """Holds any number of case bases. Safe to call from many threads."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self.shared = store if isinstance(store, SharedStore) else None
        self._learners: set[Learner] = set()
        self._planners: dict[str, DurablePlanner] = {}
        self._forks = ForkGuard(store is not None)
        self._defining = threading.Lock()
        self._meter_of: Callable[[str], Meter | None] = lambda name: None
        # The first case base to be defined.
        self.default = ""
        # By case base, the file that a reload reads.
        self.files: dict[str, Path] = {}
        self.transfers = Transfers()

    def define(
        self,
        definition: Definition,
        plugins: Mapping[str, Any] | None = None,
        *,
        exists: bool | None = None,
        from_file: bool = False,
    ) -> None:
        """Adds a case base or applies an edit; `exists` allows only one of these.

        `plugins` holds objects by kind, such as "reviser". An edit that is not `from_file`, the server's
        own, stands until that file changes.
        """
        name = definition.name
        with self._defining:
            if exists:
                self._check_known(name)
            elif exists is False and name in self.names():
                raise AlreadyExists(
                    f"case base {quoted(name)} exists already; update it, or use another name"
                )
            planner = self._take(name)
            history, content = planner.read(file_history.stored), file_history.hash_of(definition)
            history = (
                history.with_file(content)
                if from_file
                else history.with_change(self.files.get(name), content)
            )
            self._apply(planner, definition, plugins, history)
            self.note(definition)

    def _apply(
        self,
        planner: DurablePlanner,
        definition: Definition,
        plugins: Mapping[str, Any] | None,
        history: FileHistory,
    ) -> None:
        planner.define(definition, plugins, partial(file_history.store, history=history))
        self._settle(planner, history)

    def note(self, definition: Definition) -> None:
        """Takes a definition that the store already has as one of this server's own."""
        self._learners.add(learner_of(definition.settings))
        self.default = self.default or definition.name

    def _take(self, name: str) -> DurablePlanner:
        """Before a case base's definition changes."""
        if self.shared:
            self.shared.seize(name)
            self.shared.set_edition(name, "")
        return self._planners.get(name) or self._new_planner(name)

    def _settle(self, planner: DurablePlanner, history: FileHistory) -> None:
        if self.shared:
            self.shared.set_edition(planner.name, _published(history))
        self._planners[planner.name] = planner

    def adopt(self, definition: Definition, plugins: Mapping[str, Any] | None = None) -> None:
        """Applies the file that a server starts with, unless the store has a later change."""
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                return self._adopt(definition, plugins)
            except OwnedElsewhere:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)

    def _adopt(self, definition: Definition, plugins: Mapping[str, Any] | None) -> None:
        name, content = definition.name, file_history.hash_of(definition)

        def is_superseded(history: FileHistory) -> bool:
            if superseded := history.supersedes(content, self.files.get(name), self.shared is not None):
                log.warning(
                    "Case base %r keeps a change that is later than its file. To apply the file, edit it or"
                    " run `casemate case-base reload`",
                    name,
                )
            return superseded

        # A replica disturbs the owner only if its file may be news.
        history = _from_published(self.shared.edition(name)) if self.shared else FileHistory()
        if not (history.is_current(content) or is_superseded(history)):
            with self._defining:
                planner = self._take(name)
                history = planner.read(file_history.stored)
                if is_superseded(history):
                    self._settle(planner, history)
                else:
                    self._apply(planner, definition, plugins, history.with_file(content))
            if self.shared:
                # Whichever replica gets the calls should own it.
                self._planners[name].hand_over()
        if plugins:
            self.planner(name).use_plugins(plugins)
        self.note(definition)

    def restore(self, name: str, state: State, replace: bool) -> None:
        with self._defining:
            if name in self.names() and not replace:
                raise FailedPrecondition(
                    f"replace: case base {quoted(name)} exists; set `replace` to go ahead"
                )
            planner = self._take(name)
            history = planner.read(file_history.stored)
            history = (history if history.applied else file_history.stored(state)).with_change(
                self.files.get(name)
            )
            state.atomically(file_history.store, state, history)
            planner.replace(state)
            self._settle(planner, history)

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
        planner = DurablePlanner(name, self._store, layers=[Trees, History])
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
        if self.shared:
            return self.shared.names()
        return list(dict.fromkeys([*self._planners, *(self._store.names() if self._store else ())]))

    def planner(self, name: str) -> DurablePlanner:
        name = name or self.default
        planner = self._planners.get(name)
        if planner is None:
            with self._defining:
                self._check_known(name)
                planner = self._planners.setdefault(name, self._new_planner(name))
        return planner

    def call(
        self, method: str, request: Message, caller: Caller | None = None, sent: bool = False
    ) -> Message:
        """With no `caller`, everything is allowed. A reply that is to be `sent` must fit in a message."""
        self._forks.check()
        entry = METHODS.get(method)
        if entry is None:
            raise InvalidArgument(unknown("method", method, METHODS))
        if caller is not None:
            request = admit(method, request, caller)
        if entry.handler is None:
            context = caller.context if caller else UNBOUND
            return self.planner(request.get("case_base", "")).run(play, method, request, context, sent)
        if entry.on_service:
            if self.shared and entry.role is Role.ADMIN:
                # Uploads and pages stay on one replica, so all of them must go to the owner.
                self.shared.hold(request.get("case_base") or self.default)
            response: Message = entry.handler(self, request)
            if entry.role is Role.ADMIN:
                heap.release()
            return response
        planner = self.planner(request.get("case_base", ""))
        if entry.sliced:
            return slices.read(planner, entry.handler, request)
        return cast(
            Message, (planner.edit if entry.role is Role.ADMIN else planner.run)(entry.handler, request)
        )

    def warm_up(self, every_preset: bool = False, stopped: Callable[[], bool] = lambda: False) -> None:
        """Loads or compiles the kernels of the learners that have been defined.

        `every_preset` is for a server, whose store and administrators may bring other case bases.
        """
        presets = [learner_of(Settings(**preset)) for preset in PRESETS.values() if every_preset]
        for learner in dict.fromkeys([*self._learners, *presets]):
            warm_up.play(Service(None), learner, stopped)

    def close(self) -> None:
        if self._forks.in_child:
            return
        self.transfers.close()
        for planner in list(self._planners.values()):
            planner.close()
        if self._store:
            self._store.close()
