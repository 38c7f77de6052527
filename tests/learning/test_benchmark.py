"""The learning benchmarks' bookkeeping and peers."""

import numpy as np
import pytest
from benchmarks.learning.outside import __main__ as command
from benchmarks.learning.outside import best, log
from benchmarks.learning.outside.games import GAMES, SET_ASIDE
from benchmarks.learning.outside.learners import RESULTS, peer_class
from benchmarks.learning.records import Missing, Records, best_settings, timed
from benchmarks.reporting import Estimate, geometric_mean, mean_of, ratio_of


def test_a_run_is_played_once_and_read_back(tmp_path):
    path, key = tmp_path / "results.csv", ("pig", "peer", {"rate": 0.5}, 3)
    with pytest.raises(Missing):
        Records(path).get(*key)
    Records(path).get(*key, lambda: timed(lambda: (range(20), 7)))
    run = Records(path).get(*key, pytest.fail)
    assert (run.tenths.tolist(), run.decisions) == (list(range(1, 38, 4)), 7)


def test_the_settings_that_survive_a_seed_are_judged_on_all_seeds():
    losses = {"lucky": (0, 9), "good": (1, 1), "poor": (5,), "bad": (6,)}
    grid = [{"name": name} for name in losses]
    assert best_settings(grid, lambda of, seed: losses[of["name"]][seed], (0, 1), 0.5) == {"name": "good"}


def test_errors_carry_through_ratios_and_their_mean():
    assert mean_of([1, 3]) == pytest.approx((2, 1))
    assert ratio_of(Estimate(10, 3), Estimate(5, 2)) == pytest.approx((2, 1))
    assert geometric_mean([Estimate(1, 0.3), Estimate(4, 1.6)]) == pytest.approx((2, 0.5))


def test_casemate_plays_the_games_set_aside_only_when_told_to(capsys):
    assert not any(entry in SET_ASIDE for entry in command.read_options([]).games)
    with pytest.raises(SystemExit):
        command.read_options(["--games", "pig", "hex"])
    assert "frozen: hex" in capsys.readouterr().err
    assert command.read_options(["--games", "hex", "--set-aside"]).games == [GAMES["hex"]]


def test_the_release_is_on_file_for_every_game_and_below_the_best_known_score():
    records = Records(RESULTS)
    for entry in GAMES.values():
        total = sum(records.get(entry.name, "release", {}, seed).tenths.sum() for seed in range(4))
        assert total / 4 / entry.matches < entry.best


def test_the_command_sets_casemate_beside_the_release(capsys):
    command.main(["--games", "catch", "--seeds", "1"])
    printed = capsys.readouterr().out
    assert "| game | casemate | release |" in printed
    assert "geometric mean: the development games, 1 of 16" in printed


@pytest.mark.parametrize("name", ["kuhn", "tic-tac-toe"])
def test_a_best_known_score_is_the_optimum(name):
    assert best.METHODS[name](GAMES[name]) == pytest.approx(GAMES[name].best, abs=0.001)


def test_lambda_returns():
    ends = np.array([log.GOES_ON, log.ENDED, log.TRUNCATED], np.int8)
    values = np.array([0.0, 4.0, 9.0]), np.array([0.0, 2.0, 7.0])
    returns = log.lambda_returns(*values, np.array([1.0, 5.0, 1.0]), ends, 0.5)
    assert returns == pytest.approx([1 + 0.99 * (4 + 0.5 * (5 - 3)), 5, 7])


@pytest.mark.parametrize("name", ["kernel", "tiles", "sarsa"])
def test_a_peer_learns_kuhn_poker(name):
    entry, peer = GAMES["kuhn"], peer_class(name)
    results = entry.play(
        peer(entry.game, 0, **getattr(peer, "GRID", [{}])[1 if name == "sarsa" else 0]), 0, 1500
    )
    # Random play scores 0.125, and the best 0.5.
    assert np.mean([result.score for result in results]) > 0.25
