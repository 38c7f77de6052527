"""The rules of a dungeon in the manner of Descent: our own reconstruction, not the board game.

Four heroes take turns, then the monsters do. The game ends when the boss falls.
"""

import random
from dataclasses import dataclass

from rich.text import Text

from casemate_games.grid import Cell, Grid

# The slides' score: k·kills + h·healthGain − d·deaths − h·healthLost − L·length. They give no L.
KILL, HEALTH_POINT, DEATH, ROUND = 1200, 170, 850, 20
POTION = 3
NEARBY = 10  # Monsters this near are counted by a hero, and wake up.
FAR = 20
MISS_CHANCE = 1 / 6
MAX_ROUNDS = 200


@dataclass(frozen=True)
class Kind:
    name: str
    health: int
    armour: int
    speed: int
    reach: int
    damage: int  # A hit rolls 1 to 3, adds this and takes off the armour.

    def hits(self, target: "Kind") -> list[int]:
        return [max(0, roll + self.damage - target.armour) for roll in (1, 2, 3)]


HEROES = [
    Kind("Fighter", health=16, armour=2, speed=3, reach=1, damage=4),
    Kind("Rogue", health=12, armour=1, speed=5, reach=1, damage=3),
    Kind("Archer", health=12, armour=1, speed=4, reach=4, damage=2),
    Kind("Mage", health=8, armour=0, speed=4, reach=3, damage=3),
]
MONSTERS = {
    "b": Kind("beastman", health=5, armour=1, speed=4, reach=1, damage=2),
    "k": Kind("skeleton", health=3, armour=0, speed=3, reach=4, damage=1),
    "s": Kind("spider", health=6, armour=1, speed=3, reach=2, damage=1),
    "o": Kind("ogre", health=10, armour=2, speed=2, reach=1, damage=4),
    "B": Kind("boss", health=20, armour=2, speed=3, reach=2, damage=5),
}


@dataclass(eq=False)
class Figure:
    kind: Kind
    mark: str
    cell: Cell
    health: int
    awake: bool = False
    score: int = 0  # A hero's share of the game's score.


class Dungeon:
    def __init__(self, grid: Grid, chance: random.Random) -> None:
        self.grid, self.chance = grid, chance
        self.start = grid.find("S")[0]
        self.potions = set(grid.find("+"))
        self.heroes = [Figure(kind, kind.name[0], self.start, kind.health) for kind in HEROES]
        self.monsters = [
            Figure(kind, mark, cell, kind.health)
            for mark, kind in MONSTERS.items()
            for cell in grid.find(mark)
        ]
        self._boss = self.monsters[-1]
        self.rounds = self.kills = self.deaths = 0

    @property
    def won(self) -> bool:
        return self._boss.health <= 0

    @property
    def over(self) -> bool:
        return self.won or self.rounds >= MAX_ROUNDS

    @property
    def score(self) -> int:
        return sum(hero.score for hero in self.heroes)

    def situation(self, hero: Figure) -> dict[str, int]:
        """The slides' four features. The damage expected is what the nearest monster's attack would do."""
        distance = self.grid.distances(hero.cell)
        nearest = self._nearest(hero, self.monsters)
        hits = nearest.kind.hits(hero.kind)
        return {
            "distance_to_monster": min(distance[nearest.cell], FAR),
            "monsters_in_range": sum(distance[monster.cell] <= NEARBY for monster in self.monsters),
            "expected_damage": round((1 - MISS_CHANCE) * sum(hits) / len(hits)),
            "health": hero.health,
        }

    def act(self, hero: Figure, action: str) -> None:
        """A hero's turn. One who does not attack moves twice as far."""
        monster = self._nearest(hero, self.monsters)
        if action == "advance":
            self._move(hero, monster.cell, 2 * hero.kind.speed, reach=1)
        elif action == "run":
            self._move(hero, self.start, 2 * hero.kind.speed, reach=0)
        elif action == "battle":
            self._attack(hero, monster)
            if monster.health <= 0:
                self.monsters.remove(monster)
                self.kills += 1
                hero.score += KILL
        else:
            raise ValueError(f"a hero can advance, battle or run, not {action!r}")

    def end_round(self) -> None:
        """The overlord's turn: every monster that is awake goes for the nearest hero."""
        self.rounds += 1
        for monster in self.monsters:
            standing = [hero for hero in self.heroes if hero.health > 0]
            if self.won or not standing:
                break
            hero = self._nearest(monster, standing)
            monster.awake |= self.grid.distances(monster.cell)[hero.cell] <= NEARBY
            if monster.awake:
                hero.score -= HEALTH_POINT * self._attack(monster, hero)
        for hero in self.heroes:
            hero.score -= ROUND // len(self.heroes)
            if hero.health == 0:
                hero.score -= DEATH
                hero.cell, hero.health = self.start, hero.kind.health
                self.deaths += 1

    def _nearest(self, figure: Figure, others: list[Figure]) -> Figure:
        distance = self.grid.distances(figure.cell)
        return min(others, key=lambda other: (distance[other.cell], other.health))

    def _move(self, figure: Figure, target: Cell, moves: int, reach: int) -> None:
        is_hero = figure in self.heroes
        blocked = {foe.cell for foe in (self.monsters if is_hero else self.heroes)}
        for _ in range(moves):
            steps = [cell for cell in self.grid.steps_toward(figure.cell, target) if cell not in blocked]
            if not steps or self.grid.in_sight(figure.cell, target, reach):
                return
            figure.cell = self.chance.choice(steps)
            if is_hero and figure.cell in self.potions and figure.health <= figure.kind.health - POTION:
                self.potions.remove(figure.cell)
                figure.health += POTION
                figure.score += HEALTH_POINT * POTION

    def _attack(self, attacker: Figure, target: Figure) -> int:
        """Closes in and strikes. Returns the health that the target lost."""
        kind = attacker.kind
        self._move(attacker, target.cell, kind.speed, kind.reach)
        if (
            not self.grid.in_sight(attacker.cell, target.cell, kind.reach)
            or self.chance.random() < MISS_CHANCE
        ):
            return 0
        damage = min(target.health, self.chance.choice(kind.hits(target.kind)))
        target.health -= damage
        return damage

    def draw(self) -> Text:
        pieces = dict.fromkeys(self.potions, ("+", "bold green"))
        for monster in self.monsters:
            pieces[monster.cell] = (monster.mark, "bold red" if monster.awake else "red")
        for hero in self.heroes:
            together = "".join(other.mark for other in self.heroes if other.cell == hero.cell)
            pieces[hero.cell] = (together if len(together) <= 2 else f"{len(together)}@", "bold cyan")
        health = "   ".join(f"{hero.kind.name} {hero.health}/{hero.kind.health}" for hero in self.heroes)
        return Text.assemble(
            self.grid.draw(pieces),
            (health, "cyan"),
            f"\nround {self.rounds}   kills {self.kills}   deaths {self.deaths}   score {self.score:,}",
        )
