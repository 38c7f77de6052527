"""Casemate starts from the game's own AI, a watched one or seeded cases, and departs as evidence allows."""

import random
from collections import Counter
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from learning_support import NUMBER, document, frozen, game, play, wins

import casemate
from casemate_server import embed
from casemate_server.access.callers import Caller, Role
from casemate_server.formats import files
from casemate_server.learning.protocol import Scores
from casemate_server.service.service import Service


def chances(planner, situation=None, **asked):
    """By plan or option, the probability with which the next decision would take it."""
    with planner.episode() as match:
        decision = match.retrieve("G", situation or {}, explain=True, **asked)
        decision.cancelled()
    return {each.option_id or each.plan_id: each.probability for each in decision.explanation.candidates}


def odds(chance, **by_plan):
    return lambda plan: 1.0 if chance.random() < by_plan[plan] else -1.0


def settled(planner, baseline, situation=None):
    return planner.episode(frozen=True).retrieve("G", situation or {}, baseline=baseline).plan.id


def watch(planner, plan, reward, situation=None, **asked):
    with planner.episode() as match:
        match.observe("G", situation or {}, plan, **asked).succeeded()
        match.end(final_reward=reward)


def test_it_starts_with_the_baseline_and_still_gives_every_plan_a_chance():
    found = chances(game(), baseline="c")
    assert found["c"] > 0.9 and min(found.values()) > 0 and sum(found.values()) == pytest.approx(1)


def test_the_probabilities_are_those_with_which_it_chooses():
    planner, expected, chosen = game(), Counter(), Counter()
    with planner.episode() as match:
        for _ in range(900):
            decision = match.retrieve("G", baseline="b", explain=True)
            found = {each.plan_id: each.probability for each in decision.explanation.candidates}
            assert decision.probability == found[decision.plan.id]
            expected.update(found)
            chosen[decision.plan.id] += 1
    assert all(abs(chosen[plan] - count) < 3.5 * count**0.5 for plan, count in expected.items())
    assert abs(chosen["b"] - expected["b"]) < 3.5 * (900 - expected["b"]) ** 0.5


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_it_leaves_a_baseline_that_always_loses(preset):
    planner = game(preset=preset)
    chosen = [play(planner, wins("d"), baseline="a") for _ in range(60)]
    assert chosen[-20:].count("d") >= 15 and settled(planner, "a") == "d"


def test_it_finds_a_better_plan_than_a_fair_baseline():
    planner, pays = game(), odds(random.Random(0), a=0.5, b=0.3, c=0.9, d=0.2)
    chosen = [play(planner, pays, baseline="a") for _ in range(250)]
    assert chosen[:10].count("a") >= 7 and chosen[-50:].count("c") >= 40 and settled(planner, "a") == "c"


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_it_keeps_to_a_baseline_that_knows_what_the_features_do_not_show(preset):
    planner, chance, won = game(preset=preset), random.Random(0), 0
    for _ in range(300):
        right = chance.choice("abcd")
        won += play(planner, wins(right), baseline=right) == right
    assert won >= 275
    assert [settled(planner, plan) for plan in "abcd"] == list("abcd")


@pytest.mark.parametrize("scale", [1, 1e-3])
def test_frozen_play_does_not_leave_the_baseline_for_an_untried_or_a_lucky_plan(scale):
    planner = game()
    for number in range(20):
        play(planner, lambda plan, number=number: scale * (1 if number % 5 < 2 else -1), plan_ids=["a"])
    assert settled(planner, "a") == "a"
    play(planner, lambda plan: 0.0, plan_ids=["b"])
    assert settled(planner, "a") == "a"
    for _ in range(10):
        play(planner, lambda plan: scale, plan_ids=["b"])
    assert settled(planner, "a") == "b"


@pytest.mark.parametrize("first", [0.0, 1e-170])
def test_a_baseline_that_earns_next_to_nothing_is_left(first):
    planner = game("ab")
    chosen = [play(planner, {"a": first, "b": 1.0}.get, baseline="a") for _ in range(60)]
    assert chosen[-10:].count("b") >= 9


