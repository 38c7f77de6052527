"""A plain learner: a bootstrapped ensemble of small networks (Osband et al., 2016), fitted to λ-returns."""

import numpy as np
from benchmarks.learning.outside.log import LogLearner
from numba import njit

from casemate_games.adapters import Game

_BATCH = 32


@njit(cache=True)
def _layers(flat: np.ndarray, inputs: int, hidden: int, outputs: int) -> tuple[np.ndarray, ...]:
    """Views of two hidden layers, the output layer, and a linear path from input to output."""
    first, second, third = np.cumsum(np.array([inputs, hidden, outputs]) * hidden)
    return (
        flat[:first].reshape(inputs, hidden),
        flat[first:second].reshape(hidden, hidden),
        flat[second:third].reshape(hidden, outputs),
        flat[third:].reshape(inputs, outputs),
    )


@njit(cache=True, fastmath=True)
def _forward(layers: tuple[np.ndarray, ...], x: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first unit of each hidden layer is its bias."""
    lower = np.maximum(x @ layers[0], np.float32(0))
    lower[:, 0] = 1
    upper = np.maximum(lower @ layers[1], np.float32(0))
    upper[:, 0] = 1
    return lower, upper, upper @ layers[2] + x @ layers[3]


@njit(cache=True, fastmath=True)
def _gradient(layers, into, x, taken, targets, weights) -> None:
    """Of the weighted squared error. A value is the action's output plus the last (Wang et al., 2016)."""
    lower, upper, outputs = _forward(layers, x)
    errors = np.zeros_like(outputs)
    for row, action in enumerate(taken):
        error = (outputs[row, -1] + outputs[row, action] - targets[row]) * weights[row] / len(x)
        errors[row, -1] = errors[row, action] = error
    at_upper = (errors @ layers[2].T) * (upper > 0).astype(np.float32)
    at_upper[:, 0] = 0
    at_lower = (at_upper @ layers[1].T) * (lower > 0).astype(np.float32)
    at_lower[:, 0] = 0
    np.dot(x.T, at_lower, into[0])
    np.dot(lower.T, at_upper, into[1])
    np.dot(upper.T, errors, into[2])
    np.dot(x.T, errors, into[3])


@njit(cache=True, fastmath=True)
def _adamw(flat, gradient, means, squares, step: int, rate: float, weight_decay: float) -> None:
    """Loshchilov and Hutter (2019). The tiny constant keeps the moments from becoming slow denormals."""
    size = np.float32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    kept, tiny = np.float32(1 - rate * weight_decay), np.float32(1e-20)
    for i in range(len(flat)):
        means[i] = np.float32(0.9) * means[i] + np.float32(0.1) * gradient[i] + tiny
        squares[i] = np.float32(0.99) * squares[i] + np.float32(0.01) * gradient[i] * gradient[i] + tiny
        flat[i] = flat[i] * kept - size * means[i] / (np.sqrt(squares[i]) + np.float32(1e-5))


class _Network:
    def __init__(self, rng: np.random.Generator, inputs: int, hidden: int, outputs: int) -> None:
        parts = [
            rng.normal(size=inputs * hidden) / inputs**0.5,
            rng.normal(size=hidden * hidden) / hidden**0.5,
            rng.normal(size=hidden * outputs) * 0.3 / hidden**0.5,
            np.zeros(inputs * outputs),
        ]
        self.flat = np.concatenate(parts).astype(np.float32)
        self.gradient, self.means, self.squares = np.zeros((3, len(self.flat)), np.float32)
        self.layers = _layers(self.flat, inputs, hidden, outputs)
        self.layer_gradients = _layers(self.gradient, inputs, hidden, outputs)
        self.steps = 0

    def learn(self, *batch: np.ndarray) -> None:
        self.steps += 1
        _gradient(self.layers, self.layer_gradients, *batch)
        _adamw(self.flat, self.gradient, self.means, self.squares, self.steps, rate=2e-3, weight_decay=0.3)


class Nets(LogLearner):
    """Each member weighs the log by a Bayesian bootstrap. A match is played by one random mixture of them."""

    def __init__(self, game: Game, seed: int, members: int = 3, hidden: int = 48, decay: float = 0.8) -> None:
        super().__init__(game, seed, growth=1.02)
        self.members = [_Network(self.rng, self.inputs + 1, hidden, self.actions + 1) for _ in range(members)]
        self.bootstrap = self.rng.exponential(size=(members, self.CAPACITY)).astype(np.float32)
        self.decay, self.target_mean, self.target_spread = decay, 0.0, 0.0

    def _design(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([self.standardised(x), np.ones((len(x), 1), np.float32)], axis=1)

    def _predict(self, design: np.ndarray) -> np.ndarray:
        outputs = np.array([_forward(member.layers, design)[2] for member in self.members])
        return (outputs[..., :-1] + outputs[..., -1:]) * self.target_spread + self.target_mean

    def begin(self) -> None:
        draw = self.rng.normal(size=len(self.members)) / len(self.members) ** 0.5
        self.mixture = draw - draw.mean() + 1 / len(self.members)

    def values(self, x: np.ndarray) -> np.ndarray:
        if not self.fitted:
            return self.rng.random(self.actions)
        return self.mixture @ self._predict(self._design(x[None]))[:, 0]

    def fit(self) -> None:
        """One gradient step for each new decision, over up to three rounds of fresh targets."""
        values = self._predict(self._design(self.situations))
        self.restandardise()
        design, steps = self._design(self.situations), max(self.size - self.fitted, 8)
        rounds = min(1 + steps // 150, 3) if self.is_sequential else 1
        for done in range(rounds):
            values = self._predict(design) if done else values
            targets = self.targets(values.mean(axis=0).astype(float), self.decay)
            self.target_mean, self.target_spread = targets.mean(), targets.std() + 1e-3
            scaled = ((targets - self.target_mean) / self.target_spread).astype(np.float32)
            for member, weights in zip(self.members, self.bootstrap, strict=True):
                for rows in self.rng.integers(0, self.size, (steps // rounds, _BATCH)):
                    member.learn(design[rows], self.taken[rows], scaled[rows], weights[rows])
