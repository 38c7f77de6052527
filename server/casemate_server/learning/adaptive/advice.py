"""Cases that came from elsewhere, as the starting point that play corrects.

They are the seeded cases and those that another reviser has taught. Their certainties are read as
`nearest` reads them, from a copy, since the cases themselves go on to show what has been learned.
"""

import numpy as np

from casemate_server.casebase.cases import GOAL, PLAYED, ROW, SEEDED, VISITS
from casemate_server.casebase.features import Floats
from casemate_server.kernels import loop
from casemate_server.learning.adaptive.appraisal import DOUBT, START, TRUST
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.retrieval.estimators import Query, least_similarity, read_case
from casemate_server.retrieval.scan import Ints, Numbers
from casemate_server.retrieval.similarity import Neighbours

# A plan whose nearest seeded case is this much less similar than another plan's is not recommended.
_UNLIKE = 0.1
# The distance at which a case's visits count for 1/e of themselves.
_REACH = 0.05


def advise(memory: Memory, query: Query, found: Neighbours, out: Floats) -> None:
    """Fills in START, TRUST and DOUBT of an appraisal, from a search with `Memory.advising`."""
    case_base = query.case_base
    _read(
        out,
        query.candidates,
        found.cases,
        found.similarity,
        len(query.goal.plan_ids),
        memory.advice.data,
        case_base.places.data,
        least_similarity(case_base.settings.retain_below),
        case_base.settings.initial_certainty,
    )


@loop
def _read(
    out: Floats,
    candidates: Ints,
    cases: Ints,
    similarities: Floats,
    plans: int,
    advice: Floats,
    places: Numbers,
    alike: float,
    initial: float,
) -> None:
    if len(cases) == plans:
        out[START] = initial
        return
    # The advisers' situation that stands in for this one, if any.
    row, highest, closest = -1, alike, 0.0
    for group in range(plans, len(cases)):
        case, similarity = cases[group, 0], similarities[group, 0]
        if (
            case >= 0
            and similarity >= highest
            and (row < 0 or similarity > highest or places[case, ROW] < row)
        ):
            row, highest = places[case, ROW], similarity
    for plan in candidates:
        closest = max(closest, similarities[plans + plan, 0])
    for position, plan in enumerate(candidates):
        case, similarity = cases[plans + plan, 0], similarities[plans + plan, 0]
        out[START, position], evidence = read_case(case, similarity, advice, places, row, initial)
        out[TRUST, position] = evidence * np.exp((similarity - 1) / _REACH) if evidence else 0.0
        out[DOUBT, position] = min((closest - similarity) / _UNLIKE, 1.0)


def adopt(memory: Memory, everything: bool) -> bool:
    """Copies the cases that have not been played here, or `everything`. True if the advice changed."""
    case_base, former = memory.case_base, memory.advice.rows
    learned, changed = case_base.learned.rows, False
    fresh = everything | (learned[:, PLAYED] == 0)
    advising = fresh & ((case_base.places.rows[:, SEEDED] != 0) | (learned[:, VISITS] > 0))
    # Zeros that are never written take no memory.
    advice, given = np.zeros((len(learned), 3)), advising & learned[:, :3].any(axis=1)
    advice[given] = learned[given, :3]
    for goal, table in zip(case_base.numbered_goals, memory.advisers, strict=True):
        played = table.rows[~fresh[table.rows[:, 0]], 0]
        advice[played], advising[played] = former[played], True
        members = goal.members.rows[advising[goal.members.rows[:, 0]]]
        if not np.array_equal(members, table.rows):
            table.replace(members)
            changed = True
    advice = advice[: np.flatnonzero(advising).max(initial=-1) + 1]
    if not np.array_equal(advice, former):
        memory.advice.replace(advice)
        changed = True
    return changed


def adopt_added(memory: Memory, first: int) -> None:
    """As `adopt`, for the seeded cases from `first` on. The journal gets only their own advice."""
    case_base, advice = memory.case_base, memory.advice
    advice.extend(first - advice.size, 0.0)
    advice.extend(case_base.learned.size - first, case_base.learned.rows[first:, :3])
    goals = case_base.places.rows[first:, GOAL]
    for goal in np.unique(goals).tolist():
        added, table = first + np.flatnonzero(goals == goal), memory.advisers[goal]
        table.replace(np.concatenate([table.rows, added[:, None]], dtype=np.int32))
