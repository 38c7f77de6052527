"""Runs calls on a planner one at a time, and replies only once what they show is on disk."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from casemate.errors import CasemateError, NotFound, Unavailable
from casemate_server.definition.definition import Definition
from casemate_server.names import quoted
from casemate_server.planner import edits, origins
from casemate_server.planner.meter import Meter
from casemate_server.planner.planner import Planner
from casemate_server.state.state import State
from casemate_server.storage import Journal, OwnedElsewhere, SharedStore, Store

T = TypeVar("T")
log = logging.getLogger(__name__)

# A checkpoint is due when the journal outgrows both this and the last checkpoint.
CHECKPOINT_BYTES = 16 << 20
_REST_SECONDS = 0.002
_UNKNOWN = "a write to the store failed, so the effect of this call is unknown: resend it"


class Tenure:
    """One loading of a case base. It ends when a write fails, since memory is then ahead of the store."""

    def __init__(self, journal: Journal | None) -> None:
        self.journal, self.state = journal, State(journaled=journal is not None)
        self.planner: Planner | None = None
        self.checkpoint_bytes = self.journal_bytes = 0
        for in_checkpoint, entry in journal.read() if journal else ():
            self.state.apply(entry)
            self.checkpoint_bytes += len(entry) if in_checkpoint else 0
            self.journal_bytes += 0 if in_checkpoint else len(entry)
        self.synced = self.state.revision
        # While a large load is unsaved: an entry that changes nothing, from before it.
        self.before_load = b""
        self.writing = False
        self.ended = False
        # For each copy being taken, the journal entries since it began.
        self.copies: dict[object, list[bytes]] = {}

    @property
    def overgrown(self) -> bool:
        return self.journal_bytes > max(CHECKPOINT_BYTES, self.checkpoint_bytes)


class DurablePlanner:
    def __init__(
        self, name: str, store: Store | None, layers: Sequence[Callable[[Planner], object]] = ()
    ) -> None:
        """`layers` are made as each planner opens, so that they hear of every episode that expires."""
        self.name, self._store, self._layers = name, store, layers
        self._plugins: Mapping[str, Any] = {}
        self._tenure: Tenure | None = None
        self._shared = store if isinstance(store, SharedStore) else None
        self._closed = self._leaving = False
        # Held while the planner runs, and never while the disk does.
        self._calls = threading.Lock()
        self._writes = threading.Condition()
        self._checkpointer: threading.Thread | None = None
        self.meter: Meter | None = None

    def run(self, call: Callable[..., T], *arguments: Any) -> T:
        """Calls `call(planner, *arguments)`. Even a refusal or a read may show an unsynced change."""
        tenure = None
        try:
            with self._calls:
                tenure = self._current()
                try:
                    return call(tenure.planner or self._open(tenure), *arguments)
                finally:
                    revision = tenure.state.revision
        finally:
            if tenure is not None and tenure.journal is not None:
                self._sync(tenure, revision)
                # Calls that outran a checkpoint by a whole journal wait for it, so the store stays bounded.
                if tenure.overgrown and self._checkpointer is not None:
                    self._checkpointer.join()

    def peek(self, call: Callable[[Planner], T]) -> T | None:
        """For monitoring: waits for no disk, and gives None if the case base is not in memory."""
        with self._calls, suppress(Unavailable):
            if self._tenure and not self._stands(self._tenure):
                self._tenure = None
            if self._tenure and self._tenure.planner:
                return call(self._tenure.planner)
        return None

    def measure(self, meter: Meter | None) -> None:
        with self._calls:
            self.meter = meter
            if self._tenure and self._tenure.planner:
                self._metered(self._tenure.planner)

    def _planner(self, state: State, definition: Definition, plugins: Mapping[str, Any]) -> Planner:
        planner = Planner(state, definition, plugins)
        state.atomically(origins.settle, planner.case_base, getattr(self._store, "home", ""))
        return planner

    def _equipped(self, planner: Planner) -> Planner:
        for make in self._layers:
            planner.layer(make)
        return self._metered(planner)

    def _metered(self, planner: Planner) -> Planner:
        if self.meter is not None:
            planner.learner.listeners.append(self.meter)
        return planner

    def define(self, definition: Definition, plugins: Mapping[str, Any] | None) -> None:
        """Creates the case base, or applies an edit. With no `plugins`, those given before stay."""
        with self._calls:
            given = self._plugins if plugins is None else plugins
            tenure = self._current()
            state, blank = tenure.state, tenure.state.blank_entry()

            def edit() -> Planner:
                edits.apply(state, definition)
                return self._planner(state, definition.bare(), given)

            tenure.planner, self._plugins = self._equipped(state.atomically(edit)), given
            revision = state.revision
            if sum(table.unsaved_bytes for table in state.changed_tables.values()) > CHECKPOINT_BYTES:
                tenure.before_load = tenure.before_load or blank
        if tenure.journal is not None:
            self._sync(tenure, revision)

    def entries(self) -> Iterator[bytes]:
        """Entries that add up to the whole state at one moment. With a store, calls go on meanwhile."""
        with self._calls:
            tenure, key = self._current(), object()
            later = tenure.copies[key] = [] if tenure.journal else list(tenure.state.parts())
        try:
            if tenure.journal is not None:
                yield from self._parts(tenure)
        finally:
            with self._calls:
                del tenure.copies[key]
        yield from later

    def replace(self, state: State) -> None:
        """Takes another state for its own, all or nothing."""
        with self._calls:
            former = self._current()
            # No revision or decision id may come to mean something else.
            state.revision = max(state.revision, former.state.revision + 1)
            state.decisions = max(state.decisions, former.state.decisions)
            if self._store is None:
                former.state, former.planner = state, None
                return
            former.ended = True
            # A checkpoint needs a position. This entry changes nothing, should the checkpoint fail.
            blank = former.state.blank_entry()
            try:
                journal = self._store.claim(self.name)
                journal.checkpoint(journal.append(blank), state.parts())
            except Exception as error:
                log.error("restoring case base %s failed: %s", self.name, error)
                raise Unavailable(_UNKNOWN) from error

    def hand_over(self, yielding: bool = False) -> None:
        """Lets another replica own the case base, once the calls under way are in the store."""
        assert self._shared is not None
        with self._calls:
            if self._leaving:
                return
            self._leaving, tenure = True, self._tenure
        try:
            if tenure is not None:
                self._sync(tenure, tenure.state.revision)
        finally:
            with self._calls:
                self._leaving, self._tenure = False, None
                self._shared.release(self.name, yielding)

    def close(self) -> None:
        with self._calls:
            self._closed = True
        if self._checkpointer is not None:
            self._checkpointer.join()

    def _current(self) -> Tenure:
        if self._closed:
            raise Unavailable("the planner is closed")
        if self._leaving:
            raise OwnedElsewhere(self.name, "")
        if self._tenure is None or not self._stands(self._tenure):
            self._tenure = None
            try:
                self._tenure = Tenure(self._store.claim(self.name) if self._store else None)
            except CasemateError:
                raise
            except Exception as error:
                raise Unavailable(f"the store cannot be read: {error}") from error
        return self._tenure

    def _stands(self, tenure: Tenure) -> bool:
        """Memory is good only while no other replica can have written."""
        if self._shared and tenure.journal and not (tenure.ended or self._shared.holds(tenure.journal)):
            tenure.ended = True
        return not tenure.ended

    def _open(self, tenure: Tenure) -> Planner:
        definition = edits.stored_definition(tenure.state)
        if definition is None:
            raise NotFound(f"unknown case base {quoted(self.name)}")
        tenure.planner = self._equipped(self._planner(tenure.state, definition, self._plugins))
        return tenure.planner

    def _sync(self, tenure: Tenure, revision: int) -> None:
        """Returns once `revision` is on disk. The first caller in writes for all who wait."""
        with self._writes:
            while tenure.synced < revision and tenure.writing:
                self._writes.wait()
            if tenure.synced >= revision:
                return
            if tenure.ended:
                raise Unavailable(_UNKNOWN)
            tenure.writing = True
        try:
            self._write(tenure)
        except BaseException as error:
            tenure.ended = True
            if not isinstance(error, Exception):
                raise
            log.error("writing case base %s failed, so it will be read again: %s", self.name, error)
            raise Unavailable(_UNKNOWN) from error
        finally:
            with self._writes:
                tenure.writing = False
                self._writes.notify_all()

    def _write(self, tenure: Tenure) -> None:
        assert tenure.journal is not None
        with self._calls:
            if tenure.before_load and self._store_whole(tenure):
                return
            entry, revision = tenure.state.take_change(), tenure.state.revision
            for later in tenure.copies.values():
                later.append(entry)
        started = time.perf_counter()
        position = tenure.journal.append(entry)
        if self.meter is not None:
            self.meter.synced(time.perf_counter() - started)
        tenure.synced = revision
        tenure.journal_bytes += len(entry)
        if tenure.overgrown:
            with self._calls:
                if not (self._closed or (self._checkpointer and self._checkpointer.is_alive())):
                    tenure.journal_bytes = 0
                    thread = threading.Thread(target=self._checkpoint, args=(tenure, position))
                    thread.start()
                    self._checkpointer = thread

    def _store_whole(self, tenure: Tenure) -> bool:
        """Stores a large load as a checkpoint: one entry would take several times its memory."""
        assert tenure.journal is not None
        blank, tenure.before_load = tenure.before_load, b""
        if tenure.copies or (self._checkpointer and self._checkpointer.is_alive()):
            return False
        tenure.checkpoint_bytes = tenure.journal_bytes = 0

        def parts() -> Iterator[bytes]:
            for part in tenure.state.parts():
                tenure.checkpoint_bytes += len(part)
                yield part

        if tenure.synced:
            tenure.journal.checkpoint(tenure.journal.append(blank), parts())
        else:
            # A store lists a case base from its first entry on, so that comes last.
            tenure.journal.checkpoint(0, parts())
            tenure.journal.append(tenure.state.blank_entry())
        tenure.state.mark_saved()
        tenure.synced = tenure.state.revision
        return True

    def _checkpoint(self, tenure: Tenure, position: int) -> None:
        assert tenure.journal is not None
        try:
            tenure.journal.checkpoint(position, self._parts(tenure))
        except Exception as error:
            # The journal is still whole, and the next checkpoint will cover it.
            log.warning("a checkpoint of case base %s failed: %s", self.name, error)

    def _parts(self, tenure: Tenure) -> Iterator[bytes]:
        parts, size, seen = tenure.state.parts(), 0, tenure.state.revision
        while True:
            with self._calls:
                part, revision = next(parts, None), tenure.state.revision
            if part is None:
                break
            size += len(part)
            yield part
            # Calls share the disk with this, so it rests, unless they are writing faster than it is.
            if revision != seen and tenure.journal_bytes < CHECKPOINT_BYTES / 4:
                time.sleep(_REST_SECONDS)
            seen = revision
        # The parts may show changes that are not in the journal yet.
        self._sync(tenure, revision)
        tenure.checkpoint_bytes = size
