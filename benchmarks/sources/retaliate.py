"""RETALIATE on Domination, beside a random team and the default learner.

python benchmarks/sources/retaliate.py [--runs 5] [--games 50] [--teams random retaliate adaptive]

The slides: over 5 runs of 10 games it beat the opportunistic, possessive and greedy teams, and was
competitive within the first half of the first game.
"""

import argparse
import random

import numpy as np
from report import bundled, heading, interval, progress, row

from casemate_games.domination import player
from casemate_games.domination.rules import ENEMY, FRIEND, SCORING_SECONDS, WINNING_SCORE, Domination
from casemate_games.domination.teams import TEAMS
from casemate_server import embed

OPPONENTS = ("opportunistic", "possessive", "greedy", "htn")


def play(planner, team, opponent, chance, order_seconds):
    """One game's final margin, and the margin made after the leader was half way."""
    game = Domination(3, 3, chance)
    half_time = []

    def watch():
        if not half_time and max(game.scores) >= WINNING_SCORE / 2:
            half_time.append(game.scores[FRIEND] - game.scores[ENEMY])

    if team in TEAMS:
        sides = TEAMS[team](game, FRIEND), TEAMS[opponent](game, ENEMY)
        while not game.over:
            game.tick([side.orders() for side in sides])
            watch()
    else:
        player.play(planner, game, TEAMS[opponent], watch, order_seconds)
    margin = game.scores[FRIEND] - game.scores[ENEMY]
    return margin, margin - half_time[0]


def run(team, opponent, seed, options):
    chance = random.Random(seed)
    with embed(bundled("domination", None if team in TEAMS else team), seed=seed) as planner:
        return [play(planner, team, opponent, chance, options.order_seconds) for _ in range(options.games)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--games", type=int, default=50)
    parser.add_argument("--teams", nargs="+", default=["random", "retaliate", "adaptive"])
    parser.add_argument("--order-seconds", type=int, default=SCORING_SECONDS)
    options = parser.parse_args()
    late = f"games {options.games - 9} to {options.games}"
    heading(
        f"{options.runs} runs. A margin is own score less the opponent's; ± is a 95% interval over runs.",
        *("opponent", "team", "margin, second half of game 1", "won, games 1 to 10", "margin"),
        *(f"won, {late}", "margin"),
    )
    for opponent in OPPONENTS:
        for team in options.teams:
            seeds = progress(range(options.runs), f"{team} against {opponent}")
            results = np.array([run(team, opponent, seed, options) for seed in seeds])
            cells = [interval(results[:, 0, 1], "+.1f")]
            for margins in (results[:, :10, 0], results[:, -10:, 0]):
                cells += [f"{(margins > 0).mean():.0%}", interval(margins.mean(axis=1), "+.1f")]
            row(opponent, f"`{team}`", *cells)


if __name__ == "__main__":
    main()
