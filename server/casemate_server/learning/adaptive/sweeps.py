"""Dynamic programming over the remembered experiences, newest first, on a copy of their cells."""

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.cells import Slots, create, find, locate, new_places, worth
from casemate_server.retrieval.scan import Ints


@kernel
def gather(
    experiences: Floats, order: Ints, rivals: int, goals: Floats, index: Slots, cells: Floats, size: int
) -> tuple[Slots, Floats, Ints, int]:
    """Each experience's cells by rival and place, numbered afresh; their weights; and their rows.

    Last comes the number of cells that the chosen plans lack.
    """
    slots, weights = np.full((len(order), rivals, at.PLACES), -1, np.int32), np.empty((len(order), at.PLACES))
    places, renumbered = np.empty(at.PLACES, np.uint64), np.zeros(size, np.int32)
    rows, used, missing = np.empty(size, np.int64), 0, 0
    for position, row in enumerate(order):
        experience = experiences[row]
        locate(experience, goals[int(experience[at.GOAL]), at.METHOD], places, weights[position])
        for rival in range(rivals):
            if experience[at.PLAN + rival] < 0:
                break
            found = slots[position, rival]
            find(index, cells, places, weights[position], int(experience[at.PLAN + rival]), found)
            for place in range(at.PLACES):
                slot = found[place]
                if slot >= 0:
                    if not renumbered[slot]:
                        rows[used] = slot
                        renumbered[slot] = used = used + 1
                    found[place] = renumbered[slot] - 1
                elif rival == 0 and weights[position, place]:
                    missing += 1
    return slots, weights, rows[:used], missing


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
def recount(cells: Floats, slots: Slots, weights: Floats, faded: Floats, smooth: NDArray[np.bool_]) -> Floats:
    """Counts each cell's experiences again. Returns how much each experience teaches in each place."""
    counts, teaches = np.zeros(len(cells)), np.zeros((len(slots), at.PLACES))
    for position in range(len(slots)):
        for place in range(at.EDGES[at.PLAYER] if smooth[position] else 1, at.PLACES):
            slot = slots[position, 0, place]
            if slot >= 0:
                weight = weights[position, place] * faded[position]
                if place >= at.EDGES[at.PLAYER]:
                    weight *= 1 - counts[slot] / at.PROFILE_MEMORY
                teaches[position, place] = weight
                counts[slot] += weight
    for slot in range(len(cells)):
        cell = cells[slot]
        if counts[slot] and cell[at.CELL_OWNER]:
            # A profile keeps what it learned from experiences that have since made way for others.
            past = max(cell[at.COUNT] - counts[slot], 0.0)
            if past > cell[at.PAST] + 1e-9:
                cell[at.PAST_SHIFT] += (cell[at.SHIFT] - cell[at.PAST_SHIFT]) * (1 - cell[at.PAST] / past)
            cell[at.PAST], cell[at.COUNT] = past, past + counts[slot]
        elif counts[slot]:
            cell[at.COUNT] = counts[slot]
    return teaches


# The rows of what `sweep` reports, which has a column for each experience: the chosen plan's value for
# everyone, its one-step error, its plain discounted return, and what the layers before each layer miss.
COMMON, ERROR, RETURN, MISSED = range(4)


@kernel
def sweep(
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
    fixed: int,
    passes: int,
) -> Floats:
    """Fits the cells to `targets` for `fixed` passes, then to targets that it backs up as it goes.

    A target is a λ-return that adds back what later decisions lost by exploring. Each cell is the
    shrunken mean of what its experiences say, so one that is seen again replaces its own former say.
    """
    report = np.zeros((MISSED + at.LAYERS, len(order)))
    best, onward = np.zeros(len(order)), np.zeros(len(order))
    says = np.zeros((len(order), at.PLACES))
    for position in range(len(order)):
        goal = goals[int(experiences[order[position], at.GOAL])]
        for layer in range(1, at.LAYERS):
            for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
                if teaches[position, place]:
                    cell = cells[slots[position, 0, place]]
                    total = cell[at.SHIFT] * (cell[at.COUNT] + goal[at.PRIOR + layer])
                    lent = max(cell[at.COUNT] - cell[at.PAST], 1e-12)
                    says[position, place] = (total - cell[at.PAST] * cell[at.PAST_SHIFT]) / lent
    for turn in range(fixed + passes):
        for position in range(len(order)):
            experience, successor = experiences[order[position]], successors[position]
            goal, reward, discount = (
                goals[int(experience[at.GOAL])],
                experience[at.REWARD],
                experience[at.DISCOUNT],
            )
            chosen, shares = slots[position, 0], weights[position]
            report[RETURN, position] = reward + (
                discount * report[RETURN, successor] if successor >= 0 else 0
            )
            step = reward + (discount * best[successor] if successor >= 0 else 0)
            if turn >= fixed and successor >= at.ENDED:
                later = discount * goal[at.DECAY] * onward[successor] if successor >= 0 else 0
                targets[position] = min(max(step + later, -bound), bound)
            missed = targets[position] - experience[at.START] - bases[position, 0]
            for layer in range(1, at.LAYERS if missed == missed else 0):
                report[MISSED + layer, position] = left = missed
                for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
                    if chosen[place] >= 0:
                        left -= shares[place] * cells[chosen[place], at.SHIFT]
                for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
                    slot = chosen[place]
                    if teaches[position, place]:
                        say, weight = (
                            left + cells[slot, at.SHIFT],
                            cells[slot, at.COUNT] + goal[at.PRIOR + layer],
                        )
                        cells[slot, at.SHIFT] += (
                            teaches[position, place] * (say - says[position, place]) / weight
                        )
                        says[position, place] = say
                    if slot >= 0:
                        missed -= shares[place] * cells[slot, at.SHIFT]
            best[position] = -np.inf
            for rival in range(slots.shape[1] if turn >= fixed else 0):
                if experience[at.PLAN + rival] < 0:
                    break
                start, trust = experience[at.START + rival], experience[at.TRUST + rival]
                common, own, _ = worth(
                    cells, slots[position, rival], shares, start, bases[position, rival], trust
                )
                best[position] = max(best[position], common + own)
                if rival == 0:
                    report[COMMON, position] = common
                    if successor >= at.ENDED:
                        onward[position] = targets[position] - common - own
                        report[ERROR, position] = step - common - own
    return report
