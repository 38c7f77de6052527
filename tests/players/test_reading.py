"""Reading the player, through the public client."""

import dataclasses
import random

import numpy as np
import pytest
from players_support import BEATS, THROWS, answering, cycling, document, explained, payoff, throws, values

import casemate
from casemate_server import embed
from casemate_server.learning.players import summary
from casemate_server.learning.players.config import DEFAULT


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
@pytest.mark.parametrize("player", [cycling, answering])
def test_a_pattern_is_read_with_no_features(player, preset):
    with embed(document(preset=preset)) as planner:
        assert np.mean(throws(planner.episode(), player, 90)[50:]) > 0.7


def test_explain_shows_what_is_expected_and_true_probabilities():
    with embed(document()) as planner:
        match = planner.episode(profile="ann")
        assert not explained(planner).expected_actions
        throws(match, cycling, 61)
        decision = match.retrieve("Throw", {}, explain=True)
    expected, candidates = decision.explanation.expected_actions, decision.explanation.candidates
    assert expected[0].action == "paper" and expected[0].probability > 0.8
    assert sum(each.probability for each in expected) == pytest.approx(1)
    assert sum(each.probability for each in candidates) == pytest.approx(1)
    assert [each.probability for each in candidates if each.chosen] == [decision.probability]


def test_one_who_knows_our_probabilities_gains_little():
    with embed(document()) as planner:
        match, rewards = planner.episode(), []
        for _ in range(200):
            decision = match.retrieve("Throw", {}, explain=True)
            chances = {each.plan_id: each.probability for each in decision.explanation.candidates}
            losses = {
                theirs: sum(chances[ours] * payoff(ours, theirs) for ours in THROWS) for theirs in THROWS
            }
            theirs = min(losses, key=losses.get)
            decision.succeeded(case_reward=payoff(decision.plan.id, theirs), opponent_action=theirs)
            rewards.append(losses[theirs])
    assert np.mean(rewards[80:]) > -0.1


def test_payoffs_are_shared_and_habits_are_not():
    with embed(document()) as planner:
        chance = random.Random(0)
        throws(planner.episode(profile="teacher"), lambda turns: chance.choice(THROWS), 80)
        for habit in THROWS:
            assert sum(throws(planner.episode(profile=habit), lambda turns, habit=habit: habit, 12)[6:]) >= 5
        for habit in THROWS:
            assert planner.episode(frozen=True, profile=habit).retrieve("Throw", {}).plan.id == BEATS[habit]
            assert explained(planner, habit).expected_actions[0].action == habit


def test_a_habit_shows_across_matches_of_one_decision():
    with embed(document()) as planner:
        results = []
        for number in range(90):
            with planner.episode(profile="ann") as match:
                decision, theirs = match.retrieve("Throw", {}), THROWS[number % 3]
                decision.succeeded(opponent_action=theirs)
                results.append(payoff(decision.plan.id, theirs))
                match.end(final_reward=results[-1])
    assert np.mean(results[60:]) > 0.7


def test_payoffs_and_habits_may_depend_on_the_situation():
    features = {"reversed": {"type": "boolean"}, "health": {"type": "number", "range": [0, 1]}}
    with embed(document(features=features)) as planner:
        match, chance, rewards = planner.episode(), random.Random(0), []
        for turn in range(350):
            situation = {"reversed": chance.random() < 0.5, "health": chance.random()}
            decision = match.retrieve("Throw", situation)
            theirs = "rock" if situation["health"] < 0.33 else THROWS[1 + turn % 2]
            rewards.append(payoff(decision.plan.id, theirs) * (-1 if situation["reversed"] else 1))
            decision.succeeded(case_reward=rewards[-1], opponent_action=theirs)
    assert np.mean(rewards[250:]) > 0.7


def test_rewards_that_come_only_at_the_end():
    features = {"lead": {"type": "number", "range": [-3, 3]}, "turn": {"type": "number", "range": [0, 2]}}
    with embed(document(features=features)) as planner:
        chance, leads = random.Random(0), []
        for _ in range(150):
            match, lead = planner.episode(), 0
            theirs = chance.choice(THROWS)
            for turn in range(3):
                decision, theirs = match.retrieve("Throw", {"lead": lead, "turn": turn}), BEATS[theirs]
                lead += payoff(decision.plan.id, theirs)
                decision.succeeded(opponent_action=theirs)
            match.end(final_reward=lead / 3)
            leads.append(lead)
    # The first throw cannot be foreseen, so 2 is the most.
    assert np.mean(leads[100:]) > 1.4


def test_agents_who_see_the_same_turn_do_not_foresee_it_from_each_other():
    with embed(document()) as planner:
        match, chance, rewards, theirs = planner.episode(), random.Random(0), [], "rock"
        for _ in range(80):
            decisions = [match.retrieve("Throw", {}, agent_id=agent) for agent in "abc"]
            theirs = BEATS[theirs] if chance.random() < 0.8 else BEATS[BEATS[theirs]]
            for decision in decisions:
                rewards.append(payoff(decision.plan.id, theirs))
                decision.succeeded(case_reward=rewards[-1], opponent_action=theirs)
    assert np.mean(rewards[120:]) > 0.45


