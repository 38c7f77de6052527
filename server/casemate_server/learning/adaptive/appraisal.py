"""What each candidate is worth in one situation, and how much more it might be."""

import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import ROW
from casemate_server.casebase.features import Floats
from casemate_server.kernels import kernel, loop, summing
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.basis import evaluate
from casemate_server.learning.adaptive.cells import (
    Hashes,
    Slots,
    find,
    key_of,
    locate,
    new_places,
    probe,
    situation_hash,
    stage_effect,
    worth,
)
from casemate_server.retrieval.scan import Ints

# The rows of an appraisal, which has a column for each candidate. VALUE is sober. HOPED counts an
# untried plan at the goal's hope, and is what earlier decisions learn from.
# COMMON is VALUE without the profile's OWN part.
VALUE, EVIDENCE, UNCERTAINTY, OPTIMISM, SIMILARITY, COMMON = range(6)
HOPED, BASE, OWN, START, TRUST, DOUBT = range(6, 12)
ROWS = 12
# After about this many decisions for a goal, resemblance to seeded cases has stopped counting.
_ADVICE_LASTS = 200.0
# Where one try settles a question, trying is cheap, and the bonus of the corrections grows by this share.
_BOLDNESS = 1.5


@loop
def _add_neighbour(note: Floats, row: int, distance: float) -> None:
    for rank in range(at.NEIGHBOURS):
        if note[at.NEAR + rank] == row:
            return
    rank = at.NEIGHBOURS - 1
    while rank and note[at.APART + rank - 1] > distance:
        note[at.NEAR + rank], note[at.APART + rank] = note[at.NEAR + rank - 1], note[at.APART + rank - 1]
        rank -= 1
    note[at.NEAR + rank], note[at.APART + rank] = row, distance


@loop
def begin_note(
    note: Floats,
    out: Floats,
    point: Floats,
    kinds: Floats,
    candidates: Ints,
    cases: Ints,
    similarity: Floats,
    plans: int,
    places: NDArray[np.int32],
) -> None:
    """Notes the exact situation and the nearest stored ones, and fills in each candidate's SIMILARITY."""
    note[at.SHARED], note[at.SITUATION] = 1, situation_hash(point, kinds)
    note[at.NEAR : at.APART], note[at.APART : at.PLAN] = -1, 1
    for plan in range(plans):
        for rank in range(cases.shape[1]):
            if 1 - similarity[plan, rank] < note[at.PLAN - 1]:
                _add_neighbour(note, int(places[cases[plan, rank], ROW]), 1 - similarity[plan, rank])
    for position, plan in enumerate(candidates):
        out[SIMILARITY, position] = similarity[plan, 0]


@summing
def _dot(ones: Floats, others: Floats) -> float:
    total = 0.0
    for position in range(len(ones)):
        total += ones[position] * others[position]
    return total


