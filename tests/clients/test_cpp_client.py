import pytest
import toolchains
from scenarios import each_scenario, play


@pytest.fixture(scope="module")
def built(require):
    require("grpc_cpp_plugin")
    return toolchains.cpp(require("cmake"))


@pytest.fixture(scope="module")
def played(built, servers):
    return play([built / "driver"], servers, door="grpc")


@each_scenario
def test_scenario(played, name):
    played.check(name)


def test_the_example_learns_the_wargus_lesson(built, serve):
    output = toolchains.run(built / "wargus", serve().address)
    assert output.splitlines()[-1] == "learned: heavy_army"
