"""What holds of a fit to any log."""

import msgspec
import numpy as np
import pytest
from method_support import log, numbers, scores

from casemate_server.learning.default import METHODS, Default
from casemate_server.learning.default.model import ExplorationConfig
from casemate_server.learning.protocol import CONTINUES, TERMINAL, TRUNCATED, Input, Step


def random_log(seed):
    chance = np.random.default_rng(seed)
    size, plans = (
        int(chance.choice([1, 3, 20, 150, 400])),
        tuple(chance.integers(1, 5, chance.integers(1, 4)).tolist()),
    )
    points = np.column_stack(
        [chance.integers(4, size=size), chance.random((size, 2)).round(chance.integers(3))]
    )
    points[chance.random(points.shape) < chance.choice([0, 0.3, 1], 3)] = np.nan
    points[chance.random(size) < 0.02, 2] = 1e300
    goal, ending = (
        chance.integers(len(plans), size=size),
        chance.choice(3, size, p=chance.dirichlet([1, 0.2, 0.2])),
    )
    ending[-1] = ending[-1] or TRUNCATED
    reward = chance.uniform(-1, 1, size).round(chance.integers(3)) * (
        chance.random(size) < chance.choice([0, 0.1, 1])
    )
    inputs = (Input("s", 0, 1.0, symbols=(("a",), ("b",), ("a", "c"), ())), *numbers(3)[1:])
    weight, gamma = chance.choice([0, 1, 30], size, p=[0.05, 0.9, 0.05]), chance.choice([0, 0.9, 1])
    return log(
        chance.integers(np.array(plans)[goal]), reward, points, ending, inputs, plans, goal, weight, gamma
    )


def everything(model, play, points=None):
    points = play.points[:20] if points is None else points
    found = [model.score(goal, points, np.arange(count), 1) for goal, count in enumerate(play.plan_counts)]
    return np.concatenate(
        [[x.value, x.uncertainty, x.evidence, x.centre, x.spread] for x in found if x.centre is not None]
        or [[[[0]]]],
        axis=2,
    )


@pytest.mark.parametrize("seed", range(60))
def test_any_log_gives_finite_scores_within_what_rewards_add_up_to(seed):
    play = random_log(seed)
    model, previous = Default().fit(play), None
    for row in range(min(len(play.plan), 12)):
        offered = np.flatnonzero(play.offered[row])
        step = Step(
            play.goal[row], play.plan[row], play.points[row] + row % 2, offered, play.reward[row], play.gamma
        )
        model.observe(step, previous)
        model.finish([step], 0.0, row % 3 == 0)
        previous = step
    found = everything(model, play)
    assert np.isfinite(found).all()
    assert np.abs(found[0]).max() <= np.abs(play.reward).max() / max(1 - play.gamma, 1 / 1500) + 1e-9


@pytest.mark.parametrize("seed", range(12))
def test_codes_columns_and_the_scale_of_rewards_make_no_difference(seed):
    play, scale = random_log(seed), 2.0**-560
    symbol, *others = play.inputs
    codes = np.where(np.isnan(play.points[:, 0]), np.nan, 4 - play.points[:, 0])
    moved = msgspec.structs.replace(
        play,
        inputs=(
            Input("s", 3, 1.0, symbols=(("unused",), *symbol.symbols[::-1])),
            *others,
            Input("ignored", 0, 0.0, ((0, 1),)),
        ),
        points=np.column_stack([np.arange(len(codes)), play.points[:, 1:], codes]),
        reward=play.reward * scale,
        reward_range=(-scale, scale),
    )
    before, after = (everything(Default().fit(each), each) for each in (play, moved))
    assert np.array_equal(before[[0, -1]] * scale, after[[0, -1]])


def test_with_no_rows_every_plan_has_the_initial_value():
    found = scores(Default().fit(log([], [], plans=(2,), initial_value=0.3)))
    assert found.value.tolist() == [[0.3, 0.3]] and found.uncertainty.min() > 0


@pytest.mark.parametrize("method", METHODS)
def test_each_method_alone_learns_which_plan_suits_which_situation(method):
    place, plan = np.arange(200) // 2 % 2, np.arange(200) % 2
    model = Default((method,)).fit(log(plan, plan == place, place[:, None]))
    assert [scores(model, x).value.argmax() for x in (0, 1)] == [0, 1]


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="unknown method 'tree'"):
        Default(("tree",))


