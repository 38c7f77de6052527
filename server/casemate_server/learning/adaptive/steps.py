"""The small updates that each outcome makes at once. Rehearsal later redoes them from the experiences.

Each kernel returns a log: what every cell held before a write, then the cell's row.
"""

import numpy as np

from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel, loop
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.cells import Hashes, Slots, create, find, locate, worth

# How many earlier decisions hear of an error at once.
TRACE = 8
# Replay: its step size and λ, how often it runs along a branch, and how far back it goes then and at the end.
_REPLAY_STEP = 0.4
_REPLAY_DECAY = 0.85
# An error says something of the situation, so the plans that were not chosen take this share of the step.
_SPILL = 0.4
_REPLAY_EVERY = 8
_REPLAY_AT_END = 256


@loop
def seek(experiences: Floats, size: int, after: int, number: float) -> int:
    """The row of a decision, looking back from just before `after`, or -1."""
    for back in range(1, size + 1 if number else 0):
        if experiences[(after - back) % size, at.NUMBER] == number:
            return (after - back) % size
    return -1


@loop
def _before(experiences: Floats, size: int, row: int) -> int:
    earlier = seek(experiences, size, row, experiences[row, at.PREVIOUS])
    return earlier if earlier >= 0 and experiences[earlier, at.NEXT] == experiences[row, at.NUMBER] else -1


@loop
def _log(cells: Floats, slots: Slots, log: Floats, logged: int) -> int:
    for slot in slots:
        if slot >= 0:
            for column in range(at.CELL):
                log[logged, column] = cells[slot, column]
            log[logged, at.CELL] = slot
            logged += 1
    return logged


@loop
def _nudge(cells: Floats, slots: Slots, weights: Floats, goal: Floats, error: float) -> None:
    """Each layer takes a counted step on what the layers before it leave of the error."""
    for layer in range(at.LAYERS):
        edges = at.EDGES[layer], at.EDGES[layer + 1]
        if layer == at.NEARBY and goal[at.METHOD] == at.SMOOTH:
            continue
        taken = 0.0
        for place in range(edges[0], edges[1]):
            if slots[place] >= 0:
                step = error * weights[place] / (cells[slots[place], at.COUNT] + goal[at.PRIOR + layer])
                cells[slots[place], at.SHIFT] += step
                taken += weights[place] * step
        error -= taken


@kernel
def _inherit(
    experience: Floats, index: Slots, cells: Floats, size: int, places: Hashes, weights: Floats
) -> int:
    """At the nearest situation, plans that have no cell start from what its neighbours say of them."""
    slots, nearest = np.empty(at.PLACES, np.int32), np.zeros(at.PLACES)
    nearest[1] = 1
    for rival in range(at.RIVALS):
        plan = int(experience[at.PLAN + rival])
        if plan < 0:
            break
        find(index, cells, places, weights, plan, slots)
        if slots[1] < 0:
            said, total = 0.0, 0.1 * weights[1]
            for place in range(2, at.EDGES[at.SAME]):
                if slots[place] >= 0:
                    said, total = (
                        said + weights[place] * cells[slots[place], at.SHIFT],
                        total + weights[place],
                    )
            size = create(index, cells, size, experience, plan, places, nearest, slots)
            cells[slots[1], at.SHIFT] = said / total
    return size


@kernel
def count(
    experience: Floats, goals: Floats, index: Slots, cells: Floats, size: int
) -> tuple[Floats, int, float]:
    """Counts a new experience at its TARGET. Also returns the new number of cells, and the certainty."""
    goal = goals[int(experience[at.GOAL])]
    places, weights, slots = (
        np.empty(at.PLACES, np.uint64),
        np.empty(at.PLACES),
        np.empty(at.PLACES, np.int32),
    )
    locate(experience, goal[at.METHOD], places, weights)
    start, base, trust = experience[at.START], experience[at.BASE], experience[at.TRUST]
    if experience[at.SHARED] and goal[at.METHOD] != at.REGRESSION:
        base = goal[at.HOPE]
    log = np.empty((at.PLACES, at.CELL + 1))
    plan = int(experience[at.PLAN])
    find(index, cells, places, weights, plan, slots)
    logged = _log(cells, slots, log, 0)
    if goal[at.METHOD] == at.SMOOTH and weights[1] and slots[1] < 0:
        size = _inherit(experience, index, cells, size, places, weights)
    size = create(index, cells, size, experience, plan, places, weights, slots)
    error = experience[at.TARGET] - start - base
    for place in range(at.PLACES):
        if slots[place] >= 0:
            cell, own = cells[slots[place]], place >= at.EDGES[at.PLAYER]
            error -= weights[place] * cell[at.SHIFT]
            cell[at.COUNT] += 1 - cell[at.COUNT] / at.PROFILE_MEMORY if own else weights[place]
    _nudge(cells, slots, weights, goal, error)
    return log[:logged], size, worth(cells, slots, weights, start, base, trust)[0]


