"""Series of points that are thinned as they age."""

from collections.abc import Callable
from itertools import groupby
from typing import Generic, TypeVar

from casemate_server.learning.decisions import Record
from casemate_server.state.state import Records, State


class Point(Record, frozen=True):
    # Counts up from 1 along its series.
    at: int


P = TypeVar("P", bound=Point)


def thinned(points: list[P], limit: int, merge: Callable[[list[P]], P]) -> list[P]:
    """Keeps the latest quarter of `limit` as it is, and spreads the rest evenly over half of it.

    The start stays as sharp as the middle, since that is where most is learned. Widths are powers
    of two, so a point that was merged before falls whole into one of the wider spans.
    """
    older, recent = points[: -(limit // 4)], points[-(limit // 4) :]
    width = 1 << ((older[-1].at - older[0].at) // (limit // 2)).bit_length()
    return [merge(list(span)) for _, span in groupby(older, lambda point: (point.at - 1) // width)] + recent


class Series(Generic[P]):
    """Any number of series, by name. Each point is a record, so that adding one journals little."""

    def __init__(self, state: State, name: str, kind: type[P], merge: Callable[[list[P]], P]) -> None:
        self._points: Records[P] = state.records(name, kind)
        self._sizes: Records[int] = state.records(f"{name} sizes", int)
        self._merge = merge

    def read(self, name: str) -> list[P]:
        return [self._points[f"{position} {name}"] for position in range(self._sizes.get(name, 0))]

    def latest(self, name: str) -> int:
        """Where the last point is, or 0."""
        size = self._sizes.get(name)
        return self._points[f"{size - 1} {name}"].at if size else 0

    def add(self, name: str, point: P, limit: int) -> None:
        size, points = self._sizes.get(name, 0), [point]
        if size >= limit:
            size, points = 0, thinned([*self.read(name), point], limit, self._merge)
            self.drop(name)
        for position, each in enumerate(points, size):
            self._points.put(f"{position} {name}", each)
        self._sizes.put(name, size + len(points))

    def drop(self, name: str) -> None:
        if name in self._sizes:
            for position in range(self._sizes.drop(name)):
                self._points.drop(f"{position} {name}")
