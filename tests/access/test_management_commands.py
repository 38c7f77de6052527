import json

import pytest
from access_support import duel, play
from typer.testing import CliRunner

import casemate
from casemate_server.cli import build_app


def run(server, *arguments):
    """In this process, since a start of Python for each command would take most of the time."""
    env = {"CASEMATE_ADDRESS": server.address, "CASEMATE_TIMEOUT": "120"}
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def listed(server):
    return {each["name"]: each for each in json.loads(run(server, "case-base", "list", "--json"))}


def test_a_designers_day(serve, tmp_path):
    path, document = tmp_path / "duel.json", duel()
    path.write_text(json.dumps(document))
    server = serve(path)
    with casemate.connect(server.address, timeout=120) as planner:
        play(planner, 12)

    document["plans"]["raid"] = {"goal": "Win"}
    path.write_text(json.dumps(document))
    assert "3 plans" in run(server, "case-base", "reload")
    path.write_text("{")
    with pytest.raises(casemate.InvalidArgument, match=r"duel\.json:1"):
        run(server, "case-base", "reload", "duel")
    path.write_text(json.dumps(document))

    other = tmp_path / "château.yaml"
    other.write_text("plans:\r\n  siège: {goal: Win}\r\n", "utf-16")
    assert "Created 'château'" in run(server, "case-base", "create", other)
    (tmp_path / "more.yaml").write_text("- {id: sneak, plan: raid, situation: {x: 0.2}}\n")
    assert "Added 1 case" in run(server, "cases", "add", tmp_path / "more.yaml")
    many = [
        {"id": f"{number:0200}", "plan": "raid", "situation": {"x": 1 / number}}
        for number in range(1, 20_000)
    ]
    (tmp_path / "many.json").write_text(json.dumps([*many, {"plan": "raids"}]))
    run(server, "case-base", "create", path, "--name", "large")
    with pytest.raises(casemate.InvalidArgument, match=r"the first [\d,]+ cases are in.*'raids'"):
        run(server, "cases", "add", tmp_path / "many.json", "--case-base", "large")
    (tmp_path / "many.json").write_text(json.dumps(many))
    assert "there already" in run(server, "cases", "add", tmp_path / "many.json", "--case-base", "large")
    assert "19,999 cases" in run(server, "case-base", "list")
    run(server, "case-base", "delete", "large", "--yes")
    run(server, "backup", tmp_path / "backup.zip")
    before = listed(server)

    for destructive in (
        ["cases", "retire", "sneak"],
        ["cases", "reset", "rush"],
        ["case-base", "delete", "château"],
    ):
        with pytest.raises(casemate.FailedPrecondition, match="--yes"):
            run(server, *destructive)
    with pytest.raises(casemate.AlreadyExists):
        run(server, "backup", tmp_path / "backup.zip")
    assert listed(server) == before
    run(server, "cases", "retire", "sneak", "--yes")
    run(server, "cases", "reset", "rush", "--yes")
    run(server, "case-base", "delete", "château", "--yes")
    assert listed(server).keys() == {"duel"} and listed(server)["duel"]["cases"] < before["duel"]["cases"]

    with pytest.raises(casemate.FailedPrecondition, match="--yes"):
        run(server, "restore", tmp_path / "backup.zip")
    run(server, "restore", tmp_path / "backup.zip", "--yes")
    server.kill()
    server.start()
    assert {name: each["cases"] for name, each in listed(server).items()} == {
        name: each["cases"] for name, each in before.items()
    }
    events = [json.loads(line).get("event") for line in server.log.splitlines()]
    assert {"reloaded", "created", "cases retired", "plan reset", "deleted", "restored"} <= set(events)


def test_a_file_larger_than_a_message_goes_up_and_comes_back(host, tmp_path):
    server = host()
    seeds = [{"plan": "rush", "situation": {"map": f"{number:01000}"}} for number in range(5_000)]
    (tmp_path / "large.json").write_text(json.dumps(duel() | {"cases": seeds}))
    assert "5,000 cases" in run(server, "case-base", "create", tmp_path / "large.json")
    run(server, "export", tmp_path / "out.yaml", "--case-base", "duel")
    assert "5,000 cases" in run(server, "case-base", "create", tmp_path / "out.yaml", "--name", "copy")
    with pytest.raises(casemate.InvalidArgument, match="not a whole Casemate backup"):
        run(server, "restore", tmp_path / "out.yaml")
