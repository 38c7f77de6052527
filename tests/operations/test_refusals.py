"""Each refusal in docs/limits.md, at the stated figure: it names the limit, is cheap, and changes nothing.

Cheap is counted in processor time and allocated memory, which other work on the machine does not change.
"""

import json
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pytest

import casemate_server
from casemate.errors import InvalidArgument, ResourceExhausted, Unauthenticated
from casemate_server import acquisition, limits
from casemate_server.access.keys import Keys
from casemate_server.access.tokens import Gate
from casemate_server.acquisition.domain import inferred
from casemate_server.acquisition.lines import Trace
from casemate_server.formats import files

TABLE = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
PLAN = {"p": {"goal": "g"}}
GAME = {"features": {"s": {"type": "symbol"}, "has": {"type": "set"}}, "plans": PLAN}
ASK = {"episode_id": "e", "goal": "g"}


@contextmanager
def refused(fault, figure):
    assert figure in TABLE
    tracemalloc.start()
    started = time.thread_time()
    try:
        with pytest.raises(fault) as refusal:
            yield
        seconds, peak = time.thread_time() - started, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    message = str(refusal.value)
    assert figure.replace(",", "") in message.replace(",", "") and len(message) < 600, message
    assert seconds < 10 and peak < 200 << 20


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def with_args(args):
    return json.dumps({"plans": {"p": {"goal": "g", "steps": [{"action": "a", "args": args}]}}})


def laughs():
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["a0: &a0 [x]", *lines])


FILES = {
    "deep.yaml": ("32", lambda: "[\n" * 1_000_000),
    "deep.json": ("32", lambda: "[" * 1_000_000),
    "args.json": ("16", lambda: with_args({"a": nested(limits.ARGUMENT_NESTING + 1)})),
    "aliases.yaml": ("1,000,000", laughs),
    "name.json": ("256", lambda: json.dumps({"plans": {"p" * 1_000_000: {"goal": "g"}}})),
    "features.json": (
        "1,024",
        lambda: json.dumps({"features": {f"f{n}": {"type": "symbol"} for n in range(1_025)}, "plans": PLAN}),
    ),
    "plans.json": (
        "100,000",
        lambda: json.dumps({"plans": {f"p{n}": {"goal": "g"} for n in range(100_001)}}),
    ),
    "plan.json": ("256 KiB", lambda: with_args({"a": "x" * limits.PLAN_BYTES})),
}


@pytest.mark.parametrize("name", FILES)
def test_in_a_file(tmp_path, name):
    figure, text = FILES[name]
    (tmp_path / name).write_text(text())
    with refused(InvalidArgument, figure):
        files.load(tmp_path / name)


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with (tmp_path / "large.yaml").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with refused(ResourceExhausted, "2 GiB"):
        files.load(tmp_path / "large.yaml")


CALLS = {
    "id": (InvalidArgument, "256", "RetrieveCase", ASK | {"episode_id": "e" * 1_000_000}),
    "symbol": (InvalidArgument, "1,024", "RetrieveCase", ASK | {"situation": {"s": "x" * 1_000_000}}),
    "number": (InvalidArgument, "2^53", "RetrieveCase", ASK | {"situation": {"s": 2.0**53 + 2}}),
    "set": (InvalidArgument, "1,024", "RetrieveCase", ASK | {"situation": {"has": list(range(1_025))}}),
    "batch": (ResourceExhausted, "4,096", "Batch", {"operations": [{"retrieve_case": ASK}] * 4_097}),
    "upload": (ResourceExhausted, "16 GiB", "Upload", {"upload_id": "u", "offset": 16 << 30, "data": b"x"}),
}


@contextmanager
def unchanged(planner):
    before = planner.call("GetCaseBase")
    yield
    assert planner.call("GetCaseBase") == before


@pytest.mark.parametrize("name", CALLS)
def test_in_a_call(name):
    fault, figure, method, request = CALLS[name]
    planner = casemate_server.embed(GAME)
    with unchanged(planner), refused(fault, figure):
        planner.call(method, request)


# Filling the larger ones takes minutes, so a quick run lowers them.
@pytest.mark.parametrize(
    ("cap", "figure", "place"),
    [
        ("OPEN_DECISIONS_PER_BRANCH", "1,024", lambda n: {}),
        ("OPEN_EPISODES", "100,000", lambda n: {"episode_id": str(n)}),
        ("BRANCHES_PER_EPISODE", "100,000", lambda n: {"agent_id": str(n)}),
        ("OPEN_DECISIONS", "500,000", lambda n: {"episode_id": str(n // 10)}),
    ],
)
def test_what_is_open(monkeypatch, share, cap, figure, place):
    assert f"{getattr(limits, cap):,}" == figure
    monkeypatch.setattr(limits, cap, count := share(1_024, getattr(limits, cap)))
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    planner = casemate_server.embed(GAME)
    for number in range(count):
        planner.call("RetrieveCase", ASK | place(number))
    with unchanged(planner), refused(ResourceExhausted, f"{count:,}"):
        planner.call("RetrieveCase", ASK | place(count))


def test_the_nodes_of_all_trees(monkeypatch):
    assert f"{limits.NODES:,}" in TABLE
    monkeypatch.setattr(limits, "NODES", 64)
    # Each tree has a goal, a plan and two actions.
    planner = casemate_server.embed({"plans": {"p": {"goal": "g", "steps": [{"action": "a"}] * 2}}})
    for number in range(16):
        planner.call("Advance", ASK | {"agent_id": str(number)})
    with unchanged(planner), refused(ResourceExhausted, "64"):
        planner.call("Advance", ASK | {"agent_id": "more"})


def test_the_actions_of_a_recorded_match():
    line = {"time": 0, "goals": ["g"], "situation": {}, "actions": [{"action": "a"}] * 10_001}
    traces = [Trace("long", lambda: json.dumps(line))]
    with refused(InvalidArgument, "10,000"):
        acquisition.learn(inferred(traces), traces)


def test_uploads_under_way():
    with casemate_server.embed(GAME) as planner:
        for number in range(limits.TRANSFERS):
            planner.call("Upload", {"upload_id": str(number)})
        with refused(ResourceExhausted, "8"):
            planner.call("Upload", {"upload_id": "more"})


def test_a_token():
    with refused(Unauthenticated, "4,096"):
        Gate(Keys({"signing-key": "k" * 32})).grant("Bearer " + "a." * 1_000_000)
