import socket

import pytest
import toolchains
from scenarios import each_scenario, play


@pytest.fixture(scope="module")
def script(require, servers, tmp_path_factory):
    """The command that runs a script of clients/godot/test."""
    folder = tmp_path_factory.mktemp("godot") / "project"
    command = toolchains.godot(require("godot"), folder, servers.trust["SSL_CERT_FILE"])
    return lambda name: [*command, f"test/{name}.gd", "--"]


@pytest.fixture(scope="module")
def played(script, servers):
    return play(script("driver"), servers, transport="http")


def press_buttons(script, url, timeout):
    """What the scene says after each of thirty matches against towers and thirty against pikemen."""
    lines = toolchains.run(*script("player"), url, timeout).splitlines()
    return [line for line in lines if line.startswith(("Your", "No server"))]


@each_scenario
def test_scenario(played, name):
    played.check(name)


def test_the_scene_learns_the_army_for_each_defense(script, host):
    said = press_buttons(script, host().url, timeout=30)
    assert len(said) == 60
    assert sum("towers fell to the heavy army" in line for line in said[20:30]) >= 8
    assert sum("pikemen fell to the light army" in line for line in said[50:]) >= 8


def test_the_scene_is_playable_without_a_server(script):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        *matches, note = press_buttons(script, f"http://127.0.0.1:{nobody.getsockname()[1]}", timeout=0.5)
    assert sum("light army" in line for line in matches) == 60
    assert "casemate serve" in note


def test_a_compiled_opponent_plays_while_the_server_is_away(script):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        output = toolchains.run(*script("offline"), f"http://127.0.0.1:{nobody.getsockname()[1]}")
    assert toolchains.lines_of(output) == [{"choices": [["heal", ""], ["guard", ""], ["heal", "8"]]}]


def test_a_paused_game_that_quits_at_once_loses_no_result(script, host):
    server = host()
    toolchains.run(*script("quitter"), server.url)
    [played] = [case for case in server.service.call("Snapshot", {})["cases"] if case["visits"]]
    assert played["visits"] == 1 and played["certainty"] > 0


def test_godots_own_values_are_sent_or_refused_one_by_one_over_ipv6(script, host):
    server = host(host="::1")
    [said] = toolchains.lines_of(toolchains.run(*script("values"), f"http://[::1]:{server.http_port}"))
    assert (said["number_as_id"], said["string_name"]) == ("7", "north")
    assert said["color"].startswith("enemy_defense is of type Color")
    assert said["node"].startswith("enemy_defense is of type Object")
    assert said["loop"] == "enemy_defense is nested too deeply"
    assert said["option"] == {"plan": {"id": "stab"}, "optionId": "elf"}
    assert "power.own" in said["text_as_number"]


def test_a_host_name_that_moves_is_followed(require, script, host, tmp_path):
    # Only Godot sees this hosts file, and the script edits it.
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.2 localhost\n")
    private = [require("unshare"), "-rm", "sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
    output = toolchains.run(*private, *script("mover"), f"http://localhost:{host().http_port}", hosts)
    assert toolchains.lines_of(output) == [{"fell_back": [True, False]}]
