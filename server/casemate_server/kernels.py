"""The ways in which loops are compiled: by Numba, on first use, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from casemate_server import compile_notice

compile_notice.install()

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """For a function that makes arrays or lists."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def loop(function: F) -> F:
    """For a function that makes none. It counts no references, which would take most of its time."""
    return cast(F, numba.njit(**_OPTIONS, _nrt=False)(function))


def summing(function: F) -> F:
    """A `loop` whose sums may be taken in any order, and so several terms at a time."""
    return cast(F, numba.njit(**_OPTIONS, _nrt=False, fastmath={"reassoc", "contract"})(function))


def concurrent(function: F) -> F:
    """A `kernel` that lets other threads run, and whose sums may be taken in any order."""
    return cast(F, numba.njit(**_OPTIONS, nogil=True, fastmath={"reassoc", "contract"})(function))
