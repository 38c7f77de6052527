"""ProtoJSON, the form of a message over HTTP.

Not by protobuf's `json_format` (7.37). It reads `true` as the number 1, `[]` as a message and the later of a
field's two spellings, all of which ProtoJSON forbids. It writes a step's argument of 3 as 3.0, and takes
35 µs of processor time for a decision, against 2 µs here and 74 µs for the planning.
"""

import base64
import json
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from casemate.errors import InvalidArgument
from casemate.operations import Plain
from casemate.wire.decoding import is_map
from casemate.wire.encoding import encoder

Shaper = Callable[[Any], Any]

_QUOTED = (FieldDescriptor.TYPE_INT64, FieldDescriptor.TYPE_UINT64)
_dumps = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode


def _object(pairs: list[tuple[str, Any]]) -> Plain:
    plain = dict(pairs)
    if len(plain) < len(pairs):
        [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidArgument(f"{twice}: given twice in one object")
    return plain


@cache
def reader(descriptor: Descriptor) -> Callable[[bytes], bytes]:
    """Turns JSON into protobuf bytes, so that both transports hand the service the very same values."""
    encode = encoder(descriptor, json=True)

    def read(body: bytes) -> bytes:
        try:
            # Unlike msgspec this takes a bare NaN, which the planner then refuses by name.
            plain = json.loads(body, object_pairs_hook=_object)
        except (ValueError, RecursionError) as error:
            raise InvalidArgument(f"the body is not valid JSON: {error}") from None
        return encode(plain)

    return read


def write(descriptor: Descriptor, plain: Plain) -> bytes:
    return _dumps(_message_shaper(descriptor)(plain))


@cache
def _message_shaper(descriptor: Descriptor) -> Shaper:
    # Filled on first use, so that a message may contain itself.
    fields: dict[str, tuple[str, bool, Shaper | None]] = {}

    def describe(name: str) -> tuple[str, bool, Shaper | None]:
        field = descriptor.fields_by_name[name]
        return fields.setdefault(name, (field.json_name, field.has_presence, _field_shaper(field)))

    def shape(plain: Plain) -> Plain:
        shaped = {}
        for name, value in plain.items():
            json_name, keeps_zero, shaper = fields.get(name) or describe(name)
            if value or (keeps_zero and value is not None):
                shaped[json_name] = value if shaper is None else shaper(value)
        return shaped

    return shape


def _field_shaper(field: FieldDescriptor) -> Shaper | None:
    """None if the plain value is its own JSON form."""
    if field.message_type is not None and is_map(field):
        entry = _field_shaper(field.message_type.fields_by_name["value"])
        return entry and (lambda entries: {key: entry(value) for key, value in entries.items()})
    item = _item_shaper(field)
    if item is None or not field.is_repeated:
        return item
    return lambda values: list(map(item, values))


def _item_shaper(field: FieldDescriptor) -> Shaper | None:
    if field.message_type is not None:
        free_form = field.message_type.file.name == "google/protobuf/struct.proto"
        return None if free_form else _message_shaper(field.message_type)
    if field.type == FieldDescriptor.TYPE_BYTES:
        return lambda data: base64.b64encode(data).decode()
    return str if field.type in _QUOTED else None