def test_a_baseline_given_as_a_fallback_does_not_undo_training():
    planner = game()
    for _ in range(60):
        play(planner, wins("c"))
    assert [settled(planner, plan) for plan in "abcd"] == list("cccc")


def test_training_counts_under_a_learner_that_reports_little_evidence():
    class Modest:
        def fit(self, play):
            return self

        def score(self, goal, points, plans, seed=None):
            ones = np.ones((len(points), len(plans)))
            return Scores(ones * plans * 0.2, ones * 0.2, ones * 0.2)

        def observe(self, *_):
            pass

        finish = observe

    with embed(document("ab"), learner=Modest()) as planner:
        assert settled(planner, "a") == "a"
        for _ in range(150):
            play(planner, {"a": 0.0, "b": 0.2}.get)
        assert settled(planner, "a") == "b"


def test_among_options_it_starts_with_the_baseline_and_learns_better():
    planner, chance, followed = game("a", {"x": NUMBER}), random.Random(0), []
    for _ in range(120):
        xs = sorted(chance.random() for _ in range(4))
        options = [{"id": str(place), "features": {"x": x}} for place, x in enumerate(xs)]
        decision = planner.episode().retrieve("G", options=options, baseline="2")
        decision.succeeded(case_reward=xs[int(decision.option_id)], end_episode=True)
        followed.append(decision.option_id)
    assert followed[:5].count("2") >= 4 and followed[-30:].count("3") >= 25


def test_a_long_list_of_options_is_valued_as_short_ones_are():
    planner, chance = game("abcdefgh", {"x": NUMBER}), random.Random(0)
    options = [
        {"id": str(n), "plan": chance.choice("abcdefgh"), "features": {"x": chance.random()}}
        for n in range(150)
    ]
    for start in range(0, 150, 3):
        decision = planner.episode().retrieve("G", options=options[start : start + 3])
        decision.succeeded(
            case_reward=options[int(decision.option_id)]["features"]["x"] - (decision.plan.id < "d"),
            end_episode=True,
        )

    def values(some):
        why = planner.episode(frozen=True).retrieve("G", options=some, explain=True).explanation
        return {each.option_id: each.value for each in why.candidates}

    whole = values(options)
    assert len(set(whole.values())) > 100
    for start in range(0, 150, 30):
        part = values(options[start : start + 30])
        assert part == pytest.approx({name: whole[name] for name in part}, abs=1e-5)


def test_a_match_that_never_ends_leaves_a_bad_baseline_too():
    with game("ab").episode() as match:
        chosen = []
        for _ in range(700):
            decision = match.retrieve("G", baseline="a")
            decision.succeeded(case_reward={"a": 0.2, "b": 0.8}[decision.plan.id])
            chosen.append(decision.plan.id)
    assert chosen[-100:].count("b") >= 80


@pytest.mark.parametrize("forced", [False, True])
def test_after_watching_it_does_what_the_watched_ai_would(forced):
    planner, chance = game(features={"x": NUMBER}), random.Random(0)
    for _ in range(80):
        plan, reward = "ab"[(x := chance.random()) > 0.3], 1 if chance.random() < 0.7 else -1
        if forced:
            play(planner, lambda plan, reward=reward: reward, {"x": x}, plan_ids=[plan])
        else:
            watch(planner, plan, reward, {"x": x})
    assert [frozen(planner, {"x": x}).plan.id for x in (0.05, 0.2, 0.4, 0.9)] == list("aabb")
    assert chances(planner, {"x": 0.1})["a"] > 0.7 and chances(planner, {"x": 0.8})["b"] > 0.7


def test_forced_play_is_followed_as_closely_as_observed_play():
    forced, observed = game(), game()
    for number in range(70):
        reward = 1 if number % 3 else -1
        play(forced, lambda plan, reward=reward: reward, plan_ids=["a"])
        watch(observed, "a", reward)
    assert chances(forced)["a"] == pytest.approx(chances(observed)["a"], abs=0.02)
    assert chances(forced)["a"] > 0.85


