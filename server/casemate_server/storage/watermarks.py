"""A file beside a SQLite store that says how far each case base has come.

SQLite takes a missing or damaged write-ahead log for a torn write, and goes on without those commits.
A mark is written after its commit, and never synced, so it may lag behind the store but cannot lead it.
"""

import struct
import zlib
from contextlib import suppress
from pathlib import Path

from casemate_server.storage.rows import Kind

# The mark of a case base that was deleted, which no position reaches.
DELETED = 1 << 62

_KINDS: tuple[Kind, ...] = ("journal", "parts")
# A position and its checksum, for each case base's number and each kind of row.
_SLOT = struct.Struct("<QQ")


def _checksum(slot: int, position: int) -> int:
    return zlib.crc32(_SLOT.pack(slot, position))


def read(path: Path) -> dict[tuple[int, Kind], int]:
    """The last position, by a case base's number and the kind of row. A torn slot says nothing."""
    content = path.read_bytes() if path.exists() else b""
    slots = _SLOT.iter_unpack(content[: len(content) - len(content) % _SLOT.size])
    return {
        (slot // 2, _KINDS[slot % 2]): position
        for slot, (position, checksum) in enumerate(slots)
        if position and checksum == _checksum(slot, position)
    }


class Watermarks:
    def __init__(self, path: Path) -> None:
        path.touch()
        self._file = path.open("r+b", buffering=0)

    def set(self, number: int, kind: Kind, position: int) -> None:
        slot = 2 * number + _KINDS.index(kind)
        # The commit stands even if the disk has no room for its mark.
        with suppress(OSError):
            self._file.seek(slot * _SLOT.size)
            self._file.write(_SLOT.pack(position, _checksum(slot, position)))

    def close(self) -> None:
        self._file.close()
