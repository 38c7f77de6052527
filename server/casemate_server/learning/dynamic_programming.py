"""Exact certainties for a game whose rules are known (Sutton and Barto, chapter 4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph, linalg

from casemate.errors import InvalidArgument

Vector = NDArray[np.float64]
Indices = NDArray[np.intp]

# Certainties this close, as a share of the largest, are a tie: the rest is rounding.
TIE = 1e-11
LOOKAHEAD_SWEEPS = 50
MAX_SWEEPS = 10_000


@dataclass(frozen=True)
class DecisionProcess:
    """A Markov decision process with one row per case, that is per state and action.

    Cases are sorted by state. A state without a case is terminal.
    """

    name: str
    goal: str
    states: Sequence[str]
    state_of: Indices
    action_of: Sequence[str]
    transitions: sparse.csr_array
    rewards: Vector  # expected, by case
    largest_reward: float
    discount: float

    @cached_property
    def first_cases(self) -> Indices:
        return np.flatnonzero(np.diff(self.state_of, prepend=-1))

    @cached_property
    def live(self) -> Indices:
        """The states that are not terminal."""
        return self.state_of[self.first_cases]

    def certainties(self, values: Vector) -> Vector:
        """Q(s, a) = R(s, a) + γ Σ P(s' | s, a) V(s')."""
        certainties: Vector = self.rewards + self.discount * (self.transitions @ values)
        return certainties

    def best(self, certainties: Vector) -> Vector:
        """V(s) = max Q(s, a), and 0 at a terminal state."""
        values = np.zeros(len(self.states))
        values[self.live] = np.maximum.reduceat(certainties, self.first_cases)
        return values


@dataclass(frozen=True)
class Solution:
    values: Vector  # by state
    certainties: Vector  # by case
    policy: Indices  # the best case of each live state
    sweeps: int
    evaluations: int


class _LinearSolver:
    """Solves x = b + Ax.

    Where states mix quickly a Krylov method converges at once, and a factorisation fills in. On a
    map, where they mix slowly, it is the other way round.
    """

    def __init__(self) -> None:
        self._mixes_quickly = True

    def solve(self, matrix: sparse.csr_array, constant: Vector) -> Vector:
        system = sparse.eye_array(len(constant), format="csr") - matrix
        scale = np.abs(constant).max(initial=0) or 1
        solution: Vector
        if self._mixes_quickly and len(constant) > 1000:
            solution, unfinished = linalg.lgmres(system, constant / scale, rtol=1e-12, maxiter=8)
            if not unfinished:
                return solution * scale
            self._mixes_quickly = False
        solution = linalg.splu(system.tocsc()).solve(constant)
        return solution


def policy_iteration(process: DecisionProcess) -> Solution:
    """Evaluates the policy exactly and improves it, until no action is better."""
    return _improve(process, _starting_values(process), sweeps=0)


def value_iteration(process: DecisionProcess) -> Solution:
    """Sweeps until the values settle, then evaluates the greedy policy to remove the error left."""
    return _improve(process, *_sweep(process, _starting_values(process), MAX_SWEEPS))


def _sweep(process: DecisionProcess, values: Vector, limit: int) -> tuple[Vector, int]:
    for sweeps in range(1, limit + 1):
        before, values = values, process.best(process.certainties(values))
        if np.abs(values - before).max() <= TIE * np.abs(values).max():
            return values, sweeps
    return values, limit


def _improve(process: DecisionProcess, values: Vector, sweeps: int) -> Solution:
    solver = _LinearSolver()
    tried: set[bytes] = set()
    while True:
        # A sweep costs a hundredth of an evaluation, and carries news one more step across the map.
        values, swept = _sweep(process, values, LOOKAHEAD_SWEEPS)
        sweeps += swept
        policy = _greedy(process, process.certainties(values))
        repeated = policy.tobytes() in tried
        tried.add(policy.tobytes())
        values = _evaluate(process, policy, solver)
        certainties = process.certainties(values)
        gain = (process.best(certainties) - values).max()
        if repeated or gain <= 10 * TIE * np.abs(values).max():
            return Solution(values, certainties, policy, sweeps, len(tried))


def _evaluate(process: DecisionProcess, policy: Indices, solver: _LinearSolver) -> Vector:
    values = np.zeros(len(process.states))
    onward = process.discount * process.transitions[policy][:, process.live]
    values[process.live] = solver.solve(onward, process.rewards[policy])
    return values


def _starting_values(process: DecisionProcess) -> Vector:
    if process.discount < 1:
        return np.zeros(len(process.states))
    # Undiscounted, only a policy that ends has a value, and improving on one keeps it so.
    everything = np.arange(len(process.state_of))
    policy = _ending_policy(process, everything, "no terminal state can be reached from it")
    return _evaluate(process, policy, _LinearSolver())


def _greedy(process: DecisionProcess, certainties: Vector) -> Indices:
    values = process.best(certainties)
    tied = np.flatnonzero(certainties >= values[process.state_of] - TIE * np.abs(values).max())
    if process.discount < 1:
        return _first_of_each_state(process, tied)
    return _ending_policy(process, tied, "reward can be collected from it for ever")


def _first_of_each_state(process: DecisionProcess, cases: Indices) -> Indices:
    return cases[np.unique(process.state_of[cases], return_index=True)[1]]


def _ending_policy(process: DecisionProcess, cases: Indices, fault: str) -> Indices:
    """For each state, the one of `cases` that is likeliest to move nearer to a terminal state."""
    count = len(process.states)
    moves = process.transitions[cases].tocoo()
    source = process.state_of[cases][moves.row]
    backward = sparse.csr_matrix((moves.data, (moves.col, source)), shape=(count, count))
    terminal = np.setdiff1d(np.arange(count), process.live)
    steps = csgraph.dijkstra(backward, indices=terminal, unweighted=True, min_only=True)
    if np.isinf(steps).any():
        state = process.states[int(np.argmax(steps))]
        raise InvalidArgument(f"state {state!r} has no value at discount 1: {fault}. Use a discount below 1")
    nearer = np.bincount(moves.row, moves.data * (steps[moves.col] < steps[source]), len(cases))
    return _first_of_each_state(process, cases[np.argsort(-nearer, kind="stable")])


@dataclass(frozen=True)
class Chain:
    """A Markov chain. With chance 1 - damping, and from a dead end, the walker jumps anywhere."""

    states: Sequence[str]
    transitions: sparse.csr_array
    damping: float


def stationary_distribution(chain: Chain) -> Vector:
    """The share of its time that a walker spends in each state, in the long run."""
    count = len(chain.states)
    # Jumps pass through one extra state, which keeps the matrix sparse.
    jump = np.where(np.diff(chain.transitions.indptr) == 0, 1.0, 1 - chain.damping)
    blocks = [[chain.damping * chain.transitions, jump[:, None]], [np.full((1, count), 1 / count), None]]
    walk = sparse.block_array(blocks, format="csr")
    walk.eliminate_zeros()
    recurrent = _recurrent_states(walk, chain.states)
    inflow = walk[recurrent][:, recurrent].T.tocsr()

    # Count the visits to every state between two visits to an anchor. A rare anchor would overflow.
    anchor = len(recurrent) - 1 if recurrent[-1] == count else _busy_state(inflow)
    others = np.delete(np.arange(len(recurrent)), anchor)
    visits = np.zeros(count + 1)
    visits[recurrent[anchor]] = 1
    if len(others):
        rows = inflow[others]
        from_anchor = rows[:, [anchor]].toarray().ravel()
        visits[recurrent[others]] = _LinearSolver().solve(rows[:, others], from_anchor).clip(0)
    shares: Vector = visits[:count] / visits[:count].sum()
    return shares


def _busy_state(inflow: sparse.csr_array) -> int:
    shares = np.ones(inflow.shape[0])
    for _ in range(200):
        shares = (shares + inflow @ shares) / 2
    return int(np.argmax(shares))


def _recurrent_states(walk: sparse.csr_array, states: Sequence[str]) -> Indices:
    _, group = csgraph.connected_components(walk, connection="strong")
    moves = walk.tocoo()
    closed = np.setdiff1d(group, group[moves.row[group[moves.row] != group[moves.col]]])
    if len(closed) > 1:
        first, second = (states[int(np.argmax(group == label))] for label in closed[:2])
        raise InvalidArgument(
            f"the chain has no single stationary distribution: {first!r} and {second!r} never lead to "
            "each other. Give a damping below 1, such as 0.85"
        )
    return np.flatnonzero(group == closed[0])
