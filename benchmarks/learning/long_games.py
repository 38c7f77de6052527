"""Long games of chance over a few tallies, such as health, gold and cooldowns. They are our own.

Each rule takes a state and a plan's place, and yields every (chance, next state, reward). The next state is
None where the game ends.
"""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from benchmarks.learning.tasks import Learner, losses
from scipy import sparse

State = tuple[int, ...]
Results = Iterator[tuple[float, State | None, float]]


@dataclass
class LongGame:
    """As for the tables, regret is the sum of what each choice loses against the optimal one."""

    name: str
    rule: Callable[[State, int], Results]
    # By feature, its highest value.
    most: dict[str, int]
    moves: str
    start: State
    episodes: int
    steps: int
    reward_range: tuple[float, float] = (-1, 1)
    family = "long-games"

    def __post_init__(self) -> None:
        self.features = {name: {"type": "number", "range": [0, most]} for name, most in self.most.items()}
        self.plans = {"Act": self.moves.split()}

    @cached_property
    def _losses(self) -> dict[State, np.ndarray]:
        """By state, then by step and plan."""
        states, numbers, rewards, links = [self.start], {self.start: 0}, [], []
        for state in states:
            for plan in range(len(self.plans["Act"])):
                results = list(self.rule(state, plan))
                for chance, following, _ in results:
                    if following is not None:
                        if following not in numbers:
                            numbers[following] = len(states)
                            states.append(following)
                        links.append((chance, len(rewards), numbers[following]))
                rewards.append(sum(chance * reward for chance, _, reward in results))
        chances, *places = zip(*links, strict=True)
        moves = sparse.csr_array((chances, tuple(places)), shape=(len(rewards), len(states)))
        lost = losses(np.reshape(rewards, (len(states), -1)), moves, self.steps)
        return dict(zip(states, lost.swapaxes(0, 1), strict=True))

    def play(self, learner: Learner, seed: int) -> list[float]:
        chance, regrets = random.Random(seed), []
        for _ in range(self.episodes):
            state, regret = self.start, 0.0
            for step in range(self.steps):
                plan = learner.choose("Act", dict(zip(self.features, state, strict=True)))
                regret += self._losses[state][step, plan]
                results = list(self.rule(state, plan))
                [(_, state, reward)] = chance.choices(results, [result[0] for result in results])
                learner.reward(float(reward))
                if state is None:
                    break
            learner.end(0.0, state is not None)
            regrets.append(float(regret))
        return regrets


def duel(state: State, plan: int) -> Results:
    """Healing and resting can draw a match out for ever."""
    health, foe, mana = state
    blows = [(0.5, 1), (0.5, 0)] if plan == 0 else [(1.0, 0)]
    if plan == 1 and mana >= 2:
        blows, mana = [(1.0, 3)], mana - 2
    elif plan == 2 and mana:
        health, mana = min(health + 3, 12), mana - 1
    elif plan == 3:
        mana = min(mana + 2, 3)
    for (one, dealt), (other, taken) in product(blows, [(0.3, 0), (0.45, 1), (0.25, 2)]):
        if foe <= dealt or health <= taken:
            yield one * other, None, 1 if foe <= dealt else -1
        else:
            yield one * other, (health - taken, foe - dealt, mana), 0


