import numpy as np
import pytest

from casemate_server.evaluation import behaviour, markov
from casemate_server.evaluation.doubly_robust import Decisions, estimate
from casemate_server.evaluation.intervals import Mean


def test_a_mean_has_students_interval():
    assert Mean.of(np.array([0.0, 2.0])).interval() == pytest.approx((1, 1 - 12.706, 1 + 12.706), abs=1e-3)


def test_a_policy_that_played_earns_what_was_logged():
    rewards = np.array([1.0, 2.0, 0.0, 4.0, 1.0, 1.0])
    found = estimate(
        Decisions(
            np.array([0, 1, 0, 0, 1, 2]), rewards, np.ones(6), np.arange(6.0), np.zeros((6, 0)), np.ones(6)
        )
    )
    assert (found.mean.value, found.effective_matches) == pytest.approx((3, 3))


@pytest.mark.parametrize(("length", "at_the_end"), [(1, False), (3, False), (10, False), (10, True)])
def test_the_interval_covers_the_truth_even_with_a_useless_model(length, at_the_end):
    """The log is of coin tosses. The judged policy scores with chance 0.7, and the other plan with 0.4."""
    covered, shape = [], (200, length)
    for seed in range(100):
        draw = np.random.default_rng(seed)
        agrees = draw.random(shape) < 0.5
        rewards = (draw.random(shape) < np.where(agrees, 0.7, 0.4)).astype(float)
        if at_the_end:
            rewards = np.pad(rewards.sum(axis=1, keepdims=True), ((0, 0), (length - 1, 0)))
        steps, noise = np.tile(np.arange(length), 200), draw.random((200 * length, 2))
        found = estimate(
            Decisions(
                steps,
                rewards.ravel(),
                2.0 * agrees.ravel(),
                noise[:, 0],
                noise[:, 1:],
                np.full(len(steps), 0.5),
            )
        )
        _, low, high = found.mean.interval()
        covered.append(low < 0.7 * length < high)
    assert 0.9 <= np.mean(covered) <= 0.99


def race(draw, shown, matches=200, skill=0.0):
    """Coin tosses choose 20 steps, which score with chance 0.7 if judged and else 0.4. The end pays."""
    agrees = draw.random((matches, 20)) < 0.5
    scored = draw.random(agrees.shape) < np.where(agrees, 0.7, 0.4) + draw.uniform(
        -skill, skill, (matches, 1)
    )
    rewards = np.pad(scored.sum(axis=1, keepdims=True), ((0, 0), (19, 0))).ravel().astype(float)
    points = (scored.cumsum(axis=1) - scored).reshape(-1, 1) * float(shown)
    steps, zeros = np.tile(np.arange(20), matches), np.zeros(agrees.size)
    return Decisions(steps, rewards, 2.0 * agrees.ravel(), zeros, points, zeros + 0.5)


def test_pooled_steps_cover_the_truth_where_the_situation_shows_the_score():
    found = [markov.estimate(race(np.random.default_rng(seed), True))[0].interval() for seed in range(100)]
    assert 0.9 <= np.mean([each.low < 14 < each.high for each in found]) <= 0.99
    assert np.median([each.width for each in found]) < 2


def test_pooled_steps_tell_a_bad_choice_from_a_strong_player():
    """A hidden skill sets the chance to score, which the judged choice raises by 0.3."""
    found = markov.estimate(race(np.random.default_rng(0), True, matches=4_000, skill=0.25))[0].interval()
    assert found.low < 14 < found.high < found.low + 1.5


def test_steps_are_not_pooled_where_the_score_is_hidden():
    assert markov.estimate(race(np.random.default_rng(0), False)) is None


def test_a_script_is_grouped_by_its_conditions_and_chance_is_not():
    draw = np.random.default_rng(0)
    inputs = np.column_stack([draw.random(600), draw.integers(2, size=600), draw.random(600)])
    script = (inputs[:, 0] > 0.3) * (1 + inputs[:, 1].astype(int))
    assert len(set(zip(behaviour.groups(inputs, script), script, strict=True))) == 3
    assert not behaviour.groups(inputs, draw.integers(3, size=600)).any()
