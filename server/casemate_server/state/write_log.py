"""Writes that a kernel makes, number by number. `State.wrote` can undo and journal them from their log.

A log's first row holds its length. Each further row has an address, and what was there before.
"""

import numpy as np
from numpy.typing import NDArray

from casemate_server.kernels import kernel, loop
from casemate_server.state.state import TABLE_SPAN

Floats = NDArray[np.float64]


@kernel
def new_log(most: int) -> Floats:
    log = np.empty((most + 1, 2))
    log[0, 0] = 0
    return log


@loop
def write(log: Floats, which: int, table: Floats, row: int, column: int, value: float) -> None:
    """`which` is the table's position among those that go to `State.wrote`."""
    if value != table[row, column]:
        entry = int(log[0, 0]) + 1
        assert entry < len(log)
        log[0, 0], log[entry, 0] = entry, which * TABLE_SPAN + row * table.shape[1] + column
        log[entry, 1], table[row, column] = table[row, column], value


@loop
def add(log: Floats, which: int, table: Floats, row: int, column: int, amount: float) -> None:
    write(log, which, table, row, column, table[row, column] + amount)


@kernel
def entries(log: Floats) -> Floats:
    return log[1 : int(log[0, 0]) + 1].copy()


@kernel
def close(log: Floats, which: int, table: Floats) -> tuple[Floats, list[tuple[int, float, float]]]:
    """The entries, and for one table each row that was written, with its number before and now."""
    written = entries(log)
    changes = [(0, 0.0, 0.0) for _ in range(0)]
    for entry in range(len(written)):
        spot = int(written[entry, 0]) - which * TABLE_SPAN
        if 0 <= spot < TABLE_SPAN:
            row, column = divmod(spot, table.shape[1])
            for change in changes:
                if change[0] == row:
                    break
            else:
                changes.append((row, written[entry, 1], table[row, column]))
    return written, changes
