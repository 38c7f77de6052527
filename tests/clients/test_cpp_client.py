from concurrent.futures import ThreadPoolExecutor

import pytest
import toolchains
from scenarios import each_scenario, play


@pytest.fixture(scope="module")
def built(require):
    require("grpc_cpp_plugin")
    return toolchains.cpp(require("cmake"))


@pytest.fixture(scope="module")
def played(built, servers):
    return play([built / "driver"], servers, transport="grpc")


@each_scenario
def test_scenario(played, name):
    played.check(name)


def test_the_example_learns_the_wargus_lesson(built, host):
    output = toolchains.run(built / "wargus", host().address)
    assert output.splitlines()[-1] == "learned: heavy_army"


def test_a_planner_can_be_destroyed_at_any_moment(built, host):
    address = host().address
    # Several at once, because threads must be preempted for a race to show.
    with ThreadPoolExecutor(4) as pool:
        answered = pool.map(lambda _: toolchains.run(built / "churn", address, 400), range(4))
    assert [int(count) >= 200 for count in answered] == [True] * 4