def test_a_watched_bad_ai_does_not_hold_it_back():
    planner = game()
    for _ in range(60):
        watch(planner, "a", -1)
    assert [play(planner, wins("c")) for _ in range(20)][-10:].count("c") >= 9


def test_a_watched_random_ai_recommends_nothing_over_what_it_has_shown():
    planner, chance = game(), random.Random(0)
    for _ in range(80):
        plan = chance.choice("abcd")
        watch(planner, plan, wins("c")(plan), probability=0.25)
    assert chances(planner)["c"] > 0.95


def test_the_papers_rules_are_not_steered_by_forced_plans():
    planner = game("ab", preset="sarsa", exploration=0.5)
    for _ in range(40):
        play(planner, wins("a"), plan_ids=["a"])
    assert chances(planner) == {"a": 0.75, "b": 0.25}


def test_seeded_cases_are_left_for_a_better_plan_once_their_recommendation_fades():
    planner = game("ab", {"x": NUMBER}, [{"plan": "a", "situation": {"x": 0.5}}])
    chosen = [play(planner, {"a": 0.2, "b": 1.0}.get, {"x": 0.5}) for _ in range(450)]
    assert set(chosen[:100]) == {"a"} and chosen[-30:].count("b") >= 28


def history(planner, start, stop):
    """Watched matches, and then matches with a baseline and without."""
    answers = []
    for number in range(start, stop):
        chance = random.Random(number)
        with planner.episode() as match:
            for _ in range(3):
                situation = {"x": (x := chance.random())}
                own = "ab"[x > 0.5]
                if number < 15:
                    decision = match.observe("G", situation, own)
                else:
                    decision = match.retrieve("G", situation, baseline=own if number % 2 else None)
                decision.succeeded(case_reward=chance.uniform(-0.3, 0.3) + 0.3 * (decision.plan.id == "c"))
                answers.append((decision.plan.id, decision.probability))
            match.end(final_reward=0.5)
    return answers


def test_a_restart_or_a_refused_call_changes_no_answer(tmp_path):
    definition, answers = document("abc", {"x": NUMBER}), []
    for start, stop in [(0, 10), (10, 21), (21, 44), (44, 60)]:
        with embed(definition, data=tmp_path) as planner:
            answers += history(planner, start, stop)
            with pytest.raises(casemate.InvalidArgument):
                planner.episode().retrieve("G", baseline="z")
    with embed(definition) as planner:
        assert answers == history(planner, 0, 60)


def test_a_bound_player_changes_nothing_for_others():
    definition, answers = document("abc", {"x": NUMBER}), []
    with closing(Service(None)) as service:
        service.define(files.load(definition))
        caller = Caller(Role.PLAY, profile="eve", private=True)
        bound = casemate.Planner(SimpleNamespace(call=partial(service.call, caller=caller)))
        for start in range(0, 40, 4):
            answers += history(casemate.Planner(service), start, start + 4)
            watch(bound, "c", -1, {"x": 0.5})
            play(bound, wins("b"), {"x": 0.5}, baseline="c")
    with embed(definition) as planner:
        assert answers == history(planner, 0, 40)


def test_a_plan_tree_starts_from_the_baseline_of_a_subgoal_and_leaves_a_bad_one():
    plans = {name: {"goal": "Fight", "steps": [{"action": name}]} for name in ("bow", "melee", "spell")}
    plans["attack"] = {"goal": "Win", "steps": [{"goal": "Fight"}]}

    def fights(best):
        with embed({"features": {}, "plans": plans}, seed=1) as planner:
            for _ in range(50):
                match = planner.episode()
                [action] = match.advance("Win", {}, baseline="melee").start
                match.advance("Win", {}, finished=[action.succeeded()], baseline="melee")
                match.end(final_reward=wins(best)(action.action))
                yield action.action

    assert list(fights("melee"))[:10].count("melee") >= 8
    assert list(fights("spell"))[-15:].count("spell") >= 12
