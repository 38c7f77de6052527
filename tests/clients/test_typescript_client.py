import pytest
import toolchains
from scenarios import each_scenario, play


@pytest.fixture(scope="module")
def script(require):
    node, built = require("node"), toolchains.typescript(require("npm"))
    return lambda name: [node, built / f"{name}.js"]


@pytest.fixture(scope="module", params=["connect", "grpc", "chromium"])
def played(request, require, script, servers):
    if request.param == "chromium":
        return play([*script("test/browser"), require("chromium"), servers.origin], servers, transport="http")
    return play([*script("test/node"), request.param], servers, "grpc" if request.param == "grpc" else "http")


@each_scenario
def test_scenario(played, name):
    played.check(name)


def test_the_example_learns_the_wargus_lesson(script, host):
    output = toolchains.run(*script("example/wargus"), host().url)
    assert output.splitlines()[-1] == "learned: heavy_army"


def test_the_official_connect_client_works_on_the_json_transport(script, host):
    output = toolchains.run(*script("test/official"), host().url)
    assert output.splitlines() == ["json ok", "binary ok"]


def test_a_games_own_values_are_sent_as_the_api_takes_them(script):
    assert toolchains.run(*script("test/values")).strip() == "ok"