@kernel
def _products(values: Floats) -> Floats:
    """Of each term with itself and the later ones, in the order of a fit's covariances."""
    products, start = np.empty(len(values) * (len(values) + 1) // 2), 0
    for one, value in enumerate(values):
        for offset in range(len(values) - one):
            products[np.uint32(start + offset)] = value * values[np.uint32(one + offset)]
        start += len(values) - one
    return products


@loop
def _determinism(goal: Floats, note: Floats) -> float:
    """From 0 to 1: how far play has shown that one situation and plan always give one result."""
    prior: float = goal[at.PRIOR + (at.PLAYER_SAME if note[at.OWNER] else at.SAME)]
    return max(0.0, 1 - prior) if goal[at.KEPT] >= 100 else 0.0


@loop
def _visits(index: Slots, cells: Floats, places: Hashes, weights: Floats, candidates: Ints) -> float:
    """How often the candidates have been played in this very situation."""
    visits, same = 0.0, at.EDGES[at.SAME]
    for plan in candidates[: len(candidates) if weights[same] else 0]:
        slot = index[probe(index, cells, key_of(places[same], plan))]
        visits += cells[slot, at.COUNT] if slot >= 0 else 0.0
    return visits


@kernel
def appraise(
    out: Floats,
    note: Floats,
    point: Floats,
    candidates: Ints,
    terms: Floats,
    blocks: Ints,
    fits: Floats,
    goals: Floats,
    totals: Floats,
    index: Slots,
    cells: Floats,
    reward_range: tuple[float, float],
    trend_bonus: float,
    local_bonus: float,
    recurring: float,
    with_errors: bool,
) -> None:
    """Completes an appraisal whose START, TRUST and DOUBT are filled in."""
    goal, (low, high) = goals[int(note[at.GOAL])], reward_range
    scale = totals[0, at.LARGEST] or max(-low, high)
    # Half of the highest reward so far, and at least the middle of the range.
    satisfying = max(totals[0, at.HIGHEST], low + high) / 2
    local_bonus *= 1 + _BOLDNESS * _determinism(goal, note)
    (places, weights, slots), values = new_places(), np.empty(len(terms))
    locate(note, goal[at.METHOD], places, weights)
    # What is learned of a situation pays as often as it comes back.
    shared_bonus = local_bonus * (
        1 + recurring * np.log1p(_visits(index, cells, places, weights, candidates))
    )
    evaluate(point, terms, values)
    products = _products(values[: len(values) * with_errors])
    regression = goal[at.METHOD] == at.REGRESSION
    for position, plan in enumerate(candidates):
        block = blocks[plan, 0] if plan < len(blocks) else 0
        base = goal[at.HOPE] * note[at.SHARED] + _dot(values, fits[block])
        find(index, cells, places, weights, plan, slots)
        start = out[START, position]
        shared, own, advised = worth(cells, slots, weights, start, base, out[TRUST, position])

        variance = max(_dot(products, fits[block, len(terms) :]), 0.0)
        bonus, played, local, untried = trend_bonus**2 * variance, 0.0, 0.0, 1.0
        for layer in range(at.LAYERS):
            prior, unknown, count, used = goal[at.PRIOR + layer], 1.0, 0.0, False
            for place in range(at.EDGES[layer], at.EDGES[layer + 1]):
                used |= weights[place] > 0
                if slots[place] >= 0:
                    seen = cells[slots[place], at.COUNT]
                    count += weights[place] * seen
                    unknown -= weights[place] * seen / (seen + prior)
            if layer == at.RECENT:
                played = count
                if count:
                    fitted = (cells[slots[0], at.PAST] + prior) / (count + prior)
                    variance, bonus = variance * fitted, bonus * fitted
            elif used:
                # A layer's own outcomes also settle what the layers before it left uncertain.
                kept, added = unknown * unknown, goal[at.SPREAD + layer] * max(unknown, 0.0)
                sigmas = shared_bonus if layer < at.PLAYER else local_bonus
                variance, bonus = variance * kept + added, bonus * kept + sigmas**2 * added
                local, untried = max(local, count), untried * (unknown if layer < at.PLAYER else 1.0)

        value = hoped = shared + own
        if not regression:
            value -= (1 - advised) * untried * (goal[at.HOPE] - goal[at.CAUTION]) * note[at.SHARED]
        elif not played:
            # What other plans have earned is a reason to try this one, and not yet to rely on it.
            value -= (1 - advised) * max(base, 0.0) / 2
        score = hoped
        if regression:
            # Each plan gets a hearing, as when it is new or rewritten, once there has been time for all.
            hearing = (
                max(0.0, 1 - max(local, played) / 1.5)
                * goal[at.KEPT]
                / (goal[at.KEPT] + 10 * len(candidates))
            )
            score += np.sqrt(bonus * (1 - advised)) + 2 * scale * hearing * (1 - advised)
        # A plan that no seeded case recommends here waits until the others fall short of satisfying.
        doubt = out[DOUBT, position] / (1 + local) / (1 + (goal[at.KEPT] / _ADVICE_LASTS) ** 4)
        score -= doubt * max(score - start - satisfying, 0.0)
        value -= 0.2 * scale * doubt if goal[at.KEPT] else 0.0
        out[VALUE, position], out[HOPED, position], out[BASE, position] = value, hoped, base
        out[OWN, position], out[COMMON, position] = own, value - own
        out[EVIDENCE, position] = max(local, played) + out[TRUST, position]
        out[UNCERTAINTY, position] = np.sqrt(variance * (1 - advised))
        out[OPTIMISM, position] = score - value


@loop
def complete_note(
    note: Floats, appraisal: Floats, candidates: Ints, chosen: int, new_row: int, private: bool
) -> None:
    """Notes the chosen plan, its strongest rivals, and the row that the situation is about to get, if any."""
    if new_row >= 0:
        _add_neighbour(note, new_row, 0.0)
    # Nothing reads it afterwards, so it serves to strike rivals off.
    hoped = appraisal[HOPED]
    note[at.VALUE], note[at.BEST], note[at.BASE] = hoped[chosen], -np.inf, appraisal[BASE, chosen]
    for each in hoped:
        note[at.BEST] = max(note[at.BEST], each)
    note[at.PLAN : at.START] = -1
    if private:
        # What all have taught becomes a fixed starting point.
        note[at.SHARED] = note[at.BASE] = 0
        note[at.PLAN], note[at.START] = candidates[chosen], hoped[chosen] - appraisal[OWN, chosen]
        return
    for rank in range(min(at.RIVALS, len(candidates))):
        note[at.PLAN + rank] = candidates[chosen]
        note[at.START + rank], note[at.TRUST + rank] = appraisal[START, chosen], appraisal[TRUST, chosen]
        hoped[chosen] = -np.inf
        for position in range(len(hoped)):
            if hoped[position] > hoped[chosen]:
                chosen = position


@kernel
def predict(
    bases: Floats,
    experiences: Floats,
    points: Floats,
    order: Ints,
    members: Ints,
    goal: Floats,
    terms: Floats,
    blocks: Ints,
    fits: Floats,
) -> None:
    """Fills in a trend's value for each rival of the experiences at some positions in `order`."""
    values = np.empty(len(terms))
    for position in members:
        row = order[position]
        evaluate(points[row], terms, values)
        staged = stage_effect(goal, experiences[row, at.DEPTH])
        for rival in range(bases.shape[1]):
            plan = int(experiences[row, at.PLAN + rival])
            bases[position, rival] = staged + _dot(
                values, fits[blocks[plan, 0] if 0 <= plan < len(blocks) else 0]
            )
