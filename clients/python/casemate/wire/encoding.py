"""Plain values to protobuf bytes. The runtime builds and serializes the message.

This checks the values first, since the runtime's errors do not say where a bad one is, and since it would
take text as a list of letters.
"""

import base64
import operator
import reprlib
from collections.abc import Callable, Iterable
from decimal import Decimal
from difflib import get_close_matches
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import EncodeError
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.struct_pb2 import ListValue

from casemate import values
from casemate.errors import InvalidArgument
from casemate.operations import Plain
from casemate.wire.decoding import is_map

# Gives a value as a message's constructor takes it, or raises `_Misfit` or `_UNFIT`.
Check = Callable[[Any], Any]

_INTEGERS = {
    Field.TYPE_INT32: range(-(2**31), 2**31),
    Field.TYPE_UINT32: range(2**32),
    Field.TYPE_INT64: range(-(2**63), 2**63),
    Field.TYPE_UINT64: range(2**64),
}
# What Python raises on a value of the wrong type or size.
_UNFIT = (TypeError, ValueError, AttributeError, LookupError, ArithmeticError)
_STRUCT, _VALUE = "google.protobuf.Struct", "google.protobuf.Value"


class _Misfit(Exception):
    """Gathers the path to a bad value on its way out, so that good values pay nothing for it."""

    def __init__(self, cause: str, path: str = "") -> None:
        self.cause, self.path = cause, path

    def under(self, step: str) -> "_Misfit":
        return _Misfit(self.cause, step + self.path)


def _expected(kind: str, value: Any) -> _Misfit:
    return _Misfit(f"expected {kind}, got {reprlib.repr(value)}")


