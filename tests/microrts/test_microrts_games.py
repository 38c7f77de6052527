import json
import os
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from rich.console import Console

import casemate
from casemate_games.microrts import engine, java, view
from casemate_games.microrts.arena import ENGINE_SCRIPTS, OPPONENTS, Arena, Game
from casemate_games.microrts.cache import MicroRTSError
from casemate_server.formats import files

pytestmark = pytest.mark.usefixtures("bot_class_path")

ROOT = Path(__file__).parents[2]
DEFINITION = files.load(files.bundled("microrts"))
PLANS = {name: plan["steps"] for name, plan in DEFINITION.document()["plans"].items()}
SMALL = "basesWorkers8x8A"


@pytest.fixture(scope="module")
def server(host_for_module):
    return host_for_module(DEFINITION.with_learning(seed=1).document())


@pytest.fixture(scope="module")
def arena(bot_class_path, server):
    with Arena(server.address) as arena:
        yield arena


def cases(server, **options):
    with casemate.connect(server.address, timeout=60) as planner:
        return planner.snapshot(**options).cases


def test_the_bot_learns_to_beat_a_worker_rush(arena):
    game = Game("basesWorkers16x16A", "WorkerRush", 0)
    plans = ["RangedRush", "HeavyRush", "guarded_ranged"]
    assert [arena.follow(game, PLANS[name]).score for name in plans] == [0, 0, 1]
    for _ in range(15):
        arena.play(game, plans=plans)
    result = arena.play(game, plans=plans, frozen=True)
    assert (result.verdict, result.plans[0]) == ("won", "guarded_ranged")


def test_every_decision_is_reported_with_every_feature(arena, server):
    def visits():
        return sum(case.visits for case in cases(server))

    before = visits()
    result = arena.play(Game("basesWorkers16x16A", "LightRush", 1))
    assert len(result.plans) == -(-result.cycles // 400)
    assert visits() == before + len(result.plans)
    assert all(case.situation.keys() == DEFINITION.features.keys() for case in cases(server))
    arena.play(Game(SMALL, "LightRush", 1), frozen=True)
    assert visits() == before + len(result.plans)


@pytest.mark.parametrize(
    ("plan", "opponent"), [("LightRush", "HeavyRush"), ("guarded_ranged", "LightDefense")]
)
def test_a_plan_chosen_at_every_decision_plays_as_the_script_alone(arena, plan, opponent):
    # The benchmark's baselines rest on this, and on a game not depending on those before it.
    game = Game("basesWorkers16x16A", opponent, 1)
    alone, asked, again = (
        arena.follow(game, PLANS[plan]),
        arena.play(game, plans=[plan]),
        arena.follow(game, PLANS[plan]),
    )
    assert alone == again
    assert (asked.score, asked.cycles) == (alone.score, alone.cycles)


def test_every_opponent_plays_and_every_plan_takes_over_from_any_other(arena):
    chance = random.Random(4)
    maps = [SMALL, "NoWhereToRun9x8", "melee8x8Mixed6", "basesWorkers8x8Obstacle", "bases8x8", "letMeOut"]
    for opponent in OPPONENTS:
        game = Game(chance.choice(maps), opponent, chance.randrange(2))
        plans = chance.sample(list(PLANS), 4)
        assert set(arena.play(game, plans=plans).plans) <= set(plans)
    assert "Inconsistent" not in arena.log()


def test_the_engines_scripts_are_plans_and_the_competition_bots_are_not(arena):
    assert [name for name, [step] in PLANS.items() if step["action"] == "script"] == list(ENGINE_SCRIPTS)
    with pytest.raises(MicroRTSError, match="no script"):
        arena.follow(Game(SMALL, "LightRush", 0), [{"action": "script", "args": {"name": "CoacAI"}}])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"action": "build", "args": {"harvester": 2}}, "no arg harvester; it takes"),
        ({"action": "build", "args": {"guards": 1.5}}, "guards is a whole number"),
        ({"action": "build", "args": {"army": ["Knight"]}}, r"not \[Knight\]"),
        ({"action": "train", "args": {"unit": "footman"}}, "one `script` or `build` step"),
    ],
)
def test_a_faulty_plan_is_named(arena, step, message):
    with pytest.raises(MicroRTSError, match=message):
        arena.follow(Game(SMALL, "LightRush", 0), [step])


def test_a_refusal_reaches_the_caller_and_the_arena_plays_on(arena):
    with pytest.raises(MicroRTSError, match=r"INVALID_ARGUMENT.*LightRush"):
        arena.play(Game(SMALL, "LightRush", 0), plans=["LihgtRush"])
    assert arena.play(Game(SMALL, "LightRush", 0), plans=["WorkerRush"]).verdict == "won"


def test_a_game_can_be_watched(arena):
    frames = []
    arena.play(Game(SMALL, "LightRush", 1), plans=["WorkerRush"], watch=frames.append)
    console = Console(width=80)
    with console.capture() as picture:
        console.print(view.draw(frames[0]))
    assert "cycle 0: blue follows WorkerRush" in picture.get()
    assert picture.get().count("[]") == 3  # two bases and the legend
    assert len(frames) > 10


def test_in_real_time_no_cycle_waits_for_a_server_that_is_silent(bot_class_path):
    class_path = java.compiled(Path(__file__).parent / "java", bot_class_path)
    command = [
        java.program("java"),
        "-cp",
        java.joined(class_path),
        "SilentServer",
        engine.fetch().maps()[SMALL],
    ]
    seen = json.loads(subprocess.run(command, capture_output=True, check=True, timeout=300).stdout)
    assert seen["cycles_before_the_fallback"] > 1
    assert seen["plans"] == ["LightRush"]
    assert seen["units"] > 2


def test_the_command_names_the_nearest_map(cli):
    done = cli("play", "microrts", "--map", "basesWorker8x8A")
    assert done.returncode == 1
    assert "There is no map 'basesWorker8x8A'. The nearest are basesWorkers8x8A" in done.stderr


def test_the_command_teaches_a_server_with_a_client_built_elsewhere(cli, host, tmp_path):
    for number, part in enumerate(java.client()):
        if part.is_dir():
            Path(shutil.make_archive(tmp_path / str(number), "zip", part)).rename(tmp_path / f"{number}.jar")
        else:
            shutil.copy(part, tmp_path)
    (tmp_path / "cache" / "microrts").mkdir(parents=True)
    fetched = engine.fetch().folder
    shutil.copytree(fetched, tmp_path / "cache" / "microrts" / fetched.name)
    server = host(files.bundled("microrts"))
    done = cli(
        *("play", "microrts", "--games", 2, "--map", SMALL, "--address", server.address),
        env={"CASEMATE_JAVA_CLIENT": str(tmp_path), "CASEMATE_CACHE": str(tmp_path / "cache")},
    )
    assert done.returncode == 0, done.stderr
    assert sum(case.visits for case in cases(server)) >= 2


def test_the_command_plays_from_a_wheel(tmp_path):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT]
    subprocess.run(build, check=True, timeout=600)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    script = "import casemate_games.microrts.java as j, casemate_server.cli as c; print(j.SOURCES); c.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "play", "microrts", "--games", "3", "--map", SMALL],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    sources, *games, total = done.stdout.splitlines()
    assert Path(sources).is_relative_to(tmp_path / "site")
    assert (Path(sources) / "pom.xml").exists()
    assert len(games) == 3
    assert total.endswith("of 3.")
