"""Dynamic programming over the remembered experiences, newest first, on a copy of their cells."""

import numpy as np

from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel, loop
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.cells import (
    Hashes,
    Slots,
    create,
    key_of,
    locate,
    new_places,
    probe,
    worth,
)
from casemate_server.retrieval.scan import Ints
from casemate_server.state.write_log import entries, new_log, write

# In `gather`'s notes of recent places, a cell that has not been looked for.
_UNSOUGHT = -2


@kernel
def gather(
    experiences: Floats, order: Ints, rivals: int, goals: Floats, index: Slots, cells: Floats, size: int
) -> tuple[Slots, Floats, Ints, int]:
    """Each experience's cells by rival and place, numbered afresh; their weights; and their rows.

    Last comes the number of cells that the chosen plans lack.
    """
    slots, weights = np.full((len(order), rivals, at.PLACES), -1, np.int32), np.empty((len(order), at.PLACES))
    rows, notes = np.empty(size, np.int64), 1 << int(np.log2(2 * len(order)))
    room = new_places()[0], np.zeros(size, np.int32), np.zeros(notes, np.uint64)
    used, missing = _gather(
        experiences,
        order,
        goals,
        index,
        cells,
        slots,
        weights,
        rows,
        room,
        np.empty((notes, at.RIVALS), np.int32),
    )
    return slots, weights, rows[:used], missing


@loop
def _gather(
    experiences: Floats,
    order: Ints,
    goals: Floats,
    index: Slots,
    cells: Floats,
    slots: Slots,
    weights: Floats,
    rows: Ints,
    room: tuple[Hashes, Slots, Hashes],
    noted: Slots,
) -> tuple[int, int]:
    """Experiences share most of their places, so the first plans' cells in recent ones are `noted`."""
    (places, renumbered, recent), used, missing = room, 0, 0
    for position, row in enumerate(order):
        experience = experiences[row]
        locate(experience, goals[int(experience[at.GOAL]), at.METHOD], places, weights[position])
        for place in range(at.PLACES):
            if not weights[position, place]:
                continue
            note = places[place] & np.uint64(len(recent) - 1)
            if recent[note] != places[place]:
                recent[note], noted[note] = places[place], _UNSOUGHT
            for rival in range(slots.shape[1]):
                plan = int(experience[at.PLAN + rival])
                if plan < 0:
                    break
                slot = noted[note, plan] if plan < at.RIVALS else _UNSOUGHT
                if slot == _UNSOUGHT:
                    slot = index[probe(index, cells, key_of(places[place], plan))]
                    if slot >= 0:
                        if not renumbered[slot]:
                            rows[used] = slot
                            renumbered[slot] = used = used + 1
                        slot = renumbered[slot] - 1
                    if plan < at.RIVALS:
                        noted[note, plan] = slot
                slots[position, rival, place] = slot
            missing += slots[position, 0, place] < 0
    return used, missing


@kernel
def create_all(
    experiences: Floats, order: Ints, goals: Floats, index: Slots, cells: Floats, size: int
) -> int:
    places, weights, slots = new_places()
    for row in order:
        locate(experiences[row], goals[int(experiences[row, at.GOAL]), at.METHOD], places, weights)
        size = create(
            index, cells, size, experiences[row], int(experiences[row, at.PLAN]), places, weights, slots
        )
    return size


@kernel
def recount(cells: Floats, slots: Slots, weights: Floats, faded: Floats, methods: Floats) -> Floats:
    """Counts each cell's experiences again. Returns how much each experience teaches in each place."""
    counts, teaches = np.zeros(len(cells)), np.zeros((len(slots), at.PLACES))
    lasting = np.zeros(len(cells), np.bool_)
    for position, method in enumerate(methods):
        for place in range(at.EDGES[at.PLAYER] if method == at.SMOOTH else 1, at.PLACES):
            slot = slots[position, 0, place]
            if slot >= 0:
                weight = weights[position, place] * faded[position]
                if place >= at.EDGES[at.PLAYER]:
                    weight *= 1 - counts[slot] / at.CELL_MEMORY
                teaches[position, place] = weight
                counts[slot] += weight
                lasting[slot] = method == at.EXACT or place >= at.EDGES[at.PLAYER]
    for slot, count in enumerate(counts):
        if count and lasting[slot]:
            # Where no trend knows better, a cell keeps what experiences taught that have since made way.
            past, former = max(min(cells[slot, at.COUNT], at.CELL_MEMORY) - count, 0.0), cells[slot, at.PAST]
            if past > former + 1e-9:
                moved = cells[slot, at.SHIFT] - cells[slot, at.PAST_SHIFT]
                cells[slot, at.PAST_SHIFT] += moved * (1 - former / past)
            cells[slot, at.PAST], cells[slot, at.COUNT] = past, past + count
        elif count:
            cells[slot, at.COUNT] = count
    return teaches


