import pytest
import toolchains
from scenarios import each_scenario, play

from casemate_games.microrts import java


@pytest.fixture(scope="module")
def program(require):
    """The command that runs a main class in a folder of clients/microrts."""
    for tool in ("javac", "protoc", "grpc_java_plugin"):
        require(tool)

    def command(folder, main):
        class_path = java.compiled(java.SOURCES / folder, java.client())
        return [require("java"), "-XX:TieredStopAtLevel=1", "-cp", java.joined(class_path), main]

    return command


@pytest.fixture(scope="module")
def played(program, servers):
    return play(program("driver", "Driver"), servers, transport="grpc")


@each_scenario
def test_scenario(played, name):
    played.check(name)


def test_the_example_learns_the_wargus_lesson(program, host):
    output = toolchains.run(*program("example", "Wargus"), host().address)
    assert output.splitlines()[-1] == "learned: heavy_army"
