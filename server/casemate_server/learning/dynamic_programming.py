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
# A sparse matrix with at most this bandwidth is factorised in about a second.
NARROW = 1_200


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


def fixed_point(matrix: sparse.csr_array, constant: Vector, guess: Vector | None = None) -> Vector:
    """The x for which x = constant + matrix @ x.

    On a map, where states mix slowly, a Krylov method crawls and a factorisation is cheap. Where any
    state can follow any other, it is the other way round.
    """
    system = sparse.eye_array(len(constant), format="csr") - matrix
    solution: Vector
    if _fills_in(matrix):
        scale = np.abs(constant).max() or 1
        start = None if guess is None else guess / scale
        # BiCGSTAB is the quicker, but can break down.
        for method, steps in ((linalg.bicgstab, 3000), (linalg.lgmres, 100)):
            solution, _ = method(system, constant / scale, start, rtol=1e-12, maxiter=steps)
            if np.abs(system @ solution - constant / scale).max() <= 1e-10 * np.abs(solution).max():
                return solution * scale
    solution = linalg.splu(system.tocsc()).solve(constant)
    return solution


def _fills_in(matrix: sparse.csr_array) -> bool:
    """Whether the states resist being put in a row with every transition short."""
    count = matrix.shape[0]
    if count <= NARROW or matrix.nnz <= count:
        return False
    links = (matrix + matrix.T).tocsr()
    # A few hubs, such as a respawn point, cost a factorisation little.
    ordinary = np.argsort(np.diff(links.indptr))[:-20]
    links = links[ordinary][:, ordinary]
    place = np.argsort(csgraph.reverse_cuthill_mckee(links, symmetric_mode=True))
    rows, columns = links.nonzero()
    return bool(np.abs(place[rows] - place[columns]).max(initial=0) > NARROW)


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
    tried: set[bytes] = set()
    while True:
        # A sweep costs a hundredth of an evaluation, and carries news one more step across the map.
        values, swept = _sweep(process, values, LOOKAHEAD_SWEEPS)
        sweeps += swept
        policy = _greedy(process, process.certainties(values))
        repeated = policy.tobytes() in tried
        tried.add(policy.tobytes())
        values = _evaluate(process, policy, values)
        certainties = process.certainties(values)
        gain = (process.best(certainties) - values).max()
        if repeated or gain <= 10 * TIE * np.abs(values).max():
            return Solution(values, certainties, policy, sweeps, len(tried))


def _evaluate(process: DecisionProcess, policy: Indices, guess: Vector) -> Vector:
    values = np.zeros(len(process.states))
    onward = process.discount * process.transitions[policy][:, process.live]
    values[process.live] = fixed_point(onward, process.rewards[policy], guess[process.live])
    return values


def _starting_values(process: DecisionProcess) -> Vector:
    if process.discount < 1:
        return np.zeros(len(process.states))
    # Undiscounted, only a policy that ends has a value, and improving on one keeps it so.
    everything = np.arange(len(process.state_of))
    policy = _ending_policy(process, everything, "no terminal state can be reached from it")
    return _evaluate(process, policy, np.zeros(len(process.states)))


def _greedy(process: DecisionProcess, certainties: Vector) -> Indices:
    values = process.best(certainties)
    tied = np.flatnonzero(certainties >= values[process.state_of] - TIE * np.abs(values).max())
    if process.discount == 1:
        return _ending_policy(process, tied, "reward can be collected from it for ever")
    # Where no news has come yet, every action ties. Heading for where it has saves an iteration a step.
    undecided = np.bincount(process.state_of[tied], minlength=len(process.states)) > 1
    return _policy_toward(process, tied, np.flatnonzero(~undecided))[0]


def _ending_policy(process: DecisionProcess, cases: Indices, fault: str) -> Indices:
    terminal = np.setdiff1d(np.arange(len(process.states)), process.live)
    policy, steps = _policy_toward(process, cases, terminal)
    if np.isinf(steps).any():
        state = process.states[int(np.argmax(steps))]
        raise InvalidArgument(f"state {state!r} has no value at discount 1: {fault}. Use a discount below 1")
    return policy


def _policy_toward(process: DecisionProcess, cases: Indices, targets: Indices) -> tuple[Indices, Vector]:
    """For each state, the one of `cases` likeliest to move nearer to a target, and how far that is."""
    count = len(process.states)
    moves = process.transitions[cases].tocoo()
    source = process.state_of[cases][moves.row]
    backward = sparse.csr_matrix((moves.data, (moves.col, source)), shape=(count, count))
    steps = csgraph.dijkstra(backward, indices=targets, unweighted=True, min_only=True)
    nearer = np.bincount(moves.row, moves.data * (steps[moves.col] < steps[source]), len(cases))
    ranked = cases[np.argsort(-nearer, kind="stable")]
    return ranked[np.unique(process.state_of[ranked], return_index=True)[1]], steps
