import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import typer

import casemate
from casemate_server.cli import COMMANDS, build_app
from casemate_server.formats import files


def test_help_lists_every_command_and_loads_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "casemate_server", "--help"],
        capture_output=True,
        text=True,
    )
    assert all(name in run.stdout for name in COMMANDS)
    assert "..." not in run.stdout.partition("Options:")[2]
    loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"numpy", "grpc", "pydantic", "starlette"}


def test_the_manual_lists_every_command():
    table = (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8").partition("## ")[0]
    for name, command in typer.main.get_command(build_app()).commands.items():
        [row] = [line for line in table.splitlines() if f"`{name}`" in "".join(re.findall(r"\[.*?\]", line))]
        assert all(f"`{each}" in row for each in getattr(command, "commands", ())), name


def test_every_serve_flag_has_its_variable():
    for parameter in typer.main.get_command(build_app()).commands["serve"].params:
        flag = parameter.opts[0]
        name = flag[2:].upper().replace("-", "_") if flag.startswith("--") else "FILES"
        assert parameter.envvar == f"CASEMATE_{name}"


def test_the_starter_file_is_valid_and_playable(cli, host, tmp_path):
    assert cli("init", "games/no 1").returncode == 0
    starter = tmp_path / "games/no 1.yaml"
    assert "'no 1' is valid" in cli("check", starter).stdout
    with casemate.connect(host(starter).address, "no 1", timeout=120) as planner:
        assert planner.episode().retrieve("WinBattle", {"army_size": 2}).plan.id != "early_raid"


def test_init_overwrites_nothing(cli, tmp_path):
    (tmp_path / "my-game.yaml").write_text("mine")
    run = cli("init")
    assert run.returncode == 1 and "my-game.yaml exists" in run.stderr
    assert (tmp_path / "my-game.yaml").read_text() == "mine"


def test_check_reports_every_file(cli, tmp_path):
    wargus = files.bundled("wargus")
    (tmp_path / "typo.yaml").write_text(wargus.read_text().replace("requires", "require"))
    run = cli("check", "typo.yaml", "missing.yaml", wargus)
    assert run.returncode == 1 and "Traceback" not in run.stderr
    assert all(word in run.stderr for word in ("typo.yaml", "light_attack", "requires", "missing.yaml"))
    assert "'wargus' is valid" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.yaml"], "missing.yaml"),
        ([files.bundled("wargus")] * 2, "both name their case base 'wargus'"),
        (["--allow-origin", "game.example"], "--allow-origin"),
        (["--data", ""], "--data"),
        (["--data", __file__], "test_commands.py"),
    ],
)
def test_serve_says_why_it_cannot_start(cli, arguments, words):
    run = cli("serve", "--port", 0, "--http-port", 0, *arguments)
    assert run.returncode == 1 and words in run.stderr and "Traceback" not in run.stderr


def test_snapshot_as_a_table_and_as_json(cli, host):
    server = host()
    with casemate.connect(server.address, timeout=120) as planner, planner.episode() as match:
        decision = match.retrieve("BuildArmy", {"enemy_defense": "[red]\x1b[2J"}, plan_ids=["heavy_army"])
        decision.succeeded(case_reward=1)
    options = ["--address", server.address, "--timeout", 120]

    header, *rows, total = cli("snapshot", *options, "--goal", "BuildArmy").stdout.splitlines()
    certainties = [float(row.split()[3]) for row in rows if row.startswith("BuildArmy")]
    assert len(certainties) == 3 and certainties == sorted(certainties, reverse=True)
    [best] = [row for row in rows if decision.case.id in row]
    assert header.split() == ["goal", "case", "plan", "certainty", "visits", "situation"]
    assert best.split()[:3] == ["BuildArmy", decision.case.id, "heavy_army"]
    assert best.endswith(r'enemy_defense="[red]\u001b[2J"') and total.startswith("3 cases")

    cases = {case["id"]: case for case in json.loads(cli("snapshot", *options, "--json").stdout)["cases"]}
    assert (cases["Attack1"]["certainty"], cases["Attack1"]["visits"]) == (0, 0)
    assert cases[decision.case.id]["visits"] == 1

    run = cli("snapshot", *options, "--case-base", "wargs")
    assert run.returncode == 1 and "wargus" in run.stderr and "Traceback" not in run.stderr


def test_snapshot_waits_for_a_server_that_is_there_but_has_much_to_do(cli, host, monkeypatch):
    server, delayed = host(), []
    call = server.service.call

    def slowly(method, *rest, **named):
        if "Snapshot" in method:
            delayed.append(method)
            time.sleep(5.5)
        return call(method, *rest, **named)

    monkeypatch.setattr(server.service, "call", slowly)
    run = cli("snapshot", "--address", server.address)
    assert delayed and run.returncode == 0 and "BuildArmy" in run.stdout


@pytest.mark.parametrize("command", ["snapshot", "report"])
def test_with_no_server_a_command_says_what_to_check(cli, command):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        run = cli(command, "--address", f"127.0.0.1:{nobody.getsockname()[1]}", "--timeout", 1)
    assert run.returncode == 1 and run.stderr.count("`casemate serve` is running") == 1
