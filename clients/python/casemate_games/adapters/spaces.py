"""Gymnasium's spaces as features and plans."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from casemate import InvalidArgument
from casemate_games.adapters.game import MOST_FEATURES, MOST_PLANS, Features, Situation, View, number, symbol

# Environments often write "no bound" as the largest number of a type.
_UNBOUNDED = 1e9
_MOST_LISTED_SYMBOLS = 1000
_FIXED = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Text)

Path = tuple[Any, ...]


def actions_of(space: spaces.Space[Any]) -> list[Any]:
    """Every action. One of several parts is a plan for each combination."""
    if isinstance(space, spaces.Discrete):
        return [int(space.start) + each for (each,) in _combinations([range(int(space.n))])]
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return [np.array(each, space.dtype).reshape(space.shape) for each in _combinations(_values(space))]
    if isinstance(space, spaces.Tuple):
        return _combinations([actions_of(part) for part in space.spaces])
    if isinstance(space, spaces.Dict):
        parts = [actions_of(part) for part in space.values()]
        return [dict(zip(space.keys(), each, strict=True)) for each in _combinations(parts)]
    kind = "continuous" if isinstance(space, spaces.Box) else "not discrete"
    raise InvalidArgument(
        f"the game's actions are {kind}, {space}, and Casemate chooses among discrete plans. "
        "Gymnasium's DiscretizeAction wrapper makes a continuous game discrete"
    )


def _combinations(parts: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    if math.prod(map(len, parts)) > MOST_PLANS:
        raise InvalidArgument(f"the game has more actions than the {MOST_PLANS:,} plans of a case base")
    return list(itertools.product(*parts))


def _values(space: spaces.Space[Any]) -> list[range]:
    """For each entry of a discrete space, what it can be."""
    if isinstance(space, spaces.MultiDiscrete):
        return [range(first, first + n) for first, n in zip(space.start.flat, space.nvec.flat, strict=True)]
    if isinstance(space, spaces.Discrete):
        return [range(space.start, space.start + space.n)]
    return [range(2)] * math.prod(space.shape or ())


def parts_of(space: spaces.Space[Any], path: Path = ()) -> Iterator[tuple[Path, spaces.Space[Any]]]:
    """The arrays and scalars in an observation, each with the keys that lead to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            if key != "action_mask":
                yield from parts_of(part, (*path, key))
    elif isinstance(space, _FIXED):
        yield path, space
    else:
        raise InvalidArgument(f"the game's observations include {space}, which has no fixed features")


def check_size(space: spaces.Space[Any]) -> None:
    size = sum(math.prod(part.shape or ()) for _, part in parts_of(space))
    if size > MOST_FEATURES:
        raise InvalidArgument(
            f"the game's observations have {size:,} values, and a case base has at most {MOST_FEATURES:,} "
            "features. Choose a smaller kind of observation, or give GymGame a view of your own"
        )


def _entries(observation: Any, path: Path) -> list[Any]:
    for key in path:
        observation = observation[key]
    return list(np.ravel(observation).tolist())


def _declared(space: spaces.Space[Any], seen: list[list[Any]]) -> list[dict[str, Any]]:
    if isinstance(space, spaces.Text):
        return [{"type": "symbol"}]
    if isinstance(space, spaces.MultiBinary) or space.dtype == bool:
        return [{"type": "boolean"} for _ in _values(space)]
    if isinstance(space, spaces.Box):
        # Random play sees less than good play does, so an open end gets half as much again.
        least, most = np.min(seen, axis=0), np.max(seen, axis=0)
        low, high, margin = space.low.ravel(), space.high.ravel(), (most - least) / 4
        low = np.where(low > -_UNBOUNDED, low, least - margin)
        high = np.where(high < _UNBOUNDED, high, most + margin)
        return [number(float(f"{a:.4g}"), float(f"{b:.4g}")) for a, b in zip(low, high, strict=True)]
    return [symbol(of) if len(of) <= _MOST_LISTED_SYMBOLS else {"type": "symbol"} for of in _values(space)]


def view_of(space: spaces.Space[Any], samples: Sequence[Any]) -> View:
    """A feature for each entry. `samples` are observations, which give an unbounded number its range."""
    features: Features = {}
    names: dict[Path, list[str]] = {}
    for path, part in parts_of(space):
        stem = path if path and isinstance(path[0], str) else ("x", *path)
        names[path] = ["_".join(map(str, (*stem, *index))) for index in np.ndindex(part.shape or ())]
        declared = _declared(part, [_entries(sample, path) for sample in samples])
        features.update(zip(names[path], declared, strict=True))

    def see(observation: Any) -> Situation:
        return {
            name: value
            for path, named in names.items()
            for name, value in zip(named, _entries(observation, path), strict=True)
        }

    return View(features, see)
