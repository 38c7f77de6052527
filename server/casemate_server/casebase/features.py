"""The protocols of a measure. Plug-ins and every layer import them, so this module imports no other."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# What a measure makes of a value: a number, several, a symbol, or several.
Value = Any
Values = dict[str, Value]


class Measure(Protocol):
    """A feature's type: a dataclass whose fields are the feature's options in the file.

    Left at `parse`, values are symbols that are equal or not. `Numeric` makes them numbers that
    differ linearly, and `Comparing` replaces either rule.
    """

    def parse(self, value: Any, /) -> Value:
        """Text or a tuple of texts; if `Numeric`, a float or a tuple of floats. Raises ValueError."""


@runtime_checkable
class Numeric(Protocol):
    @property
    def bounds(self) -> Sequence[tuple[float, float]]:
        """The usual range of each number in a value."""

    def show(self, value: Value, /) -> Any:
        """The plain value that parses to this one."""


@runtime_checkable
class Comparing(Protocol):
    def compare(self, query: Value, column: Any, /) -> Floats:
        """Similarities from 0 to 1. `column` is a list of symbols, or an array with a row per value."""


@runtime_checkable
class Nested(Protocol):
    def lineage(self, value: Value, /) -> tuple[str, ...]:
        """A symbol and the kinds that it belongs to, so that what is learned carries over among them."""


@runtime_checkable
class Matching(Protocol):
    def matches(self, value: Value, wanted: Value, /) -> bool:
        """Whether a condition that asks for `wanted` holds. Without this, the two must be equal."""
