"""The codec agrees with the protobuf runtime on every message of the API."""

import json
import math

import numpy as np
import pytest
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from casemate import InvalidArgument, wire
from casemate.v1 import planner_pb2
from casemate.wire.decoding import decoder, is_map
from casemate.wire.encoding import encoder
from casemate_server import protojson

RETRIEVE = wire.method("RetrieveCase")
MESSAGES = {
    message.name: message
    for method in wire.methods().values()
    for message in (method.descriptor.input_type, method.descriptor.output_type)
}

numbers = st.floats(allow_nan=False, allow_infinity=False)
texts = st.text(max_size=8) | st.just("long " * 40)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)
FREE_FORM = {
    "google.protobuf.Struct": st.dictionaries(texts, values, max_size=3),
    "google.protobuf.Value": values.filter(lambda value: value is not None),
    "google.protobuf.ListValue": st.lists(values, max_size=3),
}
SCALARS = {
    Field.TYPE_STRING: texts,
    Field.TYPE_BOOL: st.booleans(),
    Field.TYPE_DOUBLE: numbers.map(lambda number: number + 0.0),  # no negative zero
    Field.TYPE_INT32: st.integers(-(2**31), 2**31 - 1),
    Field.TYPE_UINT32: st.integers(0, 2**32 - 1),
    Field.TYPE_INT64: st.integers(-(2**63), 2**63 - 1),
    Field.TYPE_UINT64: st.integers(0, 2**64 - 1),
    Field.TYPE_BYTES: st.binary(max_size=8),
}


def field_values(field):
    if is_map(field):
        return st.dictionaries(*map(field_values, field.message_type.fields), max_size=2)
    if field.message_type:
        item = st.deferred(lambda: messages(field.message_type))
    elif field.enum_type:
        item = st.sampled_from([value.name for value in field.enum_type.values])
    else:
        item = SCALARS[field.type]
    return st.lists(item, max_size=2) if field.is_repeated else item


def messages(descriptor):
    if descriptor.full_name in FREE_FORM:
        return FREE_FORM[descriptor.full_name]
    assert descriptor.file.package == "casemate.v1", "its JSON form needs code of its own"

    def one_of_each(plain):
        fields = [descriptor.fields_by_name[name] for name in plain]
        kept = {field.containing_oneof or field: field.name for field in fields}
        return {name: plain[name] for name in kept.values()}

    optional = {field.name: field_values(field) for field in descriptor.fields}
    return st.fixed_dictionaries({}, optional=optional).map(one_of_each)


@pytest.mark.parametrize("name", MESSAGES)
@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_bytes_and_json_agree_with_the_runtime(name, data):
    descriptor = MESSAGES[name]
    message_class, encode, decode = GetMessageClass(descriptor), encoder(descriptor), decoder(descriptor)
    plain = data.draw(messages(descriptor))
    message = message_class.FromString(encode(plain))

    assert json_format.Parse(protojson.write(descriptor, plain), message_class()) == message
    decoded = decode(message.SerializeToString())
    assert message_class.FromString(encode(decoded)) == message
    for snake_case in (False, True):
        text = json_format.MessageToJson(message, preserving_proto_field_name=snake_case)
        assert decode(protojson.reader(descriptor)(text.encode())) == decoded
    assert (
        json.loads(protojson.write(descriptor, decoded)).keys() == json_format.MessageToDict(message).keys()
    )


def test_bare_method_names_are_unique_and_unary():
    declared = [method for service in wire.services() for method in service.methods]
    assert len(declared) == len(wire.methods())
    assert not any(method.client_streaming or method.server_streaming for method in declared)


def through(situation):
    return RETRIEVE.decode_request(RETRIEVE.encode_request({"situation": situation}))["situation"]


def test_whole_numbers_come_back_as_ints():
    sent = {"a": 15.0, "b": 0.0, "c": [2.0, 2.5], "d": True, "e": None, "f": {"g": -3.0}}
    assert repr(through(sent)) == "{'a': 15, 'b': 0, 'c': [2, 2.5], 'd': True, 'e': None, 'f': {'g': -3}}"


def test_a_number_that_may_have_been_rounded_stays_a_float():
    assert [type(value) for value in through({"a": 2**53 - 1, "b": 2**53 + 1}).values()] == [int, float]


