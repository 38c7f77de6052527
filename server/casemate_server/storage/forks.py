"""A store belongs to the process that opened it. A forked child must leave its files alone."""

import ctypes
import os

from casemate.errors import FailedPrecondition


class ForkGuard:
    def __init__(self, has_store: bool) -> None:
        self._opener = os.getpid() if has_store else None

    @property
    def in_child(self) -> bool:
        return self._opener is not None and self._opener != os.getpid()

    def check(self) -> None:
        """Comes before any lock, since the fork may have copied one while it was held."""
        if self.in_child:
            raise FailedPrecondition(
                "this planner's data folder was opened before the process forked, and only that process can"
                " use it. To share it among workers, run `casemate serve` and call `casemate.connect` in each"
            )


def never_finalize(resource: object) -> None:
    """Keeps an object alive even through the interpreter's exit."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(resource))
