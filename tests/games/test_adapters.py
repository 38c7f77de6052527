"""Gymnasium's and OpenSpiel's games as Casemate plays them."""

import importlib.util
import random
import re

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from typer.testing import CliRunner

from casemate import CasemateError, InvalidArgument
from casemate_games import adapters
from casemate_games.adapters import spiel, tensors
from casemate_games.adapters.game import MOST_FEATURES, MOST_PLANS
from casemate_games.adapters.gym import GymGame
from casemate_server import embed
from casemate_server.cli import build_app
from casemate_server.formats import files


def play(*arguments):
    return CliRunner().invoke(build_app(), ["play", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr("casemate_games.adapters.gym._SAMPLED_STEPS", 200)
    monkeypatch.setattr(spiel, "_SAMPLED_DECISIONS", 200)


class Recorder:
    """Plays the last legal action."""

    def __init__(self, game):
        self.game, self.offers, self.reports, self.endings = game, [], [], []

    def begin(self):
        pass

    def choose(self, situation, legal):
        self.offers.append(legal)
        return (legal or range(self.game.actions))[-1]

    def report(self, *report):
        self.reports.append(report)

    def end(self, truncated):
        self.endings.append(truncated)


def recorded(game):
    player = Recorder(game)
    return player, adapters.play(game, player, random.Random(0))


def learned(game, matches):
    with embed(
        adapters.case_base(game) | {"learning": {"preset": "sarsa", "reward_range": game.reward_range}}
    ) as planner:
        chance, player = random.Random(0), adapters.PlannerPlayer(planner)
        return [adapters.play(game, player, chance) for _ in range(matches)]


class Toy(gymnasium.Env):
    """One step, with a random observation. It checks that the action is of its space."""

    def __init__(self, observations=None, actions=None, info=None, reward=1.0):
        self.observation_space = observations or spaces.Discrete(2)
        self.action_space = actions or spaces.Discrete(3)
        self.observation_space.seed(0)
        self.info, self.reward = info or {}, reward

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), self.info

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), self.reward, True, False, {}


def test_every_kind_of_observation_becomes_features_that_a_planner_accepts():
    parts = {
        "box": spaces.Box(-1, 2, (1, 2)),
        "flags": spaces.MultiBinary(2),
        "gear": spaces.Discrete(3, start=-1),
        "lit": spaces.Box(0, 1, (1,), bool),
        "pair": spaces.Tuple([spaces.MultiDiscrete([2, 3]), spaces.Box(0, 5, (), np.uint8)]),
        "word": spaces.Text(4),
    }
    game = GymGame(Toy(spaces.Dict(parts)))
    assert game.features == {
        "box_0_0": {"type": "number", "range": [-1, 2]},
        "box_0_1": {"type": "number", "range": [-1, 2]},
        "flags_0": {"type": "boolean"},
        "flags_1": {"type": "boolean"},
        "gear": {"type": "symbol", "values": ["-1", "0", "1"]},
        "lit_0": {"type": "boolean"},
        "pair_0_0": {"type": "symbol", "values": ["0", "1"]},
        "pair_0_1": {"type": "symbol", "values": ["0", "1", "2"]},
        "pair_1": {"type": "number", "range": [0, 5]},
        "word": {"type": "symbol"},
    }
    assert [result.score for result in learned(game, 20)] == [1] * 20


def test_an_unbounded_number_gets_the_same_range_in_every_run():
    first, second = GymGame("CartPole-v1"), GymGame("CartPole-v1")
    assert first.features == second.features
    assert first.features["x_0"]["range"] == [-4.8, 4.8]
    low, high = first.features["x_1"]["range"]
    assert -5 < low < -0.5 < 0.5 < high < 5


@pytest.mark.parametrize(
    ("actions", "count"),
    [
        (spaces.Discrete(3, start=5), 3),
        (spaces.MultiDiscrete([2, 3], start=[1, -1]), 6),
        (spaces.MultiBinary(3), 8),
        (spaces.Dict(move=spaces.Discrete(2), use=spaces.Tuple([spaces.Discrete(2)] * 2)), 8),
    ],
)
def test_each_combination_of_discrete_actions_is_a_plan(actions, count):
    assert GymGame(Toy(actions=actions)).actions == count


