import random

import gymnasium
import numpy as np
import pytest
from scipy.optimize import linprog

from casemate import InvalidArgument
from casemate_server.formats import files
from casemate_server.learning import models
from casemate_server.learning.chains import stationary_distribution
from casemate_server.learning.dynamic_programming import (
    policy_iteration,
    value_iteration,
)

MOVES = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}
MAZE = files.bundled("wargus").parent / "models" / "maze.yaml"
methods = pytest.mark.parametrize("solve", [policy_iteration, value_iteration])


def values(solve, states, discount):
    process = models.parse({"discount": discount, "states": states}, "test")
    return dict(zip(process.states, solve(process).values, strict=True))


def at_random(states):
    """The same world with one action, which is to take any of the others."""
    return {
        state: {"any": [effect | {"probability": "1/4"} for effect in actions.values()]} if actions else {}
        for state, actions in states.items()
    }


def jumping_gridworld():
    """Sutton and Barto, example 3.5."""

    def effect(x, y, dx, dy):
        if (x, y) in ((1, 0), (3, 0)):
            return {"to": "1,4", "reward": 10} if x == 1 else {"to": "3,2", "reward": 5}
        inside = 0 <= x + dx < 5 and 0 <= y + dy < 5
        return {"to": f"{x + dx},{y + dy}"} if inside else {"to": f"{x},{y}", "reward": -1}

    return {f"{x},{y}": {a: effect(x, y, *d) for a, d in MOVES.items()} for y in range(5) for x in range(5)}


@methods
def test_the_maze_has_the_values_of_figure_4_1(solve):
    states = files.read(MAZE, lambda document: document["states"])
    assert list(values(solve, states, 1).values()) == pytest.approx(
        [0, -1, -2, -3, -1, -2, -3, -2, -2, -3, -2, -1, -3, -2, -1]
    )
    assert list(values(solve, at_random(states), 1).values()) == pytest.approx(
        [0, -14, -20, -22, -14, -18, -20, -20, -20, -20, -18, -14, -22, -20, -14]
    )


@methods
def test_the_gridworld_has_the_values_of_figures_3_2_and_3_5(solve):
    wandering = [
        [3.3, 8.8, 4.4, 5.3, 1.5],
        [1.5, 3.0, 2.3, 1.9, 0.5],
        [0.1, 0.7, 0.7, 0.4, -0.4],
        [-1.0, -0.4, -0.4, -0.6, -1.2],
        [-1.9, -1.3, -1.2, -1.4, -2.0],
    ]
    optimal = [
        [22.0, 24.4, 22.0, 19.4, 17.5],
        [19.8, 22.0, 19.8, 17.8, 16.0],
        [17.8, 19.8, 17.8, 16.0, 14.4],
        [16.0, 17.8, 16.0, 14.4, 13.0],
        [14.4, 16.0, 14.4, 13.0, 11.7],
    ]
    for states, expected in ((at_random(jumping_gridworld()), wandering), (jumping_gridworld(), optimal)):
        assert list(values(solve, states, 0.9).values()) == pytest.approx(np.ravel(expected), abs=0.05)


def linear_program(states, discount):
    """An independent reference: the least V with V(s) ≥ R(s, a) + γ Σ P(s' | s, a) V(s')."""
    number = {state: n for n, state in enumerate(states)}
    rows, limits = [], []
    for state, actions in states.items():
        for outcomes in actions.values():
            row = -np.eye(1, len(states), number[state])[0]
            for outcome in outcomes:
                row[number[outcome["to"]]] += discount * outcome["probability"]
            rows.append(row)
            limits.append(-sum(outcome["probability"] * outcome["reward"] for outcome in outcomes))
    bounds = [(None, None) if actions else (0, 0) for actions in states.values()]
    return dict(zip(states, linprog(np.ones(len(states)), rows, limits, bounds=bounds).x, strict=True))


@pytest.mark.parametrize("discount", [0.9, 1])
@pytest.mark.parametrize("name", ["FrozenLake", "FrozenLake8x8", "CliffWalking", "Taxi"])
def test_gymnasium_tables_agree_with_a_linear_program(name, discount):
    newest = max(key for key in gymnasium.registry if key.startswith(f"{name}-v"))
    states = {"end": {}} | {
        str(state): {
            str(action): [
                {"to": "end" if done else str(to), "probability": float(p), "reward": float(reward)}
                for p, to, reward, done in outcomes
            ]
            for action, outcomes in actions.items()
        }
        for state, actions in gymnasium.make(newest).unwrapped.P.items()
    }
    expected = linear_program(states, discount)
    for solve in (policy_iteration, value_iteration):
        assert values(solve, states, discount) == pytest.approx(expected, abs=1e-6)


def random_states(chance, count, rewards):
    def outcomes():
        shares = chance.choice([[1], [0.5, 0.5], [0.9, 0.05, 0.05]])
        return [
            {"to": str(chance.randrange(count)), "probability": p, "reward": chance.choice(rewards)}
            for p in shares
        ]

    states = {str(s): {f"a{a}": outcomes() for a in range(chance.randint(1, 3))} for s in range(1, count)}
    for actions in states.values():
        actions["quit"] = [{"to": "0", "probability": 1, "reward": chance.randint(-20, 5)}]
    return {"0": {}} | states


