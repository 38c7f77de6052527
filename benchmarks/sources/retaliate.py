"""RETALIATE on Domination, beside a random team and the default learner.

python -m benchmarks.sources.retaliate [--runs 10] [--games 50] [--teams retaliate adaptive]

The slides: over 5 runs of 10 games it beat the opportunistic, possessive and greedy teams, and was
competitive within the first half of the first game.
"""

import argparse
import random
from contextlib import nullcontext
from itertools import combinations_with_replacement

import numpy as np
from benchmarks.reporting import heading, interval, progress, row
from benchmarks.sources.presets import bundled

from casemate_games.domination import player
from casemate_games.domination.rules import ENEMY, FRIEND, SCORING_SECONDS, WINNING_SCORE, Domination
from casemate_games.domination.teams import TEAMS, Team
from casemate_server import embed

OPPONENTS = ("opportunistic", "possessive", "greedy", "htn")


def fixed(orders):
    class Fixed(Team):
        def orders(self):
            return orders

    return Fixed


def best_fixed(opponent):
    """The plan that does best when it is the only one used, chosen on games of its own."""

    def margin(orders):
        return sum(play(fixed(orders), opponent, random.Random(-seed))[0] for seed in range(1, 21))

    # The bots are alike, so the order within a plan does not matter.
    return max(combinations_with_replacement(range(3), 3), key=margin)


def play(team, opponent, chance, order_seconds=SCORING_SECONDS):
    """One game's final margin, and the margin made after the leader was half way.

    `team` is a planner or a scripted team.
    """
    game = Domination(3, 3, chance)
    half_time = []

    def watch():
        if not half_time and max(game.scores) >= WINNING_SCORE / 2:
            half_time.append(game.scores[FRIEND] - game.scores[ENEMY])

    if isinstance(team, type):
        sides = team(game, FRIEND), TEAMS[opponent](game, ENEMY)
        while not game.over:
            game.tick([side.orders() for side in sides])
            watch()
    else:
        player.play(team, game, TEAMS[opponent], watch, order_seconds)
    margin = game.scores[FRIEND] - game.scores[ENEMY]
    return margin, margin - half_time[0]


def run(team, opponent, seed, options):
    chance = random.Random(seed)
    is_preset = isinstance(team, str)
    with embed(bundled("domination", team), seed=seed) if is_preset else nullcontext(team) as side:
        return [play(side, opponent, chance, options.order_seconds) for _ in range(options.games)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--games", type=int, default=50)
    parser.add_argument("--teams", nargs="+", default=["random", "best-fixed", "retaliate", "adaptive"])
    parser.add_argument("--order-seconds", type=int, default=SCORING_SECONDS)
    options = parser.parse_args()
    late = f"games {options.games - 9} to {options.games}"
    heading(
        *("opponent", "team", "margin, second half of game 1", "won, games 1 to 10", "margin"),
        *(f"won, {late}", "margin"),
        title=f"{options.runs} runs. A margin is own score less the opponent's, with its 95% interval.",
    )
    for opponent in OPPONENTS:
        for name in options.teams:
            team = fixed(best_fixed(opponent)) if name == "best-fixed" else TEAMS.get(name, name)
            seeds = progress(range(options.runs), f"{name} against {opponent}")
            results = np.array([run(team, opponent, seed, options) for seed in seeds])
            cells = [interval(results[:, 0, 1], "+.1f")]
            for margins in (results[:, :10, 0], results[:, -10:, 0]):
                cells += [f"{(margins > 0).mean():.0%}", interval(margins.mean(axis=1), "+.1f")]
            row(opponent, name, *cells)


if __name__ == "__main__":
    main()
