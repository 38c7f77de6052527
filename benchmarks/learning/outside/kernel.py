"""Two plain learners on random Fourier features (Rahimi and Recht, 2007), each with one setting."""

import numpy as np
from benchmarks.learning.outside.log import DISCOUNT, ENDED, GOES_ON, LogLearner, lambda_returns
from scipy import linalg

from casemate_games.adapters import Game


class _FourierLearner(LogLearner):
    """Its basis is cosines over one to four inputs each, the inputs themselves, and a constant."""

    def __init__(self, game: Game, seed: int, growth: float, frequency: float, cosines: int = 200) -> None:
        super().__init__(game, seed, growth)
        directions = self.rng.normal(size=(self.inputs, cosines))
        counts = self.rng.integers(1, 5, cosines)
        used = self.rng.random((self.inputs, cosines)).argsort(axis=0).argsort(axis=0) < counts
        scales = frequency * np.exp(self.rng.uniform(-0.7, 0.7, cosines)) / np.sqrt(used.sum(axis=0))
        self.frequencies = (directions * used * scales).astype(np.float32)
        self.phases = self.rng.uniform(0, 2 * np.pi, cosines).astype(np.float32)
        self.terms = cosines + self.inputs + 1

    def basis(self, x: np.ndarray) -> np.ndarray:
        z = self.standardised(x)
        cosines = np.cos(z @ self.frequencies + self.phases) * (2 / len(self.phases)) ** 0.5
        return np.concatenate([cosines, z * (0.5 / self.inputs**0.5), np.ones_like(z[..., :1])], axis=-1)


class Kernel(_FourierLearner):
    """Randomised least-squares value iteration (Osband et al., 2016), with one posterior sample a match.

    An action's weights are a part that all share, of prior variance 1, plus its own, of `own_variance`.
    """

    def __init__(
        self, game: Game, seed: int, width: float = 0.5, decay: float = 0.8, own_variance: float = 0.3
    ) -> None:
        super().__init__(game, seed, growth=1.04, frequency=1.0)
        self.width, self.decay, self.own_variance = width, decay, own_variance
        self.weights = np.zeros((self.terms, self.actions))

    def begin(self) -> None:
        if self.fitted:
            draw = np.einsum("aij,ai->ja", self.roots, self.rng.normal(size=(self.actions, self.terms)))
            self.sample = self.weights + self.width * self.noise * draw

    def values(self, x: np.ndarray) -> np.ndarray:
        return self.basis(x) @ self.sample if self.fitted else self.rng.random(self.actions)

    def fit(self) -> None:
        values = self.basis(self.situations) @ self.weights
        self.restandardise()
        basis, identity = self.basis(self.situations), np.eye(self.terms)
        rows = [np.flatnonzero(self.taken == action) for action in range(self.actions)]
        designs = [basis[each] for each in rows]
        grams = np.array([design.T @ design for design in designs], float)
        factors = np.linalg.cholesky(grams + identity / self.own_variance)
        self.roots = np.array([linalg.solve_triangular(factor, identity, lower=True) for factor in factors])
        covariances = self.roots.mT @ self.roots
        # The shared part is solved first, with each action's own part integrated out.
        explained = grams @ covariances
        shared_precision = linalg.cho_factor(identity + explained.sum(axis=0) / self.own_variance)
        for _ in range(3 if self.is_sequential else 1):
            targets = self.targets(values, self.decay)
            centred = (targets - targets.mean()).astype(np.float32)
            moments = np.array([design.T @ centred[each] for design, each in zip(designs, rows, strict=True)])
            shared = linalg.cho_solve(shared_precision, (moments - np.matvec(explained, moments)).sum(axis=0))
            self.weights = (shared + np.matvec(covariances, moments - grams @ shared)).T
            self.weights[-1] += targets.mean()
            values = (basis @ self.weights.astype(np.float32)).astype(float)
        residuals = targets - values[np.arange(self.size), self.taken]
        self.noise = np.sqrt((residuals @ residuals + self.largest_reward**2) / (self.size + 1))


class Effects(_FourierLearner):
    """One-step lookahead through an expectation model (Wan et al., 2019), on fitted TD(λ) state values.

    The model gives each action's change of situation, its reward, and its chance of ending the match.
    """

    def __init__(
        self, game: Game, seed: int, decay: float = 0.9, ridge: float = 0.3, epsilon: float = 0.03
    ) -> None:
        super().__init__(game, seed, growth=1.05, frequency=0.7)
        self.decay, self.ridge, self.epsilon = decay, ridge, epsilon
        self.weights = np.zeros(self.terms, np.float32)

    def values(self, x: np.ndarray) -> np.ndarray:
        if not self.fitted or self.rng.random() < self.epsilon + 2 / (self.matches + 2) ** 1.5:
            return self.rng.random(self.actions)
        predicted = self.basis(x) @ self.model
        change, reward, ending = predicted[:, :-2], predicted[:, -2], predicted[:, -1]
        return reward + DISCOUNT * (1 - ending).clip(0, 1) * (self.basis(x + change) @ self.weights)

    def fit(self) -> None:
        former = self.basis(self.situations) @ self.weights
        self.restandardise()
        basis = self.basis(self.situations).astype(float)
        inverse = np.linalg.inv(basis.T @ basis + self.ridge * np.eye(self.terms))
        self._fit_model(basis, inverse)
        weights = inverse @ (basis.T @ former)
        for _ in range(4):
            values = basis @ weights
            targets = lambda_returns(values, values, self.rewards, self.ends, self.decay)
            weights = inverse @ (basis.T @ (targets - targets.mean()))
            weights[-1] += targets.mean()
        self.weights = weights.astype(np.float32)

    def _fit_model(self, basis: np.ndarray, inverse: np.ndarray) -> None:
        """A regression shared by all actions, and one for each on what that leaves."""
        change = (np.roll(self.situations, -1, axis=0) - self.situations) * (self.ends == GOES_ON)[:, None]
        effects = np.column_stack([change, self.rewards, self.ends == ENDED])
        shared = inverse @ (basis.T @ effects)
        residuals = effects - basis @ shared
        penalty = np.diag([10 * self.ridge] * (self.terms - 1) + [0.1])
        self.model = np.zeros((self.actions, *shared.shape), np.float32)
        for action in range(self.actions):
            own = basis[self.taken == action]
            moments = own.T @ residuals[self.taken == action]
            self.model[action] = shared + np.linalg.solve(own.T @ own + penalty, moments)
