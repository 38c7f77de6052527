"""Each method by itself, on literal numbers."""

import numpy as np
import pytest
from scipy.optimize import linprog

from casemate_server.learning.players import additive, contexts, experts
from casemate_server.learning.players.corrections import (
    CorrectionConfig,
    Filters,
    Hypothesis,
    hypothesis_probabilities,
    typical_effects,
)
from casemate_server.learning.players.difficulty import DifficultyConfig, give_ground, next_handicap
from casemate_server.learning.players.habits import echoes
from casemate_server.learning.players.keys import ANYWHERE, Binning, Index, term_keys
from casemate_server.learning.players.maximin import maximin
from casemate_server.learning.players.reading import Reader, ReadingConfig
from casemate_server.learning.players.returns import lambda_returns
from casemate_server.learning.players.window import follow
from casemate_server.learning.protocol import Input

RPS = np.array([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]])


def approx(expected):
    return pytest.approx(np.array(expected, float), abs=1e-6)


def test_maximin_of_biased_rock_paper_scissors():
    payoffs = np.array([[0.0, -25, 50], [25, 0, -5], [-50, 5, 0]])
    assert maximin(payoffs, np.ones(3, bool)) == approx([1 / 16, 10 / 16, 5 / 16])
    assert maximin(RPS, np.array([True, True, False])) == approx([1 / 3, 2 / 3, 0])


@pytest.mark.parametrize("seed", range(30))
def test_maximin_guarantees_the_value_of_the_game(seed):
    chance = np.random.default_rng(seed)
    rows, columns = chance.integers(1, 9, 2)
    payoffs = chance.integers(-2, 3, (rows, columns)).astype(float)
    solved = linprog(
        [0] * rows + [-1],
        np.c_[-payoffs.T, np.ones(columns)],
        np.zeros(columns),
        [[1] * rows + [0]],
        [1],
        [(0, 1)] * rows + [(None, None)],
    )
    assert (maximin(payoffs, np.ones(rows, bool)) @ payoffs).min() == pytest.approx(-solved.fun, abs=1e-7)


def test_an_index_numbers_keys_in_order_however_they_come():
    keys, index = np.random.default_rng(0).integers(1, 1 << 62, 300), Index()
    assert np.concatenate([index.add(some) for some in np.split(keys, 30)]).tolist() == list(range(1, 301))
    assert index.find(np.array([keys[7], 5, 0])).tolist() == [8, 0, 0]


def test_binning_cuts_numbers_and_keeps_symbols():
    binning = Binning([Input("hp", 0, 1.0, ((0, 60),)), Input("ignored", 1, 0.0), Input("map", 2, 1.0)])
    levels = binning.levels(np.array([[25, 0, 7], [25, 1, 7], [26, 0, 7], [99, 0, np.nan]]))
    assert levels[:, :-1].tolist() == [[2, 7], [2, 7], [2, 7], [5, -3]]
    assert levels[0, -1] == levels[1, -1] != levels[2, -1]


def test_following_links_stops_at_a_row_that_has_gone():
    serials, previous = np.array([2, 5, 6, 9]), np.array([1, 0, 2, 6])
    assert follow(serials, previous, 9, 0, 10).tolist() == [0, 2, 3]
    assert follow(serials, previous, 9, 2, 10).tolist() == [2, 3]
    assert follow(serials, previous, 9, 0, 1).tolist() == [3]


def test_lambda_returns():
    last, terminal = np.array([0, 0, 1, 0, 1], bool), np.array([0, 0, 1, 0, 0], bool)
    returns = lambda_returns(
        np.array([1.0, 2, 4, 1, 1]), np.full(5, 0.5), last, terminal, np.full(5, 8.0), 0.5
    )
    assert returns[:4] == approx([4.25, 5, 4, 5]) and np.isnan(returns[4])


def test_a_random_effect_is_shrunk_and_noise_is_dropped():
    plans, levels = np.array([0, 0, 1, 1]), np.zeros((4, 1), np.int64)
    grouping = additive.Grouping(((True, False, ANYWHERE),), plans, plans, levels)

    def fitted(*target):
        effects = additive.fit(
            additive.AdditiveConfig(prior_rows=1e-9), grouping, np.array(target), np.ones(4)
        )
        return additive.Additive(grouping, [effects]).predict(plans, plans, levels)[::2, 0]

    # The noise is 2 and the effects' variance is 3, so a mean of two rows counts for 3/4.
    assert fitted(1.0, 3, -1, -3) == approx([1.5, -1.5])
    assert fitted(3.0, -2, -3, 2) == approx([0, 0])


def test_a_filter_is_kalmans():
    filters = Filters(CorrectionConfig((Hypothesis(1, plan=1.0, persistence=1.0),), level=0.0), columns=0)
    zeros = np.zeros(3, np.int64)
    keys = term_keys(filters.design.terms, zeros, zeros, zeros[:, None].copy())
    filters.learn(keys, zeros, np.array([1.0, 2, 5]), np.ones(3))
    assert filters.estimate(keys[:1], 1.0, np.ones(1))[0].sum() == pytest.approx(8 / 4)