def economy(state: State, plan: int) -> Results:
    """One attack decides, against a defence that grows with time."""
    time, gold, workers, army = state
    if plan == 0 and gold >= 3 and workers < 6:
        gold, workers = gold - 3, workers + 1
    elif plan == 1:
        hired = min(gold // 2, 3)
        gold, army = gold - 2 * hired, min(army + hired, 24)
    if plan == 2:
        wins = 1 / (1 + math.exp((3 + time / 2 - army) / 1.5))
        yield from [(wins, None, 1), (1 - wins, None, -1)]
    elif time == 15:
        yield 1, None, -1
    else:
        for luck in (0, 1):
            yield 0.5, (time + 1, min(gold + workers + luck, 15), workers, army), 0


def kiting(state: State, plan: int) -> Results:
    distance, cooldown, health, foe = state
    shoots = plan == 0 and not cooldown and distance <= 5
    cooldown = 2 if shoots else max(cooldown - 1, 0)
    distance = min(max(distance + (0, 3, -2)[plan], 0), 9)
    for (one, hit), (other, chase) in product([(0.75, shoots), (0.25, False)], [(0.6, 1), (0.4, 2)]):
        hurt = distance <= chase
        if foe <= hit or health <= hurt:
            yield one * other, None, 1 if foe <= hit else -1
        else:
            yield (
                one * other,
                (max(distance - chase, 0), cooldown, health - hurt, foe - hit),
                (hit - hurt) / 10,
            )


def survival(state: State, plan: int) -> Results:
    food, energy, health = state
    hunt = [(0.6, 4, 0, 0), (0.25, 0, 0, 0), (0.15, 0, -2, 0)]
    for chance, found, healed, mined in (hunt, [(1, 0, 1, 0)], [(0.7, 0, 0, 1), (0.3, 0, -1, 0)])[plan]:
        fit = energy >= 2
        stock = min(max(food + found * fit - 1, 0), 12)
        left = min(health + healed - 2 * (stock == 0), 8)
        rested = min(max(energy + (4 if plan == 1 else -2), 0), 10)
        yield (chance, (stock, rested, left), mined * fit) if left > 0 else (chance, None, -2)


def race(state: State, plan: int) -> Results:
    """Three laps. Speed in the bend risks a crash, more so on worn tyres."""
    place, speed, wear = state
    speed, wear = (0, 0) if plan == 3 else (min(max(speed + plan - 1, 0), 5), wear)
    crash = min(0.9, 0.12 * max(speed - 2, 0) * (1 + wear / 4)) * (place % 20 >= 14)
    if crash:
        yield crash, (place, 0, min(wear + 2, 6)), -4
    for chance, worn in [(0.7, 0), (0.3, speed > 2)]:
        onward = (place + speed, speed, min(wear + worn, 6))
        yield chance * (1 - crash), onward if place + speed < 60 else None, -1


def boss(state: State, plan: int) -> Results:
    """Every fourth blow is heavy, unless it is blocked."""
    health, foe, rage, potions = state
    if plan == 3 and potions:
        health, potions = min(health + 7, 20), potions - 1
    blows = {0: [(0.8, 2), (0.2, 0)], 1: [(0.45, 5), (0.55, 0)]}.get(plan, [(1, 0)])
    answers = [(1, 1 if plan == 2 else 7)] if rage == 3 else [(0.5, 1), (0.5, 0)]
    for (one, dealt), (other, taken) in product(blows, answers):
        if foe <= dealt or health <= taken:
            yield one * other, None, 1 if foe <= dealt else -1
        else:
            yield one * other, (health - taken, foe - dealt, (rage + 1) % 4, potions), 0


def market(state: State, plan: int) -> Results:
    """The price drifts back to 10."""
    price, stock = state
    earned = 0.0
    if plan == 0 and stock < 8:
        stock, earned = stock + 1, -price
    elif plan == 1 and stock:
        stock, earned = stock - 1, price - 0.5
    rises = 1 - price / 20
    yield rises, (min(price + 2, 20), stock), earned
    yield 1 - rises, (max(price - 2, 0), stock), earned


def siege(state: State, plan: int) -> Results:
    wall, foes, gold, towers = state
    if plan == 0 and gold >= 4 and towers < 4:
        gold, towers = gold - 4, towers + 1
    elif plan == 1 and gold:
        gold, wall = gold - 1, min(wall + 3, 12)
    elif plan == 3:
        gold = min(gold + 2, 10)
    killed = min(foes, (towers + 1) // 2 + 2 * (plan == 2))
    wall -= (foes - killed + 1) // 2
    for chance, come in [(0.3, 0), (0.4, 2), (0.3, 3)]:
        onward = (wall, min(foes - killed + come, 10), gold, towers)
        yield (chance, onward, killed / 5) if wall > 0 else (chance, None, -5)


LONG_GAMES = [
    LongGame("duel", duel, {"health": 12, "foe": 12, "mana": 3}, "hit cast heal rest", (12, 12, 1), 150, 150),
    LongGame(
        "economy",
        economy,
        {"time": 15, "gold": 15, "workers": 6, "army": 24},
        "grow hire attack wait",
        (0, 3, 1, 0),
        300,
        16,
    ),
    LongGame(
        "kiting",
        kiting,
        {"distance": 9, "cooldown": 2, "health": 5, "foe": 8},
        "shoot flee close",
        (9, 0, 5, 8),
        120,
        150,
    ),
    LongGame(
        "survival",
        survival,
        {"food": 12, "energy": 10, "health": 8},
        "hunt rest mine",
        (8, 8, 8),
        80,
        60,
        (-2, 1),
    ),
    LongGame(
        "race",
        race,
        {"place": 60, "speed": 5, "wear": 6},
        "brake hold push pit",
        (0, 0, 0),
        100,
        150,
        (-4, 0),
    ),
    LongGame(
        "boss",
        boss,
        {"health": 20, "foe": 30, "rage": 3, "potions": 2},
        "jab swing block drink",
        (20, 30, 0, 2),
        200,
        150,
    ),
    LongGame(
        "market",
        market,
        {"price": 20, "stock": 8},
        "buy sell wait",
        (10, 0),
        50,
        100,
        (-20, 20),
    ),
    LongGame(
        "siege",
        siege,
        {"wall": 12, "foes": 10, "gold": 10, "towers": 4},
        "build mend sally tax",
        (12, 0, 4, 0),
        100,
        60,
        (-5, 1),
    ),
]