def suggestion(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(known)
    nearest = get_close_matches(str(name)[:200], names, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else f"; known: {', '.join(names) or 'none'}"


def encoder(descriptor: Descriptor, *, json: bool = False) -> Callable[[Plain], bytes]:
    """With `json`, also takes what ProtoJSON allows: lowerCamelCase names and quoted numbers."""
    message_class, check = GetMessageClass(descriptor), _message_check(descriptor, json)

    def encode(plain: Plain) -> bytes:
        try:
            return message_class(**check(plain)).SerializeToString()
        except _Misfit as misfit:
            raise InvalidArgument(f"{misfit.path.lstrip('.') or descriptor.name}: {misfit.cause}") from None
        except (RecursionError, EncodeError):
            raise InvalidArgument(f"{descriptor.name}: values are nested too deeply") from None

    return encode


def _text(value: Any) -> Any:
    if not str.isascii(value):
        value.encode()  # a lone surrogate has no UTF-8
    return value


def _value(value: Any, depth: int) -> Any:
    """A google.protobuf.Value."""
    if depth > 100:  # the runtime's own limit
        raise RecursionError
    try:
        if isinstance(value, str):
            return _text(value)
        if value is None or isinstance(value, (bool, float)):
            return value
        if isinstance(value, int):
            return float(value)
        if isinstance(value, list):
            return [_value(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return _struct(value, depth + 1)
        if (simple := values.plain(value)) is not value:
            return _value(simple, depth)
    except _UNFIT:
        pass
    raise _expected("a number, text, boolean, list or mapping", value)


def _struct(fields: Any, depth: int = 0) -> Plain:
    checked = {}
    for key, value in fields.items():
        try:
            checked[_text(key)] = value if type(value) is float else _value(value, depth)
        except _Misfit as misfit:
            raise misfit.under(f".{key}") from None
        except _UNFIT:
            raise _expected("text as a key", key) from None
    return checked


def _value_message(value: Any) -> Any:
    """A constructor takes a dict for a Struct, but only a message for a Value."""
    holder = ListValue()
    holder.append(_value(value, 0))
    return holder.values[0]


@cache
def _message_check(descriptor: Descriptor, json: bool) -> Check:
    if descriptor.full_name == _STRUCT:
        return _struct
    if descriptor.full_name == _VALUE:
        return _value_message
    fields = {field.name: field for field in descriptor.fields}
    if json:
        fields |= {field.json_name: field for field in descriptor.fields}
    # Fields of which a request may set only one: a oneof's members, or one field's two spellings.
    groups = {name: (field.containing_oneof or field).full_name for name, field in fields.items()}
    exclusive = len(set(groups.values())) < len(groups)
    # Filled on first use, so that a message may contain itself.
    checks: dict[str, tuple[str, Check]] = {}

    def check_for(name: str) -> tuple[str, Check]:
        if name not in fields:
            raise _Misfit(f"unknown field{suggestion(name, fields)}")
        return checks.setdefault(name, (fields[name].name, _field_check(fields[name], json)))

    def check(plain: Any) -> Plain:
        if not isinstance(plain, dict):
            raise _expected("an object", plain)
        checked = {}
        for name, value in plain.items():
            try:
                proto_name, field_check = checks.get(name) or check_for(name)
                if value is not None:
                    checked[proto_name] = field_check(value)
            except _Misfit as misfit:
                raise misfit.under(f".{name}") from None
            except _UNFIT:
                raise _expected(_item_check(fields[name], json)[0], value).under(f".{name}") from None
        if exclusive and len(plain) > 1:
            _refuse_rivals([name for name, value in plain.items() if value is not None], groups)
        return checked

    return check


def _refuse_rivals(names: list[str], groups: dict[str, str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (rival := first.setdefault(groups[name], name)) != name:
            raise _Misfit(f"send either {rival} or {name}, not both")


def _field_check(field: Field, json: bool) -> Check:
    kind, item = _item_check(field, json)
    if not field.is_repeated:
        return item
    mapping = is_map(field)

    def check(many: Any) -> Any:
        if not isinstance(many, dict if mapping else (list, tuple)):
            raise _expected("an object" if mapping else "a list", many)
        checked = []
        for place, value in many.items() if isinstance(many, dict) else enumerate(many):
            try:
                checked.append(item({"key": place, "value": value} if mapping else value))
            except _Misfit as misfit:
                raise misfit.under(f"[{place!r}]") from None
            except _UNFIT:
                raise _expected(kind, value).under(f"[{place!r}]") from None
        return {entry["key"]: entry["value"] for entry in checked if "value" in entry} if mapping else checked

    return check


def _item_check(field: Field, json: bool) -> tuple[str, Check]:
    """What a field takes, in words, and its check."""
    if field.message_type is not None:
        return "an object", _message_check(field.message_type, json)
    if field.enum_type is not None:
        codes: dict[Any, int] = {each.name: each.number for each in field.enum_type.values}
        kind = f"one of {', '.join(codes)}"
        codes |= {each.number: each.number for each in field.enum_type.values}
        return kind, lambda value: codes[_no_boolean(value)]
    if field.type in _INTEGERS:
        span, integer = _INTEGERS[field.type], _json_integer if json else operator.index
        return f"a whole number from {span[0]} to {span[-1]}", lambda value: span[span.index(integer(value))]
    if field.type == Field.TYPE_DOUBLE:
        return "a number", (
            lambda value: float(_no_boolean(value))
        ) if json else lambda value: value.__float__()
    if field.type == Field.TYPE_BOOL:
        return "true or false", {False: False, True: True}.__getitem__
    if field.type == Field.TYPE_STRING:
        return "text", _text
    if field.type == Field.TYPE_BYTES:
        return "bytes", _json_bytes if json else bytes.__bytes__
    raise NotImplementedError(f"{field.full_name} has a type that the codec does not know")


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise TypeError
    return value


def _json_integer(value: Any) -> int:
    """Engines whose numbers are all floats send 3.0, and ProtoJSON also allows "1e2"."""
    number = Decimal(str(value))
    if not abs(number) <= 2**64 or number != int(number):
        raise ValueError
    return int(number)


def _json_bytes(text: str) -> bytes:
    """ProtoJSON allows either alphabet, with or without padding."""
    bare = text.rstrip("=")
    return base64.b64decode(bare + "=" * (-len(bare) % 4), altchars=b"-_", validate=True)
