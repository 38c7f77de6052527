import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from casemate import TraceRecorder
from casemate_games.microrts import java


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.fixture
def in_java(require):
    for program in ("javac", "protoc", "grpc_java_plugin"):
        require(program)
    class_path = java.joined(java.compiled(Path(__file__).parent / "java", java.client()))
    return [java.program("java"), "-cp", class_path, "RecordedMatch"]


@pytest.fixture
def in_python():
    match = "with casemate.TraceRecorder(sys.argv[1]) as trace: trace.observe(0, {})"
    return [sys.executable, "-c", f"import casemate, sys\n{match}"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc/locks")
@pytest.mark.parametrize("recorder", ["in_python", "in_java"])
def test_a_recorder_waits_while_another_is_writing(request, recorder, tmp_path):
    import fcntl

    path, command = tmp_path / "shared.jsonl", request.getfixturevalue(recorder)
    with path.open("a") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        print('{"time": -1, ', end="", file=file, flush=True)
        other = subprocess.Popen([*command, path], stdout=subprocess.DEVNULL)
        while other.poll() is None and not re.search(rf"->.* {other.pid} ", Path("/proc/locks").read_text()):
            time.sleep(0.05)
        print('"result": 1}', file=file)
    assert other.wait(300) == 0
    assert [line["time"] for line in lines(path)[:2]] == [-1, 0]


def test_java_records_what_python_does(in_java, tmp_path):
    command = [*in_java, tmp_path / "java.jsonl"]
    assert subprocess.check_output(command, text=True, timeout=300).strip() == "refused"

    with TraceRecorder(tmp_path / "python.jsonl") as trace:
        trace.observe(0, {"gold": 1, "town": "Château <1>"})
        trace.act("mine", {"until": 2})
        trace.pursue("Win")
        trace.observe(0.5, {"gold": 1.0, "town": "Château <1>"})
        trace.act("build", goals=["HaveBarracks"], bind={"who": {"among": "units"}})
        trace.act("scout")
        trace.observe(9, {"gold": 0})
        trace.end(-1)
    with TraceRecorder(tmp_path / "python.jsonl") as trace:
        trace.observe(0, {"gold": 1})
    assert lines(tmp_path / "java.jsonl") == lines(tmp_path / "python.jsonl")
    assert len(lines(tmp_path / "java.jsonl")) == 5
