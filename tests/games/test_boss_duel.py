import random

import pytest
from rich.console import Console
from typer.testing import CliRunner

from casemate_games.boss import bosses, heroes, view
from casemate_games.boss.rules import MOVES, Duel
from casemate_server.cli import build_app


def test_a_turn_hurts_both_sides_and_a_move_cools_down():
    duel = Duel(random.Random(0))
    turn = duel.play("fireball", "cast")
    assert (turn.dealt, turn.taken, turn.reward) == (27, 5, 0.22)
    assert duel.situation() == {
        "boss_hp": 95,
        "player_hp": 113,
        "last_action": "cast",
        "last_move": "fireball",
    }
    assert duel.play("heal", "block").healed == 5
    duel.play("guard", "block")
    assert set(MOVES) - set(duel.legal()) == {"fireball", "heal"}
    duel.play("guard", "block")
    assert set(MOVES) - set(duel.legal()) == {"heal"}


def test_the_script_beats_most_players_but_not_one_who_reads_it():
    def wins(players):
        chance = random.Random(0)
        results = [bosses.fight(bosses.scripted, hero, Duel(chance)) for hero in players]
        return sum(results) / len(results)

    assert wins(hero for number in range(20) for hero in heroes.evening(number)) == pytest.approx(
        0.62, abs=0.06
    )
    assert wins([heroes.Simulated(heroes.READER, 1)] * 100) < 0.15


def test_a_person_plays_by_keys_and_the_boss_adapts():
    played = CliRunner().invoke(build_app(), ["play", "boss", "--seed", "1"], input="a?A" * 20 + "q")
    assert played.exit_code == 0
    assert played.stdout.splitlines()[1].startswith("game  2: the boss wins")


def test_a_simulated_player_can_be_watched():
    arguments = ["play", "boss", "--hero", "mage", "--games", "2", "--win-rate", "0.5", "--fps", "0"]
    assert len(CliRunner().invoke(build_app(), arguments).stdout.splitlines()) == 2


def test_the_view_shows_health_cooldowns_and_the_last_turn():
    duel, console = Duel(random.Random(0)), Console(record=True, width=80)
    duel.play("fireball", "cast")
    console.print(view.draw(duel))
    text = console.export_text()
    assert all(part in text for part in ("113/140", "fireball (wait)", "you deal 5 and take 27"))
