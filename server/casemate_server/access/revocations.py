"""The players whose tokens have been revoked, and when. No name is kept, only its digest."""

import hashlib
import os
from pathlib import Path
from typing import Protocol

import msgspec
from filelock import FileLock

from casemate.errors import FailedPrecondition

FILE = "revocations.json"


class Revocations(Protocol):
    """A data folder's file, or a store that replicas share."""

    def revocations(self) -> dict[str, float]:
        """By the digest of a profile's name, the Unix time of its latest revocation."""

    def revoke(self, digest: str, at: float) -> None: ...


def digest_of(profile: str) -> str:
    return hashlib.sha256(profile.encode(errors="surrogatepass")).hexdigest()


class RevocationFile:
    def __init__(self, data: Path) -> None:
        self._path = data / FILE

    def revocations(self) -> dict[str, float]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, float])
        except FileNotFoundError:
            return {}
        except (OSError, msgspec.DecodeError) as error:
            raise FailedPrecondition(f"{self._path} cannot be read: {error}") from None

    def revoke(self, digest: str, at: float) -> None:
        draft = self._path.with_suffix(".new")
        with FileLock(self._path.with_suffix(".lock")):
            revoked = self.revocations() | {digest: at}
            with draft.open("wb") as file:
                file.write(msgspec.json.encode(revoked))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