def test_matches_that_are_still_open_add_nothing_to_a_value():
    play = log([0, 1] * 110, [0.4, 0.8] * 110, ending=[TERMINAL] * 100 + [TRUNCATED] * 120)
    assert scores(Default().fit(play)).value[0] == pytest.approx([0.4, 0.8], abs=0.01)


def test_options_are_ranked_by_their_features():
    chance = np.random.default_rng(0)
    points = chance.random((200, 3))
    model = Default().fit(log([0] * 200, points[:, 1] + chance.normal(0, 0.3, 200), points))
    found = model.score(0, np.array([[0.5, x, 0.5] for x in (0.2, 0.8, 0.5)]), np.arange(1), 0)
    assert found.value[:, 0].argsort().tolist() == found.centre[:, 0].argsort().tolist() == [0, 2, 1]


@pytest.mark.parametrize("length", [1, 3, 20])
def test_the_truth_is_mostly_within_two_uncertainties(length):
    covered = []
    for seed in range(12):
        chance, size = np.random.default_rng(seed), 120 * length
        points, plan, slopes = (
            chance.random((size, 2)),
            chance.integers(2, size=size),
            chance.normal(0, 0.3, (2, 2)),
        )
        means = (points - 0.5) @ slopes
        ending = np.where(chance.random(size) < 1 / length, TERMINAL, CONTINUES)
        ending[-1] = TERMINAL
        model = Default().fit(
            log(plan, means[np.arange(size), plan] + chance.normal(0, 0.5, size), points, ending)
        )
        found, onward = model.score(0, points[:50], np.arange(2)), 0.9 * (1 - 1 / length)
        truth = means[:50] + means.max(axis=1).mean() * onward / (1 - onward)
        covered.append(np.mean(np.abs(found.value - truth) <= 2 * found.uncertainty))
    assert np.mean(covered) > 0.88


def test_a_value_is_lowered_away_from_where_its_plan_was_played():
    chance = np.random.default_rng(0)
    plan = np.arange(200) % 2
    points = (chance.random(200) * np.where(plan, 0.2, 1))[:, None]
    play = log(plan, points[:, 0] * np.where(plan, 3, -1) + chance.normal(0, 0.3, 200), points)
    cautious, plain = (Default(exploration=ExplorationConfig(caution=each)).fit(play) for each in (0.6, 0))
    near, far = (scores(plain, x).value[0, 1] - scores(cautious, x).value[0, 1] for x in (0.1, 0.3))
    assert 0 <= near < 0.01 < far
    assert scores(cautious, 0.3).centre.tolist() == scores(plain, 0.3).centre.tolist()


@pytest.mark.parametrize("length, varied", [(1, False), (100, True)])
def test_long_matches_vary_their_plans_even_where_the_values_are_sure(length, varied):
    chance = np.random.default_rng(0)
    plan, ending = chance.integers(2, size=1000), np.where(np.arange(1, 1001) % length, CONTINUES, TERMINAL)
    play = log(plan, plan - 0.5, chance.random((1000, 1)), ending)
    assert (scores(Default().fit(play), 0.5).spread.min() > 0.05) == varied


@pytest.mark.parametrize("kind, alone", [("symbol", 1), ("number", 0)])
def test_the_table_stands_alone_where_the_regression_could_only_memorise(kind, alone):
    chance, places, plans, endings = np.random.default_rng(0), [], [], []
    for _ in range(150):
        place = int(chance.integers(40))
        while place < 40:
            places.append(place)
            plans.append(int(chance.integers(2)))
            place += int(chance.integers(1, 3 + 2 * plans[-1]))
            endings.append(TERMINAL if place >= 40 else CONTINUES)
    symbol = Input("place", 0, 1.0, symbols=tuple((str(each),) for each in range(40)))
    feature = symbol if kind == "symbol" else Input("place", 0, 1.0, ((0.0, 40.0),))
    model = Default().fit(log(plans, -1, np.array(places)[:, None], endings, (feature,)))
    assert model.table.independence == pytest.approx(alone, abs=0.1)
