"""A client whose server is away plays a file that `casemate compile` wrote."""

import enum
import runpy
from dataclasses import dataclass
from pathlib import Path

import compiled_scenarios as scenarios
import numpy as np
import pytest
from compiled_toolchains import csharp, run

import casemate
import casemate_server
from casemate_server.compiling.source import source

GAME = {
    "features": {
        "hp": {"type": "number", "range": [0, 100]},
        "stance": {"type": "symbol"},
        "at": {"type": "position", "range": [[0, 9], [0, 9]]},
    },
    "plans": {
        "heal": {"goal": "Act", "cooldown": 1},
        "hit": {"goal": "Act"},
        "parry": {"goal": "Guard", "requires": {"stance": "lunge"}},
    },
    "cases": [
        {"plan": plan, "situation": {"hp": hp}, "certainty": certainty}
        for plan, hp, certainty in [
            ("heal", 10, 0.8),
            ("hit", 10, -0.8),
            ("heal", 90, -0.8),
            ("hit", 90, 0.4),
        ]
    ],
}
Stance = enum.StrEnum("Stance", ["lunge", "wait"])


@dataclass
class Seen:
    hp: float
    stance: Stance | None = None


@pytest.fixture(scope="module")
def opponent():
    with casemate_server.embed(GAME) as planner:
        return scenarios.compiled(planner).opponent


@pytest.fixture(scope="module")
def compiled(opponent, tmp_path_factory):
    path = tmp_path_factory.mktemp("compiled") / "boss.py"
    path.write_text(source(opponent, "python"), "utf-8")
    return runpy.run_path(str(path))


@pytest.fixture(scope="module")
def away(nobody):
    with casemate.connect(nobody, timeout=0.2) as planner:
        yield planner


@pytest.mark.parametrize(
    ("goal", "situation", "more", "plan", "option"),
    [
        ("Act", {"hp": 10}, {}, "heal", ""),
        ("Act", Seen(np.float32(90)), {}, "hit", ""),
        ("Act", {"hp": 10}, {"plan_ids": ["hit"]}, "hit", ""),
        (
            "Act",
            {},
            {"options": [{"id": n, "plan": "heal", "features": {"hp": n}} for n in (90, 10)]},
            "heal",
            "10",
        ),
        ("Guard", Seen(5, Stance.lunge), {}, "parry", ""),
        ("Guard", {"stance": "lunge"}, {"options": [{"id": "left"}]}, "parry", "left"),
    ],
)
def test_it_chooses_as_the_file_does(compiled, away, goal, situation, more, plan, option):
    with away.episode() as match:
        decision = match.retrieve(goal, situation, fallback=compiled["Opponent"](), **more)
    assert (decision.is_fallback, decision.plan.id, decision.option_id) == (True, plan, option)


def test_in_csharp_it_takes_the_values_that_the_client_does(require, opponent, nobody, tmp_path):
    (tmp_path / "compiled.cs").write_text(source(opponent, "csharp", "tested"), "utf-8")
    program = Path(__file__).parent / "drivers/fallback.cs"
    command = csharp(tmp_path, program, require("dotnet"), with_client=True)
    assert run(*command, f"http://{nobody}").split() == ["parry", "heal", "hit"]


def test_its_cooldowns_hold(compiled, away):
    boss, match = compiled["Opponent"](), away.episode()
    plans = [match.retrieve("Act", {"hp": 10}, fallback=boss).plan.id for _ in range(3)]
    assert plans == ["heal", "hit", "heal"]


@pytest.mark.parametrize(
    ("situation", "error"),
    [({"stance": "wait"}, casemate.FailedPrecondition), ({"stanec": "lunge"}, casemate.InvalidArgument)],
)
def test_it_refuses_with_the_servers_errors(compiled, away, situation, error):
    with pytest.raises(error):
        away.episode().retrieve("Guard", situation, fallback=compiled["Opponent"]())
