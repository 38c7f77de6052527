"""The part of the log that one reader sees: a profile's play, or all that is not private."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.log.records import Result
from casemate_server.planner.planner import Planner

Rows = NDArray[Any]
Flags = NDArray[np.bool_]
Positions = NDArray[np.int64]

_FIRST_SPAN, _LONGEST_SPAN = 1 << 12, 1 << 17


class Scope:
    """The log as it stood when this was made. Rows are only appended or replaced whole, so the methods
    may run outside the planner's lock, and NumPy lets play go on while they do."""

    def __init__(self, planner: Planner, profile: str) -> None:
        log, self.profile = planner.log, profile
        self.decisions, self.points, self.offers = log.decisions.rows, log.points.rows, log.offers.rows
        self.matches, self.episode_ids = log.matches.rows, log.episode_ids.rows[:, 0]
        self._number = log.profiles[profile].number if profile in log.profiles else -1

    def sees(self, rows: Rows) -> Flags:
        """For decisions or matches."""
        seen: Flags = rows["profile"] == self._number if self.profile else ~rows["private"]
        return seen

    def latest(self, rows: Rows, most: int, keep: Callable[[Rows], Flags] | None = None) -> Positions:
        """The positions of the last rows that it sees and that are to be kept, in their order."""
        found, stop, span = [np.zeros(0, np.int64)], len(rows), _FIRST_SPAN
        while stop and sum(map(len, found)) < most:
            start = max(stop - span, 0)
            some = rows[start:stop]
            found.insert(0, start + np.flatnonzero(self.sees(some) & (keep(some) if keep else True)))
            stop, span = start, min(2 * span, _LONGEST_SPAN)
        return np.concatenate(found)[-most:]

    def played(self, goal: int, most: int) -> Positions:
        """The latest decisions that ran for a goal."""
        return self.latest(self.decisions, most, lambda rows: ran(rows) & (rows["goal"] == goal))

    def offered(self, positions: Positions) -> Flags:
        """By decision and slot."""
        return np.unpackbits(self.offers[positions], axis=1, bitorder="little").view(np.bool_)


def ran(decisions: Rows) -> Flags:
    flags: Flags = decisions["result"] != Result.CANCELLED
    return flags


def spread(positions: Positions, count: int) -> Positions:
    """Up to `count` of them, evenly spaced but for a fixed jitter, lest they follow a game's rhythm."""
    if len(positions) <= count:
        return positions
    marks = np.arange(count) + np.random.default_rng(0).random(count)
    return positions[(marks * len(positions) / count).astype(np.int64)]
