"""Simulated players, for the boss to fight."""

import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Protocol

from casemate_games.boss.rules import ACTIONS, DEALT, MOVES, TAKEN, Duel

# How often each of these styles attacks, blocks, dodges and casts.
HABITS = {
    "brawler": (0.65, 0.1, 0.15, 0.1),
    "turtle": (0.2, 0.6, 0.1, 0.1),
    "roller": (0.2, 0.1, 0.6, 0.1),
    "mage": (0.1, 0.1, 0.15, 0.65),
}
# What a cycler usually does after each action.
COMBO = {"none": "attack", "attack": "dodge", "dodge": "cast", "cast": "block", "block": "attack"}
STYLES = (*HABITS, "cycler")
# The style that notices what the boss does after each pair of moves, and usually answers that.
READER = "reader"


class Hero(Protocol):
    def act(self, duel: Duel) -> str:
        """Chooses an action, without seeing the boss's move."""

    def see(self, duel: Duel, move: str) -> None:
        """Is shown the boss's move, before the turn is played."""


def edge(move: str, action: str) -> int:
    """About what the boss gains by a move. Healing counts for less than it gives, as some is wasted."""
    column = ACTIONS.index(action)
    return DEALT[move][column] - TAKEN[move][column] + (12 if move == "heal" else 0)


class Simulated:
    def __init__(self, style: str, seed: float) -> None:
        self.style, self.chance = style, random.Random(seed)
        self.seen: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)

    def act(self, duel: Duel) -> str:
        if self.style in HABITS:
            return self.chance.choices(ACTIONS, HABITS[self.style])[0]
        if self.style == "cycler" and self.chance.random() < 0.7:
            return COMBO[duel.last.action]
        seen = self.seen[duel.last.move, duel.last.action]
        if self.style == READER and seen and self.chance.random() < 0.8:
            return min(ACTIONS, key=lambda action: sum(seen[move] * edge(move, action) for move in seen))
        return self.chance.choice(ACTIONS)

    def see(self, duel: Duel, move: str) -> None:
        seen = self.seen[duel.last.move, duel.last.action]
        seen.update({each: 0.8 * seen.get(each, 0.0) + (each == move) for each in MOVES})


def evening(number: int) -> Iterator[Simulated]:
    """The hero of each of thirty fights: one player, who changes style after fifteen."""
    hero = Simulated(STYLES[number % 5], number)
    yield from [hero] * 15
    hero.style = STYLES[(number + 1 + number // 5 % 4) % 5]
    yield from [hero] * 15


def crowd(fights: int, chance: random.Random) -> Iterator[Simulated]:
    """A new player for every fight."""
    return (Simulated(chance.choice(STYLES), chance.random()) for _ in range(fights))
