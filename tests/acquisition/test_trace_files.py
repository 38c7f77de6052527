import io
import json

import numpy as np
import pytest
import yaml
from demonstrations import DOMAIN, act, learn, rush, text_of

import casemate
from casemate_server import acquisition
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.lines import Trace
from casemate_server.cli.learn import command as learn_command
from casemate_server.formats import files, writing, yaml_text

LINES = rush()
LINES[0]["actions"][0]["args"]["where"] = "Château d’or"
TEXT = text_of(LINES)
EXPECTED = learn(TEXT).document


def from_file(path):
    return acquisition.learn(Domain(DOMAIN), [Trace.file(path)]).document


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        ("\n" + TEXT.replace("\n", " \n\t\n")).encode(),
        TEXT.rstrip().encode(),
        TEXT.encode("utf-8-sig") * 2,
        TEXT.replace(": 2", ": 2.0").encode(),
        "\n".join(json.dumps(line, sort_keys=True) for line in LINES).encode(),
    ],
    ids=["bom", "utf16", "cp1252", "crlf", "cr", "blank", "no-newline", "joined", "floats", "sorted-escaped"],
)
def test_a_trace_as_people_save_it_gives_the_same_case_base(saved, tmp_path):
    (tmp_path / "match.jsonl").write_bytes(saved)
    assert from_file(tmp_path / "match.jsonl") == EXPECTED


