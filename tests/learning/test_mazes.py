"""Games whose situations repeat exactly."""

import random

import pytest
from learning_support import SYMBOL, game

from casemate_server.learning import sample


def corridor(planner, length, pays, steps=60, first=None):
    """One match in a corridor. `pays` maps a place to the reward for reaching it, which ends the match."""
    place = 1
    with planner.episode() as match:
        for step in range(steps):
            decision = match.retrieve("G", {"place": place}, plan_ids=None if step else first)
            place = min(max(place + {"l": -1, "r": 1, "s": 0}[decision.plan.id], 0), length)
            decision.succeeded(case_reward=pays.get(place, 0))
            if place in pays:
                return pays[place]
        match.end(truncated=True)
    return 0


def test_a_loss_found_first_does_not_end_the_search_for_a_win():
    planner = game("lrs", {"place": SYMBOL})
    results = [corridor(planner, 30, {0: -1, 30: 1}, first=None if n else ["l"]) for n in range(40)]
    assert results[0] == -1 and results[-10:] == [1] * 10


def test_a_plan_keeps_its_record_once_the_decisions_behind_it_are_forgotten(monkeypatch):
    monkeypatch.setattr(sample, "RECENT", 512)
    monkeypatch.setattr(sample, "BOUNDARY_STEP", 256)
    planner, pays = game("lrs", {"place": SYMBOL}), {0: -1, 12: 1}
    for first in [None] * 20 + ["l"] * 10 + [None] * 80 + ["l"] + [None] * 20:
        corridor(planner, 12, pays, first=first)
    explained = planner.episode(frozen=True).retrieve("G", {"place": 1}, explain=True).explanation
    [left] = [each for each in explained.candidates if each.plan_id == "l"]
    # Two of its decisions are kept whole. The others count as evidence for less, since their returns are old.
    assert left.nearest_case.visits >= 11 and left.evidence > 2 * 2 and left.value < -0.9


def test_trying_goes_on_in_a_game_that_pays_at_every_step_and_never_ends():
    chance, planner = random.Random(0), game("abcd", {"place": SYMBOL}, reward_range=(0, 1))
    moves = {
        (place, plan): (chance.sample(range(10), 2), chance.random())
        for place in range(10)
        for plan in "abcd"
    }
    earned = []
    for _ in range(60):
        with planner.episode() as match:
            place = chance.randrange(10)
            for _ in range(50):
                decision = match.retrieve("G", {"place": place})
                places, reward = moves[place, decision.plan.id]
                decision.succeeded(case_reward=reward)
                earned.append(reward)
                place = chance.choice(places)
            match.end(truncated=True)
    assert sum(earned[-500:]) / 500 > 0.8


@pytest.mark.parametrize("kind, length", [(SYMBOL, 20), ({"type": "number", "range": [0, 12]}, 12)])
def test_a_tiny_sure_reward_does_not_hide_a_distant_large_one(kind, length):
    planner = game("lrs", {"place": kind})
    results = [corridor(planner, length, {0: 0.01, length: 1}, first=None if n else ["l"]) for n in range(80)]
    assert results[0] == 0.01 and results[-10:] == [1] * 10