@kernel
def returns(experiences: Floats, order: Ints, successors: Ints) -> Floats:
    """Each experience's discounted rewards, as far as its successors are known."""
    found = np.empty(len(order))
    for position, row in enumerate(order):
        onward = found[successors[position]] if successors[position] >= 0 else 0.0
        found[position] = experiences[row, at.REWARD] + experiences[row, at.DISCOUNT] * onward
    return found


# The rows of what `sweep` reports, which has a column for each experience: the chosen plan's value for
# everyone, its one-step error, the best rival's value, how much better than its value the choice turned
# out, and what the layers before each layer miss.
COMMON, ERROR, BEST, ONWARD, MISSED = range(5)
REPORTED = MISSED + at.LAYERS


@loop
def recall(
    says: Floats,
    experiences: Floats,
    order: Ints,
    goals: Floats,
    cells: Floats,
    slots: Slots,
    teaches: Floats,
) -> None:
    """Fills in what each experience is taken to have said of each of its cells, so far."""
    for position, row in enumerate(order):
        goal = goals[int(experiences[row, at.GOAL])]
        for layer in range(1, at.LAYERS):
            for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
                if teaches[position, place]:
                    cell = cells[slots[position, 0, place]]
                    total = cell[at.SHIFT] * (cell[at.COUNT] + goal[at.PRIOR + layer])
                    lent = max(cell[at.COUNT] - cell[at.PAST], 1e-12)
                    says[position, place] = (total - cell[at.PAST] * cell[at.PAST_SHIFT]) / lent


@loop
def sweep(
    report: Floats,
    says: Floats,
    experiences: Floats,
    order: Ints,
    successors: Ints,
    goals: Floats,
    bases: Floats,
    cells: Floats,
    slots: Slots,
    weights: Floats,
    teaches: Floats,
    targets: Floats,
    bound: float,
    ceiling: float,
    backing_up: bool,
) -> None:
    """One pass that fits the cells to `targets`. If `backing_up`, it works those out as it goes.

    A target is a λ-return that adds back what later decisions lost by exploring. Each cell is the
    shrunken mean of what its experiences say, so one that is seen again replaces its own former say.
    No target is above `ceiling`, or counts on a later value that is.
    """
    for position, row in enumerate(order):
        experience, successor = experiences[row], successors[position]
        goal, reward, discount = (
            goals[int(experience[at.GOAL])],
            experience[at.REWARD],
            experience[at.DISCOUNT],
        )
        chosen, shares, step, later = slots[position, 0], weights[position], reward, 0.0
        if successor >= 0:
            step += discount * report[BEST, successor]
            later = discount * goal[at.DECAY] * report[ONWARD, successor]
        if backing_up and successor >= at.ENDED:
            targets[position] = min(max(step + later, -bound), bound, ceiling)
        missed = targets[position] - experience[at.START] - bases[position, 0]
        missed -= cells[chosen[0], at.SHIFT] if chosen[0] >= 0 else 0.0
        for layer in range(1, at.LAYERS if missed == missed else 0):
            report[MISSED + layer, position] = left = missed
            for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
                if chosen[place] >= 0:
                    left -= shares[place] * cells[chosen[place], at.SHIFT]
            for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
                slot = chosen[place]
                if teaches[position, place]:
                    say, weight = left + cells[slot, at.SHIFT], cells[slot, at.COUNT] + goal[at.PRIOR + layer]
                    cells[slot, at.SHIFT] += teaches[position, place] * (say - says[position, place]) / weight
                    says[position, place] = say
                if slot >= 0:
                    missed -= shares[place] * cells[slot, at.SHIFT]
        best = -np.inf
        for rival in range(slots.shape[1] if backing_up else 0):
            if experience[at.PLAN + rival] < 0:
                break
            start, trust = experience[at.START + rival], experience[at.TRUST + rival]
            common, own, _ = worth(
                cells, slots[position, rival], shares, start, bases[position, rival], trust
            )
            best = max(best, common + own)
            if rival == 0:
                report[COMMON, position] = common
                if successor >= at.ENDED:
                    report[ONWARD, position] = targets[position] - min(common + own, ceiling)
                    report[ERROR, position] = step - common - own
        report[BEST, position] = min(best, ceiling)


@kernel
def write_back(copies: Floats, rows: Ints, cells: Floats, unseen: float) -> Floats:
    """Returns the log. A cell in which only the shift has moved, by no more than `unseen`, stays as it is."""
    log = new_log(4 * len(rows))
    for copy, row in enumerate(rows):
        changed = False
        for column in range(at.SHIFT, at.PAST_SHIFT + 1):
            least = max(1e-12 * abs(copies[copy, column]), unseen if column == at.SHIFT else 0.0)
            changed |= abs(copies[copy, column] - cells[row, column]) > least
        for column in range(at.SHIFT, at.PAST_SHIFT + 1 if changed else 0):
            write(log, at.CELLS, cells, row, column, copies[copy, column])
    return entries(log)
