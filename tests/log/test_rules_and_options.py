"""Cooldowns, repeats, run-time options, plans' own features, and watched decisions."""

import random
from itertools import groupby, pairwise

import pytest

import casemate
from casemate_server import embed

BOSS = {
    "plans": {
        "fireball": {"goal": "Move", "cooldown": 3},
        "slam": {"goal": "Move", "max_repeats": 2},
        "guard": {"goal": "Move"},
    },
    "cases": [
        {"plan": "fireball", "certainty": 1, "visits": 999},
        {"plan": "slam", "certainty": 0.5, "visits": 999},
    ],
}
CYCLE = ["fireball", "slam", "slam", "guard"]
TARGETS = {
    "features": {
        "armed": {"type": "boolean"},
        "hp": {"type": "number", "range": [0, 50]},
        "kind": {"type": "symbol"},
    },
    "plans": {"stab": {"goal": "Attack"}, "finish": {"goal": "Attack", "requires": {"hp": {"max": 5}}}},
}


def test_frozen_play_keeps_the_rules_for_each_agent_across_a_restart(tmp_path):
    with embed(BOSS, tmp_path) as planner:
        match = planner.episode("e", frozen=True)
        assert [match.retrieve("Move").plan.id for _ in range(6)] == (CYCLE * 2)[:6]
        assert match.retrieve("Move", agent_id="twin").plan.id == "fireball"
        assert planner.episode(frozen=True).retrieve("Move").plan.id == "fireball"
    with embed(BOSS, tmp_path) as planner:
        asked = {"episode_id": "e", "goal": "Move", "frozen": True, "request_id": "r", "explain": True}
        first = planner.call("RetrieveCase", asked)
        assert planner.call("RetrieveCase", asked) == first and first["plan"]["id"] == "slam"
        assert first["explanation"]["excluded"] == [
            {"plan_id": "fireball", "reason": "its cooldown lasts for 2 more decisions"}
        ]
        planner.call("EndEpisode", {"episode_id": "e"})
        assert planner.episode("e", frozen=True).retrieve("Move").plan.id == "fireball"


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_no_play_breaks_the_rules_and_a_cancelled_choice_does_not_count(preset):
    chance, ran = random.Random(1), []
    learning = {"preset": preset, "policy": "epsilon-greedy", "exploration": 0.6}
    with embed(BOSS | {"learning": learning}, seed=1) as planner, planner.episode() as match:
        for _ in range(200):
            decision = match.retrieve("Move")
            if chance.random() < 0.3:
                decision.cancelled()
            else:
                decision.succeeded(case_reward=CYCLE[::-1].index(decision.plan.id) / 4)
                ran.append(decision.plan.id)
    casts = [turn for turn, plan in enumerate(ran) if plan == "fireball"]
    assert min(later - earlier for earlier, later in pairwise(casts)) == 4
    assert max(len(list(run)) for plan, run in groupby(ran) if plan == "slam") == 2


def test_the_rules_are_law_even_for_a_forced_choice_and_in_a_tree():
    with embed(BOSS) as planner, planner.episode() as match:
        match.retrieve("Move", plan_ids=["fireball"]).succeeded()
        with pytest.raises(casemate.FailedPrecondition, match="cooldown lasts for 3"):
            match.retrieve("Move", plan_ids=["fireball"])
        asked, ran = {"episode_id": "tree", "goal": "Move", "frozen": True}, []
        for _ in range(5):
            [action] = planner.call("Advance", asked)["start"]
            ran.append(action["action"])
            done = [{"action_id": action["id"], "outcome": "OUTCOME_SUCCEEDED"}]
            planner.call("Advance", {"episode_id": "tree", "finished": done})
    assert ran == [*CYCLE, "fireball"]


def test_rules_that_would_leave_no_plan_are_refused():
    with pytest.raises(casemate.InvalidArgument, match="no plan left"):
        embed({"plans": {plan: {"goal": "Move", "cooldown": 2} for plan in "ab"}})


