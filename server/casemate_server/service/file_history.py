"""Decides whether the file that a server starts with is a change, or has been overtaken by a later one."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from casemate.errors import CasemateError
from casemate_server.definition.definition import Definition
from casemate_server.formats import files
from casemate_server.planner import seeds
from casemate_server.state.state import State

_REMEMBERED_FILES = 32
# A file's time can lag behind the clock by this much.
_CLOCK_TICK_SECONDS = 2.0


class FileHistory(msgspec.Struct, frozen=True):
    # The definition hashes of the files that were applied, the latest last, and when that one was.
    applied: tuple[str, ...] = ()
    applied_at: float = 0.0
    # Whether an update or a restore has come since.
    overtaken: bool = False

    def with_file(self, definition_hash: str) -> "FileHistory":
        if self.is_current(definition_hash):
            return self
        earlier = [each for each in self.applied if each != definition_hash]
        return FileHistory((*earlier, definition_hash)[-_REMEMBERED_FILES:], time.time())

    def with_change(self, path: Path | None, definition_hash: str = "") -> "FileHistory":
        """After an update to that definition, or a restore. Either overtakes the file as it is by now."""
        if not self.applied:
            return self
        history = self
        with suppress(OSError, CasemateError):  # A file that cannot be served is overtaken by nothing.
            if path is not None and path.stat().st_mtime > self.applied_at - _CLOCK_TICK_SECONDS:
                history = self.with_file(hash_of(files.load(path)))
        return replace(history, overtaken=history.applied[-1] != definition_hash)

    def is_current(self, definition_hash: str) -> bool:
        return not self.overtaken and self.applied[-1:] == (definition_hash,)

    def supersedes(self, definition_hash: str, path: Path | None, among_replicas: bool) -> bool:
        """Whether the stored definition is a later change than this file."""
        if self.applied[-1:] == (definition_hash,):
            return self.overtaken
        # A replica may still have an earlier file. One that was written since is a deliberate return to it.
        earlier = among_replicas and definition_hash in self.applied
        return earlier and (path is None or path.stat().st_mtime <= self.applied_at)


def hash_of(definition: Definition) -> str:
    content = definition.document(), seeds.fingerprint(definition)
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:32]


def stored(state: State) -> FileHistory:
    history: FileHistory = state.records("file history", FileHistory).get("", FileHistory())
    return history


def store(state: State, history: FileHistory) -> None:
    if history != stored(state):
        state.records("file history", FileHistory).put("", history)
