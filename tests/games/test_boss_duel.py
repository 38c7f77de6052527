import random

import pytest

from casemate_games.boss import bosses, heroes
from casemate_games.boss.rules import MOVES, Duel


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
