"""The small updates that each outcome makes at once. Rehearsal later redoes them from the experiences."""

import numpy as np

from casemate_server.casebase.cases import CERTAINTY, Revised
from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel, loop
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.cells import (
    Hashes,
    Slots,
    create,
    find,
    locate,
    new_places,
    stage_effect,
    worth,
)
from casemate_server.limits import EXPERIENCES
from casemate_server.state.write_log import add, close, new_log, write

# How many earlier decisions hear of an error at once.
TRACE = 8
# Replay: its step size and λ, how often it runs along a branch, and how far back it goes then and at the end.
_REPLAY_STEP = 0.4
_REPLAY_DECAY = 0.85
# An error says something of the situation, so the plans that were not chosen take this share of the step.
_SPILL = 0.4
_REPLAY_EVERY = 8
_REPLAY_AT_END = 256
# The most writes of one update without its replay, and of each step of a replay.
_WRITES = (TRACE + 2) * (at.PLACES + 2) + 16
_REPLAY_WRITES = at.NEIGHBOURS * at.RIVALS + 2

# The learner's tables: goals, totals, the index of the cells, the cells, and what the cases have learned.
Tables = tuple[Floats, Floats, Slots, Floats, Floats]
# Room for a decision's places, their weights and one plan's cells there.
Places = tuple[Hashes, Floats, Slots]


@loop
def _seek(ring: Floats, after: int, number: float) -> int:
    """The row of a decision, looking back from just before `after`, or -1."""
    row = after
    for _ in range(len(ring) if number else 0):
        row = row - 1 if 0 < row <= len(ring) else len(ring) - 1
        if ring[row, at.NUMBER] == number:
            return row
    return -1


@loop
def _before(ring: Floats, row: int) -> int:
    """The row of the experience that led to this one, or -1."""
    earlier, previous = int(ring[row, at.PREVIOUS_ROW]), ring[row, at.PREVIOUS]
    if not (0 <= earlier < len(ring) and ring[earlier, at.NUMBER] == previous):
        earlier = _seek(ring, row, previous)
    return earlier if earlier >= 0 and ring[earlier, at.NEXT] == ring[row, at.NUMBER] else -1


@loop
def _set_certainty(log: Floats, tables: Tables, case: int, certainty: float) -> None:
    _, totals, _, _, learned = tables
    add(log, at.TOTALS, totals, 0, at.MOVED, abs(certainty - learned[case, CERTAINTY]))
    write(log, at.CASES, learned, case, CERTAINTY, certainty)


@loop
def _nudge(log: Floats, cells: Floats, slots: Slots, weights: Floats, goal: Floats, error: float) -> None:
    """Each layer takes a counted step on what the layers before it leave of the error."""
    for layer in range(at.LAYERS):
        if layer == at.NEARBY and goal[at.METHOD] == at.SMOOTH:
            continue
        taken = 0.0
        for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
            if slots[place] >= 0:
                step = error * weights[place] / (cells[slots[place], at.COUNT] + goal[at.PRIOR + layer])
                add(log, at.CELLS, cells, slots[place], at.SHIFT, step)
                taken += weights[place] * step
        error -= taken


@kernel
def _inherit(experience: Floats, index: Slots, cells: Floats, size: int, room: Places) -> int:
    """At the nearest situation, plans that have no cell start from what its neighbours say of them."""
    (places, weights, slots), nearest = room, np.zeros(at.PLACES)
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
                    said += weights[place] * cells[slots[place], at.SHIFT]
                    total += weights[place]
            size = create(index, cells, size, experience, plan, places, nearest, slots)
            cells[slots[1], at.SHIFT] = said / total
    return size


