"""A backup file: a ZIP archive with one member for each case base, named after it."""

import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

from casemate.errors import InvalidArgument

_SUFFIX = ".casemate"
# The record that ends an archive, up to its count of members. A comment of up to 64 KiB may follow it.
_END_SIGNATURE, _END = b"PK\5\6", struct.Struct("<10xH")
_END_BYTES = 22 + 0xFFFF
_READ_BYTES = 1 << 20


def member_name(case_base: str) -> str:
    return quote(case_base, safe="") + _SUFFIX


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]]:
    """The archive and its members by case base, once all of it has been read and found whole."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            members = _verified(archive, file)
        # A damaged header can name any method, offset or encoding, and each fails in its own way.
        except Exception as error:
            raise InvalidArgument(
                f"{path} is not a whole Casemate backup: {str(error) or 'it ends early'}"
            ) from None
        with archive:
            yield archive, members


def _verified(archive: zipfile.ZipFile, file: IO[bytes]) -> dict[str, zipfile.ZipInfo]:
    listed = archive.infolist()
    # `zipfile` ignores this count, and a damaged length in the directory can hide the members after it.
    file.seek(max(file.seek(0, 2) - _END_BYTES, 0))
    tail = file.read()
    [count] = _END.unpack_from(tail, tail.rindex(_END_SIGNATURE))
    if count != min(len(listed), 0xFFFF):
        raise ValueError(f"its directory lists {len(listed)} of {count} members")
    for member in listed:
        with archive.open(member) as content:
            while content.read(_READ_BYTES):
                pass
    # macOS adds members of its own to an archive that is packed again.
    ours = [each for each in listed if each.filename.endswith(_SUFFIX) and "__MACOSX/" not in each.filename]
    if not ours:
        raise ValueError("it holds no case base")
    return {unquote(each.filename.rpartition("/")[2].removesuffix(_SUFFIX)): each for each in ours}
