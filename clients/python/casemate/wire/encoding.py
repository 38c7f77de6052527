"""Plain values to protobuf bytes, refusing by name whatever does not fit the schema.

This writes the wire format itself: that is quicker than building messages, and the runtime's errors
do not say where a bad value is. The tests hold it to the runtime's own result.
"""

import base64
import operator
import reprlib
import struct
from collections.abc import Callable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from difflib import get_close_matches
from functools import cache, lru_cache, partial
from numbers import Real
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor import FieldDescriptor as Field

from casemate.errors import InvalidArgument
from casemate.operations import Plain
from casemate.wire.decoding import is_map

Writer = Callable[[Any], bytes]

_VARINT, _FIXED64, _SIZED = 0, 1, 2
_INTEGERS = {
    Field.TYPE_INT32: range(-(2**31), 2**31),
    Field.TYPE_UINT32: range(2**32),
    Field.TYPE_INT64: range(-(2**63), 2**63),
    Field.TYPE_UINT64: range(2**64),
}
_ONE_BYTE = [bytes([number]) for number in range(128)]
_CONTINUED = [bytes([number | 128]) for number in range(128)]
_double = struct.Struct("<d").pack
# What Python raises on a value of the wrong type or size.
_UNFIT = (TypeError, ValueError, AttributeError, LookupError, OverflowError, struct.error)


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
    write = _message_writer(descriptor, json)

    def encode(plain: Plain) -> bytes:
        try:
            return write(plain)
        except _Misfit as misfit:
            raise InvalidArgument(f"{misfit.path.lstrip('.') or descriptor.name}: {misfit.cause}") from None
        except RecursionError:
            raise InvalidArgument(f"{descriptor.name}: values are nested too deeply") from None

    return encode


def _varint(number: int) -> bytes:
    if number < 128:
        return _ONE_BYTE[number]
    return _CONTINUED[number & 127] + _varint(number >> 7)


def _sized(tag: bytes, data: bytes) -> bytes:
    size = len(data)
    return tag + (_ONE_BYTE[size] if size < 128 else _varint(size)) + data


def _value(value: Any) -> bytes:
    """A google.protobuf.Value."""
    try:
        if isinstance(value, str):
            return _sized(b"\x1a", value.encode())
        if isinstance(value, bool):
            return b"\x20\x01" if value else b"\x20\x00"
        if value is None:
            return b"\x08\x00"
        if isinstance(value, (list, tuple)):
            return _sized(b"\x32", _list(value))
        if isinstance(value, (dict, Mapping)):
            return _sized(b"\x2a", _struct(value))
        if isinstance(value, (int, float, Real)):
            return b"\x11" + _double(value)
        if isinstance(value, AbstractSet):
            return _value(sorted(value, key=repr))
        return _value(value.tolist())  # NumPy's booleans and arrays
    except _UNFIT:
        raise _expected("a number, text, boolean, list or mapping", value) from None


def _list(values: Any) -> bytes:
    return b"".join([_sized(b"\n", _value(value)) for value in values])


def _entry(key: Any, value: bytes) -> bytes:
    try:
        return _sized(b"\n", _sized(b"\n", key.encode()) + _sized(b"\x12", value))
    except _UNFIT:
        raise _expected("text as a key", key) from None


@lru_cache(maxsize=4096)
def _number_prefix(key: Any) -> bytes:
    """All of a number's entry but its eight bytes. Games send the same features in every call."""
    return _entry(key, _value(0))[:-8]


def _struct(values: Any) -> bytes:
    parts = []
    for key, value in values.items():
        kind = type(value)
        if (kind is float or (kind is int and value.bit_length() < 64)) and len(key) < 128:
            parts.append(_number_prefix(key) + _double(value))
            continue
        try:
            parts.append(_entry(key, _value(value)))
        except _Misfit as misfit:
            raise misfit.under(f".{key}") from None
    return b"".join(parts)


_FREE_FORM: dict[str, Writer] = {
    "google.protobuf.Struct": _struct,
    "google.protobuf.Value": _value,
    "google.protobuf.ListValue": _list,
}


