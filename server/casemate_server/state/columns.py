"""Tables whose columns have names and types."""

import struct
from bisect import bisect_left
from typing import Any, Generic, TypeVar, get_type_hints

import msgspec
import numpy as np
from numpy.typing import NDArray

from casemate.errors import FailedPrecondition
from casemate_server.state.state import Records, State

R = TypeVar("R", bound=msgspec.Struct)

_TYPES = {int: "<i8", float: "<f8", bool: "?"}
# The same types, as the `struct` module writes them.
_FORMATS = {"<i8": "q", "<i4": "i", "i1": "b", "<f8": "d", "?": "?"}
Schema = list[tuple[str, str]]


def schema_of(record: type[msgspec.Struct]) -> Schema:
    """A field may choose a narrower type, as in `Annotated[int, "<i4"]`."""
    hints = get_type_hints(record, include_extras=True)
    return [(name, _TYPES.get(hint) or hint.__metadata__[0]) for name, hint in hints.items()]


def taken(rows: NDArray[Any], positions: NDArray[Any]) -> NDArray[Any]:
    """`rows[positions]`, copied as bytes, which is many times faster than field by field."""
    return np.asarray(rows.view(np.uint8).reshape(len(rows), rows.itemsize)[positions].view(rows.dtype)[:, 0])


class RecordTable(Generic[R]):
    """Rows of one struct, whose first field is a serial number that rises from 1.

    The schema is stored with the rows. Those of an older schema are converted by column name, and a
    column that they lack takes the field's default.
    """

    def __init__(self, state: State, name: str, record: type[R]) -> None:
        self._record, schema = record, schema_of(record)
        self.dtype = np.dtype(schema)
        self._packed = struct.Struct("<" + "".join(_FORMATS[kind] for _, kind in schema))
        self.table = state.table(name, self.dtype.itemsize, np.uint8)
        self._viewed: NDArray[Any] | None = None
        schemas: Records[Schema] = state.records("schemas", Schema)
        if (stored := schemas.get(name)) != schema:
            if stored and self.table.size:
                self._convert(np.dtype(stored))
            schemas.put(name, schema)

    def _convert(self, stored: np.dtype[Any]) -> None:
        old, new = self.table.rows.view(stored)[:, 0], self.blank(self.table.size)
        if unknown := set(stored.names or ()).difference(self._record.__struct_fields__):
            raise FailedPrecondition(f"{self.table.name} has the column {min(unknown)} of a newer release")
        for name in stored.names or ():
            new[name] = old[name]
        self.replace(new)

    def blank(self, count: int) -> NDArray[Any]:
        """New rows, with each field's default or else 0."""
        rows = np.zeros(count, self.dtype)
        for field in msgspec.structs.fields(self._record):
            if not field.required:
                rows[field.name] = field.default
        return rows

    def __len__(self) -> int:
        return self.table.size

    def __getitem__(self, position: int) -> R:
        return self._record(*self._packed.unpack_from(self.table.buffer, position * self._packed.size))

    def _data(self) -> NDArray[Any]:
        if self.table.data is not self._viewed:
            self._viewed, self._view = self.table.data, self.table.data.view(self.dtype)[:, 0]
            self._serials: NDArray[np.int64] = self._view["serial"]
        return self._view

    @property
    def rows(self) -> NDArray[Any]:
        """A structured array: `rows["goal"]` is a column."""
        return self._data()[: self.table.size]

    def take(self, positions: NDArray[Any]) -> NDArray[Any]:
        return taken(self.rows, positions)

    @property
    def last_serial(self) -> int:
        self._data()
        return self._serials.item(self.table.size - 1) if self.table.size else 0

    def position(self, serial: int) -> int:
        """Of the row with this serial number, or -1 if there is none."""
        last, serials, size = self.last_serial, self._serials, self.table.size
        # Only old rows are ever dropped, so counting back from the end nearly always finds it.
        position = size - 1 - (last - serial)
        if 0 <= position < size and serials.item(position) == serial:
            return position
        position = bisect_left(serials, serial, hi=size)
        return position if position < size and serials.item(position) == serial else -1

    def append(self, record: R) -> int:
        position = self.table.grow()
        self._packed.pack_into(
            self.table.buffer, position * self._packed.size, *msgspec.structs.astuple(record)
        )
        return position

    def extend(self, rows: NDArray[Any]) -> None:
        self.table.extend(len(rows), self._bytes(rows))

    def replace(self, rows: NDArray[Any]) -> None:
        self.table.replace(self._bytes(rows))

    def _bytes(self, rows: NDArray[Any]) -> NDArray[np.uint8]:
        return np.ascontiguousarray(rows, self.dtype).view(np.uint8).reshape(-1, self.dtype.itemsize)

    def assign(self, positions: NDArray[Any], column: str, values: Any) -> None:
        self.table.touch_all(positions.tolist())
        self._data()[column][positions] = values