def target(name, hp, plan="stab", **more):
    return {"id": name, "plan": plan, "features": {"hp": hp} | more}


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_what_is_learned_carries_over_to_options_never_seen(preset):
    chance = random.Random(1)
    with embed(TARGETS | {"learning": {"preset": preset}}, seed=1) as planner:
        for number in range(200):
            options = [
                target(f"{number}-{each}", chance.randrange(6, 50)) for each in range(chance.randint(2, 5))
            ]
            decision = planner.episode().retrieve("Attack", {"armed": True}, options=options)
            [hp] = [each["features"]["hp"] for each in options if each["id"] == decision.option_id]
            decision.succeeded(case_reward=1 - hp / 50, end_episode=True)
        options = [target("strong", 45), target("weak", 8.5), target("spared", 30, "finish")]
        best = planner.episode(frozen=True).retrieve("Attack", {"armed": True}, options=options, explain=True)
    assert (best.option_id, best.plan.id, best.probability) == ("weak", "stab", 1)
    assert [each.option_id for each in best.explanation.candidates] == ["weak", "strong"]
    assert [each.plan_id for each in best.explanation.excluded] == ["spared"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([target("a", 1), target("a", 2)], r"options\[1\].id: 'a' is given twice"),
        ([target("", 1)], r"options\[0\].id: it is required"),
        ([target("a", 1, "stb")], "did you mean 'stab'"),
        ([target("a", 1, "")], "the goal has several plans"),
        ([target("a", "many")], r"options\[0\].features.hp: expected a number"),
        ([target("a", 1, hpp=2)], "unknown feature 'hpp'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with embed(TARGETS) as planner, pytest.raises(casemate.InvalidArgument, match=message):
        planner.call("RetrieveCase", {"episode_id": "e", "goal": "Attack", "options": options})


def test_similar_plans_learn_from_each_other():
    spells = {f"spell{power}": {"goal": "Cast", "features": {"power": power}} for power in range(30)}
    with embed(
        {"features": {"power": {"type": "number", "range": [0, 30]}}, "plans": spells}, seed=1
    ) as planner:
        for power in [*range(1, 28, 3)] * 4:
            decision = planner.episode().observe("Cast", {}, f"spell{power}")
            decision.succeeded(case_reward=power / 30, end_episode=True)
        unplayed = ["spell0", "spell12", "spell26"]
        why = planner.episode(frozen=True).retrieve("Cast", plan_ids=unplayed, explain=True).explanation
    assert [each.plan_id for each in why.candidates] == unplayed[::-1]


def test_a_vector_is_compared_by_its_direction():
    document = {
        "features": {"says": {"type": "vector", "size": 3}},
        "plans": {"greet": {"goal": "Talk"}, "fight": {"goal": "Talk"}},
        "cases": [
            {"plan": "greet", "situation": {"says": [1, 0, 0]}},
            {"plan": "fight", "situation": {"says": [0, 2, 0]}},
        ],
    }
    with embed(document) as planner:
        decision = planner.episode(frozen=True).retrieve("Talk", {"says": [30, 40, 0]})
        assert (decision.plan.id, decision.similarity) == ("fight", pytest.approx(0.8))
        for bad, message in (([1, 2], "list of 3 numbers"), ([0, 0, 0], "above 0")):
            with pytest.raises(casemate.InvalidArgument, match=message):
                planner.episode().retrieve("Talk", {"says": bad})


@pytest.mark.parametrize("preset", ["adaptive", "sarsa"])
def test_choices_are_as_likely_as_their_probabilities_say(preset):
    with embed(
        {"plans": {plan: {"goal": "G"} for plan in "abc"}, "learning": {"preset": preset}}, seed=1
    ) as planner:
        chance, said, chosen = random.Random(1), 0.0, 0
        for _ in range(600):
            decision = planner.episode().retrieve("G", explain=True)
            odds = {each.plan_id: each.probability for each in decision.explanation.candidates}
            assert odds[decision.plan.id] == decision.probability > 0 and sum(odds.values()) == pytest.approx(
                1
            )
            said, chosen = said + odds["a"], chosen + (decision.plan.id == "a")
            decision.succeeded(case_reward=chance.uniform(-1, 1), end_episode=True)
    # Three standard deviations, at the most.
    assert abs(chosen - said) < 37


def test_a_watched_decision_is_checked():
    with embed(TARGETS) as planner, planner.episode() as match:
        assert match.observe("Attack", {"hp": 40}, "finish").probability is None
        assert match.observe("Attack", {}, "stab", probability=0.25).probability == 0.25
        for arguments, message in [
            ({"probability": 0}, "probability"),
            ({"plan_ids": ["finish"]}, "not in plan_ids"),
            ({"options": [target("orc", 1)]}, "unknown option 'stab'"),
        ]:
            with pytest.raises(casemate.InvalidArgument, match=message):
                match.observe("Attack", {}, "stab", **arguments)
