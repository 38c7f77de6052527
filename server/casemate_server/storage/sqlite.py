"""The embedded store: one SQLite database in a data folder, written by one process."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import filelock

from casemate.errors import FailedPrecondition
from casemate_server.storage import watermarks
from casemate_server.storage.forks import never_finalize
from casemate_server.storage.rows import (
    FORMAT_VERSION,
    LAST_POSITION,
    Kind,
    RowJournal,
    check_format,
    damaged,
    fenced,
    seal,
)

_APPLICATION_ID = 0x43534D54
_PAGE_BYTES = 4096
# The write-ahead log is folded into the database at this length, and cut back to about that after a burst.
LOG_PAGES = 192
_PAGES_FREED_AT_ONCE = 64
# Up to this size, a database gives all its free pages back, and is rebuilt to erase what was deleted.
_SMALL_PAGES = (32 << 20) // _PAGE_BYTES
_INCREMENTAL = 2

# A row's key is its case base's number, shifted, plus its position, so that an append writes one tree.
_SPAN = LAST_POSITION + 1
_HEAD = "number, first_part, last_part, checkpointed, checksum"
_SCHEMA = f"""
PRAGMA page_size = {_PAGE_BYTES};
PRAGMA auto_vacuum = {_INCREMENTAL};
BEGIN;
CREATE TABLE case_bases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    first_part INTEGER NOT NULL DEFAULT 1,
    last_part INTEGER NOT NULL DEFAULT 0,
    checkpointed INTEGER NOT NULL DEFAULT 0,  -- The last journal position that the parts replace.
    checksum INTEGER NOT NULL
);
CREATE TABLE parts (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, content BLOB NOT NULL);
CREATE TABLE journal (key INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, content BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

_open_stores: "weakref.WeakSet[SqliteStore]" = weakref.WeakSet()


def _leave_to_parent() -> None:
    """If a forked child closed its copies, even by exiting, it would delete the log and free the lock."""
    for store in _open_stores:
        never_finalize(store)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)


