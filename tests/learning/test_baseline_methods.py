"""The baseline policy's methods, on literal numbers."""

import math

import numpy as np
import pytest

from casemate_server.learning.baseline import cloning, conservative, track_record
from casemate_server.learning.baseline.config import DEFAULT, CloningConfig
from casemate_server.learning.baseline.conservative import Belief

UNIT = Belief(np.zeros(3), np.eye(3))


def test_credibility_needs_outcomes_of_both_plans():
    assert conservative.credibility(12.0, 1.0, 2.0) == pytest.approx(0.8)
    assert conservative.credibility(0.0, 50.0, 2.0) == conservative.credibility(50.0, 0.0, 2.0) == 0


def test_a_departure_is_as_likely_as_its_cost_allows():
    assert [conservative.affordable(cost, 0.05) for cost in (0.5, 0.05, -1.0)] == [0.1, 1, 1]
    assert [conservative.affordable(cost, 0.0) for cost in (0.5, 0.0)] == [0, 1]


def test_an_untried_plan_is_judged_by_the_prior_and_a_tried_one_by_its_value():
    belief = Belief(np.array([-0.4, 1.0, 0.0]), np.diag([0.09, 0.0, 0.16]))
    values, evidence = np.array([0.0, 9.0, 0.5]), np.array([1.0, 0.0, 12.0])
    judged = conservative.judge(values, evidence, 0, *belief, 2.0, 0.2, 0.0, 0.05)
    assert judged[:, 1] == pytest.approx([1, 0, -0.4, 0.05 / (0.4 + 0.2 * 0.5)])
    assert judged[:, 2] == pytest.approx([0.2, 0.4, 0.32, 1])
    bolder = conservative.judge(values, evidence, 0, *belief, 2.0, 0.2, 0.8, 0.05)
    assert bolder[:, 1] == pytest.approx([1, 0, -0.4, 0.05 / (0.4 - 0.6 * 0.5)])


def test_what_is_vetoed_goes_to_the_baseline():
    found = conservative.after_vetoes(np.array([0.2, 0.5, 0.3]), np.array([1.0, 0.1, 1.0]), 0)
    assert found == pytest.approx([0.65, 0.05, 0.3])


def test_one_trial_is_a_kalman_step():
    terms, one = np.array([[0.0, 0.0, 1.0]]), np.ones(1)
    belief = conservative.learn_from_trials(UNIT, terms, one, 0.5 * one, -3 * one, 4 * one)
    assert belief.mean == pytest.approx([0, 0, -3]) and belief.covariance[2, 2] == pytest.approx(0.5)


def test_trials_are_not_misled_where_departures_are_likelier_in_good_situations():
    chance = np.random.default_rng(0)
    good = chance.random(20_000) < 0.5
    chances = np.where(good, 0.8, 0.1)
    departed = 1.0 * (chance.random(len(good)) < chances)
    outcomes, terms = good - 0.5 - 0.3 * departed, np.tile([0.0, 0.0, 1.0], (len(good), 1))
    belief = conservative.learn_from_trials(UNIT, terms, departed, chances, outcomes, np.ones(len(good)))
    assert outcomes[departed == 1].mean() > outcomes[departed == 0].mean()
    assert belief.mean[2] == pytest.approx(-0.3, abs=0.03)


def test_totals_count_by_their_differences_alone():
    terms, precisions = np.array([[0.0, 0.0, 0.0], [0.0, 0.0, 2.0]]), np.full(2, 0.5)
    for level in (0, 100):
        belief = conservative.learn_from_totals(UNIT, terms, level + np.array([1.0, -1.0]), precisions)
        assert belief.mean == pytest.approx([0, 0, -0.5])


def matches(rewards, departed):
    departed = np.array(departed, float)
    return track_record.Matches(
        np.array(rewards, float), 1 - departed, departed, np.outer(departed, [0, 0, 1]), 1.0, 1.0
    )


def test_matches_that_went_worse_since_the_departures_began_count_against_them():
    worse = track_record.by_blocks(DEFAULT, UNIT, matches([1] * 40 + [0] * 40, [0] * 40 + [1] * 40), 1.0)
    assert worse.mean[2] == pytest.approx(-1, abs=0.05)
    assert track_record.by_blocks(DEFAULT, UNIT, matches([1, 0], [0, 0]), 1.0) is UNIT


def test_the_range_of_rewards_has_zero_and_no_outlier():
    assert track_record.reward_range(np.array([-1.0, 1.0]), 1.5) == (-1, 1)
    assert track_record.reward_range(np.array([-3.0, -3.0]), 1.5) == (-3, 0)
    assert track_record.reward_range(np.array([0.0] * 9 + [10.0]), 1.5) == (0, 5.5)


def test_the_level_rests_on_the_matches_that_followed_the_baseline():
    assert track_record.level_of(DEFAULT, matches([-1, -1, 1], [0, 0, 1]), -1, 1) == pytest.approx(0.3)


def test_a_plan_that_is_taken_whenever_it_is_on_offer_is_the_strongest():
    offered = np.array([[1, 1, 1]] * 5 + [[0, 1, 1]] * 45, np.float32)
    strengths = cloning.luce_strengths(np.array([5.0, 45, 0]), offered, np.full(3, 1 / 3), CloningConfig())
    assert strengths[0] > 3 * strengths[1] > 30 * strengths[2] > 0


def test_numbers_are_cut_between_their_values_and_symbols_are_matched():
    points = np.array([[0.0, 7], [1.0, 7], [math.nan, 2]])
    assert cloning.tests_of(points, {0: False, 1: True}, CloningConfig()) == [
        (0, -math.inf, math.inf),
        (0, -math.inf, 0.5),
        (1, 7, 7),
        (1, 2, 2),
    ]


def grown(points, plans):
    tests = cloning.tests_of(points, {0: False, 1: True}, CloningConfig())
    offered = np.ones((len(plans), 3), bool)
    return cloning.grow_tree(points, plans, offered, ~offered, tests, CloningConfig())


def test_the_tree_recovers_a_rule_and_finds_none_in_random_play():
    chance = np.random.default_rng(0)
    points = np.column_stack([chance.random(300), chance.integers(3, size=300)])
    tree = grown(points, np.where(points[:, 0] < 0.3, 0, 1 + (points[:, 1] == 1)))
    probes = np.array([[0.2, 0], [0.2, 1], [0.4, 0], [0.4, 1], [0.9, 2]])
    assert [tree.leaf(point).strengths.argmax() for point in probes] == [0, 0, 1, 2, 1]
    assert grown(points, chance.integers(3, size=300)).test is None


def test_a_plan_rests_for_as_long_as_it_was_never_seen_to_repeat():
    found = cloning.resting(np.array([0, 1, 1, 1, 0, 1]), np.array([5, 5, 7, 5, 5, 5]), 2)
    assert found.T.tolist() == [[False, True, False, True, False, True], [False] * 6]


def test_only_long_runs_count():
    flags = np.array([1, 1, 0, 1, 1, 1, 0, 1], bool)
    assert cloning.in_long_runs(flags, 3).tolist() == [False] * 3 + [True] * 3 + [False] * 2