def test_map_order_does_not_show():
    assert list(through({"z": 1, "m": 2, "a": 3})) == ["a", "m", "z"]


def test_nan_and_infinity_pass_through():
    got = through({"a": math.nan, "b": math.inf})
    assert math.isnan(got["a"]) and got["b"] == math.inf


def test_numpy_values_tuples_and_sets_are_plain_on_arrival():
    sent = {
        "a": np.float32(1.5), "b": np.int64(2), "c": np.bool_(True), "d": np.str_("x"),
        "e": np.array([1.0, 2.5]), "f": (1, 2), "g": {"b", "a"},
    }  # fmt: skip
    plain = {"a": 1.5, "b": 2, "c": True, "d": "x", "e": [1, 2.5], "f": [1, 2], "g": ["a", "b"]}
    assert repr(through(sent)) == repr(plain)


@pytest.mark.parametrize(("text", "number"), [('"1e2"', 100), ('"100.0"', 100), ("1e2", 100), ('"-7"', -7)])
def test_json_may_spell_a_whole_number_in_any_way(text, number):
    method = wire.method("Snapshot")
    data = protojson.reader(method.descriptor.input_type)(f'{{"pageSize": {text}}}'.encode())
    assert method.decode_request(data) == {"page_size": number}


@pytest.mark.parametrize("text", ['"1.5"', '"1e999999999"', '"NaN"', '"ten"', "true", "[0, [1], 0]"])
def test_json_that_is_no_whole_number_is_refused(text):
    read = protojson.reader(wire.method("Snapshot").descriptor.input_type)
    with pytest.raises(InvalidArgument, match="pageSize: expected a whole number"):
        read(f'{{"pageSize": {text}}}'.encode())


@pytest.mark.parametrize("text", ["+/8=", "+/8", "-_8=", "-_8"])
def test_json_may_spell_bytes_in_either_alphabet_with_or_without_padding(text):
    method = wire.method("Upload")
    data = protojson.reader(method.descriptor.input_type)(json.dumps({"data": text}).encode())
    assert method.decode_request(data) == {"data": b"\xfb\xff"}


def test_an_enum_value_from_a_later_schema_is_kept():
    data = planner_pb2.ReportOutcomeRequest(outcome=99).SerializeToString()
    assert wire.method("ReportOutcome").decode_request(data) == {"outcome": "99"}


@pytest.mark.parametrize(
    ("method", "request_", "message"),
    [
        ("RetrieveCase", {"gaol": "x"}, "gaol: unknown field; did you mean 'goal'?"),
        ("RetrieveCase", {"goal": 5}, "goal: expected text, got 5"),
        ("RetrieveCase", {"goal": "\ud800"}, "goal: expected text"),
        ("RetrieveCase", {"frozen": "no"}, "frozen: expected true or false"),
        ("RetrieveCase", {"plan_ids": "a"}, "plan_ids: expected a list"),
        ("RetrieveCase", {"plan_ids": ["a", None]}, "plan_ids[1]: expected text"),
        ("RetrieveCase", {"situation": [1]}, "situation: expected an object"),
        ("RetrieveCase", {"situation": {"a": object()}}, "situation.a: expected a number, text"),
        ("RetrieveCase", {"situation": {"a": 10**400}}, "situation.a: expected a number, text"),
        ("RetrieveCase", {"situation": {1: "a"}}, "expected text as a key"),
        ("RetrieveCase", {"power": {"own": "3"}}, "power.own: expected a number"),
        ("ReportOutcome", {"outcome": "WON"}, "outcome: expected one of OUTCOME_UNSPECIFIED, OUTCOME_SUCC"),
        ("Snapshot", {"page_size": 2**31}, "page_size: expected a whole number"),
        ("Batch", {"operations": [{"end_episode": {"id": 1}}]}, "operations[0].end_episode.id: unknown"),
        ("Batch", {"operations": [{"end_episode": {}, "retrieve_case": {}}]}, "not both"),
    ],
)
def test_a_misfit_is_refused_by_its_path(method, request_, message):
    with pytest.raises(InvalidArgument) as refusal:
        wire.method(method).encode_request(request_)
    assert message in str(refusal.value)


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(InvalidArgument, match="nested too deeply"):
        through({"a": loop})
