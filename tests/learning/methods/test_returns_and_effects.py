import numpy as np
import pytest
from method_support import log, scores

from casemate_server.learning.default import Default
from casemate_server.learning.default.effects import plan_effects
from casemate_server.learning.default.returns import (
    decisions_by_branch,
    discounted_sums,
    endless_return,
    fruitless_share,
    stalled_share,
    without_stale_returns,
)
from casemate_server.learning.default.rows import sort_rows
from casemate_server.learning.protocol import CONTINUES, TERMINAL, TRUNCATED


def test_discounted_sums_stay_within_a_branch():
    endings = [CONTINUES, CONTINUES, TERMINAL, CONTINUES, TRUNCATED]
    rows = sort_rows(log([1, 0, 1, 0, 0], [1, 2, 4, 8, 16], ending=endings, gamma=0.5), 1.0)
    assert discounted_sums(rows, rows.reward)[rows.place].tolist() == [3, 4, 4, 16, 16]
    assert discounted_sums(rows, rows.reward, 0.5)[rows.place].tolist() == [1.75, 3, 4, 12, 16]


def test_play_that_never_ends_is_worth_its_reward_over_one_minus_gamma():
    rows = sort_rows(log([0, 0], 2, ending=[CONTINUES, TRUNCATED]), 1.0)
    assert endless_return(rows, 0.9) == pytest.approx(20)


def test_decisions_are_counted_by_goal_and_branch():
    endings = [CONTINUES, CONTINUES, TERMINAL, TERMINAL]
    assert decisions_by_branch(
        log([0] * 4, 0, ending=endings, goal=[0, 1, 1, 1], plans=(1, 1, 1))
    ).tolist() == [1, 1.5, 1]


@pytest.mark.parametrize("length, weight", [(2, 32), (6, 32 / 10), (12, 32 / 82)])
def test_old_returns_fade_only_in_long_matches(length, weight):
    endings = [TERMINAL, *([CONTINUES] * (length - 1) + [TERMINAL]) * (6144 // length)]
    play = log([0] * 6145, 0, ending=endings, weight=[32] + [1] * 6144, summaries=1)
    assert without_stale_returns(play).weight[0] == pytest.approx(weight)


def test_a_plan_moves_one_feature_and_not_another():
    plan = np.arange(400) % 2
    own = (plan == np.arange(2)[:, None, None]).astype(np.float32)
    moves = np.array([np.where(plan, 3, 1), np.arange(400) // 2 % 2], np.float32)
    weights = plan_effects(own, np.ones((1, 400), np.float32), np.array([[1 / 20]]), moves, 30.0)
    assert weights[:, 0] == pytest.approx(np.array([[-1, 0], [1, 0]]), abs=0.01)


def test_small_steps_towards_a_distant_result_are_preferred():
    chance = np.random.default_rng(0)
    plan = chance.integers(2, size=(40, 20))
    places = chance.uniform(0.2, 0.8, (40, 1)) + np.cumsum(plan - 0.5, axis=1) / 100
    reward = np.zeros((40, 20))
    reward[:, -1] = places[:, -1]
    points = (places - (plan - 0.5) / 100).reshape(-1, 1)
    play = log(plan.ravel(), reward.ravel(), points, ([CONTINUES] * 19 + [TERMINAL]) * 40, gamma=1.0)
    [[back, forth]] = scores(Default(("effects",)).fit(play), 0.5).value
    assert forth - back == pytest.approx(0.01, rel=0.3)


@pytest.mark.parametrize("reward, share", [(0, 0.8), (1, 0)])
def test_a_long_branch_that_is_cut_off_unpaid_has_stalled(reward, share):
    endings = [CONTINUES, TERMINAL, *[CONTINUES] * 7, TRUNCATED]
    assert stalled_share(sort_rows(log([0] * 10, [0, -1, *[reward] * 8], ending=endings), 1.0)) == share


def test_a_branch_is_fruitless_only_if_none_of_it_was_paid():
    endings = [CONTINUES, TERMINAL, CONTINUES, CONTINUES, TERMINAL]
    assert fruitless_share(sort_rows(log([1, 0, 1, 0, 0], [0, -1, 0, 0, 0], ending=endings), 1.0)) == 0.6
