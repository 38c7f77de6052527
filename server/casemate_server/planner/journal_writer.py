"""Gets a state's changes to its store: group commit, and checkpoints on a thread of their own."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from casemate.errors import Unavailable
from casemate_server.planner.meter import Meter
from casemate_server.planner.ownership import OwnershipEpoch
from casemate_server.state import erasure
from casemate_server.state.state import State
from casemate_server.storage import Journal, Store, scrub

log = logging.getLogger(__name__)

UNKNOWN_EFFECT = "a write to the store failed, so the effect of this call is unknown: resend it"
_REST_SECONDS = 0.002
_RETRY_SECONDS = 5.0
# Checkpoints that only save room take at most this share of a core.
_EARLY_CHECKPOINT_LOAD = 1 / 3


class Stored(NamedTuple):
    """A restored state, once it is in the store."""

    size: int = 0
    # The store holds nothing of the former state up to this revision.
    replaced: int = 0


def _measured(parts: Iterable[bytes], sizes: list[int]) -> Iterator[bytes]:
    for part in parts:
        sizes.append(len(part))
        yield part


def _write_whole(journal: Journal, parts: Iterable[bytes], blank: bytes, listed: bool) -> None:
    """Stores a state as a checkpoint, all or nothing. `blank` is an entry that changes nothing.

    It is of the former state if the store has `listed` the case base, and otherwise of this one.
    """
    if listed:
        journal.checkpoint(journal.append(blank), parts)
    else:
        # A store lists a case base from its first entry on, so that comes last.
        journal.checkpoint(0, parts)
        journal.append(blank)


class JournalWriter:
    def __init__(self, name: str, store: Store | None, calls: threading.Lock) -> None:
        """`calls` is the lock that guards the state."""
        self._name, self._store, self._calls = name, store, calls
        self._writes = threading.Condition()
        self._checkpointer: threading.Thread | None = None
        self._checkpointing = self._closed = False
        # By the monotonic clock: no early checkpoint starts before this, and no erasure before that.
        self._rested = self._retry = 0.0
        self.meter: Meter | None = None

    def commit(self, epoch: OwnershipEpoch, revision: int, erasing: bool) -> None:
        """As `sync`, and then waits for a checkpoint if the call must."""
        self.sync(epoch, revision)
        # Calls that outran a checkpoint by a whole journal wait for it, so the store stays bounded.
        waits = epoch.overgrown or (erasing and epoch.checkpoint_bytes <= epoch.large_bytes)
        if waits and self._checkpointer is not None:
            self._checkpointer.join()

    def sync(self, epoch: OwnershipEpoch, revision: int) -> None:
        """Returns once `revision` is on disk. The first caller in writes for all who wait."""
        with self._writes:
            while epoch.synced < revision and epoch.writing:
                self._writes.wait()
            if epoch.synced >= revision:
                return
            if epoch.ended:
                raise Unavailable(UNKNOWN_EFFECT)
            epoch.writing = True
        try:
            self._write(epoch)
        except BaseException as error:
            epoch.ended = True
            if not isinstance(error, Exception):
                raise
            log.error("writing case base %s failed, so it will be read again: %s", self._name, error)
            raise Unavailable(UNKNOWN_EFFECT) from error
        finally:
            with self._writes:
                epoch.writing = False
                self._writes.notify_all()

    @contextmanager
    def without_checkpoints(self) -> Iterator[None]:
        """Waits for the one under way, and starts no other during the block."""
        while True:
            with self._calls:
                running = self._checkpointer if self._checkpointing else None
                if running is None:
                    self._checkpointing = True
                    break
            running.join()
        try:
            yield
        finally:
            with self._calls:
                self._checkpointing = False

    def store_successor(self, former: OwnershipEpoch, state: State) -> Stored:
        """Stores a state in place of an epoch's. Call it `without_checkpoints`.

        Calls go on meanwhile. What they add to the journal is passed over when it is read.
        """
        assert former.journal is not None
        with self._calls:
            if listed := former.synced > 0:
                # So that the epoch writes an entry, and learns its position.
                former.state.revision += 1
            revision = former.state.revision
        if listed:
            self.sync(former, revision)
        position, sizes = former.position, list[int]()
        with self._calls:
            state.succeed(former.state.revision, former.state.decisions)
        parts = _measured(state.parts(), sizes)
        if listed:
            former.journal.checkpoint(position, parts)
        else:
            _write_whole(former.journal, parts, state.blank_entry(), listed=False)
        return Stored(sum(sizes), revision)

    def close(self) -> None:
        with self._calls:
            self._closed = True
        if self._checkpointer is not None:
            self._checkpointer.join()

    def _write(self, epoch: OwnershipEpoch) -> None:
        assert epoch.journal is not None
        with self._calls:
            if epoch.before_load and self._store_load(epoch):
                return
            entry, revision, erasing = epoch.state.take_change(), epoch.state.revision, epoch.owes_erasure
            for later in epoch.copies.values():
                later.append(entry)
        started = time.perf_counter()
        epoch.position = epoch.journal.append(entry)
        if self.meter is not None:
            self.meter.synced(time.perf_counter() - started)
        epoch.journal_bytes += len(entry)
        if (
            epoch.overgrown
            or (epoch.worth_a_checkpoint and time.monotonic() >= self._rested)
            or (erasing and time.monotonic() >= self._retry)
        ):
            self._start_checkpoint(epoch)
        epoch.synced = revision

    def _store_load(self, epoch: OwnershipEpoch) -> bool:
        """Stores a large load as a checkpoint: one entry would take several times its memory."""
        assert epoch.journal is not None
        blank, epoch.before_load = epoch.before_load, b""
        if epoch.copies or self._checkpointing:
            return False
        listed, sizes = epoch.synced > 0, list[int]()
        parts = _measured(epoch.state.parts(), sizes)
        _write_whole(epoch.journal, parts, blank if listed else epoch.state.blank_entry(), listed)
        epoch.checkpoint_bytes, epoch.journal_bytes = sum(sizes), 0
        epoch.state.mark_saved()
        epoch.synced = epoch.state.revision
        return True

    def _start_checkpoint(self, epoch: OwnershipEpoch) -> None:
        with self._calls:
            if not (self._closed or self._checkpointing):
                epoch.journal_bytes = 0
                thread = threading.Thread(target=self._checkpoints, args=(epoch,))
                thread.start()
                self._checkpointer, self._checkpointing = thread, True

    def _checkpoints(self, epoch: OwnershipEpoch) -> None:
        """Takes one, and another for as long as an erasure was requested meanwhile."""
        again = True
        while again:
            started = time.thread_time()
            try:
                self._checkpoint(epoch)
            except Exception as error:
                # The journal is still whole, and the next checkpoint will cover it.
                log.warning("a checkpoint of case base %s failed: %s", self._name, error)
                self._retry, again = time.monotonic() + _RETRY_SECONDS, False
            rest = (time.thread_time() - started) * (1 / _EARLY_CHECKPOINT_LOAD - 1)
            self._rested = time.monotonic() + rest
            with self._calls:
                again = self._checkpointing = again and epoch.owes_erasure

    def _checkpoint(self, epoch: OwnershipEpoch) -> None:
        assert epoch.journal is not None
        with self._calls:
            requested = erasure.requested(epoch.state)
        # The checkpoint must replace the entry that deleted, which names what it deleted.
        self.sync(epoch, requested)
        epoch.journal.checkpoint(epoch.position, self.parts(epoch))
        if requested > epoch.erased:
            scrub(self._store)
            epoch.erased = requested

    def parts(self, epoch: OwnershipEpoch) -> Iterator[bytes]:
        """The state in parts, between which calls go on. It ends once all that they show is on disk."""
        parts, size, seen = epoch.state.parts(), 0, epoch.state.revision
        while True:
            with self._calls:
                part, revision = next(parts, None), epoch.state.revision
            if part is None:
                break
            size += len(part)
            yield part
            # Calls share the disk with a long one, so it rests, unless they are writing faster than it is.
            if revision != seen and size > epoch.large_bytes / 2 > 2 * epoch.journal_bytes:
                time.sleep(_REST_SECONDS)
            seen = revision
        self.sync(epoch, revision)
        epoch.checkpoint_bytes = size
