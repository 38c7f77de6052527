"""Works out best known scores: python -m benchmarks.learning.outside.best [GAME...]"""

import sys
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from benchmarks.learning.outside.entry import Entry
from benchmarks.learning.outside.games import GAMES
from benchmarks.learning.outside.learners import RESULTS, Chance, tune
from benchmarks.learning.outside.tuned import TileCodedSarsa
from benchmarks.learning.records import Records
from benchmarks.reporting import heading, row
from open_spiel.python.algorithms.best_response import BestResponsePolicy
from open_spiel.python.policy import UniformRandomPolicy
from scipy.ndimage import map_coordinates

from casemate_games.adapters import Situation
from casemate_games.adapters.spiel import mcts_opponent


def expectimax(entry: Entry) -> float:
    """Exact, against a random opponent, where the features are the whole state."""
    game, known = entry.game, {}

    def after_both(state: Any, moves: list[int]) -> Any:
        child = state.clone()
        child.apply_actions(moves)
        return child

    def value(state: Any) -> float:
        if state.is_terminal():
            return state.returns()[0]
        if state.is_chance_node():
            return sum(chance * value(state.child(outcome)) for outcome, chance in state.chance_outcomes())
        if state.current_player() == 1:
            return np.mean([value(state.child(move)) for move in state.legal_actions()])
        key = tuple(game.see(state).values())
        if key not in known:
            known[key] = max(worth(state, move) for move in state.legal_actions(0))
        return known[key]

    def worth(state: Any, move: int) -> float:
        if state.is_simultaneous_node():
            return np.mean([value(after_both(state, [move, other])) for other in state.legal_actions(1)])
        return value(state.child(move))

    return value(game.game.new_initial_state())


def best_response(entry: Entry) -> float:
    """Exact, against a random opponent, in a game with hidden cards or dice."""
    game = entry.game.game
    return BestResponsePolicy(game, 0, UniformRandomPolicy(game)).value(game.new_initial_state())


def pig(entry: Entry, goal: int = 50) -> float:
    """Value iteration on the chance of winning from the start of each side's turn."""
    mine, theirs = np.zeros((2, goal, goal))
    for _, own, enemy in product(range(30), *[range(goal - 1, -1, -1)] * 2):

        @cache
        def turn(total: int, own: int = own, enemy: int = enemy) -> float:
            if own + total >= goal:
                return 1.0
            rolling = (theirs[own, enemy] + sum(turn(total + face) for face in range(2, 7))) / 6
            return max(rolling, theirs[own + total, enemy])

        @cache
        def reply(total: int, own: int = own, enemy: int = enemy) -> float:
            if enemy + total >= goal or total >= 20:
                return mine[own, enemy + total] if enemy + total < goal else 0.0
            return (mine[own, enemy] + sum(reply(total + face) for face in range(2, 7))) / 6

        mine[own, enemy], theirs[own, enemy] = turn(0), reply(0)
    return 2 * mine[0, 0] - 1


def pendulum(entry: Entry, cells: int = 201) -> float:
    """Value iteration on a grid of angles and speeds, with the environment's equations."""
    angle, speed = np.meshgrid(np.linspace(-np.pi, np.pi, cells), np.linspace(-8, 8, cells), indexing="ij")
    values = np.zeros_like(angle)

    def worth(torque: float) -> np.ndarray:
        faster = np.clip(speed + (15 * np.sin(angle) + 3 * torque) * 0.05, -8, 8)
        places = np.array([(angle + faster * 0.05 + np.pi) / (2 * np.pi) % 1, (faster + 8) / 16])
        onward = map_coordinates(values, places * (cells - 1), order=1, mode="nearest")
        return onward - (angle**2 + 0.1 * speed**2 + 0.001 * torque**2)

    for _ in range(200):
        values = np.max([worth(torque) for torque in (-2, 0, 2)], axis=0)
    return values[abs(speed) <= 1].mean()


def tree_search(entry: Entry) -> float:
    """The mean of 200 matches of Monte Carlo tree search."""
    player = Chance(entry.game, 0)
    player.choose = lambda *_: mcts_opponent(entry.game.state, 0, player.chance)
    return np.mean([result.score for result in entry.play(player, 0, 200)])


def _collect(seen: Situation) -> int:
    """Asterix (none, left, up, right, down): toward the gold, and clear of the nearest enemy."""

    def cost(move: int) -> float:
        dx, dy = [(0, 0), (-1, 0), (0, -1), (1, 0), (0, 1)][move]
        dx, dy = dx * (0 <= seen["x"] + dx <= 9), dy * (1 <= seen["y"] + dy <= 8)
        danger = seen["enemy_dy"] == dy and abs(seen["enemy_dx"] - dx) <= 2
        x, y = (4 - seen["x"], 4 - seen["y"]) if seen["gold"] == "-" else (seen["gold_dx"], seen["gold_dy"])
        edge = seen["x"] + dx in (0, 9)
        return 100 * danger + 5 * edge + abs(x - dx) + abs(y - dy)

    return min(range(5), key=cost)


def scripted(entry: Entry) -> float:
    """The mean of 500 matches of a rule that sees only the features."""
    player = Chance(entry.game, 0)
    player.choose = lambda seen, legal: _collect(seen)
    return np.mean([result.score for result in entry.play(player, 0, 500)])


def long_run(entry: Entry) -> float:
    """The best stretch of 100 matches, in a run of tuned Sarsa(λ) that is eight times as long."""
    settings = tune(TileCodedSarsa, partial(Records(RESULTS).get, entry.name, "sarsa"))
    results = entry.play(TileCodedSarsa(entry.game, 0, **settings), 0, 8 * entry.matches)
    return np.convolve([result.score for result in results], np.ones(100) / 100, "valid").max()


METHODS = {
    **dict.fromkeys(("tic-tac-toe", "dots-and-boxes", "goofspiel", "oshi-zumo"), expectimax),
    **dict.fromkeys(("kuhn", "leduc", "liars-dice"), best_response),
    **dict.fromkeys(("mancala", "connect-four"), tree_search),
    **dict.fromkeys(("breakout", "space-invaders"), long_run),
    "asterix": scripted,
    "pig": pig,
    "pendulum": pendulum,
}

if __name__ == "__main__":
    heading("game", "method", "found", "in use")
    for name in sys.argv[1:] or METHODS:
        row(name, METHODS[name].__name__, f"{METHODS[name](GAMES[name]):.4f}", GAMES[name].best)
