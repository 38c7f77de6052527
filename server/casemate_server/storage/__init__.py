"""Stores keep each case base as a checkpoint and a journal of entries that they do not look into."""

import os
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Protocol

from casemate.errors import FailedPrecondition, Unavailable
from casemate_server import plugins


class OwnedElsewhere(Unavailable):
    """Another replica owns the case base, so the call did not run. One that is starting has no address."""

    def __init__(self, case_base: str, address: str) -> None:
        super().__init__(
            f"case base {case_base!r} is in use by another server{address and f', at {address}'}"
        )
        self.case_base, self.address = case_base, address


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

    One whose files keep deleted rows has `scrub()`, which erases them.
    """

    def names(self) -> list[str]:
        """The case bases that have something stored."""

    def claim(self, name: str) -> Journal:
        """Becomes the one writer of a case base. A journal claimed earlier can no longer write."""

    def delete(self, name: str) -> None: ...

    def close(self) -> None: ...


class SharedStore(Store):
    """A store for several replicas. `claim` and `delete` raise OwnedElsewhere too."""

    def writable(self) -> bool:
        """Whether it has just been taking writes. Health checks ask, so this never waits."""
        return True

    def revocations(self) -> dict[str, float]:
        """By the digest of a profile's name, the Unix time at which its tokens were last revoked."""
        return {}

    def revoke(self, digest: str, at: float) -> None:
        raise FailedPrecondition("this kind of store keeps no revocations")

    @abstractmethod
    def announce(self, address: str) -> None:
        """Says where the others reach this replica."""

    @abstractmethod
    def hold(self, name: str) -> None:
        """Becomes or stays the owner, or raises OwnedElsewhere. An owner's journal stays good."""

    @abstractmethod
    def seize(self, name: str) -> None:
        """As `hold`, but takes the case base from an owner that is serving, which may take seconds."""

    @abstractmethod
    def release(self, name: str, yielding: bool = False) -> None:
        """Stops being the owner, and if `yielding`, leaves the others time to take over."""

    @abstractmethod
    def holds(self, journal: Journal) -> bool:
        """Whether it is certain that nobody else has written since the journal was claimed."""

    @abstractmethod
    def edition(self, name: str) -> str:
        """What an owner last set, or "". It tells a replica that starts whether its file is news."""

    @abstractmethod
    def set_edition(self, name: str, edition: str) -> None: ...


def scrub(store: Store | None) -> None:
    """Erases from a store's files what has been deleted from it, if it is able to."""
    if erase := getattr(store, "scrub", None):
        erase()


def open_store(location: str | os.PathLike[str] | None) -> Store | None:
    """The store in a folder or at a URL. None keeps everything in memory."""
    if location is None:
        return None
    scheme, is_url, _ = os.fspath(location).partition("://")
    store: Store = plugins.find("store", scheme if is_url else "sqlite")(os.fspath(location))
    return store
