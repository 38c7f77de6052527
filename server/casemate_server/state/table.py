"""A growing array that notes how to undo each write, and which rows the journal has yet to get."""

from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from casemate_server.state.state import State

# The type of a table of text. It takes a quarter of the memory that Python's strings do.
TEXT = "T"


class Rows(msgspec.Struct, array_like=True, gc=False):
    """Some rows of a table: those at `positions`, then a run from `start`."""

    table: str
    dtype: str
    width: int
    size: int
    positions: list[int]
    start: int
    content: bytes | list[Any]
    # Only in store format 1: single numbers, as uint32 places in the flattened table and their values.
    spots: bytes = b""
    values: bytes = b""
    # How often the table has been filtered. The first entry after that has a bit for each row that it had.
    generation: int = 0
    kept: bytes = b""


def _type_of(data: NDArray[Any]) -> str:
    return TEXT if data.dtype.kind == TEXT else data.dtype.str


class Table:
    """A growing array of rows. Read `data` freely, up to `size`; call `touch` before writing to it."""

    __slots__ = (
        "_bytes",
        "_kept",
        "_saved",
        "_state",
        "_touched",
        "_viewed",
        "data",
        "generation",
        "name",
        "size",
    )

    def __init__(self, state: "State", name: str, width: int, dtype: DTypeLike) -> None:
        self._state, self.name = state, name
        self.data: NDArray[Any] = np.empty((0, width), dtype)
        self._viewed: NDArray[Any] | None = None
        self.size = 0
        # Rows from here on are new since the last journal entry.
        self._saved = 0
        self._touched: set[int] = set()
        self.generation = 0
        # Which of the saved rows a filter has kept since the last journal entry.
        self._kept: NDArray[np.bool_] | None = None

    @property
    def rows(self) -> NDArray[Any]:
        return self.data[: self.size]

    @property
    def buffer(self) -> memoryview:
        """The bytes of `data`, through which one row is read or written sooner than through NumPy."""
        if self._viewed is not self.data:
            self._viewed, self._bytes = self.data, self.data.data.cast("B")
        return self._bytes

    def touch(self, row: int) -> NDArray[Any]:
        """Announces a write to one row, and returns the row."""
        view: NDArray[Any] = self.data[row]
        state = self._state
        state.undo.append((self._restore, row, view.copy()))
        if state.journaled:
            self._touched.add(row)
            state.changed_tables[self.name] = self
        return view

    def touch_all(self, rows: list[int]) -> None:
        state = self._state
        state.undo.append((self._restore, rows, self.data.take(rows, axis=0)))
        if state.journaled:
            self._touched.update(rows)
            state.changed_tables[self.name] = self

    def add(self, row: int, column: int, amount: float) -> None:
        before, state = self.data.item(row, column), self._state
        self.data[row, column] = before + amount
        state.undo.append((self._restore, (row, column), before))
        if state.journaled:
            self._touched.add(row)
            state.changed_tables[self.name] = self

    def grow(self, count: int = 1) -> int:
        """Adds rows that hold anything until they are written. Returns the first one's position."""
        data, size, state = self.data, self.size, self._state
        state.undo.append((self._become, data, size))
        if size + count > len(data):
            self.data = self._with_room(size + count)
        self.size = size + count
        if state.journaled:
            state.changed_tables[self.name] = self
        return size

    def append(self, row: Any) -> int:
        position = self.grow()
        self.data[position] = row
        return position

    def append_bytes(self, row: bytes) -> None:
        start = self.grow() * len(row)
        self.buffer[start : start + len(row)] = row

    def extend(self, count: int, rows: Any) -> int:
        """Adds `count` rows, from an array or one value for all. Returns the first one's position."""
        position = self.grow(count)
        self.data[position : self.size] = rows
        return position

    def replace(self, rows: NDArray[Any]) -> None:
        """Swaps in other content, of any length and width."""
        self._state.undo.append((self._become, self.data, self.size))
        self.data, self.size, self._saved = np.ascontiguousarray(rows), len(rows), 0
        if self._state.journaled:
            self._state.changed_tables[self.name] = self

    def filter(self, kept: NDArray[np.bool_]) -> None:
        """Drops the other rows. The journal is told which, and gets none of those that stay again."""
        before = self.data, self.size, self._saved, self._touched, self._kept, self.generation
        self._state.undo.append((self._unfilter, *before))
        saved = kept[: self._saved if self._kept is None else 0]
        moved = np.cumsum(saved) - 1
        self._touched = {moved.item(row) for row in self._touched if row < len(saved) and saved[row]}
        self.data, self._kept, self.generation = self.rows[kept], saved, self.generation + 1
        self.size, self._saved = len(self.data), int(saved.sum())
        if self._state.journaled:
            self._state.changed_tables[self.name] = self

    def _unfilter(self, *before: Any) -> None:
        self.data, self.size, self._saved, self._touched, self._kept, self.generation = before

    def _with_room(self, size: int) -> NDArray[Any]:
        if size <= len(self.data):
            return self.data
        # With rows to spare, or the first call after a large load would copy it all.
        room = max(size + size // 32, len(self.data) * 3 // 2 + 8)
        data = np.zeros((room, self.data.shape[1]), _type_of(self.data))
        data[: self.size] = self.rows
        return data

    def _become(self, data: NDArray[Any], size: int) -> None:
        self.data, self.size, self._saved = data, size, min(self._saved, size)

    def _restore(self, where: Any, before: Any) -> None:
        self.data[where] = before

    def copy_rows(self, positions: list[int], start: int, stop: int) -> Rows:
        data = self.data
        rows = data.take([*positions, *range(start, stop)], axis=0) if positions else data[start:stop]
        content = rows.ravel().tolist() if data.dtype.hasobject else rows.tobytes()
        return Rows(
            self.name,
            _type_of(data),
            data.shape[1],
            self.size,
            positions,
            start,
            content,
            generation=self.generation,
        )

    def take_change(self) -> Rows:
        saved = self._saved
        rows = self.copy_rows([row for row in self._touched if row < saved], saved, self.size)
        if saved and self._kept is not None:
            rows.kept = np.packbits(self._kept).tobytes()
        self.mark_saved()
        return rows

    @property
    def unsaved_bytes(self) -> int:
        return (self.size - self._saved + len(self._touched)) * self.data[:1].nbytes

    def mark_saved(self) -> None:
        self._saved, self._kept = self.size, None
        self._touched.clear()

    def apply(self, rows: Rows) -> None:
        # A checkpoint may have copied the table after a filter that its journal has yet to reach.
        if rows.generation < self.generation:
            return
        if rows.kept and rows.generation > self.generation:
            self.data = self.data[np.flatnonzero(np.unpackbits(np.frombuffer(rows.kept, np.uint8)))]
            self.size = len(self.data)
        self.generation = rows.generation
        if (rows.dtype, rows.width) != (_type_of(self.data), self.data.shape[1]):
            self._become(np.empty((0, rows.width), rows.dtype), 0)
        self.data = self._with_room(rows.size)
        self.size = self._saved = rows.size
        if rows.spots:
            self.data.put(np.frombuffer(rows.spots, np.uint32), np.frombuffer(rows.values, rows.dtype))
        if not rows.content:
            return
        if isinstance(rows.content, bytes):
            content = np.frombuffer(rows.content, rows.dtype).reshape(-1, rows.width)
        else:
            content = np.fromiter(rows.content, object).reshape(-1, rows.width)
        scattered = len(rows.positions)
        if scattered:
            self.data[rows.positions] = content[:scattered]
        self.write_run(rows.start, content[scattered:])

    def write_run(self, start: int, content: NDArray[Any]) -> None:
        """For new rows. Zeros are not written over zeros, since those take no memory until they are."""
        run = self.data[start : start + len(content)]
        if (
            run.dtype.hasobject
            or np.count_nonzero(content.view(np.uint8))
            or np.count_nonzero(run.view(np.uint8))
        ):
            run[:] = content
