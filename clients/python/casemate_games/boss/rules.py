"""The duel: each turn the boss picks a move and the hero an action, and both take damage."""

import random
from typing import NamedTuple

MOVES = ("slam", "sweep", "counter", "fireball", "heal", "guard")
ACTIONS = ("attack", "block", "dodge", "cast")
BOSS_HEALTH, HERO_HEALTH, TURNS, HEALING = 100, 140, 40, 18
# How many turns must pass before the move can be used again.
COOLDOWNS = {"fireball": 3, "heal": 6}
# By move, then by action: the mean damage to the hero, and to the boss.
DEALT = {
    "slam": (8, 16, 0, 12),
    "sweep": (6, 0, 15, 4),
    "counter": (16, 0, 0, 0),
    "fireball": (10, 8, 2, 22),
    "heal": (0, 0, 0, 0),
    "guard": (0, 0, 0, 0),
}
TAKEN = {
    "slam": (14, 0, 9, 6),
    "sweep": (10, 9, 0, 12),
    "counter": (2, 2, 2, 16),
    "fireball": (12, 2, 6, 4),
    "heal": (16, 0, 0, 14),
    "guard": (4, 1, 1, 6),
}


class Turn(NamedTuple):
    move: str
    action: str
    # The boss's side of it.
    dealt: int
    taken: int
    healed: int

    @property
    def reward(self) -> float:
        return (self.dealt + self.healed - self.taken) / 100


class Duel:
    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.boss_health, self.hero_health = BOSS_HEALTH, HERO_HEALTH
        self.turns: list[Turn] = []

    @property
    def last(self) -> Turn:
        return self.turns[-1] if self.turns else Turn("none", "none", 0, 0, 0)

    @property
    def over(self) -> bool:
        return len(self.turns) == TURNS or min(self.boss_health, self.hero_health) <= 0

    @property
    def boss_won(self) -> bool:
        """The side with the larger share of its health wins."""
        return self.boss_health / BOSS_HEALTH > self.hero_health / HERO_HEALTH

    def situation(self) -> dict[str, int | str]:
        return {
            "boss_hp": self.boss_health,
            "player_hp": self.hero_health,
            "last_action": self.last.action,
            "last_move": self.last.move,
        }

    def legal(self) -> list[str]:
        """The moves that are not cooling down."""
        cooling = {
            turn.move for age, turn in enumerate(reversed(self.turns)) if age < COOLDOWNS.get(turn.move, 0)
        }
        return [move for move in MOVES if move not in cooling]

    def play(self, move: str, action: str) -> Turn:
        dealt, taken = (
            round(damage[move][ACTIONS.index(action)] * self.chance.uniform(0.7, 1.3))
            for damage in (DEALT, TAKEN)
        )
        healed = min(HEALING, BOSS_HEALTH - self.boss_health) if move == "heal" else 0
        self.boss_health += healed - taken
        self.hero_health -= dealt
        self.turns.append(Turn(move, action, dealt, taken, healed))
        return self.last
