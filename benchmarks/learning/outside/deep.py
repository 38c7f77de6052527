"""Stable-Baselines3's DQN and PPO, for the control games. They need: pip install stable-baselines3"""

import random
from typing import Any

import gymnasium
import numpy as np
from benchmarks.learning.outside.log import Encoder

from casemate_games.adapters import Game, Result

# More than any run takes: the number of matches ends it.
_STEPS = 1_000_000


class _Environment(gymnasium.Env):
    """The game with the features that every learner gets, scaled. It notes each match's result."""

    def __init__(self, game: Game, seed: int) -> None:
        self.game, self.encode, self.chance = game, Encoder(game), random.Random(seed)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (self.encode.size,))
        self.action_space = gymnasium.spaces.Discrete(game.actions)
        self.results: list[Result] = []

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.rewards: list[float] = []
        self.seen = self.encode(self.game.reset(self.chance).situation)
        return self.seen, {}

    def step(self, action: Any) -> Any:
        step = self.game.step(int(action))
        self.rewards.append(step.reward)
        if over := step.situation is None:
            self.results.append(
                Result(sum(self.rewards), len(self.rewards), min(self.rewards), max(self.rewards))
            )
        else:
            self.seen = self.encode(step.situation)
        return self.seen, step.reward, over and not step.truncated, step.truncated, {}


class _Agent:
    def __init__(self, game: Game, seed: int) -> None:
        import torch

        torch.set_num_threads(1)
        self.env, self.seed = _Environment(game, seed), seed

    def model(self) -> Any:
        raise NotImplementedError

    def play(self, matches: int) -> list[Result]:
        self.model().learn(_STEPS, lambda *_: len(self.env.results) < matches)
        return self.env.results[:matches]


class Dqn(_Agent):
    """RL Baselines3 Zoo's settings for LunarLander, with less exploration to suit these budgets."""

    def model(self) -> Any:
        from stable_baselines3 import DQN

        return DQN(
            "MlpPolicy",
            self.env,
            learning_rate=6.3e-4,
            buffer_size=50_000,
            learning_starts=0,
            batch_size=128,
            train_freq=4,
            gradient_steps=-1,
            target_update_interval=250,
            exploration_fraction=2000 / _STEPS,
            exploration_final_eps=0.05,
            policy_kwargs={"net_arch": [256, 256], "optimizer_kwargs": {"fused": True}},
            seed=self.seed,
        )


class UnscaledDqn(Dqn):
    """On the features in their own units, as the Zoo trains it. Scaling makes Acrobot's speeds too small."""

    def __init__(self, game: Game, seed: int) -> None:
        super().__init__(game, seed)
        self.env.encode = lambda situation: np.array(list(situation.values()), np.float32)


class Ppo(_Agent):
    """Normalised observations and rewards, with short rollouts and large steps to suit these budgets."""

    def model(self) -> Any:
        from stable_baselines3 import PPO
        from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

        env = VecNormalize(DummyVecEnv([lambda: self.env]))
        return PPO("MlpPolicy", env, learning_rate=1e-3, n_steps=256, gae_lambda=0.94, seed=self.seed)
