"""Everything that plays the games, by name, and its runs."""

import importlib
import random
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.learning.ours import embed
from benchmarks.learning.outside.entry import Entry
from benchmarks.learning.records import Run, Settings, best_settings, timed
from benchmarks.learning.runner import OURS, RELEASE, Runner

from casemate_games.adapters import Game, PlannerPlayer, Situation, case_base

RESULTS = Path(__file__).with_name("results.csv")
# Peers choose their settings on these. Every reported figure comes from seeds 0 and up.
TUNING_SEEDS = (1000, 1001)
# Named as module:class, and imported when needed, since some need large packages.
PEERS = {
    "sarsa": "tuned:TileCodedSarsa",
    "vw": "tuned:VowpalWabbit",
    "kernel": "kernel:Kernel",
    "effects": "kernel:Effects",
    "nets": "nets:Nets",
    "tiles": "tiles:Tiles",
    "dqn": "deep:Dqn",
    "dqn-unscaled": "deep:UnscaledDqn",
    "ppo": "deep:Ppo",
}


class Chance:
    def __init__(self, game: Game, seed: int) -> None:
        self.chance, self.actions = random.Random(seed + 1), range(game.actions)

    def choose(self, situation: Situation, legal: Sequence[int] | None) -> int:
        return self.chance.choice(legal or self.actions)

    def begin(self, *_: Any) -> None:
        pass

    report = end = begin


class _RewardsOnly(PlannerPlayer):
    """Like its peers, Casemate is not told what the opponent did."""

    def report(self, reward: float, opponent_action: str | None) -> None:
        self.decision.succeeded(global_reward=reward)


def _run(entry: Entry, make: Any, seed: int, **settings: Any) -> Run:
    game = entry.game

    def play() -> tuple[list[float], int]:
        player = make(game, seed, **settings)
        # Stable-Baselines3 owns the loop of play.
        results = player.play(entry.matches) if hasattr(player, "play") else entry.play(player, seed)
        return [each.score for each in results], sum(each.decisions for each in results)

    return timed(play)


def play_casemate(entry: Entry, seed: int, **default: Any) -> Run:
    """`default` has arguments for the default learner's constructor."""
    with embed(case_base(entry.game), seed, default) as planner:
        return _run(entry, lambda *_: _RewardsOnly(planner), seed)


def peer_class(name: str) -> Any:
    if name == "chance":
        return Chance
    module, _, attribute = PEERS[name].partition(":")
    return getattr(importlib.import_module(f"{__package__}.{module}"), attribute)


def plays(learner: str, entry: Entry) -> bool:
    return entry.kind == "control" or not PEERS.get(learner, "").startswith("deep:")


def tune(peer: Any, trial: Callable[[Settings, int], Run]) -> Settings:
    grid = getattr(peer, "GRID", [{}])
    return best_settings(grid, lambda *each: -trial(*each).tenths.sum(), TUNING_SEEDS, keep=1 / 4)


def run_of(runner: Runner, learner: str, entry: Entry, seed: int) -> Run | None:
    if learner in (OURS, RELEASE):
        return runner.run(entry.name, learner, seed, lambda args, seed: play_casemate(entry, seed, **args))
    if not plays(learner, entry):
        return None
    peer = peer_class(learner)

    def play(settings: Settings, seed: int) -> Run:
        return _run(entry, peer, seed, **settings)

    return runner.run(entry.name, learner, seed, play, partial(tune, peer))