def test_a_mask_is_found_in_the_info_the_observation_or_a_method():
    in_method = Toy()
    in_method.action_masks = lambda: [True, True, False]
    mask = spaces.Box(np.array([1, 1, 0]), np.array([1, 1, 0]), dtype=np.int8)
    in_observation = Toy(spaces.Dict(action_mask=mask, observation=spaces.Discrete(2)))
    for env in (Toy(info={"action_mask": np.array([1, 1, 0])}), in_method, in_observation):
        game = GymGame(env)
        assert len(game.features) == 1
        assert recorded(game)[0].offers == [[0, 1]]


def test_a_game_with_no_time_limit_is_cut_short():
    player, result = recorded(GymGame("CliffWalking-v1"))
    assert (result.decisions, player.endings) == (1000, [True])


def test_the_player_gets_a_clipped_reward_and_the_score_is_whole():
    player, result = recorded(GymGame(Toy(reward=7), reward_range=(-1, 2)))
    assert (player.reports, result.score) == ([(2, None)], 7)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Toy(actions=spaces.Box(0, 1)), "actions are continuous"),
        (Toy(actions=spaces.MultiBinary(40)), "more actions than the 100,000 plans"),
        (Toy(spaces.Box(0, 255, (84, 84), np.uint8)), "7,056 values"),
        (Toy(spaces.Sequence(spaces.Discrete(2))), "no fixed features"),
        (Toy(info={"action_mask": [1, 0]}), "one entry for each"),
    ],
)
def test_an_environment_that_does_not_fit_is_refused(env, message):
    with pytest.raises(InvalidArgument, match=message):
        GymGame(env)


def test_the_limits_are_those_of_a_case_base():
    def load(features, plans):
        named = {f"x{i}": {"type": "boolean"} for i in range(features)}
        files.load({"features": named, "plans": {f"a{i}": {"goal": "G"} for i in range(plans)}})

    load(MOST_FEATURES, 1)
    with pytest.raises(InvalidArgument):
        load(MOST_FEATURES + 1, 1)
    with pytest.raises(InvalidArgument):
        load(1, MOST_PLANS + 1)


def test_bits_that_belong_together_are_one_feature():
    def tensor(card, score, piece, turn, cash):
        board = [np.eye(2)[piece], 1 - np.eye(2)[piece], [turn, turn]]
        return np.concatenate([np.eye(3)[card], np.eye(20)[score], np.ravel(board), cash])

    shapes = {"card": (3,), "score": (20,), "board": (3, 1, 2), "cash": (2,)}
    features, see = tensors.view_of(
        shapes, np.array([tensor(0, 3, 0, 0, [1, 5]), tensor(1, 4, 1, 1, [2, 0])])
    )
    assert features["score"] == {"type": "number", "range": [0, 19]}
    assert see(tensor(2, 17, 1, 1, [9, 0])) == {
        **{"card": "2", "score": 17, "board_plane_2": 1},
        **{"board_0_0": "1", "board_0_1": "0", "cash_0": 9, "cash_1": 0},
    }


def test_a_tensor_that_is_too_large_keeps_what_varies_most():
    samples = np.zeros((2, 2000))
    samples[1, 1999] = 3
    features = tensors.view_of({"x": (2000,)}, samples).features
    assert len(features) == MOST_FEATURES
    assert "x_1999" in features


@pytest.mark.parametrize(
    "name",
    [
        "pig(winscore=10)",
        "kuhn_poker(players=3)",
        "connect_four",
        "matrix_rps",
        "catch",
        "liars_dice_ir",
        "2048(max_tile=16)",
    ],
)
def test_chance_turns_simultaneous_moves_and_text_observations_are_played(name):
    game = spiel.SpielGame(name)
    last = learned(game, 3)[-1]
    assert game.state.is_terminal()
    assert last.score == game.state.returns()[0]


