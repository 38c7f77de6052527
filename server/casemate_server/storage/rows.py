"""A journal kept as numbered rows with checksums, whatever the database."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal

from casemate.errors import FailedPrecondition, Unavailable

FORMAT_VERSION = 1
LAST_POSITION = (1 << 44) - 1

Kind = Literal["parts", "journal"]
# No statement holds up another's write for long.
_AT_ONCE: dict[Kind, int] = {"parts": 4, "journal": 64}


def check_format(store: object, version: int) -> None:
    if version > FORMAT_VERSION:
        raise FailedPrecondition(
            f"the store {store} has format {version}, from a newer release; this one reads up to"
            f" {FORMAT_VERSION}. Upgrade Casemate"
        )


def damaged(store: object, cause: object) -> FailedPrecondition:
    return FailedPrecondition(
        f"the store {store} is damaged: {cause}. It was left as it is; restore a backup"
    )


def fenced(name: str) -> Unavailable:
    return Unavailable(f"case base {name!r} has another writer now")


def seal(name: str, parts: range, checkpointed: int) -> int:
    """The checksum of what says which rows make up a case base."""
    return zlib.crc32(f"{parts.start} {parts.stop} {checkpointed} {name}".encode())


class RowJournal(ABC):
    """The checkpoint is the rows at `parts`, and replaces the journal up to `checkpointed`."""

    def __init__(
        self, store: object, name: str, parts: range, checkpointed: int, sealed: int, position: int
    ) -> None:
        if sealed != seal(name, parts, checkpointed):
            raise damaged(store, f"the row of case base {name!r} fails its checksum")
        self._label, self.name = store, name
        self._parts, self._checkpointed, self._position = parts, checkpointed, position

    @abstractmethod
    def _select(self, kind: Kind, first: int, last: int) -> list[tuple[int, bytes]]:
        """Checksums and contents, by position."""

    @abstractmethod
    def _insert(self, kind: Kind, position: int, checksum: int, content: bytes) -> None: ...

    @abstractmethod
    def _switch(self, parts: range, checkpointed: int, sealed: int) -> None: ...

    @abstractmethod
    def _delete_some(self, kind: Kind, first: int, last: int, at_most: int) -> int: ...

    def read(self) -> Iterator[tuple[bool, bytes]]:
        for part in self._rows("parts", self._parts):
            yield True, part
        for entry in self._rows("journal", range(self._checkpointed + 1, self._position + 1)):
            yield False, entry

    def _rows(self, kind: Kind, positions: range) -> Iterator[bytes]:
        for start in range(0, len(positions), _AT_ONCE[kind]):
            some = positions[start : start + _AT_ONCE[kind]]
            rows = self._select(kind, some[0], some[-1])
            if len(rows) < len(some):
                raise damaged(self._label, f"rows of the {kind} of case base {self.name!r} are missing")
            for checksum, content in rows:
                if not isinstance(content, bytes) or zlib.crc32(content) != checksum:
                    raise damaged(
                        self._label, f"a row of the {kind} of case base {self.name!r} fails its checksum"
                    )
                yield content

    def append(self, entry: bytes) -> int:
        self._insert("journal", self._position + 1, zlib.crc32(entry), entry)
        self._position += 1
        return self._position

    def checkpoint(self, position: int, parts: Iterable[bytes]) -> None:
        # Each part is its own transaction, so that appends go on; they count once the switch names them.
        first = stop = self._parts.stop
        try:
            for part in parts:
                self._insert("parts", stop, zlib.crc32(part), part)
                stop += 1
        except Exception:
            # If the disk is full, the journal needs their room.
            with suppress(Exception):
                self._delete("parts", first, LAST_POSITION)
            raise
        # Even if the outcome of the switch is unknown, a later checkpoint must not overwrite these.
        self._parts = range(first, stop)
        self._switch(self._parts, position, seal(self.name, self._parts, position))
        self._checkpointed = position
        self._delete("parts", 0, first - 1)
        self._delete("parts", stop, LAST_POSITION)
        self._delete("journal", 0, position)

    def _delete(self, kind: Kind, first: int, last: int) -> None:
        while self._delete_some(kind, first, last, _AT_ONCE[kind]) == _AT_ONCE[kind]:
            pass