@methods
@pytest.mark.parametrize(("discount", "rewards"), [(0, [-1, 2]), (0.999, [-1, 0, 2]), (1, [-1, 0, 0])])
def test_random_models_agree_with_a_linear_program(solve, discount, rewards):
    for seed in range(25):
        states = random_states(random.Random(seed), 2 + seed, rewards)
        assert values(solve, states, discount) == pytest.approx(linear_program(states, discount), abs=1e-5)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_large_model_meets_the_bellman_equation_at_any_scale(scale):
    states = random_states(random.Random(1), 6000, [-scale, 0, 2 * scale])
    for actions in states.values():
        actions.pop("quit", None)
    process = models.parse({"discount": 0.99, "states": states}, "test")
    found = policy_iteration(process).values
    assert process.best(process.certainties(found)) / scale == pytest.approx(found / scale, abs=1e-7)


@methods
def test_undiscounted_loops_are_named(solve):
    with pytest.raises(InvalidArgument, match=r"'pit'.*no terminal state"):
        values(solve, {"end": {}, "a": {"go": {"to": "end"}}, "pit": {"go": {"to": "pit", "reward": -1}}}, 1)
    with pytest.raises(InvalidArgument, match=r"'a'.*no terminal state"):
        values(solve, {"a": {"go": {"to": "a", "reward": -1}}}, 1)
    with pytest.raises(InvalidArgument, match=r"'mine'.*for ever"):
        values(solve, {"end": {}, "mine": {"go": {"to": "end"}, "dig": {"to": "mine", "reward": 1}}}, 1)


@methods
def test_a_state_that_only_loops_for_nothing_is_an_end(solve):
    states = {"a": {"go": {"to": "goal", "reward": 3}}, "goal": {"stay": {"to": "goal"}}}
    assert values(solve, states, 1) == pytest.approx({"a": 3, "goal": 0})


def shares(chain, **settings):
    return stationary_distribution(models.parse({"chain": chain, **settings}, "test"))


def test_small_chains():
    weather = {"sun": {"sun": 0.9, "rain": 0.1}, "rain": ["sun", "rain"]}
    assert shares(weather) == pytest.approx([5 / 6, 1 / 6])
    assert shares({"a": "b", "b": "a", "entry": "a"}) == pytest.approx([0.5, 0.5, 0])
    assert shares({"a": "b", "b": "b"}) == pytest.approx([0, 1])
    assert shares({"a": "b", "b": []}) == pytest.approx([1 / 3, 2 / 3])
    assert shares({"a": "a", "b": "b"}, damping=0.85) == pytest.approx([0.5, 0.5])
    with pytest.raises(InvalidArgument, match=r"'a' and 'b' never lead to each other"):
        shares({"a": "a", "b": "b"})


@pytest.mark.parametrize("count", [3, 40, 1200])
def test_page_ranks_agree_with_dense_power_iteration(count):
    chance = random.Random(count)
    links = {str(page): chance.sample(range(count), chance.randint(0, 3)) for page in range(count)}
    walk = np.array(
        [np.isin(range(count), to) / len(to) if to else np.ones(count) / count for to in links.values()]
    )
    expected = np.ones(count) / count
    for _ in range(200):
        expected = 0.85 * expected @ walk + 0.15 / count
    assert shares(links, damping=0.85) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("up", [0.25, 0.75])
def test_a_long_queue_with_drift_does_not_overflow(up):
    chain = {str(n): {str(max(n - 1, 0)): 1 - up, str(min(n + 1, 2999)): up} for n in range(3000)}
    assert np.sort(shares(chain))[-2:] == pytest.approx([2 / 9, 2 / 3])


def test_a_long_corridor_takes_few_iterations():
    states = {"0": {}} | {
        str(n): {"away": {"to": min(n + 1, 2999), "reward": -1}, "out": {"to": n - 1, "reward": -1}}
        for n in range(1, 3000)
    }
    solution = policy_iteration(models.parse({"discount": 0.999, "states": states}, "test"))
    assert solution.values[-1] == pytest.approx(-(1 - 0.999**2999) / 0.001)
    assert solution.evaluations <= 3


@pytest.mark.parametrize(("count", "share"), [(3, 0.333333), (6, 0.166667), (6, 0.166666), (7, 0.142857)])
def test_probabilities_written_to_six_places_sum_to_one(count, share):
    states = [f"s{number}" for number in range(count)]
    chain = models.parse({"chain": {state: dict.fromkeys(states, share) for state in states}}, "even")
    assert chain.transitions.toarray() == pytest.approx(np.full((count, count), 1 / count), abs=1e-12)
    with pytest.raises(InvalidArgument, match="the probabilities sum to"):
        models.parse({"chain": {state: dict.fromkeys(states, round(share, 4)) for state in states}}, "even")