def test_players_show_how_common_each_hypothesis_is():
    config = CorrectionConfig((Hypothesis(0.5), Hypothesis(0.5, plan=1.0)), prior_players=2)
    assert hypothesis_probabilities(config, np.array([[0.0, 1]] * 6)) == approx([1 / 8, 7 / 8])


def test_a_typical_player_is_not_the_one_who_played_most():
    players, residuals = np.array([0] * 8 + [1, 2]), np.array([0.5] * 8 + [-2, -2])
    assert typical_effects(players, 0 * players, residuals, np.ones(10), 1) == approx([-3.5 / 3])


def test_a_feature_that_repeats_our_last_plan_is_found():
    previous, levels = (
        np.array([-1, 0, 1, 0, 1]),
        np.array([[9, 0, 0], [4, 0, 1], [5, 0, 2], [4, 1, 3], [5, 1, 4]]),
    )
    assert echoes(previous, levels).tolist() == [True, False, False]


def test_a_context_holds_so_many_moves():
    # Plan, action, previous, step, match. The second and fourth follow one action, but two plans.
    moves = np.array([[0, 7, -1, 0, 1], [2, 8, 0, 1, 1], [1, 7, 1, 2, 1], [2, 8, 2, 3, 1]])
    keys = contexts.context_keys(moves, moves, np.zeros((4, 1), np.int64), np.array([1, 2]))
    assert (keys[1] == keys[3]).tolist() == [True, True, False, False, True, False, False, False, False]
    assert not keys[1, 6:].any()


def test_fixed_share():
    shares, inputs = np.array([0.5, 0.5]), np.array([[0.4, 0, -0.2, 0], [-0.4, 0, 0.2, 0]])
    experts.share(shares, 0.2, inputs, 0)
    assert shares == approx([0.7, 0.3])


def test_hedge_weighs_votes_by_their_scores():
    scores, forecast = np.array([[1.0], [0.5], [-20]]), np.zeros(3)
    experts.hedge(scores, 1.0, np.array([[0], [1], [2]]), forecast)
    assert forecast == pytest.approx(np.exp([0, -0.5, -21]), abs=0.01)


def test_a_logistic_mixer_steps_down_its_gradient():
    weights, votes, inputs = np.zeros((4, 1)), np.array([[0], [1], [2]]), np.array([[0.5], [-0.5]])
    experts.descend(weights, 1.0, np.array([0.2, -0.2, 0]), votes, inputs, np.array([0.5]))
    assert weights[:, 0] == approx([0.1, -0.1, 0, 0.2])
    experts.logistic(weights, votes, inputs, np.array([0.5]), forecast := np.zeros(3))
    assert forecast[:2] == approx([1, np.exp(-0.3)])


def test_a_reader_that_is_always_beaten_turns_to_maximin():
    reader, keys, offered = Reader(ReadingConfig(), RPS, 1), np.array([[1]]), np.ones((1, 3), bool)
    assert reader.forecast(keys, offered).exploited == 0
    for _ in range(30):
        plan = (RPS @ reader.forecast(keys, offered).to_answer).argmax()
        reader.learn(keys, np.array([plan]), np.array([(plan + 1) % 3]), offered, np.ones(1, bool))
    assert reader.forecast(keys, offered).exploited == 1


def test_the_handicap_steps_by_the_result():
    config = DifficultyConfig(slope=0.5, gain=0.2, warm_up=4, slack=0.1)
    assert next_handicap(config, 0.6, 0.6, 0.3, True, 9) == pytest.approx(0.38)
    assert next_handicap(config, 0.6, 0.6, 0.3, False, 2) == pytest.approx(0.24)
    assert next_handicap(config, 0.4, 0.6, 0.3, True, 9) == pytest.approx(0.48)
    assert next_handicap(config, 0.6, 0.6, -0.05, False, 9) == -0.1


@pytest.mark.parametrize(
    ("values", "handicap", "stakes", "expected"),
    [
        ([4, 3, 2, 1], 0.25, 9, [0.5, 0.5, 0, 0]),
        ([4, 3, 2, 1], 5, 9, [0, 0, 1, 0]),
        ([4, 3.9, 3.8, 3.7, -50, -60], 1, 99, [0, 0, 0, 1, 0, 0]),
        ([4, -4, -4, -4], 1, 1, [1, 0, 0, 0]),
    ],
    ids=["between two ranks", "never the worst", "never an outlier", "never the whole match at once"],
)
def test_ground_is_given_by_plausible_plans(values, handicap, stakes, expected):
    best = np.eye(len(values))[0]
    assert give_ground(DifficultyConfig(), best, np.array(values, float), handicap, stakes) == approx(
        expected
    )
