import random
from contextlib import closing

import pytest
from typer.testing import CliRunner

from casemate import InvalidArgument
from casemate_games.domination import player as retaliate
from casemate_games.domination.rules import ARENA, ENEMY, FRIEND, Domination
from casemate_games.domination.teams import TEAMS
from casemate_games.dungeon import player as sim_td
from casemate_games.dungeon.maps import MAPS
from casemate_games.dungeon.rules import Dungeon
from casemate_games.grid import Grid
from casemate_server import embed
from casemate_server.cli import build_app
from casemate_server.formats import files
from casemate_server.service.service import Service
from casemate_server.storage import open_store
from casemate_server.transport.server import Server
from casemate_server.transport.settings import Settings


def play(*arguments):
    return CliRunner().invoke(build_app(), ["play", *map(str, arguments)], catch_exceptions=False).stdout


def test_walls_lengthen_paths_and_block_sight():
    grid = Grid("a#b ...")
    assert grid.distances((0, 0))[2, 0] == 4
    assert not grid.in_sight((0, 0), (2, 0), reach=9)
    assert grid.in_sight((0, 1), (2, 1), reach=2)


def test_a_point_is_taken_after_the_walk_and_pays_every_five_seconds():
    game = Domination(3, 1, random.Random(0))
    game.teams[ENEMY].clear()
    assert ARENA.distances(game.points[0])[game.spawns[FRIEND]] == 14
    held = []
    while not game.over:
        game.tick([[0], []])
        held.append(game.utility())
    assert held[:6] == [0, 0, 0, 0, 1, 1]
    assert (game.scores, game.seconds) == ([50, 0], 250)


def test_a_defended_point_changes_hands_only_when_its_guard_falls():
    game = Domination(1, 3, random.Random(0))
    del game.teams[FRIEND][1:]
    guard = game.teams[FRIEND][0]
    guard.cell = game.points[0]
    while guard.health > 0:
        game.tick([[0], [0, 0, 0]])
        assert game.owners == [FRIEND]
    for _ in range(3):
        game.tick([[0], [0, 0, 0]])
    assert (game.owners, guard.cell) == ([ENEMY], game.spawns[FRIEND])


def test_neither_side_is_favoured():
    lead = 0
    for seed in range(60):
        game = Domination(3, 3, random.Random(seed))
        sides = [TEAMS["random"](game, side) for side in (FRIEND, ENEMY)]
        while not game.over:
            game.tick([side.orders() for side in sides])
        lead += game.scores[FRIEND] > game.scores[ENEMY]
    assert 20 <= lead <= 40


@pytest.mark.parametrize("opponent", TEAMS)
@pytest.mark.parametrize(("points", "bots"), [(1, 1), (2, 4), (5, 2), (12, 1)])
def test_any_size_is_played_to_its_end(points, bots, opponent):
    game = Domination(points, bots, random.Random(1))
    with embed(retaliate.case_base(points, bots), seed=1) as planner:
        retaliate.play(planner, game, TEAMS[opponent], game.draw)
    assert len(set(game.points)) == points
    assert 50 <= max(game.scores) < 50 + points


def test_the_domination_file_is_the_slides_table():
    definition = files.load(files.bundled("domination"))
    assert definition.document() == retaliate.case_base(3, 3)
    settings = definition.settings
    assert (settings.initial_certainty, settings.learning_rate, settings.discount) == (0.5, 0.2, 0.9)
    assert (settings.reviser, settings.retain_below, len(definition.plans)) == ("q-learning", 1, 27)


def test_the_dungeon_pays_the_slides_score():
    game = Dungeon(Grid("S+k.......................B"), random.Random(0))
    game.chance.random = lambda: 0.5  # Nobody misses.
    fighter, *others = game.heroes
    fighter.health = 10
    game.act(fighter, "battle")
    assert (game.kills, fighter.health, game.score) == (1, 13, 1200 + 3 * 170)
    assert game.situation(fighter) == {
        "distance_to_monster": 20,
        "monsters_in_range": 0,
        "expected_damage": 4,
        "health": 13,
    }
    fighter.cell, fighter.health = (25, 0), 2
    game.end_round()
    assert game.score == 1200 + 3 * 170 - 2 * 170 - 850 - 20
    assert (fighter.cell, fighter.health) == (others[0].cell, 16)


@pytest.mark.parametrize("size", MAPS)
def test_more_similarity_stores_fewer_situations(size):
    stored = []
    for threshold in sim_td.SIMILARITIES.values():
        document = files.load(files.bundled("dungeon")).with_learning(retain_below=threshold[size]).document()
        with embed(document, seed=1) as planner:
            game = Dungeon(MAPS[size], random.Random(1))
            sim_td.play(planner, game)
            stored.append(sim_td.situations_stored(planner))
    assert stored[0] < stored[1] < stored[2]


@pytest.mark.parametrize("game", ["domination", "dungeon"])
def test_a_seeded_run_repeats_and_a_server_plays_it_alike(game, tmp_path):
    options = [game, "--games", 2, "--seed", 3]
    embedded = play(*options)
    assert "game 2: " in embedded
    assert play(*options) == embedded
    play(game, "--write-case-base", tmp_path / "game.yaml")
    with closing(Service(open_store(None))) as service, Server(Settings(port=0, http_port=0)) as server:
        service.define(files.load(files.bundled("wargus")))
        service.define(files.load(tmp_path / "game.yaml").with_learning(seed=3))
        server.start(service)
        assert play(*options, "--address", server.address, "--timeout", 60) == embedded


def test_the_default_learner_keeps_what_it_learned_in_a_folder(tmp_path):
    for _ in range(2):
        play("domination", "--games", 1, "--preset", "adaptive", "--data", tmp_path)
    with embed(retaliate.case_base(3, 3), data=tmp_path) as planner:
        # A game takes at least 17 decisions.
        assert sum(case.visits for case in planner.snapshot().cases) >= 2 * 17


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("domination --opponent gredy", "did you mean 'greedy'"),
        ("domination --points 9 --bots 9", "too many"),
        ("dungeon --map huge", "unknown map"),
        ("dungeon --preset simtd", "did you mean 'sim-td'"),
        ("dungeon --case-base other", "give --address"),
    ],
)
def test_a_wrong_option_is_named(arguments, message):
    with pytest.raises(InvalidArgument, match=message):
        play(*arguments.split())
