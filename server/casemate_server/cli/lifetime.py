"""When a server should stop: at a signal, or when the program that started it has gone."""

import os
import signal
import sys
import threading
import time
from pathlib import PurePath

import psutil

# SIGBREAK is Ctrl-Break, the one signal that a parent on Windows can send to a single child.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
_POLL_SECONDS = 0.1

# These start the server as their child and wait for it, so they outlive the game that started them.
_LAUNCHERS = {"casemate", "py", "pyw", "uv", "uvx"}
if sys.platform == "win32":
    # A virtual environment's interpreter is one too.
    _LAUNCHERS |= {"python", "pythonw"}


def _is_launcher(process: psutil.Process, arguments: list[str]) -> bool:
    try:
        named = PurePath(process.name().lower()).stem in _LAUNCHERS
        return named and process.cmdline()[-len(arguments) :] == arguments
    except psutil.AccessDenied:
        return False


def _adopted(child: psutil.Process, parent: psutil.Process) -> bool:
    """POSIX gives an orphan to init or to a service manager, which is in another session than the game."""
    if sys.platform == "win32" or os.getsid(parent.pid) == (session := os.getsid(child.pid)):
        return False
    return session != child.pid or parent.pid == 1 or parent.name() == "systemd"


def _ancestors() -> list[psutil.Process] | None:
    """The launchers above this process, and then the game. None if the game has gone already."""
    found, child = [], psutil.Process()
    try:
        # A parent outside this container has the number 0, and cannot be watched.
        while child.ppid():
            if (parent := child.parent()) is None or _adopted(child, parent):
                return None
            found.append(child := parent)
            if not _is_launcher(parent, sys.argv[1:]):
                break
    except (psutil.NoSuchProcess, ProcessLookupError):
        return None
    return found


def _running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and not (psutil.POSIX and process.status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


class Lifetime:
    """Watches from the moment that it is made, so that nothing is missed during start-up."""

    def __init__(self, with_parent: bool) -> None:
        self._serving = self._ending = False
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)
        if with_parent:
            threading.Thread(target=self._watch, args=(_ancestors(),), name="parent", daemon=True).start()

    def _watch(self, ancestors: list[psutil.Process] | None) -> None:
        while ancestors is not None and all(map(_running, ancestors)):
            time.sleep(_POLL_SECONDS)
        self._ending = True
        if not self._serving:
            # Loading may hold the data folder for minutes. No call is under way, and a store survives a kill.
            os._exit(0)

    def _on_signal(self, number: int, frame: object) -> None:
        self._ending = True
        # Someone who presses Ctrl-C again will not wait. Nothing acknowledged is lost by that.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def wait(self) -> None:
        self._serving = True
        # Polled, because on Windows no signal interrupts a wait on a lock.
        while not self._ending:
            time.sleep(_POLL_SECONDS)
