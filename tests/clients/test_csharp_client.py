import pytest
import toolchains
from scenarios import each_scenario, play


@pytest.fixture(scope="module")
def program(require):
    dotnet = require("dotnet")
    built = toolchains.csharp(dotnet)
    return lambda name: [dotnet, built / name / "release" / f"{name}.dll"]


@pytest.fixture(scope="module", params=["pool", "engine"])
def played(request, program, servers):
    return play([*program("Driver"), request.param], servers, door="http")


@each_scenario
def test_scenario(played, name):
    played.check(name)


def test_the_example_learns_the_wargus_lesson(program, host):
    output = toolchains.run(*program("Example"), host().url)
    assert output.splitlines()[-1] == "learned: heavy_army"
