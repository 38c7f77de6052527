"""Whatever is written reads back the same, in each layout."""

import io
import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import casemate_server
from casemate_server.formats import files, writing, yaml_text

CHARACTERS = (
    "\0\t\n\r\x1b\x7f\x80\x85\x9f\xa0\u2028\u2029\ufeff\ufffe\uffff😀\U00100000 \"'\\#:,-?[]{}&*!|>%@`é1"
)
WORDS = [
    "no",
    "Null",
    "~",
    "007",
    "1e3",
    "0.e5",
    "+.5",
    ".inf",
    "0x1f",
    "1_000",
    "12:30",
    "2024-01-01",
    "<<",
    "=",
]
WORDS += ["", "---", "a: b", "a #b", r"\ud83d\ude00", r"\U00100000", "k" * 256]
TEXTS = st.text(CHARACTERS, max_size=6) | st.text(max_size=6) | st.sampled_from(WORDS)
NUMBERS = st.integers(-(1 << 63), 1 << 63) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    TEXTS | NUMBERS | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)
EXAMPLES = settings(derandomize=True, deadline=None, database=None, max_examples=120)


def written(document, as_json=False):
    writing.dump(file := io.BytesIO(), document, as_json)
    return file.getvalue().decode()


def read(text, name="game.yaml"):
    return files.parse(Path(name), text, lambda document: document)


@EXAMPLES
@given(TEXTS, VALUES)
def test_any_document_reads_back_the_same(name, value):
    document = {"name": name, "plans": {name: {"steps": [{"args": value}]}}, "cases": [value, {name: value}]}
    as_yaml, as_json = written(document), written(document, as_json=True)
    for found in (
        read(as_yaml),
        yaml.safe_load(as_yaml),
        read(as_json, "a.json"),
        read(f"# Mine\n{as_json}"),
    ):
        assert repr(found) == repr(document)


@EXAMPLES
@given(st.lists(st.dictionaries(TEXTS, TEXTS, max_size=3), min_size=1, max_size=3), st.booleans())
def test_yaml_whose_lines_are_json_holds_the_same_text(cases, escaped):
    """Release 0.1.0 wrote long lists like this."""
    lines = [f"  - {json.dumps(case, ensure_ascii=escaped)}\n" for case in cases]
    assert yaml_text.parse("cases:\n" + "".join(lines)) == {"cases": cases}


def test_an_escape_outside_double_quotes_is_text():
    assert yaml_text.parse(r"""[\ud83d\ude00, "\ud83d\ude00"]""") == [r"\ud83d\ude00", "😀"]


@pytest.mark.parametrize("name", ["game.yaml", "game.json"])
def test_an_export_with_awkward_symbols_loads(tmp_path, host, cli, name):
    symbols = [f"a{each}b" for each in CHARACTERS] + WORDS[:-1]
    symbols.remove("")
    cases = [{"plan": "a", "situation": {"map": symbol}} for symbol in symbols]
    server = host({"features": {"map": {"type": "symbol"}}, "plans": {"a": {"goal": "G"}}, "cases": cases})
    assert cli("export", name, "--address", server.address).returncode == 0
    with casemate_server.embed(tmp_path / name) as planner:
        assert {case.situation["map"] for case in planner.snapshot().cases} == set(symbols)


def test_each_feature_step_and_case_has_a_line():
    plans = {"a": {"goal": "G"}, "b": {"goal": "G", "steps": [{"action": "x", "args": {"n": "$n"}}]}}
    document = {"features": {"n": {"range": [0, 1]}}, "plans": plans, "cases": iter([{"plan": "a"}] * 2)}
    assert written(document).splitlines() == [
        *("features:", "  n: {range: [0, 1]}", "plans:", "  a: {goal: G}", "  b:", "    goal: G"),
        *("    steps:", "    - {action: x, args: {n: $n}}", "cases:", "- {plan: a}", "- {plan: a}"),
    ]


def test_a_large_file_is_json_under_any_name(monkeypatch):
    monkeypatch.setattr(writing, "_READABLE_BYTES", 5_000)
    cases, pieces = [{"id": f"c{number}\x7f"} for number in range(600)], [{"a": 1}, {}, {"b": 2}]
    log = {"reward": np.arange(700) / 2, "plan": ["a"] * 700, "known": writing.InPieces(pieces)}
    states = {str(number): msgspec.Raw(b"[1]") for number in range(300)}
    text = written({"cases": iter(cases), "states": states, "experience": [log]})
    plain = {"reward": log["reward"].tolist(), "plan": log["plan"], "known": {"a": 1, "b": 2}}
    expected = {"cases": cases, "states": {name: [1] for name in states}, "experience": [plain]}
    assert json.loads(text) == read(text) == yaml_text.parse(text) == expected
    assert text.count('\n  {"id"') == 600
