"""Choosing among run-time options: python -m benchmarks.options [SHAPE...] [--noise 0.1] [--seeds 8]"""

import argparse
import math
import random
import time
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from benchmarks.reporting import geometric_mean, heading, mean_of, ratio_of, row

from casemate_server import embed

Facts = dict[str, Any]
ELEMENTS = ["fire", "ice", "storm"]
FEATURES: dict[str, Facts] = {
    "own_hp": {"type": "number", "range": [0, 100]},
    "reach": {"type": "number", "range": [0, 10]},
    "element": {"type": "symbol", "values": ELEMENTS},
    "target_hp": {"type": "number", "range": [0, 100]},
    "distance": {"type": "number", "range": [0, 10]},
    "threat": {"type": "number", "range": [0, 1]},
    "weakness": {"type": "symbol", "values": ELEMENTS},
}
SITUATION, OPTION = list(FEATURES)[:3], list(FEATURES)[3:]
DEFINITION = {"features": FEATURES, "plans": {"stab": {"goal": "Attack"}}}
DECISIONS, LATE = 300, slice(200, 300)
TUNING_SEEDS = range(1000, 1002)

# An option's mean reward, from the situation's features and its own. The last three need both.
SHAPES: dict[str, Callable[[Facts], float]] = {
    "weakest": lambda x: 1 - x["target_hp"] / 100,
    "linear": lambda x: 0.75 - x["target_hp"] / 200 - x["distance"] / 40 + x["threat"] / 4,
    "peak": lambda x: math.exp(-(((x["distance"] - 4) / 3) ** 2)),
    "product": lambda x: x["threat"] * (1 - x["target_hp"] / 100),
    "flip": lambda x: 0.5 + (x["threat"] - 0.5) * (1 if x["own_hp"] < 50 else -1),
    "match": lambda x: 0.5 * (x["element"] == x["weakness"]) + (1 - x["target_hp"] / 100) / 2,
    "range": lambda x: 1 - abs(x["distance"] - x["reach"]) / 10,
}


def draw(names: list[str], chance: random.Random) -> Facts:
    def value(feature: Facts) -> Any:
        return chance.choice(feature["values"]) if "values" in feature else chance.uniform(*feature["range"])

    return {name: value(FEATURES[name]) for name in names}


def as_options(targets: list[Facts]) -> list[Facts]:
    return [{"id": str(place), "features": target} for place, target in enumerate(targets)]


class Casemate:
    def __init__(self, seed: int) -> None:
        self.planner = embed(DEFINITION, seed=seed)
        self.close = self.planner.close

    def choose(self, situation: Facts, targets: list[Facts]) -> int:
        self.decision = self.planner.episode().retrieve("Attack", situation, options=as_options(targets))
        return int(self.decision.option_id)

    def learn(self, reward: float) -> None:
        self.decision.succeeded(case_reward=reward, end_episode=True)


class VowpalWabbit:
    """Its contextual bandit with action-dependent features. With `bins`, a number also names its bin."""

    GRID = tuple(
        product(
            ["--squarecb --gamma_scale 30", "--squarecb --gamma_scale 1000", "--epsilon 0.02"],
            ["", "-q sa", "-q sa -q aa"],
            [0.03, 0.1, 0.5],
            [0, 4],
        )
    )

    def __init__(self, seed: int, explore: str, terms: str, rate: float, bins: int) -> None:
        from vowpalwabbit import Workspace

        self.model = Workspace(f"--cb_explore_adf --quiet {explore} {terms} -l {rate}")
        self.bins, self.chance, self.close = bins, random.Random(seed), self.model.finish

    def _term(self, name: str, value: Any) -> str:
        if isinstance(value, str):
            return f"{name}={value}"
        share = value / FEATURES[name]["range"][1]
        return f"{name}:{2 * share - 1:.4f}" + (f" {name}@{int(share * self.bins)}" if self.bins else "")

    def choose(self, situation: Facts, targets: list[Facts]) -> int:
        shared, *own = (" ".join(self._term(*each) for each in x.items()) for x in (situation, *targets))
        self.lines = [f"shared |s {shared}", *(f"|a {each}" for each in own)]
        self.chances = self.model.predict(self.lines)
        [self.place] = self.chance.choices(range(len(targets)), self.chances)
        return self.place

    def learn(self, reward: float) -> None:
        line = self.place + 1
        self.lines[line] = f"0:{-reward:.4f}:{self.chances[self.place]} {self.lines[line]}"
        self.model.learn(self.lines)


def regrets(player: Any, shape: str, noise: float, seed: int) -> np.ndarray:
    """Of each decision, among two to seven new targets."""
    chance, lost = random.Random(f"{shape} {seed}"), []
    for _ in range(DECISIONS):
        situation = draw(SITUATION, chance)
        targets = [draw(OPTION, chance) for _ in range(chance.randint(2, 7))]
        means = [SHAPES[shape](situation | target) for target in targets]
        mean = means[player.choose(situation, targets)]
        player.learn(min(max(chance.gauss(mean - 0.5, noise), -1), 1))
        lost.append(max(means) - mean)
    player.close()
    return np.array(lost)


def compare(shapes: list[str], noise: float, seeds: int, peer: bool) -> None:
    titles = ["Vowpal Wabbit: best", "its regret", "ratio of regrets"] * peer
    heading("reward", "best in 201 to 300, %", "regret", *titles, title=f"Noise {noise}, {seeds} seeds")
    ratios = []
    for shape in shapes:

        def runs(make: Any, seeds: range, settings: tuple[Any, ...] = (), shape: str = shape) -> np.ndarray:
            return np.array([regrets(make(seed, *settings), shape, noise, seed) for seed in seeds])

        found = [runs(Casemate, range(seeds))]
        if peer:
            tuned = min(VowpalWabbit.GRID, key=lambda each: runs(VowpalWabbit, TUNING_SEEDS, each).sum())
            found.append(runs(VowpalWabbit, range(seeds), tuned))
        best = [mean_of(100 * (each[:, LATE] == 0).mean(axis=1)) for each in found]
        lost = [mean_of(each.sum(axis=1)) for each in found]
        ratios += [ratio_of(*lost)] if peer else []
        cells = (f"{each:.1f}" for pair in zip(best, lost, strict=True) for each in pair)
        row(shape, *cells, *(f"{each:.2f}" for each in ratios[-1:]))
    if ratios:
        print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.2f}")


def speed(count: int = 1_000, calls: int = 60) -> None:
    player, chance, times = Casemate(0), random.Random(0), []
    for number in range(DECISIONS + calls):
        situation = draw(SITUATION, chance)
        targets = [draw(OPTION, chance) for _ in range(5 if number < DECISIONS else count)]
        match, options, start = player.planner.episode(), as_options(targets), time.thread_time()
        player.decision = match.retrieve("Attack", situation, options=options)
        times.append(time.thread_time() - start)
        player.learn(SHAPES["linear"](situation | targets[int(player.decision.option_id)]))
    player.close()
    print(f"\n{count:,} options, embedded: a median of {np.median(times[DECISIONS:]) * 1e3:.2f} ms of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--noise", type=float, default=0.1, help="the standard deviation of a reward")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    compare(given.shapes or list(SHAPES), given.noise, given.seeds, not given.no_peer)
    speed()


if __name__ == "__main__":
    main()