class SqliteStore:
    def __init__(self, location: str) -> None:
        folder = Path(location.removeprefix("sqlite://"))
        self.path = folder / "casemate.db"
        self._log, self._marks = folder / "casemate.db-wal", folder / "casemate.revisions"
        self.lock = threading.Lock()
        self.journals: dict[str, SqliteJournal] = {}
        with ExitStack() as opened:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                opened.enter_context(
                    filelock.FileLock(folder / "casemate.lock", timeout=0, thread_local=False)
                )
                self._create_or_find()
                # Closing a connection that may write would fold a crash's log into a file that we refuse.
                with closing(self._connect("ro" if self._log.exists() else "rw")):
                    self._verify()
                    self._check_watermarks()
                opened.enter_context(closing(self._connect("rw")))
                self._prepare()
                self.watermarks = opened.enter_context(closing(watermarks.Watermarks(self._marks)))
                for journal in self.journals.values():
                    for kind, position in journal.progress.items():
                        self.watermarks.set(journal.number, kind, position)
            except filelock.Timeout:
                raise FailedPrecondition(f"the data folder {folder} is in use by another server") from None
            except OSError as error:
                raise FailedPrecondition(
                    f"the data folder {folder} cannot be used: {error.strerror}"
                ) from None
            except sqlite3.OperationalError as error:
                raise FailedPrecondition(f"the store {self.path} cannot be opened: {error}") from None
            except (sqlite3.Error, UnicodeDecodeError) as error:
                raise damaged(self.path, error) from None
            self._opened = opened.pop_all()
        _open_stores.add(self)

    def _create_or_find(self) -> None:
        """A database appears whole, so an empty one is damage. SQLite would drop its log and start anew."""
        if self.path.exists():
            if self.path.stat().st_size < _PAGE_BYTES:
                raise damaged(self.path, "it is empty or cut short")
        elif self._log.exists() or watermarks.read(self._marks):
            raise damaged(self.path, "it is missing from a data folder that has been used")
        else:
            draft = self.path.with_name("casemate.db-new")
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(draft, isolation_level=None)) as database:
                database.executescript(_SCHEMA)
            draft.replace(self.path)

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"file:{quote(os.fsencode(self.path.absolute()), safe='')}?mode={mode}"
        self.database = sqlite3.connect(uri, isolation_level=None, check_same_thread=False, uri=True)
        return self.database

    def _prepare(self) -> None:
        self.database.execute("PRAGMA journal_mode = WAL")
        # One process owns the folder, so no append need pay for taking and dropping file locks.
        self.database.execute("PRAGMA locking_mode = EXCLUSIVE")
        self.database.execute("PRAGMA synchronous = FULL")
        # On macOS a plain sync stops at the drive's cache.
        self.database.execute("PRAGMA fullfsync = ON")
        self.database.execute(f"PRAGMA wal_autocheckpoint = {LOG_PAGES}")
        self.database.execute(f"PRAGMA journal_size_limit = {LOG_PAGES * _PAGE_BYTES * 9 // 8}")
        self.database.execute("PRAGMA secure_delete = ON")
        if self._pragma("user_version") < FORMAT_VERSION:
            # Rows of format 1 are read as they are, but its release must not read those that come now.
            self.database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if self._pragma("auto_vacuum") != _INCREMENTAL:
            # Format 1 cannot give pages back until it is rebuilt. If there is no room for that, it can wait.
            with suppress(sqlite3.OperationalError):
                self.database.executescript(
                    f"PRAGMA auto_vacuum = {_INCREMENTAL}; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"
                )

    def _pragma(self, name: str) -> int:
        [(value,)] = self.database.execute(f"PRAGMA {name}")
        return int(value)

    def _verify(self) -> None:
        """Reads all of it, before anything is written."""
        [(owner, version, tables)] = self.database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        )
        if not (tables or owner):
            raise damaged(self.path, "it is empty")
        if owner != _APPLICATION_ID:
            raise FailedPrecondition(f"{self.path} is not a Casemate store")
        check_format(self.path, version)
        # Checksums show damage inside a row, and this shows it between rows.
        [(verdict,), *_] = self.database.execute("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise damaged(self.path, verdict.splitlines()[-1])
        for name, *row in self.database.execute(f"SELECT name, {_HEAD} FROM case_bases").fetchall():
            self.journals[name] = SqliteJournal(self, name, *row)
            for _ in self.journals[name].stored():
                pass

    def _check_watermarks(self) -> None:
        """Refuses a database that lacks commits which it once had."""
        [(created,)] = self.database.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence")
        journals = {journal.number: journal for journal in self.journals.values()}
        for (number, kind), position in watermarks.read(self._marks).items():
            if (journal := journals.get(number)) and journal.progress[kind] < position:
                lost = f"the latest changes to case base {journal.name!r} are missing"
            elif number > created:
                lost = "a whole case base is missing"
            else:
                continue
            raise FailedPrecondition(
                f"the store {self.path} is behind its last known revision: {lost}, as when"
                f" {self._log.name} is deleted or damaged after a crash. It was left as it is. Put that file"
                f" back, or restore a backup into a new folder. To accept the loss, delete {self._marks}"
            )

    def names(self) -> list[str]:
        with self.lock:
            found = self.database.execute(
                "SELECT name FROM case_bases WHERE checkpointed"
                " OR EXISTS (SELECT 1 FROM journal WHERE key = number * ? + 1) ORDER BY number",
                (_SPAN,),
            )
            return [name for (name,) in found]

    def claim(self, name: str) -> "SqliteJournal":
        with self.lock:
            query = f"SELECT {_HEAD} FROM case_bases WHERE name = ?"
            if not self.database.execute(query, (name,)).fetchall():
                self.database.execute(
                    "INSERT INTO case_bases (name, checksum) VALUES (?, ?)",
                    (name, seal(name, range(1, 1), 0)),
                )
            [row] = self.database.execute(query, (name,))
            self.journals[name] = SqliteJournal(self, name, *row)
            return self.journals[name]

    def delete(self, name: str) -> None:
        with self.lock:
            self.journals.pop(name, None)
            found = self.database.execute("SELECT number FROM case_bases WHERE name = ?", (name,)).fetchall()
            if not found:
                return
            [(number,)] = found
            keys = number * _SPAN, (number + 1) * _SPAN - 1
            with self.database:
                self.database.execute("BEGIN")
                # Overwritten pages take room in the log, and deleting must work on a full disk.
                self.database.execute("PRAGMA secure_delete = FAST")
                try:
                    self.database.execute("DELETE FROM parts WHERE key BETWEEN ? AND ?", keys)
                    self.database.execute("DELETE FROM journal WHERE key BETWEEN ? AND ?", keys)
                finally:
                    self.database.execute("PRAGMA secure_delete = ON")
                self.database.execute("DELETE FROM case_bases WHERE number = ?", (number,))
            self.watermarks.set(number, "journal", watermarks.DELETED)
        # The room that this frees may be all there is.
        with suppress(sqlite3.OperationalError):
            self.scrub()

    def scrub(self) -> None:
        """Leaves nothing that was deleted in the database's file or in its log."""
        self.give_back_pages(everything=True)
        with self.lock:
            if self._pragma("page_count") <= _SMALL_PAGES:
                # This also reaches the stale copies that moving a row can leave inside a page.
                self.database.execute("VACUUM")
            self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def give_back_pages(self, everything: bool = False) -> None:
        """A large database keeps what its next journal and checkpoint will fill."""
        with self.lock:
            free = self._pragma("freelist_count")
            used = self._pragma("page_count") - free
        spare = free if everything or used <= _SMALL_PAGES else free - 2 * used
        for _ in range(0, spare, _PAGES_FREED_AT_ONCE):
            with self.lock, self.unsynced():
                self.database.executescript(f"PRAGMA incremental_vacuum({_PAGES_FREED_AT_ONCE})")
        if spare > 0:
            with self.lock:
                # The file shrinks only as the log is folded in.
                self.database.execute("PRAGMA wal_checkpoint").fetchall()

    @contextmanager
    def unsynced(self) -> Iterator[None]:
        """For housekeeping, which a crash may undo, so that no call waits behind its syncs."""
        self.database.execute("PRAGMA synchronous = NORMAL")
        try:
            yield
        finally:
            self.database.execute("PRAGMA synchronous = FULL")

    def close(self) -> None:
        with self.lock:
            _open_stores.discard(self)
            self.journals.clear()
            self._opened.close()


class SqliteJournal(RowJournal):
    def __init__(self, store: SqliteStore, name: str, *row: Any) -> None:
        if {type(value) for value in row} != {int}:
            raise damaged(store.path, f"the row of case base {name!r} is malformed")
        self.number, first_part, last_part, checkpointed, sealed = row
        self._store, self._base = store, self.number * _SPAN
        [(last,)] = store.database.execute(
            "SELECT max(key) FROM journal WHERE key BETWEEN ? AND ?", (self._base, self._base + LAST_POSITION)
        )
        position = max(checkpointed, last - self._base if last else 0)
        super().__init__(store.path, name, range(first_part, last_part + 1), checkpointed, sealed, position)
        # The last position of each kind when it was claimed.
        self.progress: dict[Kind, int] = {"journal": position, "parts": last_part}

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._store.lock:
            if self._store.journals.get(self.name) is not self:
                raise fenced(self.name)
            yield self._store.database

    def _select(self, kind: Kind, first: int, last: int) -> list[tuple[int, bytes]]:
        try:
            with self._database() as database:
                return database.execute(
                    f"SELECT checksum, content FROM {kind} WHERE key BETWEEN ? AND ? ORDER BY key",
                    (self._base + first, self._base + last),
                ).fetchall()
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise damaged(self._store.path, error) from None

    def _insert(self, kind: Kind, position: int, checksum: int, content: bytes) -> None:
        with self._database() as database:
            database.execute(
                f"INSERT OR REPLACE INTO {kind} VALUES (?, ?, ?)", (self._base + position, checksum, content)
            )
            if kind == "journal":
                self._store.watermarks.set(self.number, kind, position)

    def _switch(self, parts: range, checkpointed: int, sealed: int) -> None:
        with self._database() as database:
            database.execute(
                "UPDATE case_bases SET first_part = ?, last_part = ?, checkpointed = ?, checksum = ?"
                " WHERE number = ?",
                (parts.start, parts.stop - 1, checkpointed, sealed, self.number),
            )
            self._store.watermarks.set(self.number, "parts", parts.stop - 1)

    def _tidy(self) -> None:
        self._store.give_back_pages()

    def _delete_some(self, kind: Kind, first: int, last: int, at_most: int) -> int:
        with self._database() as database, self._store.unsynced():
            return database.execute(
                f"DELETE FROM {kind} WHERE key IN (SELECT key FROM {kind} WHERE key BETWEEN ? AND ? LIMIT ?)",
                (self._base + first, self._base + last, at_most),
            ).rowcount