@kernel
def _count(log: Floats, experience: Floats, tables: Tables, size: int, room: Places) -> int:
    """Counts a new experience at its TARGET. Returns the new number of cells."""
    (goals, _, index, cells, _), (places, weights, slots) = tables, room
    goal, plan = goals[int(experience[at.GOAL])], int(experience[at.PLAN])
    locate(experience, goal[at.METHOD], places, weights)
    start, base, trust = experience[at.START], experience[at.BASE], experience[at.TRUST]
    if experience[at.SHARED] and goal[at.METHOD] != at.REGRESSION:
        base = goal[at.HOPE]
    if goal[at.METHOD] == at.SMOOTH and weights[1]:
        find(index, cells, places, weights, plan, slots)
        if slots[1] < 0:
            size = _inherit(experience, index, cells, size, room)
    size = create(index, cells, size, experience, plan, places, weights, slots)
    error = experience[at.TARGET] - start - base
    for place, slot in enumerate(slots):
        if slot >= 0:
            error -= weights[place] * cells[slot, at.SHIFT]
            own = place >= at.EDGES[at.PLAYER]
            counted = 1 - cells[slot, at.COUNT] / at.CELL_MEMORY if own else weights[place]
            add(log, at.CELLS, cells, slot, at.COUNT, counted)
    _nudge(log, cells, slots, weights, goal, error)
    if experience[at.SHARED]:
        _set_certainty(
            log, tables, int(experience[at.CASE]), worth(cells, slots, weights, start, base, trust)[0]
        )
    return size


@loop
def _credit(
    log: Floats, ring: Floats, row: int, change: float, own: bool, tables: Tables, room: Places
) -> None:
    """Passes a change in one experience's return to those before it, and to itself if `own`."""
    (goals, _, index, cells, learned), (places, weights, slots), share = tables, room, 1.0
    for step in range(TRACE):
        if step or not own:
            row = _before(ring, row)
            share *= ring[row, at.DISCOUNT] * goals[int(ring[row, at.GOAL]), at.DECAY]
            if row < 0 or share < 0.05:
                break
        experience = ring[row]
        goal, trust, case = goals[int(experience[at.GOAL])], experience[at.TRUST], int(experience[at.CASE])
        locate(experience, goal[at.METHOD], places, weights)
        find(index, cells, places, weights, int(experience[at.PLAN]), slots)
        before = worth(cells, slots, weights, 0.0, 0.0, trust)[0]
        _nudge(log, cells, slots, weights, goal, share * change)
        move = worth(cells, slots, weights, 0.0, 0.0, trust)[0] - before
        _set_certainty(log, tables, case, learned[case, CERTAINTY] + move)


@loop
def _replay(log: Floats, ring: Floats, row: int, length: int, tables: Tables, room: Places) -> None:
    """Temporal differences over nearby situations, backwards from a settled experience, by Peng's Q(λ)."""
    (goals, _, index, cells, _), (places, weights, slots) = tables, room
    target = ring[row, at.VALUE if ring[row, at.NEXT] == at.TRUNCATED else at.TARGET]
    for _ in range(length):
        experience = ring[row]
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
                step = _REPLAY_STEP * (_SPILL if rival else 1)
                for place, slot in enumerate(slots):
                    if slot >= 0:
                        add(log, at.CELLS, cells, slot, at.SHIFT, step * weights[place] * error)
                value = worth(cells, slots, weights, start, goal[at.HOPE], trust)[0]
                if rival == 0:
                    _set_certainty(log, tables, int(experience[at.CASE]), value)
                best = max(best, value)
        row = _before(ring, row)
        if row < 0:
            break
        onward = best + _REPLAY_DECAY * (target - best)
        target = ring[row, at.REWARD] + ring[row, at.DISCOUNT] * onward


