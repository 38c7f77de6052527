"""When a server should stop: at a signal, or when the program that started it has gone."""

import os
import signal
import sys
import time
from collections.abc import Callable

# SIGBREAK is Ctrl-Break, the one signal that a parent on Windows can send to a single child.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]

if sys.platform == "win32":

    def _watch_parent() -> Callable[[], bool]:
        import psutil

        # casemate.exe and a virtual environment's python.exe are launchers, which outlive the game.
        launchers = {os.path.normcase(sys.executable), os.path.normcase(sys.argv[0])}
        for parent in psutil.Process().parents():
            program = os.path.normcase(parent.exe())
            ours = {program, program.removesuffix(".exe")} & launchers
            if not (ours and "serve" in parent.cmdline()):
                return lambda: not parent.is_running()
        return lambda: True

else:

    def _watch_parent() -> Callable[[], bool]:
        parent = os.getppid()
        return lambda: os.getppid() != parent


class Lifetime:
    """Watches from the moment that it is made, so that a signal during start-up is not lost."""

    def __init__(self, with_parent: bool) -> None:
        self._orphaned = _watch_parent() if with_parent else lambda: False
        self._signalled = False
        for number in _SIGNALS:
            signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, frame: object) -> None:
        self._signalled = True
        # Someone who presses Ctrl-C again will not wait. Nothing acknowledged is lost by that.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def wait(self) -> None:
        # Polled, because on Windows no signal interrupts a wait on a lock.
        while not (self._signalled or self._orphaned()):
            time.sleep(0.1)
