"""Keeps the ids of cases apart.

A case keeps its id when an edit moves it, so play may come to store the case that the id was made for.
"""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from casemate_server import limits
from casemate_server.state.table import Table

_LOW_BITS = 0xFFFFFFFF


def unused(name: str, is_taken: Callable[[str], bool]) -> str:
    """`name`, or else the first of `name~2`, `name~3` and so on that is free."""
    found, count = name, 1
    while is_taken(found):
        count += 1
        found = f"{name[: limits.NAME_LENGTH - 8]}~{count}"
    return found


class IdFilter:
    """Tells quickly that an id was not in a table when this was made. It takes four bytes a case."""

    def __init__(self, ids: Table) -> None:
        hashes = np.fromiter((hash(name) & _LOW_BITS for name in ids.rows[:, 0]), np.uint32, ids.size)
        hashes.sort()
        self._hashes = hashes.data

    def may_have(self, name: str) -> bool:
        hashes, wanted = self._hashes, hash(name) & _LOW_BITS
        place = bisect_left(hashes, wanted)
        return place < len(hashes) and hashes[place] == wanted
