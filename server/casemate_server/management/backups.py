"""A backup: gzip over a heading and the entries that make up a state, each after its length."""

import gzip
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import IO

import msgspec

from casemate.errors import FailedPrecondition, InvalidArgument
from casemate_server.state.state import State

FORMAT_VERSION = 2
_MAGIC = b"Casemate backup\n"
_NUMBER = struct.Struct("<Q")
_READ_BYTES = 16 << 20


def write(file: IO[bytes], entries: Iterable[bytes]) -> None:
    with gzip.GzipFile("", "wb", 1, file, mtime=0) as stream:
        stream.write(_MAGIC + _NUMBER.pack(FORMAT_VERSION))
        for entry in entries:
            stream.write(_NUMBER.pack(len(entry)))
            stream.write(entry)


def read(file: IO[bytes]) -> State:
    """Reads to the end, where gzip's checksum is."""
    try:
        with gzip.GzipFile("", "rb", fileobj=file) as stream:
            if stream.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it does not start as one")
            [version] = _NUMBER.unpack(stream.read(_NUMBER.size))
            if version > FORMAT_VERSION:
                raise FailedPrecondition(
                    f"the backup has format {version}, from a newer release; this one reads up to"
                    f" {FORMAT_VERSION}. Upgrade Casemate"
                )
            start = stream.tell()
            # The checksum comes first, since a damaged entry could ask for any amount of memory.
            while stream.read(_READ_BYTES):
                pass
            stream.seek(start)
            return state_of(_entries(stream))
    except (OSError, EOFError, zlib.error, struct.error, msgspec.DecodeError, ValueError, TypeError) as error:
        raise InvalidArgument(f"this is not a whole Casemate backup: {error}") from None


def _entries(stream: gzip.GzipFile) -> Iterator[bytes]:
    while length := stream.read(_NUMBER.size):
        yield stream.read(*_NUMBER.unpack(length))


def state_of(entries: Iterable[bytes]) -> State:
    state = State()
    for entry in entries:
        state.apply(entry)
    return state
