"""Records play in the trace format that `casemate learn` reads. It needs no server."""

import json
import os
import sys
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from casemate import values
from casemate.errors import FailedPrecondition, InvalidArgument

# A name, or a mapping of `goal` and `args`.
Goal = str | Mapping[str, Any]

# A POSIX lock keeps out only other processes.
_APPENDING = threading.Lock()


class TraceRecorder:
    """One match. It is added to the file when it ends, so no frame waits for the disk.

    Any number of recorders, in any processes, may share a file.

    with TraceRecorder("matches.jsonl") as trace:
        trace.observe(0, {"gold": 500, "barracks": 0})
        trace.act("build", {"building": "barracks"})
        trace.observe(40, {"gold": 100, "barracks": 1})
        trace.end(result=1)
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        # A path that cannot be written should fail now, and not after the match.
        self._path.parent.mkdir(parents=True, exist_ok=True)
        _append(self._path, b"")
        self._lines: list[dict[str, Any]] = []
        self._situation: Any = None
        self._time = float("-inf")
        self._ended = False

    def observe(self, time: float, situation: Mapping[str, Any]) -> None:
        """What the player sees. Call it as often as you like: only a change is written."""
        self._check_open()
        time, situation = _plain({"time": time})["time"], _plain(situation)
        if time < self._time:
            raise InvalidArgument(f"time: {time} is before {self._time}; use a new recorder for each match")
        self._time = time
        if situation != self._situation:
            self._situation = situation
            self._lines.append({"time": time, "situation": situation})

    def act(
        self,
        action: str,
        args: Mapping[str, Any] | None = None,
        *,
        goals: str | Iterable[Goal] = (),
        bind: Mapping[str, Any] | None = None,
    ) -> None:
        """What the player starts doing in the latest situation.

        `goals` are those that it is for. `bind` chooses arguments in another match, as in a step.
        """
        listed = [goals] if isinstance(goals, str | Mapping) else list(goals)
        given = {"action": action, "args": args, "bind": bind, "goals": listed}
        entry = _plain({key: value for key, value in given.items() if value})
        self._now().setdefault("actions", []).append(entry)

    def pursue(self, *goals: Goal) -> None:
        """The goals that the player is after from now on. Actions that name none of their own serve these."""
        entry = _plain({"goals": goals})
        if self._now().get("actions"):
            self._lines.append({"time": self._time})
        self._now().update(entry)

    def end(self, result: float | None = None) -> None:
        """Writes the match. `result` is its final reward, such as 1 for a win; None if there was none."""
        self._check_open()
        if self._lines:
            self._now().update(_plain({"result": result}))
            text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in self._lines)
            _append(self._path, text.encode())
        self._ended = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if not self._ended:
            self.end()

    def _now(self) -> dict[str, Any]:
        self._check_open()
        if not self._lines:
            raise FailedPrecondition("call observe() first: actions and goals need their situation")
        if self._lines[-1]["time"] != self._time:
            self._lines.append({"time": self._time})
        return self._lines[-1]

    def _check_open(self) -> None:
        if self._ended:
            raise FailedPrecondition("this match has ended; use a new recorder for each match")


def _append(path: Path, data: bytes) -> None:
    """Under a lock on the file, which the Java recorder takes too."""
    with _APPENDING, path.open("ab") as file:
        if sys.platform == "win32":
            import msvcrt

            file.seek(0)
            msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
        else:
            import fcntl

            fcntl.lockf(file, fcntl.LOCK_EX)
        # Closing the file flushes it, and then releases the lock.
        file.write(data)


def _plain(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A copy that holds what the server would be sent. NaN is refused here, while the match can be saved."""
    from casemate import wire

    codec = wire.method("RetrieveCase")
    fields = values.record("situation", fields)
    try:
        copy = codec.decode_request(codec.encode_request({"situation": fields})).get("situation", {})
    except InvalidArgument as error:
        raise InvalidArgument(str(error).removeprefix("situation.")) from None
    for name, value in copy.items():
        try:
            json.dumps(value, allow_nan=False)
        except ValueError:
            raise InvalidArgument(f"{name}: expected finite numbers, but found {value!r}") from None
    return {name: copy[name] for name in fields}
