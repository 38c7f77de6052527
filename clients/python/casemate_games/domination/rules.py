"""The rules of Domination: our own reconstruction, not Unreal Tournament.

A point belongs to the team that last stood on it unopposed, and pays one team point every five
seconds. The first team to 50 wins.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text

from casemate_games.grid import Cell, Grid

# Mirrored left to right, so neither spawn point (S) has an advantage.
ARENA = Grid("""
#########################
#......#.........#......#
#......#....1....#......#
#..##...............##..#
#..#.....###.###.....#..#
#S.....................S#
#..#...##...#...##...#..#
#..##..#....#....#..##..#
#........2.....3........#
#......#....#....#......#
#########################
""")
WINNING_SCORE = 50
SCORING_SECONDS = 5
CELLS_PER_SECOND = 3
WEAPON_RANGE = 3
HIT_CHANCE = 0.5
HEALTH = 3
RESPAWN_SECONDS = 3
MAX_POINTS = 26

FRIEND, ENEMY = 0, 1
COLOURS = {FRIEND: "cyan", ENEMY: "red", None: "white"}


def place_points(count: int) -> list[Cell]:
    """The three drawn points, then each further one as far as it can be from the others and the spawns."""
    points = [ARENA.find(mark)[0] for mark in "123"[:count]]
    while len(points) < count:
        taken = [ARENA.distances(cell) for cell in points + ARENA.find("S")]
        room = {cell: min(distance[cell] for distance in taken) for cell in ARENA.floor}
        points.append(max(room, key=room.__getitem__))
    return points


@dataclass
class Bot:
    team: int
    cell: Cell
    health: int = HEALTH
    respawn_in: int = 0


class Domination:
    def __init__(self, points: int, bots: int, chance: random.Random) -> None:
        self.chance = chance
        self.points = place_points(points)
        self.owners: list[int | None] = [None] * points
        self.spawns = chance.sample(ARENA.find("S"), 2)
        self.teams = [[Bot(team, self.spawns[team]) for _ in range(bots)] for team in (FRIEND, ENEMY)]
        self.scores = [0, 0]
        self.seconds = 0

    @property
    def over(self) -> bool:
        return max(self.scores) >= WINNING_SCORE

    def utility(self) -> int:
        """U(s) = F(s) - E(s): own points held, less the enemy's."""
        return self.owners.count(FRIEND) - self.owners.count(ENEMY)

    def distance(self, bot: Bot, point: int) -> int:
        return ARENA.distances(self.points[point])[bot.cell]

    def tick(self, orders: Sequence[Sequence[int]]) -> None:
        """One second, in which each team's bots run to the points that they are ordered to."""
        running = [
            (bot, self.points[point])
            for team, targets in zip(self.teams, orders, strict=True)
            for bot, point in zip(team, targets, strict=True)
            if bot.health > 0
        ]
        alive = [bot for bot, _ in running]
        for _ in range(CELLS_PER_SECOND):
            for bot, target in running:
                bot.cell = self.chance.choice(ARENA.steps_toward(bot.cell, target) or [target])
            self._capture(alive)
        self._respawn()
        self._fight(alive)
        self.seconds += 1
        if self.seconds % SCORING_SECONDS == 0:
            self.scores = [score + self.owners.count(team) for team, score in enumerate(self.scores)]

    def _capture(self, alive: list[Bot]) -> None:
        for point, cell in enumerate(self.points):
            present = {bot.team for bot in alive if bot.cell == cell}
            if len(present) == 1:
                self.owners[point] = present.pop()

    def _fight(self, alive: list[Bot]) -> None:
        # Everyone aims before anyone falls, so the order of the teams does not matter.
        hits = []
        for bot in alive:
            targets = [
                other
                for other in alive
                if other.team != bot.team and ARENA.in_sight(bot.cell, other.cell, WEAPON_RANGE)
            ]
            if targets and self.chance.random() < HIT_CHANCE:
                hits.append(self.chance.choice(targets))
        for bot in hits:
            bot.health -= 1
            if bot.health <= 0:
                bot.respawn_in = RESPAWN_SECONDS

    def _respawn(self) -> None:
        for bot in self.teams[FRIEND] + self.teams[ENEMY]:
            if bot.health <= 0:
                bot.respawn_in -= 1
                if bot.respawn_in == 0:
                    bot.cell, bot.health = self.spawns[bot.team], HEALTH

    def draw(self) -> Text:
        alive = [bot for team in self.teams for bot in team if bot.health > 0]
        pieces = {}
        for cell in {bot.cell for bot in alive}:
            here = [bot.team for bot in alive if bot.cell == cell]
            label = "**" if len(set(here)) > 1 else "ox"[here[0]] * min(len(here), 2)
            pieces[cell] = (label, "bold yellow" if label == "**" else f"bold {COLOURS[here[0]]}")
        for point, (cell, owner) in enumerate(zip(self.points, self.owners, strict=True)):
            guard = pieces.get(cell, (" ", ""))[0][0]
            pieces[cell] = (f"{point + 1}{guard}"[:2], f"reverse {COLOURS[owner]}")
        return Text.assemble(
            ARENA.draw(pieces),
            (f"o Casemate {self.scores[FRIEND]:2}", COLOURS[FRIEND]),
            "   ",
            (f"x opponent {self.scores[ENEMY]:2}", COLOURS[ENEMY]),
            f"   {self.seconds} s",
        )
