"""Faults in a document, each with its place and cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, StringConstraints, TypeAdapter, ValidationError, model_validator

from casemate.errors import InvalidArgument
from casemate_server import limits
from casemate_server.names import quoted, unknown

T = TypeVar("T")
Place = tuple[str | int, ...]
Name = Annotated[str, StringConstraints(min_length=1, max_length=limits.NAME_LENGTH)]
STRICT = ConfigDict(
    extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, use_attribute_docstrings=True
)


class Model(BaseModel):
    """Part of a user's file. A key with nothing after it counts as left out."""

    model_config = STRICT | ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            key: value for key, value in given.items() if value is not None or key not in cls.model_fields
        }


class Fault(InvalidArgument):
    def __init__(self, place: Place, cause: str) -> None:
        self.place, self.cause = place, cause
        path = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part[: limits.NAME_LENGTH]}" for part in place
        )
        super().__init__(f"{path.removeprefix('.')}: {cause}" if place else cause)


@contextmanager
def at(*place: str | int) -> Iterator[None]:
    """Gives a place to the faults raised inside."""
    try:
        yield
    except Fault as fault:
        raise Fault(place + fault.place, fault.cause) from None
    except (ValueError, InvalidArgument) as error:
        raise Fault(place, str(error)) from None


def _listed(value: Any) -> Any:
    """NumPy's text is a subclass of str, and its arrays may hold text."""
    return value.tolist() if hasattr(value, "tolist") else None


_as_json = msgspec.json.Encoder(enc_hook=_listed).encode
_as_stored = msgspec.msgpack.Encoder(enc_hook=_listed).encode


def check_encodes(value: Any, stored: bool = False) -> None:
    """Python and JSON can hold half of a surrogate pair, which no store or reply can.

    What is `stored` as it was written cannot have a whole number past 64 bits either.
    """
    try:
        (_as_stored if stored else _as_json)(value)
        return
    except UnicodeEncodeError:
        cause = "it holds a lone surrogate, which is not Unicode text"
    except OverflowError:
        cause = "this whole number is too long; write it like 1e20, or in quotes"
    except (TypeError, ValueError, RecursionError):  # What reads it will say how it is malformed.
        return
    for key, inner in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        with at(key if isinstance(key, int) else str(key).encode(errors="backslashreplace").decode()):
            check_encodes(key, stored)
            check_encodes(inner, stored)
    raise Fault((), cause)


def validate(adapter: TypeAdapter[T], document: Any) -> T:
    """Checks `document` with pydantic, and raises its most telling fault."""
    try:
        return adapter.validate_python(document)
    except ValidationError as failure:
        # A misspelt key also shows as a missing one, but only the first can suggest a name.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place, kind = error["loc"], error["type"]
    if kind == "extra_forbidden":
        raise Fault(place, unknown("key", place[-1], _keys(adapter.json_schema(), place[:-1])))
    if kind == "missing":
        raise Fault(place, "this is required")
    if kind == "value_error":
        raise Fault(place, error["msg"].removeprefix("Value error, "))
    if kind == "recursion_loop":
        raise Fault(place[:4], "nested too deeply")
    expected = "Input should be a mapping" if kind in ("model_type", "dict_type") else error["msg"]
    raise Fault(place, f"{expected[0].lower()}{expected[1:]}, but found {quoted(error['input'])}")


def _keys(schema: dict[str, Any], place: Place) -> list[str]:
    """The keys that a JSON Schema allows at `place`."""

    def resolved(node: Any) -> Any:
        node = node.get("anyOf", [node])[0] if isinstance(node, dict) else {}
        return schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node

    node = resolved(schema)
    for part in place:
        inner = node.get("properties", {}).get(part) or node.get("items") or node.get("additionalProperties")
        node = resolved(inner)
    return list(node.get("properties", ()))
