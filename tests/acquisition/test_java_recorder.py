import json
import subprocess
from pathlib import Path

from casemate import TraceRecorder
from casemate_games.microrts import java


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_java_records_what_python_does(require, tmp_path):
    for program in ("javac", "protoc", "grpc_java_plugin"):
        require(program)
    class_path = java.joined(java.compiled(Path(__file__).parent / "java", java.client()))
    command = [java.program("java"), "-cp", class_path, "RecordedMatch", str(tmp_path / "java.jsonl")]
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
