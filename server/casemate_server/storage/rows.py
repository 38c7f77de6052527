"""A journal kept as numbered rows with checksums, whatever the database."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal

from casemate.errors import FailedPrecondition, Unavailable

# Format 2 has compressed parts, and a state that a release of format 1 cannot read.
FORMAT_VERSION = 2
LAST_POSITION = (1 << 44) - 1

Kind = Literal["parts", "journal"]
# No statement holds up another's write for long.
_AT_ONCE: dict[Kind, int] = {"parts": 4, "journal": 64}
# Set in the checksum of a compressed row, whose CRC also starts elsewhere, so that the bit is checked too.
_COMPRESSED = 1 << 32
# Only so much of a checkpoint is compressed: a large one would take seconds longer.
_COMPRESSED_BYTES = 16 << 20
_COMPRESSION_LEVEL = 4


def _checksum(content: bytes, compressed: bool) -> int:
    return zlib.crc32(content, 1) | _COMPRESSED if compressed else zlib.crc32(content)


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

    @property
    def unfinished(self) -> bool:
        """Whether it has a first checkpoint, but not the entry that makes that count."""
        return bool(self._parts) and not self._position

    def _tidy(self) -> None:  # noqa: B027
        """Runs after a checkpoint has deleted rows."""

    def read(self) -> Iterator[tuple[bool, bytes]]:
        for in_checkpoint, compressed, content in self.stored():
            yield in_checkpoint, zlib.decompress(content) if compressed else content

    def stored(self) -> Iterator[tuple[bool, bool, bytes]]:
        """Each row once it has passed its checksum: whether it is a part, whether compressed, its content."""
        for row in self._rows("parts", self._parts):
            yield True, *row
        for row in self._rows("journal", range(self._checkpointed + 1, self._position + 1)):
            yield False, *row

    def _rows(self, kind: Kind, positions: range) -> Iterator[tuple[bool, bytes]]:
        for start in range(0, len(positions), _AT_ONCE[kind]):
            some = positions[start : start + _AT_ONCE[kind]]
            rows = self._select(kind, some[0], some[-1])
            if len(rows) < len(some):
                raise damaged(self._label, f"rows of the {kind} of case base {self.name!r} are missing")
            for checksum, content in rows:
                compressed = isinstance(checksum, int) and checksum >= _COMPRESSED
                if not isinstance(content, bytes) or _checksum(content, compressed) != checksum:
                    raise damaged(
                        self._label, f"a row of the {kind} of case base {self.name!r} fails its checksum"
                    )
                yield compressed, content

    def append(self, entry: bytes) -> int:
        self._insert("journal", self._position + 1, zlib.crc32(entry), entry)
        self._position += 1
        return self._position

    def checkpoint(self, position: int, parts: Iterable[bytes]) -> None:
        # Each part is its own transaction, so that appends go on; they count once the switch names them.
        first = stop = self._parts.stop
        size = 0
        try:
            for part in parts:
                size += len(part)
                compressed = size <= _COMPRESSED_BYTES
                content = zlib.compress(part, _COMPRESSION_LEVEL) if compressed else part
                self._insert("parts", stop, _checksum(content, compressed), content)
                stop += 1
        except Exception:
            # If the disk is full, the journal needs their room.
            with suppress(Exception):
                self._delete("parts", first, LAST_POSITION)
                self._tidy()
            raise
        # Even if the outcome of the switch is unknown, a later checkpoint must not overwrite these.
        self._parts = range(first, stop)
        self._switch(self._parts, position, seal(self.name, self._parts, position))
        self._checkpointed = position
        self._delete("parts", 0, first - 1)
        self._delete("parts", stop, LAST_POSITION)
        self._delete("journal", 0, position)
        self._tidy()

    def _delete(self, kind: Kind, first: int, last: int) -> None:
        while self._delete_some(kind, first, last, _AT_ONCE[kind]) == _AT_ONCE[kind]:
            pass
