"""The embedded store: one SQLite database in a data folder, written by one process."""

import os
import platform
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import filelock

from casemate.errors import FailedPrecondition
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

# A row's key is its case base's number, shifted, plus its position, so that an append writes one tree.
_SPAN = LAST_POSITION + 1
_HEAD = "number, first_part, last_part, checkpointed, checksum"
_SCHEMA = f"""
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


class SqliteStore:
    def __init__(self, location: str) -> None:
        folder = Path(location.removeprefix("sqlite://"))
        self.path = folder / "casemate.db"
        self.lock = threading.Lock()
        self.journals: dict[str, SqliteJournal] = {}
        with ExitStack() as opened:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                opened.enter_context(
                    filelock.FileLock(folder / "casemate.lock", timeout=0, thread_local=False)
                )
                # Closing a connection that may write would fold a crash's log into a file that we refuse.
                crashed = self.path.exists() and (folder / "casemate.db-wal").exists()
                with closing(self._connect("ro" if crashed else "rwc")):
                    empty = self._verify()
                opened.enter_context(closing(self._connect("rwc")))
                self._prepare(empty)
                self.home = ascii((platform.node(), str(self.path.resolve()), self.path.stat().st_ino))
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

    def _connect(self, mode: str) -> sqlite3.Connection:
        uri = f"file:{quote(os.fsencode(self.path.absolute()), safe='')}?mode={mode}"
        self.database = sqlite3.connect(uri, isolation_level=None, check_same_thread=False, uri=True)
        return self.database

    def _prepare(self, empty: bool) -> None:
        self.database.execute("PRAGMA journal_mode = WAL")
        # One process owns the folder, so no append need pay for taking and dropping file locks.
        self.database.execute("PRAGMA locking_mode = EXCLUSIVE")
        self.database.execute("PRAGMA synchronous = FULL")
        # On macOS a plain sync stops at the drive's cache.
        self.database.execute("PRAGMA fullfsync = ON")
        self.database.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        # Some builds write zeros over every freed page, which would write the whole journal twice.
        self.database.execute("PRAGMA secure_delete = FAST")
        if empty:
            self.database.executescript(_SCHEMA)

    def _verify(self) -> bool:
        """Reads all of it, before anything is written. True if it is new."""
        [(owner, version, tables)] = self.database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        )
        if not (tables or owner):
            return True
        if owner != _APPLICATION_ID:
            raise FailedPrecondition(f"{self.path} is not a Casemate store")
        check_format(self.path, version)
        # Checksums show damage inside a row, and this shows it between rows.
        [(verdict,), *_] = self.database.execute("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise damaged(self.path, verdict.splitlines()[-1])
        for name, *row in self.database.execute(f"SELECT name, {_HEAD} FROM case_bases").fetchall():
            self.journals[name] = SqliteJournal(self, name, *row)
            for _ in self.journals[name].read():
                pass
        return False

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
        with self.lock, self.database:
            self.journals.pop(name, None)
            self.database.execute("BEGIN")
            for (number,) in self.database.execute(
                "SELECT number FROM case_bases WHERE name = ?", (name,)
            ).fetchall():
                keys = number * _SPAN, (number + 1) * _SPAN - 1
                self.database.execute("DELETE FROM parts WHERE key BETWEEN ? AND ?", keys)
                self.database.execute("DELETE FROM journal WHERE key BETWEEN ? AND ?", keys)
                self.database.execute("DELETE FROM case_bases WHERE number = ?", (number,))

    def close(self) -> None:
        with self.lock:
            self.journals.clear()
            self._opened.close()


class SqliteJournal(RowJournal):
    def __init__(self, store: SqliteStore, name: str, *row: Any) -> None:
        if {type(value) for value in row} != {int}:
            raise damaged(store.path, f"the row of case base {name!r} is malformed")
        self._number, first_part, last_part, checkpointed, sealed = row
        self._store, self._base = store, self._number * _SPAN
        [(last,)] = store.database.execute(
            "SELECT max(key) FROM journal WHERE key BETWEEN ? AND ?", (self._base, self._base + LAST_POSITION)
        )
        position = max(checkpointed, last - self._base if last else 0)
        super().__init__(store.path, name, range(first_part, last_part + 1), checkpointed, sealed, position)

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

    def _switch(self, parts: range, checkpointed: int, sealed: int) -> None:
        with self._database() as database:
            database.execute(
                "UPDATE case_bases SET first_part = ?, last_part = ?, checkpointed = ?, checksum = ?"
                " WHERE number = ?",
                (parts.start, parts.stop - 1, checkpointed, sealed, self._number),
            )

    def _delete_some(self, kind: Kind, first: int, last: int, at_most: int) -> int:
        with self._database() as database:
            return database.execute(
                f"DELETE FROM {kind} WHERE key IN (SELECT key FROM {kind} WHERE key BETWEEN ? AND ? LIMIT ?)",
                (self._base + first, self._base + last, at_most),
            ).rowcount
