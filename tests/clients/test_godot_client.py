"""The Godot 4 sources are parsed as they are, and run on Godot 3 after toolchains.godot_3."""

import socket

import pytest
import toolchains
from gdtoolkit.parser import parser
from scenarios import each_scenario, play

SCRIPTS = sorted((toolchains.CLIENTS / "godot").rglob("*.gd"))


@pytest.fixture(scope="module")
def godot(require, servers, tmp_path_factory):
    program = require("godot3-server")
    project = toolchains.godot_3(tmp_path_factory.mktemp("godot") / "project", servers.trust["SSL_CERT_FILE"])
    return project, [program, "--path", project, "-s"]


@pytest.fixture(scope="module")
def played(godot, servers):
    project, command = godot
    return play([*command, "test/driver.gd"], servers, door="http", path=project / "scenarios.json")


def press_buttons(godot, url, timeout):
    """What the scene says after each of thirty matches against towers and thirty against pikemen."""
    project, command = godot
    (project / "url.txt").write_text(url)
    lines = toolchains.run(*command, "test/player.gd", env={"TIMEOUT": str(timeout)}).splitlines()
    return [line for line in lines if line.startswith(("Your", "No server"))]


@each_scenario
def test_scenario(played, name):
    played.check(name)


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.name)
def test_is_godot_4_syntax(path):
    assert parser.parse(path.read_text(encoding="utf-8")).children


def test_the_scene_learns_the_army_for_each_defense(godot, host):
    said = press_buttons(godot, host().url, timeout=30)
    assert len(said) == 60
    assert sum("towers fell to the heavy army" in line for line in said[20:30]) >= 8
    assert sum("pikemen fell to the light army" in line for line in said[50:]) >= 8


def test_the_scene_is_playable_without_a_server(godot):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        *matches, note = press_buttons(godot, f"http://127.0.0.1:{nobody.getsockname()[1]}", timeout=0.5)
    assert sum("light army" in line for line in matches) == 60
    assert "casemate serve" in note


def test_a_paused_game_that_waits_for_is_busy_loses_no_result(godot, host):
    (project, command), server = godot, host()
    (project / "url.txt").write_text(server.url)
    assert "busy" in toolchains.run(*command, "test/quitter.gd")
    assert sum(case["visits"] for case in server.service.call("Snapshot", {})["cases"]) == 1
