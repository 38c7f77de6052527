"""Says once that Numba is compiling, since a first start would otherwise seem to hang."""

import logging
from typing import Any

from numba.core import event

from casemate_server import progress

log = logging.getLogger(__name__)


class _Notice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("casemate_server.")
        # A command on a terminal shows its own progress.
        if ours and not (self.said or progress.enabled()):
            self.said = True
            # A warning reaches standard error in a game that has not set up logging.
            log.warning(
                "Casemate is compiling its inner loops. Only the first run after an install waits for this",
                extra={"event": "compiling"},
            )

    def on_end(self, compilation: Any) -> None:
        pass


def install() -> None:
    """A loop that comes from the cache raises no such event."""
    event.register("numba:compile", _Notice())
