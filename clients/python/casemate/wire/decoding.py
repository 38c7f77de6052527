"""Protobuf bytes to plain values. The protobuf runtime parses and validates; this walks the result."""

from collections.abc import Callable
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from casemate.errors import InvalidArgument
from casemate.operations import Plain

Reader = Callable[[Any], Any]

# From here on a double may be the rounding of another whole number, so it stays a float.
_EXACT = 2.0**53


def decoder(descriptor: Descriptor) -> Callable[[bytes], Plain]:
    parse, read = GetMessageClass(descriptor).FromString, _message_reader(descriptor)

    def decode(data: bytes) -> Plain:
        try:
            plain: Plain = read(parse(data))
        except DecodeError:
            raise InvalidArgument(f"the bytes are not a valid {descriptor.full_name}") from None
        return plain

    return decode


def _value(value: Any) -> Any:
    # Most features are numbers, and reading one is quicker than asking for the kind.
    if number := value.number_value:
        return int(number) if number.is_integer() and -_EXACT < number < _EXACT else number
    match value.WhichOneof("kind"):
        case "number_value":
            return 0
        case "string_value":
            return value.string_value
        case "bool_value":
            return value.bool_value
        case "struct_value":
            return _struct(value.struct_value)
        case "list_value":
            return _list(value.list_value)
    return None


def _struct(struct: Any) -> Plain:
    # Sorted, because a map's order differs between processes.
    fields = struct.fields
    return {key: _value(fields[key]) for key in sorted(fields)}


def _list(values: Any) -> list[Any]:
    return [_value(value) for value in values.values[:]]


_FREE_FORM: dict[str, Reader] = {
    "google.protobuf.Struct": _struct,
    "google.protobuf.Value": _value,
    "google.protobuf.ListValue": _list,
}


@cache
def _message_reader(descriptor: Descriptor) -> Reader:
    if descriptor.full_name in _FREE_FORM:
        return _FREE_FORM[descriptor.full_name]
    # Filled on first use, so that a message may contain itself.
    fields: dict[FieldDescriptor, tuple[str, Reader | None]] = {}

    def read(message: Any) -> Plain:
        plain = {}
        for field, value in message.ListFields():
            name, reader = fields.get(field) or fields.setdefault(field, (field.name, _field_reader(field)))
            plain[name] = value if reader is None else reader(value)
        return plain

    return read


def is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and bool(field.message_type.GetOptions().map_entry)


def _field_reader(field: FieldDescriptor) -> Reader | None:
    """None if the value is plain already."""
    if field.message_type is not None and is_map(field):
        entry = _field_reader(field.message_type.fields_by_name["value"]) or (lambda value: value)
        return lambda entries: {key: entry(entries[key]) for key in sorted(entries)}
    item = _item_reader(field)
    if not field.is_repeated:
        return item
    return list if item is None else lambda values: list(map(item, values[:]))


def _item_reader(field: FieldDescriptor) -> Reader | None:
    if field.message_type is not None:
        return _message_reader(field.message_type)
    if field.enum_type is not None:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number) or str(number)
    return None
