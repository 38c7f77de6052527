"""Learns microRTS from no experience with the default learner, then plays frozen.

It chooses among the engine's eight scripts. The bot's own build orders are left out, since they were written
for this pool. A score is the mean over games, with a half for a draw.
"""

import argparse
import json
import math
import random
import sys
from collections import Counter, defaultdict
from functools import partial
from itertools import chain
from statistics import fmean

from benchmarks.reporting import heading, row

from casemate_games.microrts.arena import ENGINE_SCRIPTS, POOL_MAPS, POOL_OPPONENTS, Arena, games
from casemate_server.formats import files
from casemate_server.transport.local import local_server

MOST_GAMES = 3000
# Training stops early only after this many passes in a row in which it won every game.
PERFECT_PASSES = 3
# The competition bots use chance that cannot be seeded, so the pool's games against them are scored
# over this many plays. Its other opponents always play the same way.
REPEATS = {"CoacAI": 5, "mayari": 5}

NEW_MAPS = (
    *("basesWorkers8x8A", "basesWorkers12x12A", "basesWorkers16x16E", "basesWorkers24x24H"),
    *("NoWhereToRun9x8", "TwoBasesBarracks16x16"),
)
NEW_OPPONENTS = ("HeavyDefense", "RangedDefense", "WorkerRushPlusPlus", "EconomyRush", "EconomyMilitaryRush")
POOL = games()
HELD_OUT = {"maps": games(NEW_MAPS, POOL_OPPONENTS), "opponents": games(POOL_MAPS, NEW_OPPONENTS)}


