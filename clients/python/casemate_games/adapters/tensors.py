"""OpenSpiel's observation tensors as features.

A tensor spells one fact as many bits. Samples show which bits belong together.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_games.adapters.game import MOST_FEATURES, Situation, View, number

# A longer one-hot code is taken for a count, such as a score, and a shorter one for a category.
_MOST_CATEGORIES = 16


class _Group(NamedTuple):
    """Entries of the tensor that make one feature."""

    name: str
    places: NDArray[np.intp]
    kind: Literal["number", "count", "symbol"]

    def read(self, tensor: NDArray[Any]) -> float | str:
        values = tensor[self.places]
        if self.kind == "symbol":
            return "+".join(map(str, values.nonzero()[0].tolist())) or "none"
        return float(values.argmax() if self.kind == "count" else values[0])

    def declare(self, samples: NDArray[Any]) -> dict[str, Any]:
        if self.kind == "symbol":
            return {"type": "symbol"}
        if self.kind == "count":
            return number(0, len(self.places) - 1)
        seen = samples[:, self.places[0]]
        return number(min(seen.min(), 0), seen.max())


def _is_binary(values: NDArray[Any]) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _numbers(name: str, places: NDArray[np.intp]) -> Iterator[_Group]:
    for index in np.ndindex(places.shape):
        yield _Group("_".join(map(str, (name, *index))), places[index][None], "number")


def _row(name: str, places: NDArray[np.intp], samples: NDArray[Any]) -> Iterator[_Group]:
    seen = samples[:, places]
    bits = seen.sum(axis=1)
    if len(places) == 1 or not _is_binary(seen) or bits.max() > 1:
        yield from _numbers(name, places)
    else:
        yield _Group(name, places, "count" if bits.min() and len(places) > _MOST_CATEGORIES else "symbol")


def _board(name: str, places: NDArray[np.intp], samples: NDArray[Any]) -> Iterator[_Group]:
    """A cell is a symbol that lists the planes set there. A uniform plane, such as the turn, is a number."""
    pieces = []
    for plane, cells in enumerate(places):
        seen = samples[:, cells.ravel()]
        if seen.any() and (seen == seen[:, :1]).all():
            yield _Group(f"{name}_plane_{plane}", cells.ravel(), "number")
        elif _is_binary(seen):
            pieces.append(plane)
        else:
            yield from _numbers(f"{name}_plane_{plane}", cells)
    for index in np.ndindex(places.shape[1:]) if pieces else ():
        yield _Group("_".join(map(str, (name, *index))), places[(pieces, *index)], "symbol")


def view_of(shapes: Mapping[str, Sequence[int]], samples: NDArray[Any]) -> View:
    """For a flat tensor that holds parts of these names and shapes. `samples` has one tensor in each row."""
    groups: list[_Group] = []
    start = 0
    for name, shape in shapes.items():
        places = start + np.arange(np.prod(shape, dtype=int)).reshape(shape or (1,))
        start += places.size
        if places.ndim > 2:
            groups += _board(name, places, samples)
        elif places.ndim == 2:
            groups += [each for i, row in enumerate(places) for each in _row(f"{name}_{i}", row, samples)]
        else:
            groups += _row(name, places, samples)
    if len(groups) > MOST_FEATURES:
        spread = samples.var(axis=0)
        groups = sorted(groups, key=lambda group: -spread[group.places].sum())[:MOST_FEATURES]

    def see(tensor: NDArray[Any]) -> Situation:
        return {group.name: group.read(tensor) for group in groups}

    return View({group.name: group.declare(samples) for group in groups}, see)
