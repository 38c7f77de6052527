"""One list of scenarios, against the compiled file in every language."""

from functools import cache
from pathlib import Path

import compiled_scenarios as scenarios
import pytest
from compiled_toolchains import PROGRAMS, built, run

import casemate_server
from casemate_server.compiling.source import source

DRIVERS = {"python": "py", "cpp": "cc", "csharp": "cs", "typescript": "ts", "gdscript": "gd"}
each_language = pytest.mark.parametrize("language", DRIVERS)


@pytest.fixture(scope="module")
def play(require, tmp_path_factory):
    def play(opponent, language, calls):
        folder, driver = (
            tmp_path_factory.mktemp(language),
            Path(__file__).parent / f"drivers/driver.{DRIVERS[language]}",
        )
        command = built(opponent, language, driver, folder, require(PROGRAMS[language]))
        (folder / "calls.txt").write_text("".join(scenarios.encoded(call) for call, _ in calls))
        lines = run(*command, cwd=folder).splitlines()
        return [bytes.fromhex(line[1:]).decode() for line in lines if line.startswith("=")]

    return play


@pytest.fixture(scope="module")
def played(play):
    """By scenario: each call, what it should return, and what it did."""
    calls = {scenario: list(scenario()) for scenario in scenarios.SCENARIOS}

    @cache
    def played(language):
        results = iter(
            play(scenarios.opponent(), language, [call for each in calls.values() for call in each])
        )
        return {scenario: [(*call, next(results)) for call in each] for scenario, each in calls.items()}

    return played


@each_language
@pytest.mark.parametrize("scenario", scenarios.SCENARIOS, ids=lambda each: each.__name__)
def test_scenario(played, language, scenario):
    for (call, expected, result), (*_, in_python) in zip(
        played(language)[scenario], played("python")[scenario], strict=True
    ):
        if isinstance(expected, scenarios.Refused):
            assert result.startswith("!") and expected in result, call
        else:
            assert not result.startswith("!") and result == (in_python if expected is None else expected), (
                call
            )


def test_the_scenarios_meet_every_requirement_and_fail_it(played):
    choices = [
        (call[-1], result[0] == "!")
        for call, _, result in played("python")[scenarios.SCENARIOS[1]]
        if call[0] == "choose"
    ]
    assert len(set(choices)) == 2 * (len(scenarios.REQUIREMENTS) + 1)


@each_language
def test_a_case_base_with_one_plan_and_no_features(play, language):
    with casemate_server.embed({"plans": {"wait": {"goal": "Idle"}}}) as planner:
        opponent = scenarios.compiled(planner).opponent
    calls = [
        scenarios.new(),
        *scenarios.choose("Idle", {}, options=[("only", "", {})]),
        (("report", 1.0), ""),
    ]
    assert play(opponent, language, calls) == ["", "", "wait|only", ""]


def test_without_exceptions_cpp_gives_an_error_to_read(require, tmp_path):
    (tmp_path / "compiled.h").write_text(source(scenarios.opponent(), "cpp", "tested"), encoding="utf-8")
    (tmp_path / "main.cc").write_text(
        """#include <cstdio>
        #include "compiled.h"
        int main() {
          auto opponent = compiled_tested::Opponent::load("nonsense");
          std::puts(opponent.error().c_str());
          compiled_tested::Situation situation;
          situation.set("hp", "low");
          if (opponent.choose("Move", situation).empty()) std::puts(opponent.error().c_str());
          situation.clear().set("at", {1, 2});
          std::puts(std::string(opponent.choose("Move", situation, {"guard"})).c_str());
        }"""
    )
    run(require("g++"), "-std=c++20", "-fno-exceptions", "-fno-rtti", "main.cc", cwd=tmp_path)
    load, refusal, plan = run(tmp_path / "a.out").splitlines()
    assert "not saved by" in load and "hp: expected a number" in refusal and plan == "guard"
