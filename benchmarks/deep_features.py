"""Deep computations saved, and reward given up: `python -m benchmarks.deep_features`.

One decision a match, won or lost. Three plans, two shallow features and four deep ones, all uniform
from 0 to 1. The same matches are played computing every deep feature, only those asked for, and none.
"""

import argparse
import random
import statistics
from collections.abc import Callable
from functools import partial

from benchmarks.reporting import heading, row

import casemate_server

SHALLOW, DEEP = ("x", "y"), ("a", "b", "c", "d")
PLANS = ("first", "second", "third")
Situation = dict[str, float]

# The expected reward of each plan.
TASKS: dict[str, Callable[[Situation], tuple[float, float, float]]] = {
    "no deep feature matters": lambda s: (1.6 * s["x"] - 0.8, 0.8 - 1.6 * s["x"], 0.6 * s["y"] - 0.3),
    "one decides": lambda s: (1.6 * s["a"] - 0.8, 0.8 - 1.6 * s["a"], 0.6 * s["y"] - 0.3),
    "one decides close calls": lambda s: (1.4 * s["x"] + 0.5 * s["a"] - 0.95, 0.7 - 1.4 * s["x"], -0.3),
    "one decides where x > 0.6": lambda s: (1.6 * s["a"] - 0.8 if s["x"] > 0.6 else -0.6, 0.0, -0.3),
    "all four matter": lambda s: (0.9 * (s["a"] - s["b"]), 0.9 * (s["c"] - s["d"]), 0.0),
}


def play(task: str, mode: str, seed: int, matches: int) -> tuple[float, float]:
    """The expected reward, and the deep computations, per match."""
    number = {"type": "number", "range": [0, 1]}
    features = dict.fromkeys(SHALLOW, number) | dict.fromkeys(DEEP, number | {"deep": True})
    chance, earned, computed = random.Random(seed), 0.0, list[str]()

    def compute(situation: Situation, name: str) -> float:
        computed.append(name)
        return situation[name]

    source = {"features": features, "plans": {plan: {"goal": "Win"} for plan in PLANS}}
    with casemate_server.embed(source, seed=seed) as planner:
        for _ in range(matches):
            whole = {name: chance.random() for name in SHALLOW + DEEP}
            seen = {name: whole[name] for name in SHALLOW}
            if mode == "all":
                seen |= {name: compute(whole, name) for name in DEEP}
            deep = {name: partial(compute, whole, name) for name in DEEP} if mode == "asked" else None
            decision = planner.episode().retrieve("Win", seen, deep=deep)
            expected = TASKS[task](whole)[PLANS.index(decision.plan.id)]
            decision.succeeded(
                case_reward=1 if chance.random() < (1 + expected) / 2 else -1, end_episode=True
            )
            earned += expected
    return earned / matches, len(computed) / matches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=100)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    heading("task", "computations saved", "reward: all computed", "as asked", "none", "given up")
    for task in TASKS:
        runs = {
            mode: [play(task, mode, seed, options.matches) for seed in seeds]
            for mode in ("all", "asked", "none")
        }
        saved = 1 - statistics.mean(computed for _, computed in runs["asked"]) / len(DEEP)
        rewards = [f"{statistics.mean(reward for reward, _ in each):.3f}" for each in runs.values()]
        lost = [whole[0] - asked[0] for whole, asked in zip(runs["all"], runs["asked"], strict=True)]
        error = statistics.stdev(lost) / len(lost) ** 0.5 if len(lost) > 1 else float("nan")
        row(task, f"{saved:.0%}", *rewards, f"{statistics.mean(lost):.3f} ± {error:.3f}")


if __name__ == "__main__":
    main()
