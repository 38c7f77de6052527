"""When, in one match, conditions held and actions ended. A row is a line of the match, counted from 0."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from casemate_server.acquisition.checks import Check, key_of
from casemate_server.acquisition.traces import NEVER, Act, Match

# Most actions end within this many changes of what they wait for.
_SOON = 16


class Timeline:
    def __init__(self, match: Match) -> None:
        self.match, self.values = match, match.values
        self._changes: dict[tuple[str, ...], list[int]] = {}
        self._flips: dict[tuple[Check, ...], list[int]] = {}
        self._amounts: dict[str, tuple[NDArray[np.intp], NDArray[np.float64]]] = {}
        for act in match.acts:
            act.end = self._end(act)
        # Without the actions that were idle whatever the goal.
        self.acts = _without_repeats([act for act in match.acts if act.end > act.start])

    def changes(self, features: Iterable[str]) -> list[int]:
        """Row 0, and those at which any of these features changed."""
        names = tuple(sorted(set(features)))
        if names not in self._changes:
            if len(names) == 1:
                column = [values.get(names[0]) for values in self.values]
                rows = [row for row in range(len(column)) if not row or column[row] != column[row - 1]]
            else:
                rows = sorted({0}.union(*(self.changes([name]) for name in names)))
            self._changes[names] = rows
        return self._changes[names]

    def holds(self, checks: Sequence[Check], row: int) -> bool:
        return all(check.holds(self.values[row]) for check in checks)

    def flips(self, checks: tuple[Check, ...]) -> list[int]:
        """A column of the goal matrix: the rows at which it came to hold and ceased to, in turn."""
        if checks not in self._flips:
            if len(checks) == 1 and (span := checks[0].span):
                # A long match asks this for thousands of amounts.
                rows, amounts = self._amounts_of(checks[0].features[0])
                holding = (span[0] <= amounts) & (amounts <= span[1])
            else:
                rows = np.array(self.changes(name for check in checks for name in check.reads), np.intp)
                holding = np.array([self.holds(checks, row) for row in rows.tolist()], bool)
            self._flips[checks] = rows[np.diff(holding, prepend=False)].tolist()
        return self._flips[checks]

    def _amounts_of(self, feature: str) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The rows at which a number changed, and what it became."""
        if feature not in self._amounts:
            rows = self.changes([feature])
            amounts = np.array([self.values[row].get(feature) for row in rows], float)
            self._amounts[feature] = np.array(rows, np.intp), amounts
        return self._amounts[feature]

    def held_since(self, check: Check, row: int) -> int:
        """The row since which a comparison has held without a break. NEVER if it does not hold at `row`."""
        flips = self.flips((check,))
        passed = bisect_right(flips, row)
        return flips[passed - 1] if passed % 2 else NEVER

    def first(self, checks: Sequence[Check], start: int) -> int:
        """The first row, from `start` on, at which a condition holds."""
        if self.holds(checks, start):
            return start
        rows = self.changes(name for check in checks for name in check.reads)
        after = bisect_right(rows, start)
        for row in rows[after : after + _SOON]:
            if self.holds(checks, row):
                return row
        flips = self.flips(tuple(checks)) if after + _SOON < len(rows) else []
        return flips[later] if (later := bisect_right(flips, start)) < len(flips) else NEVER

    def _end(self, act: Act) -> int:
        effects = act.meaning.achieves
        return self.first(effects, act.start) if effects else act.start + 1


def _without_repeats(acts: list[Act]) -> list[Act]:
    """Of an order that was given again before it took effect, only the last one counts."""
    last = {key_of(act.name, act.args, act.end) if act.meaning.achieves else act.number: act for act in acts}
    return sorted(last.values(), key=lambda act: act.number)
