"""The embedded store: one SQLite database in a data folder, written by one process."""

import platform
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from casemate.errors import FailedPrecondition

FORMAT_VERSION = 1
_APPLICATION_ID = 0x43534D54

# A row's key is its case base's number, shifted, plus its position, so that an append writes one tree.
_SPAN = 1 << 44
_ROWS_AT_ONCE = 256
_SCHEMA = f"""
BEGIN;
CREATE TABLE case_bases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    first_part INTEGER NOT NULL DEFAULT 1,
    last_part INTEGER NOT NULL DEFAULT 0,
    checkpointed INTEGER NOT NULL DEFAULT 0  -- The last journal position that the parts replace.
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
                self.database = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
                opened.callback(self.database.close)
                self._prepare()
                self.home = ascii((platform.node(), str(self.path.resolve()), self.path.stat().st_ino))
            except filelock.Timeout:
                raise FailedPrecondition(f"the data folder {folder} is in use by another server") from None
            except OSError as error:
                raise FailedPrecondition(
                    f"the data folder {folder} cannot be used: {error.strerror}"
                ) from None
            except sqlite3.Error as error:
                raise FailedPrecondition(f"the store {self.path} cannot be opened: {error}") from None
            self._opened = opened.pop_all()

    def _prepare(self) -> None:
        [(owner, version, tables)] = self.database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        )
        if tables and owner != _APPLICATION_ID:
            raise FailedPrecondition(f"{self.path} is not a Casemate store")
        if version > FORMAT_VERSION:
            raise FailedPrecondition(
                f"the store {self.path} has format {version}, from a newer release; this one reads up to"
                f" {FORMAT_VERSION}. Upgrade Casemate"
            )
        self.database.execute("PRAGMA journal_mode = WAL")
        self.database.execute("PRAGMA synchronous = FULL")
        # On macOS a plain sync stops at the drive's cache.
        self.database.execute("PRAGMA fullfsync = ON")
        self.database.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        if not tables:
            self.database.executescript(_SCHEMA)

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
            query = "SELECT number, first_part, last_part, checkpointed FROM case_bases WHERE name = ?"
            if not self.database.execute(query, (name,)).fetchall():
                self.database.execute("INSERT INTO case_bases (name) VALUES (?)", (name,))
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


class SqliteJournal:
    def __init__(
        self, store: SqliteStore, name: str, number: int, first_part: int, last_part: int, checkpointed: int
    ) -> None:
        self._store, self._name, self._number, self._base = store, name, number, number * _SPAN
        self._parts, self._checkpointed = range(first_part, last_part + 1), checkpointed
        [(last,)] = store.database.execute(
            "SELECT max(key) FROM journal WHERE key BETWEEN ? AND ?", (self._base, self._base + _SPAN - 1)
        )
        self._position = max(checkpointed, last - self._base if last else 0)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._store.lock:
            if self._store.journals.get(self._name) is not self:
                raise FailedPrecondition(f"case base {self._name!r} has another writer now")
            yield self._store.database

    def read(self) -> Iterator[tuple[bool, bytes]]:
        for part in self._rows("parts", self._parts, 4):
            yield True, part
        for entry in self._rows("journal", range(self._checkpointed + 1, self._position + 1), _ROWS_AT_ONCE):
            yield False, entry

    def _rows(self, table: str, positions: range, at_once: int) -> Iterator[bytes]:
        for start in range(0, len(positions), at_once):
            some = positions[start : start + at_once]
            try:
                with self._database() as database:
                    rows = database.execute(
                        f"SELECT checksum, content FROM {table} WHERE key BETWEEN ? AND ? ORDER BY key",
                        (self._base + some[0], self._base + some[-1]),
                    ).fetchall()
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError as error:
                raise self._damaged(str(error)) from None
            if len(rows) < len(some):
                raise self._damaged(f"rows of the table {table} are missing")
            for checksum, content in rows:
                if not isinstance(content, bytes) or zlib.crc32(content) != checksum:
                    raise self._damaged(f"a row of the table {table} fails its checksum")
                yield content

    def _damaged(self, cause: str) -> FailedPrecondition:
        return FailedPrecondition(
            f"the store {self._store.path} is damaged: {cause}. It was left as it is; restore a backup"
        )

    def _insert(self, table: str, position: int, content: bytes) -> None:
        row = self._base + position, zlib.crc32(content), content
        with self._database() as database:
            database.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", row)

    def append(self, entry: bytes) -> int:
        self._insert("journal", self._position + 1, entry)
        self._position += 1
        return self._position

    def checkpoint(self, position: int, parts: Iterable[bytes]) -> None:
        # Each part is its own transaction, so that appends go on; they count once the last step names them.
        first = stop = self._parts.stop
        for part in parts:
            self._insert("parts", stop, part)
            stop += 1
        # Even if the outcome of that step is unknown, a later checkpoint must not overwrite these.
        self._parts = range(first, stop)
        with self._database() as database:
            database.execute(
                "UPDATE case_bases SET first_part = ?, last_part = ?, checkpointed = ? WHERE number = ?",
                (first, stop - 1, position, self._number),
            )
        self._checkpointed = position
        self._delete("parts", 0, first - 1, 4)
        self._delete("parts", stop, _SPAN - 1, 4)
        self._delete("journal", 0, position, _ROWS_AT_ONCE)

    def _delete(self, table: str, first: int, last: int, at_once: int) -> None:
        deleted = at_once
        while deleted == at_once:
            with self._database() as database:
                deleted = database.execute(
                    f"DELETE FROM {table} WHERE key IN"
                    f" (SELECT key FROM {table} WHERE key BETWEEN ? AND ? LIMIT ?)",
                    (self._base + first, self._base + last, at_once),
                ).rowcount
