import json
import subprocess
import sys

import pytest

import casemate
from casemate_server.tables import comparing


def case_base(rush_on_walls):
    certainties = {
        ("rush", "open"): 0.8,
        ("siege", "open"): 0.1,
        ("rush", "walls"): rush_on_walls,
        ("siege", "walls"): 0,
    }
    return {
        "features": {"map": {"type": "symbol"}},
        "plans": {"rush": {"goal": "Win"}, "siege": {"goal": "Win"}},
        "cases": [
            {"plan": plan, "situation": {"map": where}, "certainty": certainty, "visits": 40}
            for (plan, where), certainty in certainties.items()
        ],
    }


@pytest.mark.parametrize("kind", ["snapshot", "export"])
def test_compare_finds_the_one_flip(cli, host, tmp_path, kind):
    for name, certainty in (("before.json", 0.7), ("after.json", -0.7)):
        options = ["--address", host(case_base(certainty)).address, "--timeout", 120]
        if kind == "export":
            assert cli("export", name, *options).returncode == 0
        else:
            (tmp_path / name).write_text(cli("snapshot", "--json", *options).stdout)
    before, after = (comparing.read(tmp_path / name) for name in ("before.json", "after.json"))
    [goal] = comparing.compare(before, after)
    [flip] = goal["flips"]
    assert (goal["compared"], flip["situation"]) == (2, {"map": "walls"})
    assert (flip["before"]["plan"], flip["after"]["plan"], flip["after"]["clear"]) == ("rush", "siege", True)
    assert flip["after"]["evidence"] > 10
    assert goal["plans"]["rush"]["after"] == {"certainty": pytest.approx(0.05), "visits": 80}
    assert comparing.compare(before, before)[0]["flips"] == []
    assert "flipped in 1 of 2 situations" in cli("compare", "before.json", "after.json").stdout


def test_explain_shows_the_candidates_and_what_is_not_on_offer(cli, host):
    options = ["--address", host().address, "--timeout", 120]
    printed = cli("explain", "Attack", "enemy_defense=towers", "knights=6", "ballistas=3", *options).stdout
    assert "best known plan is heavy_attack" in printed and "ballistas=0.5" in printed
    assert "light_attack  footmen must be at least 15, but is missing" in printed
    explained = json.loads(cli("explain", "BuildArmy", "--json", *options).stdout)
    assert len(explained["candidates"]) == 2
    assert "did you mean 'knights'" in cli("explain", "Attack", "knigts=6", *options).stderr


def test_explain_shows_what_the_player_is_expected_to_do(cli, host):
    address = host().address
    with casemate.connect(address, timeout=120) as planner, planner.episode(profile="ann") as match:
        for action in ["dodge", "dodge", "dodge", "block"] * 10:
            match.retrieve("BuildArmy").succeeded(opponent_action=action)
    printed = cli("explain", "BuildArmy", "--profile", "ann", "--address", address, "--timeout", 120).stdout
    first, second = (line.split() for line in printed.partition("expects the player")[2].splitlines()[1:3])
    assert (first[0], second[0]) == ("dodge", "block") and 60 <= int(first[1].rstrip("%")) <= 80


def test_watch_ends_with_an_error_when_the_server_stops(host):
    server = host()
    command = [sys.executable, "-m", "casemate_server", "snapshot", "--watch", "--interval", "3"]
    with subprocess.Popen(
        [*command, "--min-visits", "1", "--address", server.address],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as watch:
        try:
            assert watch.stdout.readline().startswith("0 cases")
            server.stop()
            assert watch.wait(120) == 1 and "`casemate serve` is running" in watch.stderr.read()
        finally:
            watch.terminate()


def test_watch_prints_again_when_something_was_learned(host):
    address = host().address
    command = [sys.executable, "-m", "casemate_server", "snapshot", "--watch", "--interval", "0.05"]
    with subprocess.Popen(
        [*command, "--min-visits", "1", "--address", address], stdout=subprocess.PIPE, text=True
    ) as watch:
        try:
            assert watch.stdout.readline().startswith("0 cases")
            with casemate.connect(address, timeout=120) as planner:
                match = planner.episode()
                match.retrieve("BuildArmy", {"enemy_defense": "towers"}).succeeded(end_episode=True)
            assert any(line.startswith("1 case ") for line in watch.stdout)
        finally:
            watch.terminate()
