"""What has it learned, what does it know of a player, and is something wrong?"""

import random
import re

import numpy as np
import pytest
from dashboard_support import duel, play_duels, play_habits

from casemate_server import embed
from casemate_server.history.changes import rank_cusum

TWO_PLANS = {"name": "two", "plans": {name: {"goal": "G"} for name in "ab"}, "learning": {"seed": 1}}


def findings(planner, **request):
    found = planner.call("ListFindings", request).get("findings", [])
    return {(each["kind"].removeprefix("KIND_"), each.get("subject", "")): each for each in found}


def test_the_rules_are_the_games():
    with embed(duel()) as planner:
        play_duels(planner, 300)
        found = planner.call("GetRules", {"goal": "Win"})
        for rule in found["rules"]:
            assert planner.episode(frozen=True).retrieve("Win", rule["situation"]).plan.id == rule["plan_id"]
            assert rule["followed"] > 100 and rule["mean_reward"] > 0.9
    told = {rule["plan_id"]: rule["conditions"] for rule in found["rules"]}
    assert told == {"rush": ["distance is at most 4"], "turtle": ["distance is above 4"]}


def test_a_players_habits_and_what_beats_them():
    with embed(TWO_PLANS) as planner:
        play_habits(planner, 40)
        ann = planner.call("GetPlayer", {"profile": "ann"})
    [goal] = ann["goals"]
    assert (
        goal["habits"][0]["name"] == "left" and goal["habits"][0]["player"] > goal["habits"][0]["everybody"]
    )
    assert goal["answers"][0]["name"] == "a" and ann["matches"] == 30 and ann["win_rate"] > 0.6


def test_play_is_compared_with_its_baseline_and_between_variants():
    chance, departures = random.Random(0), 0
    with embed(TWO_PLANS | {"learning": {"preset": "sarsa", "exploration": 0.5, "seed": 1}}) as planner:
        for number in range(400):
            with planner.episode(variant="AB"[number % 2], profile="ann" * (number < 40)) as match:
                decision = match.retrieve("G", {}, baseline="b")
                departures += decision.plan.id == "a"
                decision.succeeded(case_reward=(decision.plan.id == "a") * 0.5 + chance.uniform(-0.1, 0.1))
                match.end(final_reward=number % 2)
        found, hers = planner.call("GetComparison"), planner.call("GetComparison", {"profile": "ann"})
    baseline, (_, second) = found["baseline"], found["variants"]
    assert (
        baseline["reward"]["low"] < 0.5 < baseline["reward"]["high"]
        and baseline["departures"] == departures / 400
    )
    assert 0 < baseline["lead"]["low"] < baseline["departures"] / 2 < baseline["lead"]["high"]
    assert second["difference"]["low"] < 1 < second["difference"]["high"]
    assert (found["matches"], hers["matches"]) == (400, 40)


@pytest.mark.parametrize("learning", [{}, {"preset": "sarsa", "exploration": 0.5}])
def test_each_fault_of_a_game_is_found(learning):
    document = duel(**learning)
    document["plans"] |= {"crash": {"goal": "Win"}, "banned": {"goal": "Win"}}
    with embed(document) as planner:
        assert not findings(planner)
        for number in range(100):
            with planner.episode() as match:
                allowed = ["crash"] if number % 10 == 0 else ["rush", "turtle", "sail"]
                decision = match.retrieve("Win", {"distance": number, "ships": 0}, plan_ids=allowed)
                decision.cancelled() if decision.plan.id == "crash" else decision.succeeded()
                match.end(final_reward=float(decision.plan.id != "crash"))
        found = findings(planner)
    assert list(found) == [
        ("CONSTANT_REWARD", ""),
        ("NO_RESULT", "crash"),
        ("OUT_OF_RANGE", "distance"),
        ("NEVER_ON_OFFER", "sail"),
        ("NEVER_ON_OFFER", "banned"),
        ("CONSTANT_FEATURE", "weather"),
        ("CONSTANT_FEATURE", "ships"),
    ]
    assert "[0, 99]" in found["OUT_OF_RANGE", "distance"]["advice"]
    assert "ships must be at least 1, but is 0" in found["NEVER_ON_OFFER", "sail"]["advice"]
    assert "plan_ids" in found["NEVER_ON_OFFER", "banned"]["advice"]


def test_the_cusum_finds_a_shift_and_seldom_anything_else():
    chance = np.random.default_rng(0)
    change, *_ = rank_cusum(np.append(chance.normal(size=200), chance.normal(-2, size=20)))
    assert 195 <= change.start <= 202 and change.stop < 210 and change.mean < -1
    assert sum(len(rank_cusum(chance.standard_cauchy(1_000))) for _ in range(10)) <= 3


@pytest.mark.parametrize(("reliability", "endless"), [(1.0, False), (0.9, False), (0.8, True)])
def test_a_change_in_the_game_is_found_and_learning_is_not_taken_for_one(reliability, endless):
    chance = random.Random(0)

    def play(planner, best, count):
        for _ in range(count):
            match = planner.episode("e")
            for _ in range(20 if endless else 1):
                decision = match.retrieve("G", {})
                won = (decision.plan.id == best) == (chance.random() < reliability)
                decision.succeeded(case_reward=1.0 if won else -1.0)
            if not endless:
                match.end()

    with embed(TWO_PLANS) as planner:
        play(planner, "a", 100 if endless else 320)
        assert not findings(planner)
        play(planner, "nothing" if endless else "b", 60)
        seen = findings(planner)["CHANGE", ""]["seen"]
    # Either the old plan's losses or the new one's wins may give it away.
    number = int(re.search(r"[\d,]+(?=,| decisions)", seen)[0].replace(",", ""))
    assert 1_100 <= number <= 1_300 if endless else 315 <= number <= 335
