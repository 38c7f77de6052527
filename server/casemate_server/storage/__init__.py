"""Stores keep each case base as a checkpoint and a journal of entries that they do not look into."""

import os
from collections.abc import Iterable, Iterator
from typing import Protocol

from casemate_server import plugins


class Journal(Protocol):
    """One case base in a store. `checkpoint` runs on another thread than `append`, at the same time."""

    def read(self) -> Iterator[tuple[bool, bytes]]:
        """The checkpoint's parts, marked True, then the entries after it, in order."""

    def append(self, entry: bytes) -> int:
        """Returns the entry's position once it would survive a crash."""

    def checkpoint(self, position: int, parts: Iterable[bytes]) -> None:
        """Replaces the last checkpoint and the entries up to `position`, all or nothing.

        Taking the next part may call `append`.
        """


class Store(Protocol):
    """Made from one argument: its folder, or a URL whose scheme is the store's registered name.

    One that people can copy has `home`: a text that differs for a copy, so that a merge tells them apart.
    """

    def names(self) -> list[str]:
        """The case bases that have something stored."""

    def claim(self, name: str) -> Journal:
        """Becomes the one writer of a case base. A journal claimed earlier can no longer write."""

    def delete(self, name: str) -> None: ...

    def close(self) -> None: ...


def open_store(location: str | os.PathLike[str] | None) -> Store | None:
    """The store in a folder or at a URL. None keeps everything in memory."""
    if location is None:
        return None
    scheme, is_url, _ = os.fspath(location).partition("://")
    store: Store = plugins.find("store", scheme if is_url else "sqlite")(os.fspath(location))
    return store