def passes(seed, most_games):
    """Whole passes through the pool, each in a new order."""
    chance = random.Random(seed)
    return [chance.sample(POOL, len(POOL)) for _ in range(most_games // len(POOL))]


def sample(play, among):
    """The results of each game's plays."""
    return {
        game: [play(game) for _ in range(REPEATS.get(game.opponent, 1) if game in POOL else 1)]
        for game in among
    }


def scored(results):
    return {game: [result.score for result in plays] for game, plays in results.items()}


def mean(own, among):
    """Each game counts the same, however often it was played."""
    return fmean(fmean(own[game]) for game in among)


def script_scores(definition, every_game):
    """Each script's scores in each game, when it is followed from start to end."""
    with Arena() as arena:
        return {
            name: scored(sample(partial(arena.follow, steps=plan["steps"]), every_game))
            for name, plan in definition.document()["plans"].items()
            if name in ENGINE_SCRIPTS
        }


def best_script(scores, among):
    """The name and score of the best single plan in these games, in hindsight."""
    return max(((name, mean(own, among)) for name, own in scores.items()), key=lambda item: item[1])


def best_per(key, scores):
    """The pool's score with the best plan for each group of games, in hindsight."""
    groups = defaultdict(list)
    for game in POOL:
        groups[key(game)].append(game)
    return fmean(best_script(scores, group)[1] for group in groups.values())


def ucb1(scores, schedule, seed):
    """What ladder bots do: a bandit for each map and opponent, whose arms are whole-game scripts."""
    chance = random.Random(seed)
    pulls, totals = defaultdict(Counter), defaultdict(Counter)

    def choose(game, bonus):
        tried, total = pulls[game.map, game.opponent], totals[game.map, game.opponent]

        def index(name):
            if not tried[name]:
                return math.inf if bonus else -math.inf
            return total[name] / tried[name] + bonus * math.sqrt(2 * math.log(tried.total()) / tried[name])

        return max(chance.sample(list(scores), len(scores)), key=index)

    def train(game):
        name = choose(game, bonus=1)
        pulls[game.map, game.opponent][name] += 1
        score = chance.choice(scores[name][game])
        totals[game.map, game.opponent][name] += score
        return score

    curve = [fmean(map(train, one_pass)) for one_pass in schedule]
    frozen = mean({game: scores[choose(game, bonus=0)][game] for game in POOL}, POOL)
    return {"learned": frozen, "training_score": fmean(curve), "curve": curve}


def learn(definition, scores, schedule, seed, held_out):
    """Trains over the plans in `scores`, and sets the result beside the baselines over the same plans."""
    plans = list(scores)
    with local_server(definition.with_learning(seed=seed)) as server, Arena(server.address) as arena:
        curve = []
        for one_pass in schedule:
            curve.append(fmean(arena.play(game, plans=plans).score for game in one_pass))
            print(f"{len(plans)} plans, {len(curve) * len(POOL)} games: {curve[-1]:.2f}", file=sys.stderr)
            if curve[-PERFECT_PASSES:] == [1] * PERFECT_PASSES:
                break
        results = sample(partial(arena.play, frozen=True, plans=plans), chain(POOL, *held_out.values()))

    frozen = scored(results)
    in_pool = [(game, result) for game in POOL for result in results[game]]
    best_name, best_score = best_script(scores, POOL)
    records = defaultdict(lambda: {"won": 0, "drew": 0, "lost": 0})
    for game, result in in_pool:
        records[game.opponent][result.verdict] += 1
    return {
        "learned": mean(frozen, POOL),
        "best_script": best_score,
        "best_script_name": best_name,
        "best_script_per_map": best_per(lambda game: game.map, scores),
        "best_script_per_map_and_opponent": best_per(lambda game: (game.map, game.opponent), scores),
        "training_games": len(curve) * len(POOL),
        "training_score": fmean(curve),
        "curve": curve,
        "ucb1": ucb1(scores, schedule[: len(curve)], seed),
        "records": records,
        "plans_used": Counter(plan for _, result in in_pool for plan in result.plans),
        "held_out": {
            kind: {
                "games": len(group),
                "learned": mean(frozen, group),
                "pool_best_script": mean(scores[best_name], group),
                "best_script": best_script(scores, group)[1],
                "mean_script": fmean(mean(own, group) for own in scores.values()),
            }
            for kind, group in held_out.items()
        },
    }


def rows(run):
    """Of the printed table."""
    yield "learned, frozen", run["learned"]
    yield "best script", run["best_script"]
    yield "best script per map", run["best_script_per_map"]
    yield "best script per map and opponent", run["best_script_per_map_and_opponent"]
    yield "UCB1, frozen", run["ucb1"]["learned"]
    yield "training games", run["training_games"]
    yield "score while training", run["training_score"]
    yield "UCB1's score while training", run["ucb1"]["training_score"]
    for opponent, record in run["records"].items():
        yield f"won-drew-lost against {opponent}", "-".join(map(str, record.values()))
    for kind, figures in run["held_out"].items():
        yield f"new {kind}: learned", figures["learned"]
        yield f"new {kind}: the pool's best script", figures["pool_best_script"]
        yield f"new {kind}: their own best script", figures["best_script"]
    for name, curve in (("learning curve", run["curve"]), ("UCB1's curve", run["ucb1"]["curve"])):
        size = math.ceil(len(curve) / 6)
        yield name, " ".join(f"{fmean(curve[at : at + size]):.2f}" for at in range(0, len(curve), size))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the learner, and of the order of games")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--games", type=int, default=MOST_GAMES, help="the most to train on")
    parser.add_argument("--no-held-out", action="store_true", help="skip the new maps and opponents")
    options = parser.parse_args()
    if not len(POOL) <= options.games <= MOST_GAMES:
        parser.error(f"--games must be from {len(POOL)}, one pass through the pool, to {MOST_GAMES}")

    definition = files.load(files.bundled("microrts"))
    held_out = {} if options.no_held_out else HELD_OUT
    scores = script_scores(definition, list(chain(POOL, *held_out.values())))
    run = learn(definition, scores, passes(options.seed, options.games), options.seed, held_out)
    if options.json:
        scripts = {name: mean(own, POOL) for name, own in scores.items()}
        print(json.dumps({"seed": options.seed, **run, "scripts": scripts}))
        return
    heading("", "the engine's scripts")
    for name, cell in rows(run):
        row(name, f"{cell:.2f}" if isinstance(cell, float) else cell)


if __name__ == "__main__":
    main()
