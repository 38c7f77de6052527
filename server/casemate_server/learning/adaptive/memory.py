"""The default learner's tables, in one case base."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from casemate_server import limits
from casemate_server.casebase.cases import GOAL, CaseBase, Goal
from casemate_server.learning.adaptive import basis, trend
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.cells import Slots, fill_index
from casemate_server.learning.adaptive.steps import Tables
from casemate_server.learning.adaptive.trend import Trend
from casemate_server.retrieval.similarity import Subset
from casemate_server.state.state import Records
from casemate_server.state.table import Table

# Until play shows otherwise, this share of what the layers before it miss is put down to each layer.
PRIOR_SHARE = 0.3
# Cells that were used once are kept only while they are among this many of the newest.
_LONE_CELLS = 1 << 16


def short_hash(content: bytes) -> float:
    """Never 0, and short enough for a float to hold."""
    return float(int.from_bytes(hashlib.blake2b(content, digest_size=6).digest()) + 1)


def owner_of(profile: str) -> float:
    return short_hash(profile.encode(errors="replace")) if profile else 0.0


def memory_of(case_base: CaseBase) -> "Memory":
    return case_base.views.get(Memory) or case_base.views.setdefault(Memory, Memory(case_base))  # type: ignore[no-any-return]


class Memory:
    def __init__(self, case_base: CaseBase) -> None:
        self.case_base, state, columns = case_base, case_base.state, case_base.columns
        self.experiences = state.table("adaptive/experiences", at.EXPERIENCE)
        # Row for row. By its name, edits of the features reach it as they reach the stored situations.
        self.points = state.table("adaptive/situations", columns.width)
        # The latest decisions that teach only their own profile.
        self.own_experiences = state.table("adaptive/own experiences", at.EXPERIENCE)
        self.cells = state.table("adaptive/cells", at.CELL)
        self.goals = state.table("adaptive/goals", at.GOAL_WIDTH)
        self.totals = state.table("adaptive/totals", at.TOTALS_WIDTH)
        # What kernels write to.
        self.taught: tuple[Table, ...] = self.cells, case_base.learned, self.goals, self.totals
        self.taught += self.experiences, self.own_experiences
        # By case, the certainty, visits and evidence that it came with.
        self.advice = state.table("adaptive/advice", 3)
        numbers = range(len(case_base.numbered_goals))
        self.advisers = [state.table(f"adaptive/{goal}/advisers", 1, np.int32) for goal in numbers]
        self._trends = [
            [
                state.table(f"adaptive/{goal}/trend/{name}", part.shape[1], part.dtype)
                for name, part in trend.blank(1.0)._asdict().items()
            ]
            for goal in numbers
        ]
        # By profile, how many of its decisions have run.
        self.profiles: Records[int] = state.records("profiles", int)
        self.kinds = np.zeros(columns.width)
        for column in columns.all:
            if column.feature.weight:
                kind = basis.NUMBER if column.numeric else basis.SYMBOL
                self.kinds[column.start : column.start + column.width] = kind
        self._advising: dict[int, tuple[object, Subset]] = {}
        self._blank = trend.blank(case_base.settings.reward_scale)
        # By goal, its trend, and the array of terms that this was read with.
        self._fitted: list[tuple[object, Trend]] = [(None, self._blank)] * len(numbers)
        self._index, self._indexed = np.zeros(0, np.int32), np.zeros(0)

    def prepare(self) -> None:
        """Gives new goals their rows, and resets those that have learned nothing."""
        if not self.totals.size:
            self.totals.append(0.0)
        self.goals.extend(len(self.advisers) - self.goals.size, 0.0)
        for goal in np.flatnonzero(self.goals.rows[:, at.KEPT] == 0).tolist():
            self.reset_goal(goal)

    def reset_goal(self, goal: int) -> None:
        row = self.goals.touch(goal)
        row[:] = 0
        row[at.DECAY] = 1
        row[at.PRIOR : at.SPREAD] = (1 - PRIOR_SHARE) / PRIOR_SHARE
        row[at.SPREAD + at.NEARBY : at.STAGE] = PRIOR_SHARE * self.scale**2
        self.set_trend(goal, self._blank._replace(terms=self._blank.terms[:0]))

    @property
    def scale(self) -> float:
        """The size of the largest reward so far. Everything is measured in it."""
        return self.totals.data.item(0, at.LARGEST) or self.case_base.settings.reward_scale

    def trend(self, goal: int) -> Trend:
        tables, (source, fitted) = self._trends[goal], self._fitted[goal]
        if source is not tables[0].data:
            fitted = Trend(*(table.rows for table in tables)) if tables[0].size else self._blank
            self._fitted[goal] = tables[0].data, fitted
        return fitted

    def set_trend(self, goal: int, fitted: Trend) -> None:
        for table, part in zip(self._trends[goal], fitted, strict=True):
            table.replace(np.ascontiguousarray(part))

    def advising(self, goal: Goal) -> Subset:
        advisers, cached = self.advisers[goal.number], self._advising.get(goal.number)
        if cached is None or cached[0] is not advisers.data:
            subset = Subset.of(self.case_base, goal, advisers.rows[:, 0])
            cached = self._advising[goal.number] = advisers.data, subset
        return cached[1]

    def index(self) -> Slots:
        """Finds cells by key. It is rebuilt whenever the cells move."""
        if self._indexed is not self.cells.data:
            self._index = np.full(4 << len(self.cells.data).bit_length(), -1, np.int32)
            fill_index(self._index, self.cells.rows)
            self._indexed = self.cells.data
        return self._index

    def tables(self) -> Tables:
        cells = self.cells.data
        index = self._index if self._indexed is cells else self.index()
        return self.goals.data, self.totals.data, index, cells, self.case_base.learned.data

    def make_room(self, count: int) -> int:
        """Lets a kernel add up to `count` cells. Returns the present size; set the new one afterwards."""
        size = self.cells.size = self.cells.grow(count)
        self.case_base.state.undo.append((self._drop_index,))
        return size

    def _drop_index(self) -> None:
        self._indexed = np.zeros(0)

    def drop_cells(self, dropped: NDArray[np.bool_]) -> None:
        """Blanks them, so that no other cell moves. `prune` takes their rows back."""
        rows = np.flatnonzero(dropped)
        self.cells.touch_all(rows.tolist())
        self.cells.data[rows] = 0
        self.cells.data[rows, at.CELL_LAYER] = at.SAME
        self.case_base.state.undo.append((self._drop_index,))

    def cells_of(self, goal: int, plans: list[int] | None = None) -> NDArray[np.bool_]:
        places = self.case_base.places.data[self.cells.rows[:, at.CELL_CASE].astype(np.int64)]
        slots = self.cells.rows[:, at.CELL_PLAN]
        return (places[:, GOAL] == goal) & (plans is None or np.isin(slots, plans))  # type: ignore[no-any-return]

    def note_reward(self, reward: float) -> None:
        read = self.totals.data.item
        if reward > read(at.HIGHEST):
            self.totals.touch(0)[at.HIGHEST] = reward
        if abs(reward) > read(at.LARGEST):
            totals = self.totals.touch(0)
            if not totals[at.LARGEST]:
                self._rescale_hopes(abs(reward))
            if abs(reward) > 1.5 * totals[at.LARGEST]:
                # Every prior was measured in the old unit.
                totals[at.UNSWEPT] = totals[at.UNFITTED] = limits.EXPERIENCES
            totals[at.LARGEST] = abs(reward)

    def _rescale_hopes(self, scale: float) -> None:
        """Before the first reward, hope is measured in the declared range. Now there is a real unit."""
        for goal in np.flatnonzero(self.goals.rows[:, at.HOPE]).tolist():
            rows = np.flatnonzero(self.cells_of(goal))
            self.cells.touch_all(rows.tolist())
            self.cells.data[rows, at.SHIFT] *= scale / self.scale
            self.goals.touch(goal)[at.HOPE] *= scale / self.scale

    def prune(self) -> None:
        """Keeps the cells bounded. Situations that never came back go first, and profiles' goals last."""
        if self.cells.size < self.totals.data.item(at.PRUNED) * 1.25 + 2 * _LONE_CELLS:
            return
        cells = self.cells.rows
        merit = (
            np.where(np.isin(cells[:, at.CELL_LAYER], (at.SAME, at.PLAYER_SAME)), 0, 1e9) + cells[:, at.COUNT]
        )
        merit[-_LONE_CELLS:] += 1
        kept = merit > 1
        kept[np.argsort(merit, kind="stable")[: -limits.CELLS]] = False
        self.cells.replace(cells[kept])
        self.totals.touch(0)[at.PRUNED] = self.cells.size
