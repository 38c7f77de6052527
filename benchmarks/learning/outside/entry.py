"""A third-party game as the benchmark plays it."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from casemate_games.adapters import Game, Player, Result, play


@dataclass
class Entry:
    name: str
    kind: str
    make: Callable[[], Game]
    matches: int
    best: float
    """The best known mean score of a match."""
    source: str
    """Of `best`."""

    @cached_property
    def game(self) -> Game:
        return self.make()

    def play(self, player: Player, seed: int, matches: int | None = None) -> list[Result]:
        chance = random.Random(seed)
        return [play(self.game, player, chance) for _ in range(matches or self.matches)]
