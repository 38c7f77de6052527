"""Series of points that are thinned as they age."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from casemate_server.learning.decisions import Record
from casemate_server.state.state import Records, State


class Point(Record, frozen=True):
    # Counts up from 1 along its series.
    at: int


P = TypeVar("P", bound=Point)


def span_ends(at: NDArray[np.int64], limit: int, first: int = 0) -> NDArray[np.int64]:
    """Divides more than `limit` points into spans, and gives the position of the last point of each.

    The `first` points and the latest quarter of `limit` stay alone, and the rest spread evenly over half of
    it. Widths are powers of two, so a point that was merged before falls whole into one of the wider spans.
    """
    older = at[: -(limit // 4)]
    spans = (older - 1) >> int((older[-1] - older[0]) // (limit // 2)).bit_length()
    ends = np.ones(len(at), np.bool_)
    ends[: len(older) - 1] = (spans[1:] != spans[:-1]) | (older[:-1] <= first)
    return np.flatnonzero(ends)


class Series(Generic[P]):
    """Any number of series, by name. Each point is a record, so that adding one journals little."""

    def __init__(self, state: State, name: str, kind: type[P]) -> None:
        self._points: Records[P] = state.records(name, kind)
        self._sizes: Records[int] = state.records(f"{name} sizes", int)

    def read(self, name: str) -> list[P]:
        return [self._points[f"{position} {name}"] for position in range(self._sizes.get(name, 0))]

    def latest(self, name: str) -> int:
        """Where the last point is, or 0."""
        size = self._sizes.get(name)
        return self._points[f"{size - 1} {name}"].at if size else 0

    def add(self, name: str, point: P, limit: int) -> None:
        size, points = self._sizes.get(name, 0), [point]
        if size >= limit:
            points = [*self.read(name), point]
            points = [points[end] for end in span_ends(np.array([each.at for each in points]), limit)]
            for position in range(len(points), size):
                self._points.drop(f"{position} {name}")
            size = 0
        for position, each in enumerate(points, size):
            self._points.put(f"{position} {name}", each)
        self._sizes.put(name, size + len(points))
