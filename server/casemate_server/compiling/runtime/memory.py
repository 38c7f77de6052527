"""What an opponent learns about its player, and how that is saved."""

from casemate_server.compiling.runtime import tables as t
from casemate_server.compiling.runtime.primitives import Text, character, divide, length

# Counts, and other fractions, are in these parts of one.
ONE = 256
PRIME = 2147483647
LARGEST = 999999999999
# What is left of a context's evidence after a decision in it, and of all evidence after a match.
KEPT_BY_DECISION = 251
KEPT_BY_MATCH = 235
# The final reward is shared equally by this many of the last decisions.
RECENT = 32


class SavedText:
    """Integers as text, with a checksum. One list of fields serves for both writing and reading."""

    def __init__(self) -> None:
        self.text: Text = ""
        self.checksum: int = 0
        self.reading: bool = False
        self._position: int = 0

    def begin(self, start: str, is_reading: bool) -> None:
        self.text = start
        self.checksum = 1
        self.reading = is_reading
        self._position = 0

    def field(self, value: int, low: int, high: int) -> int:
        """Writes the value and returns it, or returns the one that is read."""
        if self.reading:
            value = min(max(self._read(), low), high)
        else:
            self.text = f"{self.text} {value}"
        self.checksum = (self.checksum * 48271 + value % PRIME + PRIME) % PRIME
        return value

    def _read(self) -> int:
        value = -1
        signum = 1
        for position in range(self._position, length(self.text)):
            code = character(self.text, position)
            self._position = position + 1
            if code >= 48 and code <= 57:
                value = min(max(value, 0) * 10 + code - 48, LARGEST)
            elif value >= 0:
                return signum * value
            elif code == 45:
                signum = -1
        return signum * value


class Correction:
    """How this player's rewards differ from those in training: a forgetful mean, shrunk towards zero.

    A goal has a row of cells for each context, which is a group of rules, and row 0 for all of them.
    """

    def __init__(self) -> None:
        self._sums: list[int] = [0] * t.CELL_COUNT
        self._counts: list[int] = [0] * t.CELL_COUNT
        self._reported: int = 0
        self._goals: list[int] = [0] * RECENT
        self._contexts: list[int] = [0] * RECENT
        self._plans: list[int] = [0] * RECENT

    def mean(self, goal: int, context: int, plan: int) -> int:
        """The context's mean is shrunk towards that of the other contexts."""
        whole = self._cell(goal, 0, plan)
        part = self._cell(goal, context, plan)
        prior = t.PRIOR_COUNT[goal]
        general = divide(self._sums[whole], self._counts[whole] + prior)
        return divide(self._sums[part] + general * prior, self._counts[part] + prior)

    def uncertainty(self, goal: int, context: int, plan: int) -> int:
        """How far off the mean may be."""
        count = self._counts[self._cell(goal, context, plan)]
        return divide(t.PLAYER_SPREAD[goal] * t.PRIOR_COUNT[goal], count + t.PRIOR_COUNT[goal])

    def begin(self, goal: int, context: int, plan: int, expected: int) -> None:
        """Counts a decision, at its first report."""
        for other in range(t.FIRST_PLAN[goal], t.FIRST_PLAN[goal + 1]):
            self._forget(self._cell(goal, 0, other), KEPT_BY_DECISION)
            self._forget(self._cell(goal, context, other), KEPT_BY_DECISION)
        slot = self._reported % RECENT
        self._goals[slot] = goal
        self._contexts[slot] = context
        self._plans[slot] = plan
        self._reported += 1
        self._add(slot, -expected * ONE, ONE)

    def pay(self, reward: float) -> None:
        slot = (self._reported + RECENT - 1) % RECENT
        self._add(slot, int(reward * t.UNITS_PER_REWARD[self._goals[slot]]) * ONE, 0)

    def end(self, final_reward: float) -> None:
        sharing = min(self._reported, RECENT)
        for slot in range(sharing):
            units = int(final_reward * t.UNITS_PER_REWARD[self._goals[slot]])
            self._add(slot, divide(units * ONE, sharing), 0)
        self._reported = 0
        for cell in range(t.CELL_COUNT):
            self._forget(cell, KEPT_BY_MATCH)

    def transfer(self, record: SavedText) -> None:
        for cell in range(t.CELL_COUNT):
            self._sums[cell] = record.field(self._sums[cell], -LARGEST, LARGEST)
            self._counts[cell] = record.field(self._counts[cell], 0, LARGEST)
        self._reported = record.field(self._reported, 0, LARGEST)
        for slot in range(min(self._reported, RECENT)):
            self._goals[slot] = record.field(self._goals[slot], 0, t.GOAL_COUNT - 1)
            self._contexts[slot] = record.field(self._contexts[slot], 0, t.CELL_COUNT)
            self._plans[slot] = record.field(self._plans[slot], 0, t.PLAN_COUNT - 1)

    def _cell(self, goal: int, context: int, plan: int) -> int:
        """In a case base with more plans than fit a save, some share a cell."""
        plans = t.FIRST_PLAN[goal + 1] - t.FIRST_PLAN[goal]
        return (t.FIRST_CELL[goal] + context * plans + abs(plan - t.FIRST_PLAN[goal])) % t.CELL_COUNT

    def _add(self, slot: int, amount: int, count: int) -> None:
        for row in range(2):
            cell = self._cell(self._goals[slot], row * self._contexts[slot], self._plans[slot])
            self._sums[cell] = min(max(self._sums[cell] + amount, -LARGEST), LARGEST)
            self._counts[cell] += count

    def _forget(self, cell: int, kept: int) -> None:
        self._sums[cell] = divide(self._sums[cell] * kept, ONE)
        self._counts[cell] = divide(self._counts[cell] * kept, ONE)
