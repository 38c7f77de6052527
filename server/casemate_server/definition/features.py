"""Features, and reading a situation."""

import dataclasses
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter

from casemate_server import plugins
from casemate_server.casebase.features import Measure, Values
from casemate_server.definition.validation import Fault, Model, Place, at, validate
from casemate_server.names import unknown


@cache
def options_of(measure_type: str) -> TypeAdapter[Measure]:
    return TypeAdapter(plugins.find("measure", measure_type))


class Feature(Model):
    """Something that a game can say about a situation. Further keys are options of its type."""

    model_config = ConfigDict(extra="allow")

    type: str
    """number, symbol, boolean, levels, table, taxonomy, set, position, vector, or a plug-in's name."""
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

    def also_accepting(self, symbols: Collection[str]) -> "Feature":
        """A copy whose `values` or `tree` has these symbols too."""
        document, measure = self.model_dump(exclude_unset=True), self.measure
        missing = [symbol for symbol in sorted(symbols) if not accepts(measure, symbol)]
        if "tree" in document:
            document["tree"] = document["tree"] | dict.fromkeys(missing)
        elif document.get("values"):
            document["values"] = [*document["values"], *missing]
        return Feature(**document)


def accepts(measure: Measure, value: Any) -> bool:
    try:
        measure.parse(value)
    except ValueError:
        return False
    return True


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
        return self.read_into(self.defaults.copy(), situation, ("situation",))

    def read_into(self, values: Values, situation: Mapping[str, Any], place: Place) -> Values:
        """`place` is where a fault is said to be."""
        parsers, numbers = self._parsers, self._numbers
        for name, value in situation.items():
            # Most values are numbers that parsing would leave as they are: finite, and not -0.
            if type(value) is float and name in numbers and value and value - value == 0.0:
                values[name] = value
                continue
            parse = parsers.get(name)
            if parse is None:
                raise Fault(place, unknown("feature", name, parsers))
            if value is not None:
                try:
                    values[name] = parse(value)
                except ValueError as error:
                    raise Fault((*place, name), str(error)) from None
        return values