@pytest.mark.parametrize("names", [1, 4, 10_000])
def test_an_action_that_tells_nothing_costs_little(names):
    with embed(document("abcd")) as planner:
        chance, chosen = random.Random(0), []
        for _ in range(200):
            with planner.episode() as match:
                decision = match.retrieve("Throw", {})
                decision.succeeded(opponent_action=f"action {chance.randrange(names)}")
                chosen.append(decision.plan.id == "c")
                match.end(final_reward=1 if chance.random() < (0.75 if chosen[-1] else 0.3) else -1)
        assert len(explained(planner).expected_actions) <= DEFAULT.actions
    assert np.mean(chosen[60:]) > 0.85


def test_a_bound_player_is_read_from_nothing_and_teaches_nobody(served):
    server = served(document())
    before = explained(server.client, "bob").to_dict()
    assert np.mean(throws(server.bound("ann").episode(), answering, 120)[80:]) > 0.7
    assert explained(server.client, "bob").to_dict() == before


def test_a_bound_player_with_the_opposite_weakness_is_adapted_to(served):
    def matches(client, weakness, count):
        for _ in range(count):
            with client.episode() as match:
                decision = match.retrieve("Throw", {})
                decision.succeeded()
                match.end(final_reward=1 if decision.plan.id == weakness else -1)
            yield decision.plan.id == weakness

    server = served(document("ab"))
    assert sum(matches(server.client, "a", 200)) > 180
    assert sum(list(matches(server.bound("ann"), "b", 40))[20:]) >= 18
    found = values(server.client, "ann")
    assert -1 <= found["a"] < 0 < 0.8 < found["b"] <= 1


def test_a_new_player_meets_the_plan_that_beats_most_players():
    with embed(document("ab")) as planner:
        # The two who are weak to b play far more than the eight who are weak to a.
        for name in [*"01" * 60, *"23456789" * 6]:
            with planner.episode(profile=name) as match:
                decision = match.retrieve("Throw", {})
                decision.succeeded()
                match.end(final_reward=1 if decision.plan.id == ("b" if name in "01" else "a") else -1)
        found = values(planner, "new")
    assert found["a"] > found["b"] + 0.3


@pytest.mark.parametrize("seed", range(2))
def test_what_is_cached_makes_no_difference(served, seed):
    """Through overlapping matches, bound players, refused batches and a window that moves."""
    small = dataclasses.replace(DEFAULT, window=24, window_step=8)

    def play(forgetful):
        server, chance, seen = served(document(features={"x": {"type": "symbol"}})), random.Random(seed), []
        server.players.config, matches = small, {}
        clients = {"": server.client, "ann": server.client, "bound": server.bound("bound")}
        for _ in range(220):
            name, table = chance.choice(list(clients)), chance.randrange(2)
            if (name, table) not in matches:
                matches[name, table] = clients[name].episode(
                    profile=name, win_rate=chance.choice([None, 0.5])
                )
            if forgetful:
                server.players.invalidate()
            match, agent = matches[name, table], chance.choice("ab")
            decision = match.retrieve("Throw", {"x": chance.choice("xy")}, agent_id=agent, explain=True)
            seen.append([(each.value, each.probability) for each in decision.explanation.candidates])
            theirs = chance.choice([*THROWS, "rock", "rock", ""])
            decision.succeeded(case_reward=payoff(decision.plan.id, theirs), opponent_action=theirs)
            if chance.random() < 0.2:
                matches.pop((name, table)).end(
                    final_reward=chance.choice([-1, 1]), truncated=chance.random() < 0.2
                )
        return seen

    assert play(forgetful=True) == play(forgetful=False)


def test_a_refused_call_leaves_no_habit_behind(served):
    server = served(document())
    match = server.client.episode(profile="ann")
    throws(match, cycling, 30)
    decision, before = match.retrieve("Throw", {}), values(server.client, "ann")

    def refused():
        decision.succeeded(case_reward=-1, opponent_action="lizard")
        assert "lizard" in [each.action for each in explained(server.client, "ann").expected_actions]
        raise casemate.InvalidArgument("refused")

    with pytest.raises(casemate.InvalidArgument, match="refused"):
        server.planner.change(refused)
    assert values(server.client, "ann") == before


def test_the_cache_is_bounded(served):
    server = served(document())
    server.players.config = dataclasses.replace(DEFAULT, cache_bytes=200_000)
    for name in range(30):
        throws(server.client.episode(profile=str(name)), cycling, 2)
    assert 1 < len(server.players._cache) < 15


def test_a_summary_tells_habits_and_what_beats_them(served):
    server, chance = served(document()), random.Random(0)
    throws(server.client.episode(profile="bob"), lambda turns: chance.choice(THROWS), 90)
    throws(server.client.episode(profile="ann"), lambda turns: "rock", 20)
    [goal] = summary.summary(server.players, "ann").goals
    assert (goal.goal, goal.decisions, goal.habits[0].name, goal.answers[0].name) == (
        "Throw",
        20,
        "rock",
        "paper",
    )
    assert goal.habits[0].player > 0.9 > 0.6 > goal.habits[0].everyone
    assert goal.answers[0].player > 0.8 > goal.answers[0].everyone
