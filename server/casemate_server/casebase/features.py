"""Features, the measures that compare their values, and reading a situation."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Annotated, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, TypeAdapter

from casemate_server import plugins
from casemate_server.casebase.validation import Fault, Model, at, validate
from casemate_server.names import unknown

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
class Matching(Protocol):
    def matches(self, value: Value, wanted: Value, /) -> bool:
        """Whether a condition that asks for `wanted` holds. Without this, the two must be equal."""


@cache
def options_of(measure_type: str) -> TypeAdapter[Measure]:
    return TypeAdapter(plugins.find("measure", measure_type))


class Feature(Model):
    """Something that a game can say about a situation. Further keys are options of its type."""

    model_config = ConfigDict(extra="allow")

    type: str
    """number, symbol, boolean, levels, table, taxonomy, set, position, or a plug-in's name."""
    weight: Annotated[float, Field(ge=0, le=1e9)] = 1.0
    """Its share in similarity."""
    default: Any = None
    """Stands in when a situation leaves the feature out."""
    deep: bool = False
    """Costly for the game to compute, so it is asked for only when it could change a choice."""
    description: str = ""

    @cached_property
    def measure(self) -> Measure:
        with at("type"):
            adapter = options_of(self.type)
        known = [field.name for field in dataclasses.fields(plugins.find("measure", self.type))]
        options = self.model_extra or {}
        for key in options:
            if key not in known:
                raise Fault((key,), unknown("key", key, [*known, *Feature.model_fields]))
        return validate(adapter, options)


class Reader:
    """Turns a situation as it was sent into parsed values, defaults included."""

    def __init__(self, features: Mapping[str, Feature]) -> None:
        self._parsers = {}
        self._numbers = {name for name, feature in features.items() if feature.type == "number"}
        self.defaults: Values = {}
        for name, feature in features.items():
            with at(name):
                self._parsers[name] = feature.measure.parse
            if feature.default is not None:
                with at(name, "default"):
                    self.defaults[name] = feature.measure.parse(feature.default)

    def read(self, situation: Mapping[str, Any]) -> Values:
        values = self.defaults.copy()
        parsers, numbers = self._parsers, self._numbers
        for name, value in situation.items():
            # Most values are numbers that parsing would leave as they are: finite, and not -0.
            if type(value) is float and name in numbers and value and value - value == 0.0:
                values[name] = value
                continue
            parse = parsers.get(name)
            if parse is None:
                raise Fault(("situation",), unknown("feature", name, parsers))
            if value is not None:
                try:
                    values[name] = parse(value)
                except ValueError as error:
                    raise Fault(("situation", name), str(error)) from None
        return values
