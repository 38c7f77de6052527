"""Sim-TD in the dungeon under major, minor and no similarity, beside the default learner.

python -m benchmarks.sources.sim_td [--trials 30] [--learners major minor none adaptive]

As in the slides, a trial is 8 games on the small map or 4 on the large, with one case base.
"""

import argparse
import random
from itertools import combinations

import numpy as np
from benchmarks.reporting import heading, interval, progress, row
from benchmarks.sources.presets import bundled
from scipy import stats

from casemate_games.dungeon import player
from casemate_games.dungeon.maps import MAPS
from casemate_games.dungeon.rules import Dungeon
from casemate_server import embed

GAMES = {"small": 8, "large": 4}
SLIDES_CASES = {"major": "about 90", "minor": "about 200", "none": "about 425"}
SLIDES_TESTS = {
    ("small", "major", "minor"): "significant",
    ("small", "minor", "none"): "minor is better, significant",
    ("small", "major", "none"): "major is better",
    ("large", "major", "minor"): "not significant",
    ("large", "minor", "none"): "minor is better, significant",
    ("large", "major", "none"): "major is better",
}


def trial(size, learner, seed):
    """The situations stored, the cases stored, and the mean score of a game."""
    if learner in player.SIMILARITIES:
        document = bundled("dungeon", "sim-td", retain_below=player.SIMILARITIES[learner][size])
    else:
        document = bundled("dungeon", learner)
    chance = random.Random(seed)
    games = [Dungeon(MAPS[size], chance) for _ in range(GAMES[size])]
    with embed(document, seed=seed) as planner:
        for game in games:
            player.play(planner, game)
        stored = player.situations_stored(planner), len(planner.snapshot().cases)
    return *stored, np.mean([game.score for game in games])


def always_battle(size, seed):
    game = Dungeon(MAPS[size], random.Random(seed))
    while not game.over:
        for hero in game.heroes:
            if not game.won:
                game.act(hero, "battle")
        game.end_round()
    return game.score


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--learners", nargs="+", default=[*player.SIMILARITIES, "adaptive"])
    options = parser.parse_args()
    scores = {}
    title = f"{options.trials} trials; ± is a 95% interval over trials."
    heading("map", "learner", "situations stored", "slides", "cases stored", "score of a game", title=title)
    for size in MAPS:
        for learner in options.learners:
            seeds = progress(range(options.trials), f"{learner} on the {size} map")
            situations, cases, scores[size, learner] = np.array([trial(size, learner, s) for s in seeds]).T
            slides = SLIDES_CASES.get(learner, "")
            row(size, learner, interval(situations), slides, interval(cases), interval(scores[size, learner]))
        scripted = [always_battle(size, seed) for seed in range(options.trials * GAMES[size])]
        row(size, "script: always battle", "", "", "", interval(scripted))

    title = "Welch's t-test on the trials' mean scores."
    heading("map", "first - second", "difference", "p", "slides", title=title)
    for size in MAPS:
        for first, second in combinations(options.learners, 2):
            if (size, first, second) in SLIDES_TESTS:
                a, b = scores[size, first], scores[size, second]
                p = stats.ttest_ind(a, b, equal_var=False).pvalue
                difference = f"{a.mean() - b.mean():+,.0f}"
                row(size, f"{first} - {second}", difference, f"{p:.2g}", SLIDES_TESTS[size, first, second])


if __name__ == "__main__":
    main()
