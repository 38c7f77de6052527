"""What fuzz.py found: each got past its reader, and failed later with no word of where or why."""

import json

import pytest
import readers

from casemate.errors import InvalidArgument
from casemate_server.formats import yaml_text

HALF, LONG = "\ud800", -(2**64)


def game(step=None, **parts):
    return {"plans": {"p": {"goal": "g", "steps": [{"action": "a"} | (step or {})]}}} | parts


def feature(**options):
    return game(features={"f": options})


FINDINGS = [
    ("case_base", feature(type="number", range=[LONG, 20]), r"features.f.range\[0\]: .*too long"),
    ("case_base", feature(type="levels", values=["low", HALF]), "features.f.*lone surrogate"),
    ("case_base", feature(type="taxonomy", tree={HALF: ["a"]}), "features.f.*lone surrogate"),
    ("case_base", game({"args": {HALF: 1}}), r"steps\[0\].args.\\ud800: .*lone surrogate"),
    ("case_base", game({"bind": {"b": {"among": "units", "where": {"t": LONG}}}}), "where.t: .*too long"),
    (
        "case_base",
        feature(type="set") | {"cases": [{"plan": "p", "situation": {"f": HALF}}]},
        r"cases\[0\].*lone surrogate",
    ),
    (
        "case_base",
        game(
            features={"f": {"type": "number", "range": [0, 1]}, "u": {"type": "symbol", "values": ["f"]}},
            goals={"g": {"params": ["u"], "success": {"$u": LONG}}},
        ),
        "goals.g.success.*too long",
    ),
    ("model", {"discount": 1, "goal": HALF, "states": {"a": {"go": "b"}, "b": {}}}, "goal: .*lone surrogate"),
]


@pytest.mark.parametrize(("reader", "document", "message"), FINDINGS)
def test_it_is_refused_with_its_place(reader, document, message):
    with pytest.raises(InvalidArgument, match=message):
        readers.READERS[reader](json.dumps(document).encode())


@pytest.mark.parametrize(
    "bind", [{"<<": {"among": "units", "like": {"hp": "$gold"}}}, {"n": {"among": "units", "like": None}}]
)
def test_a_trace_with_an_odd_binding_gives_a_case_base_that_serves(bind):
    lines = [json.loads(line) for line in readers.examples(readers.trace)[0].splitlines()]
    lines[3]["actions"][0]["bind"] = bind
    readers.trace("\n".join(map(json.dumps, lines)).encode())


def test_a_quoted_merge_key_is_an_ordinary_key():
    assert yaml_text.parse('a: {"<<": {b: 1}}\nc: {<<: {b: 1}}') == {"a": {"<<": {"b": 1}}, "c": {"b": 1}}


@pytest.mark.parametrize("reader", readers.READERS.values())
def test_the_examples_that_fuzzing_starts_from_are_accepted(reader):
    examples = readers.examples(reader)
    assert examples
    for example in examples:
        reader(example)
