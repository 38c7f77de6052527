"""What each plan of a tree learns, on numbers that can be worked out on paper. α is 1 and γ is 0.5."""

import random

import pytest
from tree_support import Game, act, case_base, plan, sub

import casemate_server

NESTED = {"top": plan("Win", sub("A"), sub("B")), "a": plan("A"), "b": plan("B")}


def test_a_parent_gets_the_discounted_reward_of_what_is_under_it():
    game = Game(case_base(NESTED))
    game.tick()
    game.tick("a", rewards={"a": 0.4})
    game.tick("b", rewards={"b": 0.8})
    game.match.end()
    assert game.certainties() == {"a": 0.4, "b": 0.8, "top": 0.4 + 0.5 * 0.8}


def test_a_parent_then_gets_its_successors_value():
    source = case_base(NESTED | {"next": plan("Next")})
    source["cases"][-1]["certainty"] = 0.8
    game = Game(source)
    game.tick(), game.tick("a", rewards={"a": 0.4}), game.tick("b")
    game.goal = "Next"
    game.tick()
    assert [each.after for each in game.last.revisions] == [pytest.approx(0.4 + 0.5**2 * 0.8)]


@pytest.mark.parametrize("finishes", [True, False])
def test_a_win_reaches_every_level_once(finishes):
    game = Game(case_base({"root": plan("Play", sub("Win"))} | NESTED), "Play")
    game.tick(), game.tick("a")
    if finishes:
        game.tick("b")
    game.match.end(final_reward=1)
    assert game.certainties() == {"root": 1, "top": 1, "a": 1, "b": 1}


def test_a_failed_plan_has_the_failure_reward_and_leads_to_its_retry():
    plans = {"top": plan("Win", sub("A")), "bad": plan("A", act("x"), act("y")), "good": plan("A")}
    source = case_base(plans)
    source["cases"][1]["certainty"], source["cases"][2]["certainty"] = 0.9, 0.6
    game = Game(source)
    game.tick(), game.tick("x", rewards={"x": 0.3}), game.tick(failed=["y"])
    game.tick("good", rewards={"good": 1})
    game.match.end()
    assert game.certainties() == {"bad": -1 + 0.5 * 0.6, "good": 1, "top": -1 + 0.5 * 1}


@pytest.mark.parametrize(
    "ticks",
    [
        ({}, {"global_reward": 0.25}, {"global_reward": 0.25}),
        ({"power": (1, 1)}, {"power": (9, 1)}, {"power": (3, 1)}),
    ],
)
def test_each_running_plan_gets_the_global_reward_once(ticks):
    game = Game(case_base(NESTED | {"top": plan("Win", sub("A"), sub("B", after=[]))}))
    game.tick(**ticks[0]), game.tick(**ticks[1]), game.tick("a", "b", **ticks[2])
    game.match.end()
    assert game.certainties() == {"a": 0.5, "b": 0.5, "top": 0.5}


SINGLE = {"a": plan("Win"), "b": plan("Next")}


@pytest.mark.parametrize("then", ["a tree", "a retrieval", "the end", "a truncated end"])
def test_a_reward_after_a_tree_goes_to_its_root_plan(then):
    game = Game(case_base(SINGLE))
    game.tick(global_reward=1), game.tick("a", global_reward=0.125)
    game.match.advance(global_reward=0.25)
    if then == "a tree":
        game.goal = "Next"
        game.tick(global_reward=0.5)
    else:
        game.match.advance(global_reward=0.5)
    if then == "a retrieval":
        game.match.retrieve("Next").succeeded()
    followed = {"b": -1} if then in ("a tree", "a retrieval") else {}
    game.match.end(final_reward=followed.get("b"), truncated=then == "a truncated end")
    assert game.certainties() == {"a": 0.875} | followed


