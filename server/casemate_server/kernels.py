"""How inner loops are compiled: by Numba, on first use, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from casemate_server import compile_notice

compile_notice.install()

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """For the work of one call. It keeps the GIL, which would take longer to get back than the work does."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))


def concurrent(function: F) -> F:
    """For the work of a fit. It lets other threads run, and its sums may be taken in any order."""
    fastmath = {"reassoc", "contract"}
    return cast(F, numba.njit(cache=True, error_model="numpy", nogil=True, fastmath=fastmath)(function))
