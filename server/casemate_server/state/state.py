"""All that a case base remembers, as named tables and records, and the changes made to them.

A call writes through `Table` and `Records`, which note how to undo each write and which rows it
touched. The journal receives the touched rows as they end up, so one entry covers any number of
calls, and reading it back needs no learner. A checkpoint is a series of the same entries.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from casemate_server.state.table import Rows, Table

T = TypeVar("T")

# Small enough that copying a part never holds up a call for long.
_PART_BYTES = 256 << 10
# What a table counts for in a part, however small it is.
_TABLE_BYTES = 1 << 10
_PART_RECORDS = 1_000


class Change(msgspec.Struct, array_like=True, gc=False):
    revision: int
    decisions: int
    clock: float
    tables: list[Rows]
    # None stands for a record that was dropped.
    records: dict[str, dict[str, Any]]
    restores: int = 0


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Change).decode


class Records(dict[str, T]):
    """Immutable values by key. Read it as a dict; write with `put` and `drop`."""

    __slots__ = ("_name", "_state", "typed")

    def __init__(self, state: "State", name: str) -> None:
        self._state, self._name = state, name
        self.typed = False

    def put(self, key: str, value: T) -> None:
        state = self._state
        state.undo.append((self._set, key, self.get(key)))
        self[key] = value
        if state.journaled:
            state.changed_records[self._name][key] = value

    def drop(self, key: str) -> T:
        value, state = self.pop(key), self._state
        state.undo.append((self._set, key, value))
        if state.journaled:
            state.changed_records[self._name][key] = None
        return value

    def _set(self, key: str, value: T | None) -> None:
        if value is None:
            del self[key]
        else:
            self[key] = value
        if self._state.journaled:
            self._state.changed_records[self._name][key] = value


class State:
    def __init__(self, journaled: bool = False) -> None:
        self.journaled = journaled
        self.revision = 0
        self.decisions = 0
        # How often the case base has been restored from a backup.
        self.restores = 0
        # Seconds for which the case base has been served, so that downtime expires nothing.
        self.clock = 0.0
        self.undo: list[tuple[Any, ...]] = []
        self.changed_tables: dict[str, Table] = {}
        self.changed_records: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.tables: dict[str, Table] = {}
        self._records: dict[str, Records[Any]] = {}
        self.in_call = False

    def table(self, name: str, width: int = 1, dtype: DTypeLike = np.float64) -> Table:
        """The table of that name, empty at first. A table of `object` holds plain values."""
        table = self.tables.get(name)
        if table is None:
            table = self.tables[name] = Table(self, name, width, dtype)
        elif not table.size and table.data.shape[1] != width:
            table.data = np.empty((0, width), dtype)
        return table

    def records(self, name: str, kind: Any) -> Records[Any]:
        """The records of that name. `kind` is their type: any that msgspec can encode."""
        records = self.untyped(name)
        if not records.typed:
            values = msgspec.convert(list(records.values()), list[kind])
            records.update(zip(list(records), values, strict=True))
            records.typed = True
        return records

    def untyped(self, name: str) -> Records[Any]:
        """As they were decoded, unless `records` has been asked for them."""
        if name not in self._records:
            self._records[name] = Records(self, name)
        return self._records[name]

    def atomically(self, call: Callable[..., T], *arguments: Any) -> T:
        """Runs `call`, and undoes its writes if it raises. Calls may nest."""
        undo, nested, decisions = self.undo, self.in_call, self.decisions
        mark = len(undo)
        self.in_call = True
        try:
            result = call(*arguments)
        except BaseException:
            while len(undo) > mark:
                revert, *before = undo.pop()
                revert(*before)
            self.decisions = decisions
            raise
        finally:
            self.in_call = nested
        if undo and not nested:
            self.revision += 1
            undo.clear()
        return result

    def discard(self) -> None:
        """Frees a copy's tables now. Its cycles would keep them until the next full collection."""
        for table in self.tables.values():
            table.data, table.size = table.data[:0].copy(), 0

    def take_change(self) -> bytes:
        """The journal entry for everything written since the last one."""
        tables = [table.take_change() for table in self.changed_tables.values()]
        entry = self._entry(tables, self.changed_records)
        self._forget_changes()
        return entry

    def mark_saved(self) -> None:
        """In place of `take_change`, once all the parts are stored."""
        for table in self.tables.values():
            table.mark_saved()
        self._forget_changes()

    def _forget_changes(self) -> None:
        self.changed_tables.clear()
        self.changed_records.clear()

    def blank_entry(self) -> bytes:
        """An entry that changes nothing."""
        return self._entry([], {})

    def parts(self) -> Iterator[bytes]:
        """The whole state as small entries. Calls may go on between two parts.

        Parts of different ages add up to a true state once the journal, from before the first
        part, is applied over them: it holds a later version of every row that moved.
        """
        # Small tables share a part, since each part is a write of its own.
        runs, room = list[Rows](), _PART_BYTES
        for table in list(self.tables.values()):
            start, generation = 0, table.generation
            while start < table.size or (start and generation != table.generation):
                if generation != table.generation:
                    # Its rows have moved since the last part.
                    start, generation = 0, table.generation
                row_bytes = max(table.data[:1].nbytes, 64)
                stop = min(start + room // row_bytes + 1, table.size)
                runs.append(table.copy_rows([], start, stop))
                room, start = room - (stop - start) * row_bytes - _TABLE_BYTES, stop
                if room <= 0:
                    yield self._entry(runs, {})
                    runs, room = [], _PART_BYTES
        if runs:
            yield self._entry(runs, {})
        for name, records in list(self._records.items()):
            keys = iter(list(records))
            while some := list(islice(keys, _PART_RECORDS)):
                yield self._entry([], {name: {key: records[key] for key in some if key in records}})

    def _entry(self, tables: list[Rows], records: dict[str, dict[str, Any]]) -> bytes:
        return _encode(Change(self.revision, self.decisions, self.clock, tables, records, self.restores))

    def succeed(self, revision: int, decisions: int) -> None:
        """For a state that replaces one with these counts: no revision or decision id may be used again."""
        self.revision, self.decisions = max(self.revision, revision + 1), max(self.decisions, decisions)

    def apply(self, entry: bytes) -> None:
        """Applies a stored entry. All are applied before any table or record is asked for."""
        change = _decode(entry)
        if change.restores < self.restores:
            # Play went on while a restored state was being stored, and that state replaces it.
            self.succeed(change.revision, change.decisions)
            return
        self.revision, self.decisions, self.clock = change.revision, change.decisions, change.clock
        self.restores = change.restores
        for rows in change.tables:
            self.table(rows.table, rows.width, rows.dtype).apply(rows)
        for name, changed in change.records.items():
            records = self.untyped(name)
            for key, value in changed.items():
                if value is None:
                    records.pop(key, None)
                else:
                    records[key] = value