def test_a_simultaneous_move_comes_with_what_the_opponent_did():
    # Scissors, against rock.
    player, _ = recorded(spiel.SpielGame("matrix_rps", [spiel.first_opponent]))
    assert player.reports == [(-1, "a0")]


def test_each_other_seat_has_its_opponent():
    def last(state, seat, chance):
        return state.legal_actions(seat)[-1]

    game = spiel.SpielGame("matching_pennies_3p", [spiel.first_opponent, last], seat=1)
    player, _ = recorded(game)
    assert game.state.history() == [0, 1, 1]
    assert player.reports[0][1] == "a0,a1"


def test_tree_search_beats_a_fixed_player():
    assert recorded(spiel.SpielGame("connect_four", [spiel.mcts_opponent], seat=1))[1].score == -1


def test_the_command_learns_and_prints_a_curve():
    printed = play("openspiel:matrix_rps", "--opponent", "first", "--games", 200, "--seed", 0)
    curve = re.findall(r"(\d+) to (\d+) +(-?[\d.]+)", printed)
    assert [int(last) for _, last, _ in curve] == list(range(20, 201, 20))
    assert float(curve[-1][2]) > 0.7
    assert "over 200 games, 200 decisions" in printed


def test_the_command_keeps_what_it_learned_and_plays_frozen(tmp_path):
    game = ("openspiel:matrix_rps", "--opponent", "first", "--data", tmp_path)
    play(*game, "--games", 60)
    assert "Mean score 1.00 over 20 games" in play(*game, "--games", 20, "--frozen")


def test_the_command_plays_a_budget_of_decisions_by_default(monkeypatch):
    monkeypatch.setattr("casemate_server.cli.play.training.DEFAULT_DECISIONS", 25)
    assert "3 games, 30 decisions" in play("gymnasium:MountainCar-v0", "--set", "max_episode_steps=10")


def test_the_command_says_when_rewards_were_clipped():
    options = ("--set", "max_episode_steps=5", "--games", 1, "--reward-range", -0.5, 0)
    assert "add: --reward-range -1.0 0.0" in play("gymnasium:Acrobot-v1", *options)


def test_parameters_make_a_case_base_of_their_own(tmp_path):
    play("openspiel:pig(players=3)", "--set", "winscore=30", "--write-case-base", tmp_path / "pig.yaml")
    written = files.load(tmp_path / "pig.yaml").document()
    assert written["name"] == "pig-players-3-winscore-30"
    assert [feature["range"] for feature in written["features"].values()] == [[0, 30]] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("openspiel:pigg", "did you mean 'pig'"),
        ("openspiel:pig --set winscor=3", "did you mean 'winscore'"),
        ("openspiel:pig --set winscore=many", "a value such as 100"),
        ("openspiel:pig --set winscore", "NAME=VALUE"),
        ("openspiel:pig --seat 2", "its seats are 0 to 1"),
        ("openspiel:pig --opponent mtcs", "did you mean 'mcts'"),
        ("openspiel:pig --opponent first --opponent first", "room for 1"),
        ("openspiel:kuhn_poker --opponent mcts", "nothing is hidden"),
        ("openspiel:mfg_garnet", "mean-field"),
        ("gymnasium:Acrobt-v1", "Did you mean: `Acrobot`"),
        ("gymnasium:Pendulum-v1", "continuous"),
        ("gymnasium:CartPole-v1 --set gravity=1", "unexpected keyword argument 'gravity'"),
    ],
)
def test_the_command_names_what_is_wrong(arguments, message):
    with pytest.raises(InvalidArgument, match=message):
        play(*arguments.split())


@pytest.mark.parametrize(
    ("game", "package"), [("gymnasium:Taxi-v4", "gymnasium"), ("openspiel:pig", "open_spiel")]
)
def test_a_missing_package_is_named_with_its_command(monkeypatch, game, package):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(CasemateError, match=f"pip install {package}"):
        play(game)
