"""A game with discrete actions, a player of it, and the loop between the two."""

import random
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from casemate import Planner

GOAL = "Play"
# A case base's limits. A game is checked against them before it is sampled, which could take long.
MOST_FEATURES = 1024
MOST_PLANS = 100_000
_LONGEST_NAME = 256

Situation = dict[str, Any]
Features = dict[str, dict[str, Any]]


class View(NamedTuple):
    """Features as a case base declares them, and the function that reads them from an observation."""

    features: Features
    see: Callable[[Any], Situation]


class Step(NamedTuple):
    """How a game stands when the player is to move, or at its end."""

    situation: Situation | None  # None: the match is over
    legal: Sequence[int] | None = None  # None: every action
    reward: float = 0.0  # since the player's last move
    truncated: bool = False
    opponent_action: str | None = None  # what the others did at the same time as that move


class Game(Protocol):
    name: str
    features: Features
    actions: int
    reward_range: tuple[float, float]

    def reset(self, chance: random.Random) -> Step:
        """Starts a match, whose luck comes from `chance`."""

    def step(self, action: int) -> Step: ...

    def draw(self) -> str: ...


class Player(Protocol):
    def begin(self) -> None: ...

    def choose(self, situation: Situation, legal: Sequence[int] | None) -> int: ...

    def report(self, reward: float, opponent_action: str | None) -> None: ...

    def end(self, truncated: bool) -> None: ...


class Result(NamedTuple):
    score: float
    decisions: int
    lowest_reward: float
    highest_reward: float


def number(low: float, high: float) -> dict[str, Any]:
    return {"type": "number", "range": [float(low), float(high if high > low else low + 1)]}


def symbol(values: Sequence[object]) -> dict[str, Any]:
    return {"type": "symbol", "values": [str(value) for value in values]}


def case_base(game: Game) -> dict[str, Any]:
    """One goal, with the plan `a0` for action 0, and so on."""
    return {
        "name": re.sub(r"[^\w.]+", "-", game.name)[:_LONGEST_NAME],
        "features": game.features,
        "plans": {f"a{action}": {"goal": GOAL} for action in range(game.actions)},
        "learning": {"reward_range": list(game.reward_range)},
    }


class PlannerPlayer:
    """Asks a planner whose case base is `case_base(game)`, with an episode for each match."""

    def __init__(self, planner: Planner, frozen: bool = False) -> None:
        self.planner, self.frozen = planner, frozen

    def begin(self) -> None:
        self.match = self.planner.episode(frozen=self.frozen)

    def choose(self, situation: Situation, legal: Sequence[int] | None) -> int:
        plan_ids = None if legal is None else [f"a{action}" for action in legal]
        self.decision = self.match.retrieve(GOAL, situation, plan_ids=plan_ids)
        return int(self.decision.plan.id[1:])

    def report(self, reward: float, opponent_action: str | None) -> None:
        self.decision.succeeded(global_reward=reward, opponent_action=opponent_action)

    def end(self, truncated: bool) -> None:
        self.match.end(truncated=truncated)


def play(
    game: Game, player: Player, chance: random.Random, watch: Callable[[], None] = lambda: None
) -> Result:
    """Plays one match. The player's rewards are clipped to the game's range, and the score is not."""
    low, high = game.reward_range
    step = game.reset(chance)
    rewards = [step.reward]
    player.begin()
    while step.situation is not None:
        step = game.step(player.choose(step.situation, step.legal))
        player.report(min(max(step.reward, low), high), step.opponent_action)
        rewards.append(step.reward)
        watch()
    player.end(step.truncated)
    return Result(sum(rewards), len(rewards) - 1, min(rewards), max(rewards))