@kernel
def record(
    rows: Floats,
    size: int,
    row: int,
    recycled: bool,
    note: Floats,
    facts: tuple[int, int, int, float, float, float],
    cell_count: int,
    tables: Tables,
) -> tuple[tuple[Floats, Revised], int]:
    """Makes a decision that ran the experience in `row`, and learns from it.

    Returns the log with the certainties that changed, and the new number of cells.
    """
    number, previous, case, reward, usual_reward, discount = facts
    ring, log, room, goals, totals = rows[:size], new_log(_WRITES), new_places(), tables[0], tables[1]
    experience = ring[row]
    if recycled:
        add(log, at.GOALS, goals, int(experience[at.GOAL]), at.KEPT, -1.0)
    for column in range(at.NOTED):
        experience[column] = note[column]
    experience[at.NUMBER], experience[at.CASE], experience[at.WEIGHT] = number, case, 1
    experience[at.REWARD], experience[at.DISCOUNT], experience[at.NEXT] = reward, discount, at.WAITING
    # Until its successor is known, the decision is taken to lead where it usually does.
    surprise = reward - usual_reward
    experience[at.TARGET] = note[at.VALUE] + surprise
    experience[at.PREVIOUS], experience[at.PREVIOUS_ROW] = previous, -1
    experience[at.PREVIOUS_ROW] = earlier = _before(ring, row)
    experience[at.ROOT] = ring[earlier, at.ROOT] if earlier >= 0 else number
    experience[at.DEPTH] = ring[earlier, at.DEPTH] + 1 if earlier >= 0 else 1
    cell_count = _count(log, experience, tables, cell_count, room)
    if surprise and earlier >= 0:
        _credit(log, ring, row, surprise, False, tables, room)
    write(log, at.TOTALS, totals, 0, at.CURSOR if note[at.SHARED] else at.OWN_CURSOR, row + 1.0)
    if note[at.SHARED]:
        add(log, at.GOALS, goals, int(note[at.GOAL]), at.KEPT, 1.0)
        add(log, at.GOALS, goals, int(note[at.GOAL]), at.FRESH, 1.0)
        write(log, at.TOTALS, totals, 0, at.WEIGHED, min(totals[0, at.WEIGHED] + 1, EXPERIENCES))
        add(log, at.TOTALS, totals, 0, at.UNSWEPT, 1.0)
        add(log, at.TOTALS, totals, 0, at.UNFITTED, 1.0)
    return close(log, at.CASES, tables[4]), cell_count


@kernel
def settle(
    rows: Floats, size: int, shared: bool, facts: tuple[int, int, int, float, float], tables: Tables
) -> tuple[Floats, Revised]:
    """Tells a decision's experience what came after it. Returns the log, and the certainties that changed."""
    number, following, next_goal, reward, onward = facts
    ring, goals, totals = rows[:size], tables[0], tables[1]
    row = _seek(ring, int(totals[0, at.CURSOR if shared else at.OWN_CURSOR]), float(number))
    replayed = 0
    if row >= 0 and shared and goals[int(ring[row, at.GOAL]), at.METHOD] == at.SMOOTH:
        replayed = 3 * _REPLAY_EVERY if ring[row, at.DEPTH] % _REPLAY_EVERY == 0 else 1
        replayed = _REPLAY_AT_END if following < 0 else replayed
    log, room = new_log(_WRITES + replayed * _REPLAY_WRITES), new_places()
    if row >= 0:
        former, value, depth = ring[row, at.TARGET], ring[row, at.VALUE], ring[row, at.DEPTH]
        if shared and next_goal >= 0:
            onward += stage_effect(goals[next_goal], depth + 1)
        # Values leave the stage out, so the return must too.
        target = reward + ring[row, at.DISCOUNT] * onward
        target -= stage_effect(goals[int(ring[row, at.GOAL])], depth) if shared else 0.0
        if following == at.TRUNCATED:
            # No rehearsal will come to put a profile's guess right, so it is taken back.
            target = (former if shared else value) + reward - ring[row, at.REWARD]
        for column, fact in ((at.REWARD, reward), (at.NEXT, float(following)), (at.TARGET, target)):
            write(log, at.SHARED_RING if shared else at.OWN_RING, ring, row, column, fact)
        if target != former:
            _credit(log, ring, row, target - former, True, tables, room)
        if replayed:
            _replay(log, ring, row, replayed, tables, room)
        elif shared and totals[0, at.SURPRISE]:
            alarm = totals[0, at.ALARM] + (value - target) / totals[0, at.SURPRISE] - 0.5
            write(log, at.TOTALS, totals, 0, at.ALARM, max(alarm, 0.0))
    return close(log, at.CASES, tables[4])
