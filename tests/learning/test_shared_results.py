import random

import casemate_server


def test_squads_that_share_one_result_each_find_their_own_best_plan():
    found = 0
    for seed in range(6):
        chance = random.Random(seed)
        best = {f"{goal}{chance.randrange(3)}" for goal in "AB"}
        plans = {f"{goal}{number}": {"goal": goal} for goal in "AB" for number in range(3)}
        planner = casemate_server.embed({"plans": plans}, seed=seed)
        for _ in range(300):
            with planner.episode() as match:
                right = sum(match.retrieve(goal, agent_id=goal).plan.id in best for goal in "AB")
                match.end(1 if chance.random() < 0.1 + 0.4 * right else -1)
        found += {planner.episode(frozen=True).retrieve(goal).plan.id for goal in "AB"} == best
    assert found >= 5


def test_three_goals_with_no_features_that_share_one_result():
    for seed in range(5):
        chance = random.Random(seed)
        best = {f"{goal}{chance.randrange(3)}" for goal in "ABC"}
        plans = {f"{goal}{number}": {"goal": goal} for goal in "ABC" for number in range(3)}
        planner = casemate_server.embed({"plans": plans}, seed=seed)
        for _ in range(400):
            with planner.episode() as match:
                right = 0
                for goal in "ABC":
                    decision = match.retrieve(goal)
                    decision.succeeded()
                    right += decision.plan.id in best
                match.end(1 if chance.random() < 0.1 + 0.25 * right else -1)
        assert {planner.episode(frozen=True).retrieve(goal).plan.id for goal in "ABC"} == best
