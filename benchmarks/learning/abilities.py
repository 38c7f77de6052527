"""Matches of one decision among four plans, of which one wins 80% of the time and the others 20%."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from benchmarks.learning.ours import Casemate
from benchmarks.learning.tasks import Situation

PLANS = "abcd"
# Who is playing, the situation, the best plan, and whether the match is among those that are scored.
Round = tuple[str, Situation, int, bool]


def change(chance: random.Random) -> Iterator[Round]:
    before, after = chance.sample(range(4), 2)
    for match in range(1100):
        yield "", {}, before if match < 1000 else after, match >= 1049


def players(chance: random.Random) -> Iterator[Round]:
    weaknesses = [chance.randrange(4) for _ in range(60)]
    for match in range(1, 31):
        for player, weakness in enumerate(weaknesses):
            yield f"player {player}", {}, weakness, match >= 20


def deciding_symbol(chance: random.Random) -> Iterator[Round]:
    for match in range(500):
        situation: Situation = {f"s{i}": chance.choice(PLANS) for i in range(8)}
        situation |= {f"x{i}": chance.random() for i in range(8)}
        yield "", situation, PLANS.index(situation["s5"]), match >= 400


def exceptions(chance: random.Random) -> Iterator[Round]:
    """No rule relates the situation to its best plan."""
    best = [chance.randrange(4) for _ in range(27)]
    for match in range(1500):
        place = chance.randrange(27)
        yield "", {f"s{i}": f"v{place // 3**i % 3}" for i in range(3)}, best[place], match >= 1000


@dataclass
class Ability:
    name: str
    scored: str
    rounds: Callable[[random.Random], Iterator[Round]]
    symbols: int = 0
    numbers: int = 0
    plans: dict[str, Any] = field(default_factory=lambda: {"G": PLANS})
    reward_range = (-1.0, 1.0)

    @property
    def features(self) -> dict[str, dict[str, Any]]:
        numbers = {f"x{i}": {"type": "number", "range": [0, 1]} for i in range(self.numbers)}
        return {f"s{i}": {"type": "symbol"} for i in range(self.symbols)} | numbers

    def play(self, learner: Casemate, seed: int) -> list[float]:
        """Each scored match's part of how often the best plan is chosen."""
        chance, right = random.Random(seed), []
        for learner.profile, situation, best, scored in self.rounds(chance):
            found = learner.choose("G", situation) == best
            learner.reward(0.0)
            learner.end(1.0 if chance.random() < (0.8 if found else 0.2) else -1.0, False)
            right += [found] * scored
        return [found / len(right) for found in right]


ABILITIES = [
    Ability("change", "matches 50 to 100 after the best plan changes, at match 1,000", change),
    Ability("players", "matches 20 to 30 of each of 60 players with their own weakness", players),
    Ability("symbol", "matches 400 to 500, with one deciding symbol in 16 features", deciding_symbol, 8, 8),
    Ability("exceptions", "matches 1,000 to 1,500, with 27 situations that follow no rule", exceptions, 3),
]
