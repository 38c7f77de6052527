"""The contexts in which a player's habits are counted: recent moves, the match, and the situation."""

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.players.keys import mix
from casemate_server.learning.protocol import Ints

# The columns of a table of moves. PREVIOUS is the row of the move before it, or -1. If STEP is 0, that move
# was in an earlier branch, so that a habit also shows across matches of one decision.
PLAN, ACTION, PREVIOUS, STEP, MATCH = range(5)
# Besides those of history and of the situation: always, in this match, and at this step of a match.
_PLAIN = 3


def count(depths: Ints, columns: int) -> int:
    return _PLAIN + 3 * len(depths) + columns


@concurrent
def _fill(moves: Ints, asked: Ints, levels: Ints, depths: Ints, keys: Ints) -> None:
    for row in range(len(asked)):
        keys[row, 0] = mix(0, 0)
        first = _PLAIN + 3 * len(depths)
        for column in range(keys.shape[1] - first):
            keys[row, first + column] = mix(first + column, levels[row, column])
        previous, step = asked[row, PREVIOUS], asked[row, STEP]
        keys[row, 1], keys[row, 2] = mix(1, asked[row, MATCH]), mix(2, step)
        ours = theirs = depth = 0
        for place in range(len(depths)):
            while depth < depths[place] and previous >= 0:
                ours = mix(mix(ours, moves[previous, PLAN]), min(step, 1))
                theirs = mix(mix(theirs, moves[previous, ACTION]), min(step, 1))
                previous, step, depth = moves[previous, PREVIOUS], moves[previous, STEP], depth + 1
            if depth == depths[place]:
                at = _PLAIN + 3 * place
                keys[row, at], keys[row, at + 1] = mix(at, ours), mix(at + 1, theirs)
                keys[row, at + 2] = mix(keys[row, at], theirs)


def context_keys(moves: Ints, asked: Ints, levels: Ints, depths: Ints) -> Ints:
    """A key for each asked move and each context, or 0 where the context is not known.

    Each depth of history has three contexts: our last plans, their last actions, and both.
    """
    keys = np.zeros((len(asked), count(depths, levels.shape[1] - 1)), np.int64)
    _fill(moves, asked, levels, depths, keys)
    return keys
