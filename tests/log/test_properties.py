"""The default's values are a function of the definition and the log, over random play and edits."""

import copy
import random

import pytest
from log_support import GAME, bound, calls, exported, opened, script, up_to_a_fit, update, values, watch

from casemate_server import limits
from casemate_server.learning import sample

SEEDS = range(3)
EDITS = {
    "a seeded case": lambda it: it["cases"].append({"plan": "a0", "situation": {"x": 0.5}, "certainty": 1}),
    "no seeded case": lambda it: it["cases"].clear(),
    "a feature": lambda it: it["features"].update(rain={"type": "boolean", "default": True}),
    "no feature": lambda it: it["features"].pop("threat"),
    "a level": lambda it: it["features"]["threat"]["values"].insert(1, "mid"),
    "a weight": lambda it: it["features"]["x"].update(weight=0),
    "a plan": lambda it: it["plans"].update(a9={"goal": "A"}),
    "no plan": lambda it: it["plans"].pop("b1"),
    "steps": lambda it: it["plans"]["a2"].update(steps=[{"action": "wait"}]),
    "the discount": lambda it: it["learning"].update(discount=0.5),
    "the preset": lambda it: it["learning"].update(preset="sarsa"),
}


@pytest.fixture(params=["recent", "archived", "aged out"])
def history(request, monkeypatch):
    """How old the oldest play is."""
    if request.param != "recent":
        monkeypatch.setattr(sample, "RECENT", 96)
        monkeypatch.setattr(sample, "BOUNDARY_STEP", 64)
    if request.param == "aged out":
        monkeypatch.setattr(limits, "LOGGED_DECISIONS", 160)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_edit_and_its_reverse_change_no_value(seed, history):
    planner, _ = opened()
    watch(planner, script(seed, 60 + 30 * seed))
    before = values(planner)
    for name, edit in EDITS.items():
        edit(edited := copy.deepcopy(GAME))
        update(planner, edited)
        planner.episode(frozen=True).retrieve("A")
        update(planner, GAME)
        assert values(planner) == before, name


@pytest.mark.parametrize("seed", SEEDS)
def test_an_export_gives_the_values_of_its_source(seed, history):
    planner, _ = opened()
    watch(planner, script(seed, 50 + 20 * seed))
    if seed:
        planner.call("ResetPlan", {"plan_id": "b2", "confirm": True})
        planner.call("RetireCases", {"case_ids": [planner.snapshot().cases[3].id], "confirm": True})
    watch(planner, script(-seed, 40))
    planner.episode().retrieve("A", {"x": 0.2}).succeeded(case_reward=0.5)
    served, _ = opened(exported(planner))
    assert values(served) == pytest.approx(values(planner), abs=1e-5)
    certainties = [{case.id: case.certainty for case in it.snapshot().cases} for it in (served, planner)]
    assert certainties[0] == pytest.approx(certainties[1], abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_watched_and_played_decisions_teach_the_same(seed):
    (player, _), (watcher, _), played = opened(), opened(), []
    for steps, final_reward, truncated in script(seed, 90):
        episode, made = player.episode(), []
        for goal, situation, _, reward in steps:
            decision = episode.retrieve(goal, situation)
            decision.succeeded(case_reward=reward)
            made.append((goal, situation, decision.plan.id, reward))
        episode.end(final_reward=final_reward, truncated=truncated)
        played.append((made, final_reward, truncated))
    watch(watcher, played)
    assert values(watcher) == values(player)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_overlap_of_matches_changes_no_value(seed):
    matches, chance = up_to_a_fit(script(seed, 70)), random.Random(seed)
    (in_turn, _), (at_once, _) = opened(GAME | {"cases": []}), opened(GAME | {"cases": []})
    watch(in_turn, matches)
    running = [calls(at_once, match) for match in matches]
    for match in running:
        next(match)
    while running:
        match = chance.choice(running)
        if next(match, True):
            running.remove(match)
    assert len(matches) > 20 and values(at_once) == values(in_turn)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_lies_outside_what_the_rewards_could_add_up_to(seed):
    (planner, _), chance = opened(GAME | {"cases": []}), random.Random(seed)
    running = []
    for steps, final_reward, _ in script(seed, 150):
        running.append(calls(planner, (steps, final_reward, False)))
        for match in chance.sample(running, min(len(running), 8)):
            if next(match, True):
                running.remove(match)
        if chance.random() < 0.1:
            # Four rewards from -0.2 to 0.5, and a final one.
            assert all(-1.8 <= value <= 3 for value in values(planner))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_bound_player_changes_nothing_for_anyone_else(seed, history):
    def play(intruding):
        (planner, service), chosen = opened(), []
        for number, (steps, final_reward, _) in enumerate(script(seed, 70)):
            for _ in range(3 * intruding):
                with bound(service, "mallory").episode() as match:
                    match.retrieve("AB"[number % 2], {"x": 7, "foe": f"secret {number}"}).failed()
            with planner.episode(profile="ann" * (number % 2)) as match:
                for goal, situation, _, reward in steps:
                    decision = match.retrieve(goal, situation)
                    decision.succeeded(case_reward=reward)
                    chosen.append(decision.plan.id)
                match.end(final_reward=final_reward)
        assert "secret" not in str(exported(planner))
        return chosen, values(planner), values(planner, "ann"), planner.snapshot().cases

    assert play(intruding=True) == play(intruding=False)