@cache
def _message_writer(descriptor: Descriptor, json: bool) -> Writer:
    if descriptor.full_name in _FREE_FORM:
        return _FREE_FORM[descriptor.full_name]
    fields = {field.name: field for field in descriptor.fields}
    if json:
        fields |= {field.json_name: field for field in descriptor.fields}
    # Fields of which a request may set only one: a oneof's members, or one field's two spellings.
    groups = {name: (field.containing_oneof or field).full_name for name, field in fields.items()}
    exclusive = len(set(groups.values())) < len(groups)
    # Filled on first use, so that a message may contain itself.
    writers: dict[str, Writer] = {}

    def writer_for(name: str) -> Writer:
        if name not in fields:
            raise _Misfit(f"unknown field{suggestion(name, fields)}")
        return writers.setdefault(name, _field_writer(fields[name], json))

    def write(plain: Any) -> bytes:
        if not isinstance(plain, dict):
            raise _expected("an object", plain)
        parts = []
        for name, value in plain.items():
            try:
                writer = writers.get(name) or writer_for(name)
                if value is not None:
                    parts.append(writer(value))
            except _Misfit as misfit:
                raise misfit.under(f".{name}") from None
            except _UNFIT:
                raise _expected(_item_writer(fields[name], json)[0], value).under(f".{name}") from None
        if exclusive and len(parts) > 1:
            _refuse_rivals([name for name, value in plain.items() if value is not None], groups)
        return b"".join(parts)

    return write


def _refuse_rivals(names: list[str], groups: dict[str, str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (rival := first.setdefault(groups[name], name)) != name:
            raise _Misfit(f"send either {rival} or {name}, not both")


def _field_writer(field: Field, json: bool) -> Writer:
    kind, item = _item_writer(field, json)
    if not field.is_repeated:
        return item
    mapping = is_map(field)

    def write(values: Any) -> bytes:
        if not isinstance(values, dict if mapping else (list, tuple)):
            raise _expected("an object" if mapping else "a list", values)
        parts = []
        for place, value in values.items() if isinstance(values, dict) else enumerate(values):
            try:
                parts.append(item({"key": place, "value": value} if mapping else value))
            except _Misfit as misfit:
                raise misfit.under(f"[{place!r}]") from None
            except _UNFIT:
                raise _expected(kind, value).under(f"[{place!r}]") from None
        return b"".join(parts)

    return write


def _item_writer(field: Field, json: bool) -> tuple[str, Writer]:
    """What a field takes, in words, and the function that gives its tag and bytes or raises `_UNFIT`."""
    whole, fixed, sized = (_varint(field.number << 3 | kind) for kind in (_VARINT, _FIXED64, _SIZED))
    if field.message_type is not None:
        return "an object", _sized_writer(sized, _message_writer(field.message_type, json))
    if field.enum_type is not None:
        codes: dict[Any, bytes] = {each.name: whole + _varint(each.number) for each in field.enum_type.values}
        kind = f"one of {', '.join(codes)}"
        codes |= {each.number: codes[each.name] for each in field.enum_type.values}
        return kind, lambda value: codes[_no_boolean(value)]
    if field.type in _INTEGERS:
        span, integer = _INTEGERS[field.type], _json_integer if json else operator.index
        kind = f"a whole number from {span[0]} to {span[-1]}"
        return kind, lambda value: whole + _varint(span[span.index(integer(value))] % 2**64)
    if field.type == Field.TYPE_DOUBLE:
        double = partial(struct.Struct(f"<{len(fixed)}sd").pack, fixed)
        return "a number", (lambda value: double(float(_no_boolean(value)))) if json else double
    if field.type == Field.TYPE_BOOL:
        return "true or false", {False: whole + b"\x00", True: whole + b"\x01"}.__getitem__
    if field.type == Field.TYPE_STRING:
        return "text", _sized_writer(sized, str.encode)
    if field.type == Field.TYPE_BYTES:
        return "bytes", _sized_writer(sized, base64.urlsafe_b64decode if json else bytes.__bytes__)
    raise NotImplementedError(f"{field.full_name} has a type that the codec does not know")


def _sized_writer(tag: bytes, convert: Writer) -> Writer:
    heads = [tag + size for size in _ONE_BYTE]

    def write(value: Any) -> bytes:
        data = convert(value)
        return (heads[len(data)] if len(data) < 128 else tag + _varint(len(data))) + data

    return write


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise TypeError
    return value


def _json_integer(value: Any) -> int:
    # Engines whose numbers are all floats send 3.0.
    if isinstance(value, float) and not value.is_integer():
        raise ValueError
    return int(_no_boolean(value))
