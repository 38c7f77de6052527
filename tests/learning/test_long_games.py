"""Long games of chance over several quantities."""

import random
from dataclasses import replace

import pytest
from benchmarks.learning.long_games import LONG_GAMES, LongGame
from benchmarks.learning.ours import Casemate

DUEL = replace(LONG_GAMES[0], episodes=60)


@pytest.mark.parametrize("seed", range(3))
def test_a_duel_is_learned_without_trying_every_situation(seed):
    assert sum(DUEL.play(Casemate(DUEL, seed), seed)[-20:]) < 4


def test_regret_is_what_a_plan_loses_against_the_best():
    def rule(state, plan):
        yield 0.5, None, plan
        yield 0.5, state, 0

    class Idle:
        choose, reward, end = (lambda *_: 0,) * 3

    task = LongGame("coin", rule, {"x": 1}, "idle work", (0,), episodes=1, steps=1)
    assert task.play(Idle(), 0) == [0.5]


def test_dawdling_does_not_come_to_look_better_than_winning():
    def rule(state, plan):
        """No situation comes twice, so only the regression can judge a wait."""
        if plan == 0:
            yield from [(0.8, None, 1), (0.2, None, -1)]
        else:
            yield 1, tuple(chance.random() for _ in state), 0

    chance = random.Random(0)
    task = LongGame("wait", rule, dict.fromkeys("abcdefgh", 1), "strike w x y z", (0.5,) * 8, 0, 0)
    learner = Casemate(task, 0)
    for _ in range(80):
        state = task.start
        for _ in range(40):
            results = list(rule(state, learner.choose("Act", dict(zip(task.features, state, strict=True)))))
            [(_, state, reward)] = chance.choices(results, [result[0] for result in results])
            learner.reward(reward)
            if state is None:
                break
        learner.end(0.0, state is not None)
    certainties = [case.certainty for case in learner.planner.snapshot().cases]
    assert sum(certainties) / len(certainties) < 1 and max(certainties) < 1.5


def test_a_slippery_maze_with_three_numbers_is_still_searched():
    def rule(state, plan):
        x, y, keys = state
        for move, (right, down) in enumerate([(1, 0), (-1, 0), (0, 1), (0, -1)]):
            place = min(max(x + right, 0), 7), min(max(y + down, 0), 7)
            place = (x, y) if place[0] == 4 and place[1] not in (1, 6) else place
            held = keys + (place == [(7, 0), (0, 7), (7, 7)][keys])
            yield 0.85 if move == plan else 0.05, *((None, 1) if held == 3 else ((*place, held), -0.005))

    maze = LongGame("keys", rule, {"x": 7, "y": 7, "keys": 2}, "e w s n", (0, 0, 0), 60, 200)
    assert sum(maze.play(Casemate(maze, 0), 0)[-10:]) < 1
