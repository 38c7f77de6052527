"""A Gymnasium environment with discrete actions, as a game."""

import copy
import random
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from casemate import InvalidArgument
from casemate_games.adapters import spaces
from casemate_games.adapters.game import Situation, Step, View

# For an environment with no time limit of its own, which a poor player might never finish.
DEFAULT_STEP_LIMIT = 1000
_SAMPLED_STEPS = 5000


def make(name: str, **options: Any) -> gymnasium.Env[Any, Any]:
    """`gymnasium.make`, with a time limit and Casemate's errors."""
    try:
        env = gymnasium.make(name, **{"disable_env_checker": True} | options)
    # An environment's constructor may raise anything at an option that it dislikes.
    except Exception as error:
        cause = f"no {error}" if isinstance(error, KeyError) else str(error).partition(" was raised from")[0]
        raise InvalidArgument(f"Gymnasium cannot make {name}: {cause}") from error
    if env.spec and env.spec.max_episode_steps:
        return env
    return gymnasium.wrappers.TimeLimit(env, DEFAULT_STEP_LIMIT)


class GymGame:
    """Gymnasium states neither a range of rewards nor one for every number, so random play estimates them.

    Args:
        env: An environment, or its id.
        view: In place of a feature for each entry of the observation.
        reward_range: In place of the estimate.
    """

    def __init__(
        self,
        env: str | gymnasium.Env[Any, Any],
        view: View | None = None,
        reward_range: tuple[float, float] | None = None,
    ) -> None:
        self.env = make(env) if isinstance(env, str) else env
        self.name = self.env.spec.id if self.env.spec else type(self.env.unwrapped).__name__
        self._actions = spaces.actions_of(self.env.action_space)
        self.actions = len(self._actions)
        if view is None:
            spaces.check_size(self.env.observation_space)
        observations, largest = ([], 0.0) if view and reward_range else self._sample()
        self.features, self.see = view or spaces.view_of(self.env.observation_space, observations)
        self.reward_range = reward_range or (-largest, largest)
        self.seen: Situation = {}

    def _sample(self) -> tuple[list[Any], float]:
        """Observations and the largest reward, from fixed seeds so that every run has the same case base."""
        # In a window, these steps would take minutes.
        spec = self.env.spec if self.env.render_mode == "human" else None
        env = gymnasium.make(spec, render_mode=None) if spec else self.env
        chance, observations, largest, over = random.Random(0), [], 0.0, True
        for _ in range(_SAMPLED_STEPS):
            if over:
                observation, info = env.reset(seed=chance.randrange(2**31))
                observations.append(copy.deepcopy(observation))
            action = chance.choice(self._legal(env, observation, info) or range(self.actions))
            observation, reward, ended, truncated, info = env.step(self._actions[action])
            observations.append(copy.deepcopy(observation))
            largest, over = max(largest, abs(float(reward))), ended or truncated
        return observations, largest or 1.0

    def _legal(
        self, env: gymnasium.Env[Any, Any], observation: Any, info: dict[str, Any]
    ) -> list[int] | None:
        """From a mask in any of its three customary places."""
        if "action_mask" in info:
            mask = info["action_mask"]
        elif isinstance(observation, Mapping) and "action_mask" in observation:
            mask = observation["action_mask"]
        elif env.has_wrapper_attr("action_masks"):
            mask = env.get_wrapper_attr("action_masks")()
        else:
            return None
        if not isinstance(self.env.action_space, gymnasium.spaces.Discrete) or len(mask) != self.actions:
            raise InvalidArgument(
                "the game's action mask must have one entry for each of its Discrete actions"
            )
        return list(np.flatnonzero(mask).tolist()) or None

    def reset(self, chance: random.Random) -> Step:
        observation, info = self.env.reset(seed=chance.randrange(2**31))
        self.seen = self.see(observation)
        return Step(self.seen, self._legal(self.env, observation, info))

    def step(self, action: int) -> Step:
        observation, reward, ended, truncated, info = self.env.step(self._actions[action])
        if ended or truncated:
            return Step(None, reward=float(reward), truncated=not ended)
        self.seen = self.see(observation)
        return Step(self.seen, self._legal(self.env, observation, info), float(reward))

    def draw(self) -> str:
        if self.env.render_mode == "ansi":
            return str(self.env.render())
        shown = list(self.seen.items())[:16]
        return "\n".join(f"{name}: {value:{'.3f' * isinstance(value, float)}}" for name, value in shown)
