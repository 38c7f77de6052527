"""Where a walker on a Markov chain spends its time, as in PageRank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from casemate.errors import InvalidArgument
from casemate_server.learning.dynamic_programming import Indices, Vector, fixed_point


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
        visits[recurrent[others]] = fixed_point(rows[:, others], from_anchor).clip(0)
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
