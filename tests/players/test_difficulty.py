import random

import numpy as np
import pytest
from players_support import document

from casemate_server.learning.players import summary


def contest(planner, chance, skill=0.0, **episode):
    """Five decisions among plans that are worth 4 down to 0. Returns the result, and the plans."""
    with planner.episode(**episode) as match:
        plans = []
        for _ in range(5):
            decision = match.retrieve("Throw", {})
            plans.append(int(decision.plan.id))
            decision.succeeded(case_reward=plans[-1] / 10)
        won = np.mean(plans) + chance.gauss(0, 0.4) > 2.5 + skill
        match.end(final_reward=1 if won else -1)
    return won, plans


@pytest.mark.parametrize("target", [0.3, 0.7])
def test_a_win_rate_is_met_by_plausible_plans_and_true_values_are_learned(served, target):
    server, chance = served(document("01234")), random.Random(0)
    won, plans = zip(
        *(contest(server.client, chance, profile="ann", win_rate=target) for _ in range(60)), strict=True
    )
    assert np.mean(won[5:]) == pytest.approx(target, abs=0.06)
    assert np.mean(np.array(plans[10:]) == 0) < 0.02
    assert np.ptp(np.mean(plans[10:], axis=0)) < 0.5
    assert server.client.episode(frozen=True, profile="ann").retrieve("Throw", {}).plan.id == "4"
    eased = server.client.episode(frozen=True, profile="ann", win_rate=target).retrieve("Throw", {})
    assert eased.plan.id in "123" and eased.probability == 1
    standing = summary.summary(server.players, "ann").standing
    assert (standing.matches, standing.target, standing.out_of_reach) == (30, target, "")


@pytest.mark.parametrize(("skill", "verdict"), [(5, "too strong"), (-5, "too weak")])
def test_a_target_that_is_out_of_reach_is_noticed(served, skill, verdict):
    server, chance = served(document("01234")), random.Random(0)
    for _ in range(22):
        contest(server.client, chance, skill, win_rate=0.5)
    assert summary.summary(server.players, "").standing == (22, skill < 0, 0.5, verdict)
    shown = server.client.call("GetPlayer", {})
    assert shown[verdict.replace(" ", "_")] and shown["target"] == 0.5