def test_a_plan_that_has_ended_is_still_paid_after_a_restart(tmp_path):
    with casemate_server.embed(case_base(SINGLE), data=tmp_path) as planner:
        game = Game(planner, id="match")
        game.tick(global_reward=0), game.tick("a", rewards={"a": 0.25})
    with casemate_server.embed(case_base(SINGLE), data=tmp_path) as planner:
        game = Game(planner, id="match")
        game.match.advance(global_reward=0.5)
        game.match.end()
        assert game.certainties() == {"a": 0.75}


def test_a_first_reward_between_two_trees_reaches_the_earlier_plan_through_the_later():
    game = Game(case_base(SINGLE, learning={"trace_decay": 1}))
    game.tick(), game.tick("a")
    game.goal = "Next"
    game.tick(global_reward=0.5)
    game.match.end()
    assert game.certainties() == {"a": 0.25, "b": 0.5}


def test_the_default_learner_finds_the_plan_that_pays_after_it_has_ended():
    with casemate_server.embed({"plans": {"raid": plan("Win"), "fortify": plan("Win")}}, seed=1) as planner:
        for _ in range(30):
            game = Game(planner)
            [chosen] = game.tick(global_reward=0)
            game.tick(chosen, global_reward=0.1 * (chosen == "raid"))
            game.match.advance(global_reward=0.5 * (chosen == "fortify"))
            game.match.end()
        assert Game(planner, frozen=True).tick() == ["fortify"]


def test_a_plan_that_is_running_at_the_end_keeps_what_it_earned():
    game = Game(case_base({"top": plan("Win", sub("A")), "a": plan("A", act("x"), act("y"))}))
    game.tick(), game.tick("x", rewards={"x": 0.25})
    game.match.end(final_reward=0.5)
    assert game.certainties() == {"a": 0.75, "top": 0.75}


def test_a_truncated_end_cancels_the_running_plans():
    game = Game(case_base(NESTED))
    game.tick(), game.tick("a", rewards={"a": 0.4})
    game.match.end(truncated=True)
    assert game.certainties() == {"a": 0.4}


def test_a_frozen_tree_runs_and_changes_nothing():
    game = Game(case_base(NESTED), frozen=True)
    before = game.planner.snapshot().cases
    assert game.tick() == ["a"] and game.tick("a", global_reward=1) == ["b"]
    game.match.end(final_reward=1)
    assert game.planner.snapshot().cases == before


def test_the_default_learner_finds_the_winning_plan_at_each_level():
    plans = {"fight": plan("Win", sub("Army"), sub("Attack")), "hide": plan("Win")}
    plans |= {name: plan("Army") for name in ("light", "heavy")}
    plans |= {name: plan("Attack") for name in ("front", "flank")}

    def play(planner, **episode):
        game = Game(planner, **episode)
        done, started = [], game.tick()
        while started:
            done += started
            started = game.tick(*started)
        game.match.end(
            final_reward=-0.5 if done == ["hide"] else 0.5 * len({"heavy", "flank"} & set(done)) - 0.2
        )
        return done

    with casemate_server.embed({"plans": plans}, seed=3) as planner:
        for _ in range(60):
            play(planner)
        assert play(planner, frozen=True) == ["heavy", "flank"]


def test_subgoals_that_share_a_result_each_learn_their_own_feature():
    plans = {"top": plan("Win", sub("Army"), sub("Attack"))}
    plans |= {"light": plan("Army"), "heavy": plan("Army"), "front": plan("Attack"), "flank": plan("Attack")}
    features = {name: {"type": "number", "range": [0, 1]} for name in "xy"}
    for seed in range(6):
        chance, right = random.Random(seed), []
        with casemate_server.embed({"features": features, "plans": plans}, seed=seed) as planner:
            for _ in range(300):
                x, y = chance.random(), chance.random()
                game = Game(planner, situation={"x": x, "y": y})
                [army] = game.tick()
                [attack] = game.tick(army)
                right.append(((army == "heavy") == (x > 0.5)) + ((attack == "flank") == (y > 0.5)))
                game.match.end(1 if chance.random() < 0.1 + 0.4 * right[-1] else -1)
        # Choosing in step, they could get no more than 1.5 of the 2 right.
        assert sum(right[-100:]) / 100 > 1.6
