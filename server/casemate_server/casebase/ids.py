"""Keeps the ids of cases apart.

A case keeps its id when an edit moves it, so play may come to store the case that the id was made for.
"""

from bisect import bisect_left
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server import limits

_LOW_BITS = 0xFFFFFFFF
_AT_ONCE = 2_048


def unused(name: str, is_taken: Callable[[str], bool]) -> str:
    """`name`, or else the first of `name~2`, `name~3` and so on that is free."""
    found, count = name, 1
    while is_taken(found):
        count += 1
        found = f"{name[: limits.NAME_LENGTH - 8]}~{count}"
    return found


def hashes(ids: NDArray[Any]) -> NDArray[np.int64]:
    """They hold for this process only. Other threads get turns meanwhile."""
    pieces = (ids[start : start + _AT_ONCE].tolist() for start in range(0, len(ids), _AT_ONCE))
    return np.fromiter(map(hash, chain.from_iterable(pieces)), np.int64, len(ids))


class IdFilter:
    """Tells quickly that an id is not among some. It takes four bytes for each."""

    def __init__(self, known: NDArray[Any]) -> None:
        """`known` are their `hashes`."""
        self._hashes = np.sort(known.astype(np.uint32)).data

    def add(self, ids: NDArray[Any]) -> None:
        known, more = np.asarray(self._hashes), np.sort(hashes(ids).astype(np.uint32))
        self._hashes = np.insert(known, np.searchsorted(known, more), more).data

    def may_have(self, name: str) -> bool:
        known, wanted = self._hashes, hash(name) & _LOW_BITS
        place = bisect_left(known, wanted)
        return place < len(known) and known[place] == wanted
