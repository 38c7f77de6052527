"""Cells: finding those that bear on a decision, and reading a plan's value from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel, loop
from casemate_server.learning.adaptive import layout as at

Slots = NDArray[np.int32]
Hashes = NDArray[np.uint64]

# The distance at which a neighbour's weight falls to 1/e. Temporal differences need a sharp picture.
_SHARP = 0.04
_BROAD = 0.12


@loop
def mix(bits: Any, more: Any) -> Any:
    """Hashes one more whole number into `bits`, by SplitMix64."""
    bits = (np.uint64(bits) + np.uint64(more) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@loop
def key_of(place: Any, plan: int) -> float:
    """Short enough for a float to hold."""
    return float(mix(place, np.uint64(plan)) >> np.uint64(11))


@loop
def situation_hash(point: Floats, heeded: Floats) -> float:
    bits, exact = np.uint64(0), point.view(np.uint64)
    for column in range(len(point)):
        if heeded[column] and point[column] == point[column]:
            bits = mix(mix(bits, np.uint64(column)), exact[column])
    return key_of(bits, 0)


@kernel
def new_places() -> tuple[Hashes, Floats, Slots]:
    """Room for what `locate` and `find` fill in."""
    return np.empty(at.PLACES, np.uint64), np.empty(at.PLACES), np.empty(at.PLACES, np.int32)


@loop
def locate(experience: Floats, method: float, places: Hashes, weights: Floats) -> None:
    """Fills in a decision's places, and the weight of each: 0 for a place that does not bear on it."""
    weights[:] = 0
    goal = mix(np.uint64(0), np.uint64(experience[at.GOAL]))
    if experience[at.SHARED]:
        places[0], weights[0] = goal, method == at.REGRESSION
        same = at.EDGES[at.SAME]
        places[same] = mix(mix(goal, np.uint64(at.SAME)), np.uint64(experience[at.SITUATION]))
        weights[same] = method != at.SMOOTH
        total, nearby = 0.0, mix(goal, np.uint64(at.NEARBY))
        for rank in range(at.NEIGHBOURS if method != at.EXACT else 0):
            apart = experience[at.APART + rank]
            weight = np.exp(-((apart / _SHARP) ** 2) if method == at.SMOOTH else -apart / _BROAD)
            if experience[at.NEAR + rank] >= 0 and weight > 0.02:
                places[1 + rank] = mix(nearby, np.uint64(experience[at.NEAR + rank]))
                weights[1 + rank] = weight
                total += weight
        # Neighbours that are all far away have less than a full say.
        for rank in range(at.NEIGHBOURS):
            weights[1 + rank] /= max(total, 0.5 if method == at.SMOOTH else 1.0)
    if experience[at.OWNER]:
        player = at.EDGES[at.PLAYER]
        places[player] = mix(mix(goal, np.uint64(at.PLAYER)), np.uint64(experience[at.OWNER]))
        places[player + 1] = mix(places[player], np.uint64(experience[at.OWN_SITUATION]))
        weights[player] = weights[player + 1] = 1.0


@loop
def probe(index: Slots, cells: Floats, key: float) -> int:
    """Where in the open-addressed index a key's row is, or would go."""
    mask = len(index) - 1
    position = int(key) & mask
    while index[position] >= 0 and cells[index[position], at.KEY] != key:
        position = (position + 1) & mask
    return position


@loop
def fill_index(index: Slots, cells: Floats) -> None:
    for row in range(len(cells)):
        index[probe(index, cells, cells[row, at.KEY])] = row


@loop
def find(index: Slots, cells: Floats, places: Hashes, weights: Floats, plan: int, slots: Slots) -> None:
    """Fills in the row of a plan's cell in each place, or -1."""
    for place in range(at.PLACES):
        slots[place] = index[probe(index, cells, key_of(places[place], plan))] if weights[place] else -1


@loop
def create(
    index: Slots,
    cells: Floats,
    size: int,
    experience: Floats,
    plan: int,
    places: Hashes,
    weights: Floats,
    slots: Slots,
) -> int:
    """Like `find`, but adds the cells that are missing. Returns the new size."""
    find(index, cells, places, weights, plan, slots)
    for layer in range(at.LAYERS):
        for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
            if weights[place] and slots[place] < 0:
                key = key_of(places[place], plan)
                cells[size] = 0
                cells[size, at.KEY], cells[size, at.CELL_LAYER] = key, layer
                cells[size, at.CELL_OWNER] = experience[at.OWNER] if layer >= at.PLAYER else 0
                cells[size, at.CELL_CASE], cells[size, at.CELL_PLAN] = experience[at.CASE], plan
                index[probe(index, cells, key)] = slots[place] = size
                size += 1
    return size


@loop
def worth(
    cells: Floats, slots: Slots, weights: Floats, start: float, base: float, trust: float
) -> tuple[float, float, float]:
    """A plan's value for everyone, the profile's correction to it, and the share of it that is advice."""
    learned, own, advised = base, 0.0, 0.0
    # Whether a cell exists is past predicting, so a missing one is read as the first, and counts for nothing.
    for place in range(at.EDGES[at.PLAYER] if len(cells) else 0):
        shift = cells[np.uint32(max(slots[place], 0)), at.SHIFT]
        learned += weights[place] * (shift if slots[place] >= 0 else 0.0)
    for place in range(at.EDGES[at.PLAYER], at.PLACES):
        if slots[place] >= 0:
            own += cells[slots[place], at.SHIFT]
    if trust:
        nearby, same = 0.0, slots[at.EDGES[at.SAME]]
        for place in range(at.EDGES[at.NEARBY], at.EDGES[at.SAME]):
            if slots[place] >= 0:
                nearby += weights[place] * cells[slots[place], at.COUNT]
        advised = trust / (trust + max(nearby, cells[same, at.COUNT] if same >= 0 else 0.0) + 1)
    return start + (1 - advised) * learned, own, advised


@loop
def stage_effect(goal: Floats, depth: float) -> float:
    effect: float = goal[at.STAGE + int(min(max(depth, 1), at.STAGES)) - 1]
    return effect
