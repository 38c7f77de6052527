"""When the default learner rehearses, and what it makes of stages and changes."""

import random

import numpy as np
import pytest
from learning_support import NUMBER, certainties, document, frozen, play, wins

import casemate
from casemate_server import embed
from casemate_server.formats import files
from casemate_server.learning.adaptive import fitting
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.memory import memory_of
from casemate_server.service.service import Service


def opened(definition):
    """The client, the service and the learner's memory."""
    service = Service(None)
    service.define(files.load(definition))
    return casemate.Planner(service), service, service.planner("").run(lambda it: memory_of(it.case_base))


def play_in_step(planner, chance, rounds, matches, pays):
    """Matches of twelve decisions, whose features say nothing of how far they have gone."""
    for _ in range(rounds):
        episodes = [planner.episode() for _ in range(matches)]
        for _ in range(12):
            for decision in [each.retrieve("G", {"x": chance.random()}) for each in episodes]:
                decision.succeeded(case_reward=pays[decision.plan.id] + chance.uniform(-0.2, 0.2))
        for episode in episodes:
            episode.end()


@pytest.mark.parametrize("seed", range(3))
def test_matches_played_in_step_are_no_change_of_opponent_and_a_change_is(seed):
    chance, (planner, _, memory) = random.Random(seed), opened(document("ab", {"x": NUMBER}, seed=seed))
    play_in_step(planner, chance, 5, 24, {"a": 0.7, "b": 0.4})
    assert (memory.experiences.rows[:, at.WEIGHT] == 1).all()
    assert frozen(planner, {"x": 0.5}).plan.id == "a"
    play_in_step(planner, chance, 2, 24, {"a": 0.0, "b": 0.4})
    assert memory.experiences.rows[:, at.WEIGHT].min() < 1
    assert frozen(planner, {"x": 0.5}).plan.id == "b"


def test_a_stage_is_learned_and_shows_in_no_value():
    planner, _, memory = opened(document("ab", {"x": NUMBER}))
    play_in_step(planner, random.Random(0), 40, 1, {"a": 0.7, "b": 0.4})
    effects = memory.goals.data[0, at.STAGE : at.STAGE + 12]
    assert (np.diff(effects) < 0).all() and effects[0] - effects[-1] > 5
    match, values = planner.episode(), []
    for _ in range(12):
        decision = match.retrieve("G", {"x": 0.5}, explain=True)
        decision.succeeded(case_reward=0.7)
        values.append([candidate.value for candidate in decision.explanation.candidates])
    assert np.ptp(values, axis=0).max() < 0.3
    assert all(a > b for a, b in values)


def test_the_goals_that_show_a_change_are_those_fitted_after_it(monkeypatch):
    goals = [f"G{number}" for number in range(80)]
    plans = {f"{plan} {goal}": {"goal": goal} for goal in goals for plan in "ab"}
    chance, planner = random.Random(0), embed(document() | {"plans": plans})
    fit, fitted, changes = fitting.fit, [], []
    monkeypatch.setattr(fitting, "fit", lambda chain, goals: (fitted.append(goals), fit(chain, goals)))
    for match in range(900):
        fitted.clear()
        reward = 0.8 if match < 800 else -0.8
        planner.episode().retrieve(chance.choice(goals)).succeeded(case_reward=reward, end_episode=True)
        changes += [fitted.copy()] * (len(fitted) == 2)
    assert changes and all(before == after and len(before) < len(goals) for before, after in changes)


def test_no_rehearsal_overwrites_what_another_reviser_has_learned():
    planner, service, _ = opened(document("a"))
    for _ in range(10):
        play(planner, wins("a"))
    planner.episode().retrieve("G").succeeded()
    service.define(files.load(document("a", preset="sarsa", learning_rate=1, discount=0)))
    play(planner, wins("b"))
    assert list(certainties(planner).values()) == [pytest.approx(-1)]


def test_an_episode_can_end_before_anything_is_learned_again(tmp_path):
    with embed(document(), data=tmp_path) as planner:
        planner.episode("old").retrieve("G").succeeded(case_reward=0.1)
    embed(document(preset="sarsa"), data=tmp_path).close()
    with embed(document(), data=tmp_path) as planner:
        planner.episode("old").end(final_reward=1)
        assert [play(planner, wins("c")) for _ in range(10)][-1] == "c"
