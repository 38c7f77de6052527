"""Runs calls on a planner one at a time, and replies only once what they show is on disk."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from casemate.errors import CasemateError, NotFound, Unavailable
from casemate_server.definition.definition import Definition
from casemate_server.names import quoted
from casemate_server.planner import edits, unchanged
from casemate_server.planner.journal_writer import UNKNOWN_EFFECT, JournalWriter, Stored
from casemate_server.planner.meter import Meter
from casemate_server.planner.ownership import OwnershipEpoch
from casemate_server.planner.planner import Planner
from casemate_server.state import erasure
from casemate_server.state.state import State
from casemate_server.storage import Journal, OwnedElsewhere, SharedStore, Store, scrub
from casemate_server.storage.forks import ForkGuard
from casemate_server.storage.rows import RowJournal

T = TypeVar("T")
log = logging.getLogger(__name__)

# A checkpoint is due, at the latest, when the journal outgrows both this and the last checkpoint.
CHECKPOINT_BYTES = 16 << 20


class DurablePlanner:
    def __init__(
        self, name: str, store: Store | None, layers: Sequence[Callable[[Planner], object]] = ()
    ) -> None:
        """`layers` are made as each planner opens, so that they hear of every episode that expires."""
        self.name, self._store, self._layers = name, store, layers
        self._plugins: Mapping[str, Any] = {}
        self._epoch: OwnershipEpoch | None = None
        self._shared = store if isinstance(store, SharedStore) else None
        self._closed = self._leaving = False
        # Held while the planner runs, and never while the disk does.
        self._calls = threading.Lock()
        # Held by an edit or a restore throughout, and taken first. Play does not wait for it.
        self._editing = threading.Lock()
        self._writer = JournalWriter(name, store, self._calls)
        self._forks = ForkGuard(store is not None)
        self.meter: Meter | None = None

    def run(self, call: Callable[..., T], *arguments: Any) -> T:
        """Calls `call(planner, *arguments)`. Even a refusal or a read may show an unsynced change."""
        self._forks.check()
        epoch = None
        try:
            with self._calls:
                epoch = self._current()
                try:
                    return call(epoch.planner or self._open(epoch), *arguments)
                finally:
                    revision = epoch.state.revision
                    erasing = epoch.journal is not None and erasure.requested(epoch.state) == revision
        finally:
            if epoch is not None and epoch.journal is not None:
                self._writer.commit(epoch, revision, erasing)

    def read(self, call: Callable[[State], T]) -> T:
        """Looks at the state, which need not have a definition, without opening a planner on it."""
        with self._calls:
            return call(self._current().state)

    def peek(self, call: Callable[[Planner], T]) -> T | None:
        """For monitoring: waits for no disk, and gives None if the case base is not in memory."""
        with self._calls, suppress(Unavailable):
            if self._epoch and not self._is_valid(self._epoch):
                self._epoch = None
            if self._epoch and self._epoch.planner:
                return call(self._epoch.planner)
        return None

    def measure(self, meter: Meter | None) -> None:
        with self._calls:
            self.meter = self._writer.meter = meter
            if self._epoch and self._epoch.planner:
                self._metered(self._epoch.planner)

    def _equipped(self, planner: Planner) -> Planner:
        for make in self._layers:
            planner.layer(make)
        return self._metered(planner)

    def _metered(self, planner: Planner) -> Planner:
        if self.meter is not None:
            planner.learning.listeners.add(self.meter)
        return planner

    def use_plugins(self, plugins: Mapping[str, Any]) -> None:
        """For a case base that is about to open with its stored definition."""
        with self._calls:
            self._plugins = plugins

    def define(
        self,
        definition: Definition,
        plugins: Mapping[str, Any] | None,
        also: Callable[[State], None] = lambda state: None,
    ) -> None:
        """Creates the case base, or applies an edit, with `also` in the same change.

        With no `plugins`, those given before stay.
        """
        with self._editing:
            compared, count = self.peek(lambda it: (it, it.case_base.learned.size)) or (None, 0)
            found = compared and unchanged.find(compared.case_base, count, definition)
            with self._calls:
                given = self._plugins if plugins is None else plugins
                epoch = self._current()
                state, blank, former = epoch.state, epoch.state.blank_entry(), epoch.planner
                same = found if found and former is compared else None

                def edit() -> Planner:
                    edits.apply(state, definition, same)
                    also(state)
                    return Planner(state, definition.bare(), given)

                planner = epoch.planner = self._equipped(state.atomically(edit))
                self._plugins, revision = given, state.revision
                if same:
                    same.hand_on_ids(planner.case_base)
                refit = former and planner.learning.values.refit(former.learning.values)
                if sum(table.unsaved_bytes for table in state.changed_tables.values()) > CHECKPOINT_BYTES:
                    epoch.before_load = epoch.before_load or blank
        if epoch.journal is not None:
            self._writer.sync(epoch, revision)
        if refit:
            refit.join()

    def edit(self, call: Callable[..., T], *arguments: Any) -> T:
        """As `run`, for a call that may change what was learned. Play goes on while that is fitted again."""

        def edit(planner: Planner) -> tuple[T, threading.Thread | None]:
            return call(planner, *arguments), planner.learning.values.refit(planner.learning.values)

        with self._editing:
            result, refit = self.run(edit)
        if refit:
            refit.join()
        return result

    def entries(self) -> Iterator[bytes]:
        """Entries that add up to the whole state at one moment. With a store, calls go on meanwhile."""
        with self._calls:
            epoch, key = self._current(), object()
            later = epoch.copies[key] = [] if epoch.journal else list(epoch.state.parts())
        try:
            if epoch.journal is not None:
                yield from self._writer.parts(epoch)
        finally:
            with self._calls:
                del epoch.copies[key]
        yield from later

    def replace(self, state: State) -> None:
        """Takes another state for its own, all or nothing. Play goes on until that one is ready."""
        with self._editing:
            planner = self._equipped(Planner.of(state, self._plugins))
            planner.prepare()
            with self._writer.without_checkpoints():
                with self._calls:
                    former = self._current()
                    state.restores, listed = former.state.restores + 1, former.synced > 0
                stored = self._store_successor(former, state, listed)
                with self._calls:
                    epoch = self._switch(former, planner, stored)
        if epoch is not None and epoch.journal is not None:
            self._writer.commit(epoch, state.revision, erasing=epoch.owes_erasure)
        if listed:
            try:
                scrub(self._store)
            except Exception as error:
                log.warning("what case base %s held before its restore is not erased: %s", self.name, error)

    def _store_successor(self, former: OwnershipEpoch, state: State, listed: bool) -> Stored:
        if self._store is None:
            return Stored()
        try:
            return self._writer.store_successor(former, state)
        except Exception as error:
            log.error("restoring case base %s failed: %s", self.name, error)
            former.ended = True
            if not listed:
                with suppress(Exception):
                    self._store.delete(self.name)
            raise Unavailable(UNKNOWN_EFFECT) from error

    def _switch(self, former: OwnershipEpoch, planner: Planner, stored: Stored) -> OwnershipEpoch | None:
        """Makes a restored planner the one in use. None: the next call must read it from the store."""
        state = planner.state
        held = former is self._epoch and not (self._closed or self._leaving) and self._is_valid(former)
        former.ended = True
        if not held:
            return None
        epoch = OwnershipEpoch(None, CHECKPOINT_BYTES)
        try:
            epoch.take(self._claim(), planner, stored.size)
        except Exception:
            return None
        state.succeed(former.state.revision, former.state.decisions)
        if former.state.revision > stored.replaced:
            state.atomically(erasure.request_anyway, state)
        self._epoch = epoch
        return epoch

    def hand_over(self, yielding: bool = False) -> None:
        """Lets another replica own the case base, once the calls under way are in the store."""
        assert self._shared is not None
        with self._calls:
            if self._leaving or (yielding and self._editing.locked()):
                return
            self._leaving, epoch = True, self._epoch
        try:
            if epoch is not None:
                self._writer.sync(epoch, epoch.state.revision)
        finally:
            with self._calls:
                self._leaving, self._epoch = False, None
                self._shared.release(self.name, yielding)

    def close(self) -> None:
        with self._calls:
            self._closed = True
        self._writer.close()

    def _current(self) -> OwnershipEpoch:
        if self._closed:
            raise Unavailable("the planner is closed")
        if self._leaving:
            raise OwnedElsewhere(self.name, "")
        if self._epoch is None or not self._is_valid(self._epoch):
            self._epoch = None
            try:
                self._epoch = OwnershipEpoch(self._claim(), CHECKPOINT_BYTES)
            except CasemateError:
                raise
            except Exception as error:
                raise Unavailable(f"the store cannot be read: {error}") from error
        return self._epoch

    def _claim(self) -> Journal | None:
        if self._store is None:
            return None
        journal = self._store.claim(self.name)
        if isinstance(journal, RowJournal) and journal.unfinished:
            # A crash cut its creation short. What it left must not become part of a new case base.
            self._store.delete(self.name)
            return self._store.claim(self.name)
        return journal

    def _is_valid(self, epoch: OwnershipEpoch) -> bool:
        """Memory is good only while no other replica can have written."""
        if self._shared and epoch.journal and not (epoch.ended or self._shared.holds(epoch.journal)):
            epoch.ended = True
        return not epoch.ended

    def _open(self, epoch: OwnershipEpoch) -> Planner:
        definition = edits.stored_definition(epoch.state)
        if definition is None:
            raise NotFound(f"unknown case base {quoted(self.name)}")
        epoch.planner = self._equipped(Planner(epoch.state, definition, self._plugins))
        return epoch.planner