@kernel
def credit(
    experiences: Floats,
    size: int,
    row: int,
    change: float,
    own: bool,
    goals: Floats,
    index: Slots,
    cells: Floats,
) -> tuple[Floats, Floats]:
    """Passes a change in one experience's return to those before it, and to itself if `own`.

    Also returns each of their cases with the change in its certainty.
    """
    places, weights, slots = (
        np.empty(at.PLACES, np.uint64),
        np.empty(at.PLACES),
        np.empty(at.PLACES, np.int32),
    )
    log, logged = np.empty((TRACE * at.PLACES, at.CELL + 1)), 0
    moves, moved, share = np.empty((TRACE, 2)), 0, 1.0
    for step in range(TRACE):
        if step or not own:
            row = _before(experiences, size, row)
            share *= experiences[row, at.DISCOUNT] * goals[int(experiences[row, at.GOAL]), at.DECAY]
            if row < 0 or share < 0.05:
                break
        experience = experiences[row]
        goal, trust = goals[int(experience[at.GOAL])], experience[at.TRUST]
        locate(experience, goal[at.METHOD], places, weights)
        find(index, cells, places, weights, int(experience[at.PLAN]), slots)
        logged = _log(cells, slots, log, logged)
        before = worth(cells, slots, weights, 0.0, 0.0, trust)[0]
        _nudge(cells, slots, weights, goal, share * change)
        moves[moved, 0] = experience[at.CASE]
        moves[moved, 1] = worth(cells, slots, weights, 0.0, 0.0, trust)[0] - before
        moved += 1
    return log[:logged], moves[:moved]


@kernel
def replay(
    experiences: Floats, size: int, row: int, goals: Floats, index: Slots, cells: Floats
) -> tuple[Floats, Floats]:
    """Temporal differences over nearby situations, backwards from a settled experience, by Peng's Q(λ).

    Also returns each case on the way with its new certainty.
    """
    length = 3 * _REPLAY_EVERY if experiences[row, at.DEPTH] % _REPLAY_EVERY == 0 else 1
    length = _REPLAY_AT_END if experiences[row, at.NEXT] < 0 else length
    places, weights, slots = (
        np.empty(at.PLACES, np.uint64),
        np.empty(at.PLACES),
        np.empty(at.PLACES, np.int32),
    )
    log, logged = np.empty((length * at.NEIGHBOURS * at.RIVALS, at.CELL + 1)), 0
    certainties, known, target = np.empty((length, 2)), 0, experiences[row, at.TARGET]
    if experiences[row, at.NEXT] == at.TRUNCATED:
        target = experiences[row, at.VALUE]
    for _ in range(length):
        experience = experiences[row]
        goal, best = goals[int(experience[at.GOAL])], experience[at.BEST]
        if goal[at.METHOD] == at.SMOOTH:
            locate(experience, goal[at.METHOD], places, weights)
            weights[at.EDGES[at.PLAYER] :], best, error = 0, -np.inf, 0.0
            for rival in range(at.RIVALS):
                if experience[at.PLAN + rival] < 0:
                    break
                find(index, cells, places, weights, int(experience[at.PLAN + rival]), slots)
                start, trust = experience[at.START + rival], experience[at.TRUST + rival]
                if rival == 0:
                    error = target - worth(cells, slots, weights, start, goal[at.HOPE], trust)[0]
                logged = _log(cells, slots, log, logged)
                for place in range(at.PLACES):
                    if slots[place] >= 0:
                        cells[slots[place], at.SHIFT] += (
                            _REPLAY_STEP * (_SPILL if rival else 1) * weights[place] * error
                        )
                value = worth(cells, slots, weights, start, goal[at.HOPE], trust)[0]
                if rival == 0:
                    certainties[known, 0], certainties[known, 1] = experience[at.CASE], value
                    known += 1
                best = max(best, value)
        row = _before(experiences, size, row)
        if row < 0:
            break
        onward = best + _REPLAY_DECAY * (target - best)
        target = experiences[row, at.REWARD] + experiences[row, at.DISCOUNT] * onward
    return log[:logged], certainties[:known]
