"""Games that come through Gymnasium's interface: its own, MinAtar's, and a labelled table."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import ClipReward, TimeLimit, TransformAction

from casemate_games.adapters import View
from casemate_games.adapters.game import number, symbol
from casemate_games.adapters.gym import GymGame, make


def _numeric(env: Any, ranges: list[tuple[float, float]], rewards: tuple[float, float]) -> GymGame:
    features = {f"x{place}": number(*span) for place, span in enumerate(ranges)}
    return GymGame(
        env, View(features, lambda seen: dict(zip(features, map(float, seen), strict=True))), rewards
    )


def blackjack() -> GymGame:
    return _numeric("Blackjack-v1", [(4, 21), (1, 10), (0, 1)], (-1, 1))


def lander() -> GymGame:
    ranges = [(-1, 1), (0, 1.5), (-2, 2), (-2, 1), (-1.5, 1.5), (-2, 2), (0, 1), (0, 1)]
    return _numeric(ClipReward(make("LunarLander-v3", max_episode_steps=400), -100, 100), ranges, (-100, 100))


def acrobot() -> GymGame:
    return _numeric("Acrobot-v1", [(-1, 1)] * 4 + [(-12.6, 12.6), (-28.3, 28.3)], (-1, 0))


def cart_pole() -> GymGame:
    ranges = [(-2.4, 2.4), (-3, 3), (-0.21, 0.21), (-3.5, 3.5)]
    return _numeric(make("CartPole-v1", max_episode_steps=200), ranges, (0, 1))


def pendulum() -> GymGame:
    """With three torques: full left, none and full right."""
    torques = np.array([[-2.0], [0.0], [2.0]], np.float32)
    env = TransformAction(make("Pendulum-v1"), torques.__getitem__, gymnasium.spaces.Discrete(3))
    return _numeric(env, [(-1, 1), (-1, 1), (-8, 8)], (-16.3, 0))


class _Labels(gymnasium.Env):
    """A match is one row, and the right label wins it."""

    def __init__(self, rows: np.ndarray, labels: np.ndarray) -> None:
        self.rows, self.labels = rows, labels
        self.action_space = gymnasium.spaces.Discrete(labels.max() + 1)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.row = seed % len(self.rows)
        return self.rows[self.row], {}

    def step(self, action: int) -> Any:
        return None, action == self.labels[self.row], True, False, {}


def digits() -> GymGame:
    from sklearn.datasets import load_digits

    rows, labels = load_digits(return_X_y=True)
    return _numeric(_Labels(rows, labels), list(zip(rows.min(0), rows.max(0), strict=True)), (0, 1))


class _Arcade(gymnasium.Env):
    """A MinAtar game, whose observation is its engine. One action in ten repeats the last."""

    def __init__(self, name: str) -> None:
        from minatar import Environment

        self.game = Environment(name)
        self.buttons = self.game.minimal_action_set()
        self.action_space = gymnasium.spaces.Discrete(len(self.buttons))

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.game.seed(seed)
        self.game.reset()
        self.game.last_action = 0
        return self.game.env, {}

    def step(self, action: int) -> Any:
        return self.game.env, *self.game.act(self.buttons[action]), False, {}


def _arcade(name: str, steps: int, features: dict[str, Any], read: Callable[[Any], list[Any]]) -> GymGame:
    view = View(features, lambda engine: dict(zip(features, read(engine), strict=True)))
    return GymGame(TimeLimit(_Arcade(name), steps), view, (0, 1))


def breakout() -> GymGame:
    features = {"gap": number(-9, 9), "x": number(0, 9), "y": number(0, 9), "heading": symbol("0123")}
    return _arcade(
        "breakout", 300, features, lambda e: [e.ball_x - e.pos, e.ball_x, e.ball_y, str(e.ball_dir)]
    )


def asterix() -> GymGame:
    """Where the player is, and how far off the nearest gold and the nearest enemy are."""
    features = {"x": number(0, 9), "y": number(1, 8)}
    for thing in ("gold", "enemy"):
        features |= {f"{thing}_dx": number(-9, 9), f"{thing}_dy": number(-7, 7), thing: symbol("-<>")}

    def read(engine: Any) -> list[Any]:
        x, y = engine.player_x, engine.player_y
        values = [x, y]
        for gold in (True, False):
            things = [[e[0] - x, e[1] - y, "<>"[int(e[2])]] for e in engine.entities if e and e[3] == gold]
            values += min(things, key=lambda thing: abs(thing[0]) + abs(thing[1]), default=[9, 7, "-"])
        return values

    return _arcade("asterix", 200, features, read)


def space_invaders() -> GymGame:
    """The cannon, the nearest column of aliens, and the lowest bullet."""
    features = {"x": number(0, 9), "loaded": symbol("ny"), "alien_dx": number(-9, 9), "heading": symbol("<>")}
    features |= {"bullet_dx": number(-9, 9), "bullet_height": number(0, 9)}

    def read(engine: Any) -> list[Any]:
        x = engine.pos
        alien = min((np.flatnonzero(engine.alien_map.any(axis=0)) - x).tolist(), key=abs)
        row, column = max(np.argwhere(engine.e_bullet_map).tolist(), default=[0, x])
        return [x, "ny"[not engine.shot_timer], alien, "<>"[engine.alien_dir > 0], column - x, 9 - row]

    return _arcade("space_invaders", 150, features, read)
