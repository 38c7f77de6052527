"""The API's methods, and the codec between their protobuf messages and plain values.

A plain message is a dict keyed by the proto's field names. Structs are dicts, enums are their
names, and an unset field has no key. All of it is driven by the descriptors in `casemate.v1`.

The protobuf runtime parses and serializes. Its `json_format` is not used between messages and dicts: for
one retrieval of ten features and its answer, both ways, that takes 96 µs of CPU time against 35 µs here.
It also refuses NaN, which the planner refuses by name, and gives 64-bit numbers and bytes as text.
"""

from functools import cache

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor

from casemate.errors import InvalidArgument
from casemate.v1 import insight_pb2, management_pb2, planner_pb2
from casemate.wire.decoding import decoder
from casemate.wire.encoding import encoder, suggestion


class Method:
    """One unary method, with a codec for each direction."""

    def __init__(self, descriptor: MethodDescriptor) -> None:
        self.descriptor = descriptor
        self.name: str = descriptor.name
        self.service: str = descriptor.containing_service.full_name
        self.path = f"/{self.service}/{self.name}"
        self.encode_request = encoder(descriptor.input_type)
        self.decode_request = decoder(descriptor.input_type)
        self.encode_response = encoder(descriptor.output_type)
        self.decode_response = decoder(descriptor.output_type)


@cache
def services() -> list[ServiceDescriptor]:
    # Imported by name, so that a freezer such as PyInstaller finds them.
    files = insight_pb2.DESCRIPTOR, management_pb2.DESCRIPTOR, planner_pb2.DESCRIPTOR
    return [service for file in files for service in file.services_by_name.values()]


@cache
def methods() -> dict[str, Method]:
    """Every method by its bare name, which is unique across the services."""
    return {method.name: Method(method) for service in services() for method in service.methods}


def method(name: str) -> Method:
    try:
        return methods()[name]
    except KeyError:
        raise InvalidArgument(f"unknown method {name!r}{suggestion(name, methods())}") from None
