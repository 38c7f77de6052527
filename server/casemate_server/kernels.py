"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compiles with Numba on first use, and caches the result on disk."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))