def test_interleaved_matches_are_told_apart_by_their_labels():
    first, second = rush("footman"), rush("archer")
    mixed = [line | {"match": at} for pair in zip(first, second, strict=True) for at, line in enumerate(pair)]
    assert learn(mixed).document == learn(first, second).document


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"time": 1, "situation": {"gold"', "each line must be one whole JSON object"),
        ("[1]", "a line is a JSON object"),
        ('{"situation": {}}', "time: this is required"),
        ('{"time": -1}', "-1 comes after 0"),
        ('{"time": 1, "time": 2}', "given twice"),
        ('{"time": 1, "reslt": 1}', "did you mean 'result'"),
        ('{"time": 1, "result": 5}', "outside the reward_range"),
        ('{"time": 1, "result": NaN}', "result: .*finite"),
        ('{"time": 1, "situation": {"glod": 1}}', "did you mean 'gold'"),
        ('{"time": 1, "situation": {"gold": NaN}}', "situation.gold: .*finite"),
        ('{"time": 1, "goals": "Wim"}', "did you mean 'Win'"),
        ('{"time": 1, "goals": "HaveUnits"}', "args.unit: this is required"),
        ('{"time": 1, "actions": [{"action": "mine"}]}', r"actions\[0\].args.*\$until"),
        ('{"time": 1, "actions": [{"action": "mine", "args": {"until": "x"}}]}', "expected a number"),
        ('{"time": 1, "actions": [{"action": "train", "args": {"until": 1}}]}', r"\$unit"),
        (
            '{"time": 1, "actions": [{"action": "train", "args": {"unit": "footmen", "until": 1}}]}',
            "'footman'",
        ),
        ('{"time": 1, "actions": [{"action": "scout", "bind": {"who": {"amongst": "x"}}}]}', "'among'"),
        ('{"time": 1, "actions": [{"action": "Biuld"}]}', "did you mean 'build'"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_line_is_named_by_file_and_number(line, message):
    with pytest.raises(casemate.InvalidArgument, match=rf"^1\.jsonl:3: .*{message}"):
        learn(TEXT, f'{{"time": 0}}\n\n{line}\n')


def test_the_recorder_writes_what_learn_reads(tmp_path):
    path = tmp_path / "new" / "match.jsonl"
    for _ in range(2):
        with casemate.TraceRecorder(path) as trace:
            for line in LINES:
                trace.observe(line["time"], line["situation"] | {"gold": np.int64(line["situation"]["gold"])})
                trace.observe(line["time"], line["situation"])
                for each in line.get("actions", ()):
                    trace.act(each["action"], each["args"])
            trace.end(result=1)
    assert len(path.read_bytes().splitlines()) == 2 * len(LINES)
    assert from_file(path) == EXPECTED


def test_the_recorder_keeps_a_match_that_was_cut_short(tmp_path):
    path = tmp_path / "match.jsonl"
    with pytest.raises(casemate.InvalidArgument, match="gold"), casemate.TraceRecorder(path) as trace:
        trace.observe(0, {"gold": 1})
        trace.pursue("Win")
        trace.observe(5, {"gold": 1})
        trace.act("build", goals="HaveBarracks", bind={"who": {"among": "units"}})
        trace.observe(6, {"gold": float("nan")})
    build = {"action": "build", "bind": {"who": {"among": "units"}}, "goals": ["HaveBarracks"]}
    assert [json.loads(line) for line in path.read_text().splitlines()] == [
        {"time": 0, "situation": {"gold": 1}, "goals": ["Win"]},
        {"time": 5, "actions": [build], "result": None},
    ]


def as_text(document):
    writing.dump(file := io.BytesIO(), document)
    return file.getvalue().decode()


def test_a_written_file_reads_back_the_same():
    odd = ["no", "Null", "007", "1e3", "a: b", "x,y", "$x", "", " ", "é", "a\n", "-", 1.0e20, True, None]
    document = {"name": "on", "plans": {"true": {"goal": "g", "steps": [act("a", **{"n": odd, "#": {}})]}}}
    assert yaml_text.parse(as_text(document)) == document


def test_the_command(cli, tmp_path):
    (tmp_path / "traces").mkdir()
    (tmp_path / "traces" / "one.jsonl").write_text(TEXT, "utf-8")
    (tmp_path / "two.jsonl").write_text(text_of(rush("archer")), "utf-8")
    (tmp_path / "domain.yaml").write_text(f"# Ann's notes\n{as_text(DOMAIN)}", "utf-8")
    output = tmp_path / "learned.yaml"

    assert "4 plans" in cli("learn", "traces", "--domain", "domain.yaml").stdout
    written = output.read_bytes()
    assert files.read(output, dict) == EXPECTED
    assert "skipped 1" in cli("learn", "traces", "-d", "learned.yaml").stdout
    refused = cli("learn", "two.jsonl", "-d", "learned.yaml")
    assert refused.returncode and "--force" in refused.stderr
    assert output.read_bytes() == written
    assert cli("learn", "two.jsonl", "-d", "learned.yaml", "--force").returncode == 0
    assert len(files.load(output).learned_from) == 2
    assert "# Ann's notes\n" in output.read_text("utf-8")


def test_a_large_file_is_json_unless_that_would_destroy_its_comments(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_READABLE_BYTES", 10)
    domain, trace, other = tmp_path / "domain.yaml", tmp_path / "one.jsonl", tmp_path / "other.yaml"
    domain.write_text(f"# Ann's notes\n{yaml.safe_dump(DOMAIN)}", "utf-8")
    trace.write_text(TEXT, "utf-8")
    for output in (other, domain):
        learn_command([trace], domain, output, force=True)
    assert json.loads(other.read_bytes())["plans"] == files.read(domain, dict)["plans"]
    assert "# Ann's notes\n" in domain.read_text("utf-8")


def test_the_rpc_gives_a_file_that_the_server_takes(host):
    with casemate.connect(host().address, timeout=60) as planner:
        traces = [{"name": "one.jsonl", "text": TEXT}]
        domain = {"name": "learned.yaml", "text": as_text(DOMAIN)}
        first = planner.call("LearnPlans", {"traces": traces, "domain": domain})
        assert yaml_text.parse(first["data"].decode()) == EXPECTED
        planner.call("CreateCaseBase", {"file": {"text": first["data"].decode()}})

        planner.call("Upload", {"upload_id": "u", "data": text_of(rush("archer")).encode("utf-16")})
        second = planner.call("LearnPlans", {"case_base": "learned", "traces": [*traces, {"upload_id": "u"}]})
        assert (second["matches"], second["repeats"], second["new_plans"]) == (1, 1, 2)
        summary = planner.call("UpdateCaseBase", {"file": {"text": second["data"].decode()}})["summary"]
        assert summary["cases"] == first["new_cases"] + second["new_cases"]

        with pytest.raises(casemate.InvalidArgument, match=r"bad\.jsonl:2: "):
            planner.call("LearnPlans", {"traces": [{"name": "bad.jsonl", "text": "\n{"}]})
