"""Adding, retiring and resetting cases while they are being played. Each runs inside one change."""

from collections.abc import Sequence

import numpy as np

from casemate.errors import AlreadyExists, InvalidArgument, NotFound
from casemate_server.casebase.cases import (
    CERTAINTY,
    EVIDENCE,
    IMMEDIATE,
    PLAN,
    PLAYED,
    ROW,
    SEEDED,
    VISITS,
)
from casemate_server.definition.case_list import CaseList
from casemate_server.names import quoted, unknown
from casemate_server.planner import seeds, sources
from casemate_server.planner.planner import Planner

# In the SEEDED column: seeded by a call, so that it stays though the file does not list it.
_BY_CALL = 2


def add(planner: Planner, checked: CaseList) -> tuple[list[str], int]:
    """The id that each seed's case has, and how many were new."""
    case_base = planner.case_base
    placed, first = seeds.place(case_base, checked, case_base.definition.features), case_base.learned.size
    in_use, ids, places = case_base.in_use(), case_base.ids.rows[:, 0], case_base.places.rows
    given, alike = set(placed.ids.tolist()), np.isin(places[:, ROW], placed.places[:, ROW])
    # The filter has every seeded id.
    suspects = (
        in_use if any(map(case_base.known_ids().may_have, given)) else np.flatnonzero(places[:, SEEDED] == 0)
    )
    alike[suspects] |= seeds.among(ids[suspects], given)
    near = in_use[alike[in_use]]
    id_at = dict(zip(map(tuple, places[near, :SEEDED].tolist()), ids[near].tolist(), strict=True))
    place_of = {name: place for place, name in id_at.items()}
    names, new = [], np.zeros(len(checked), bool)
    for position, place in enumerate(map(tuple, placed.places[:, :SEEDED].tolist())):
        name = placed.ids[position]
        if place_of.get(name, place) != place:
            raise AlreadyExists(f"case {quoted(name)} exists, with another plan or situation")
        if place not in id_at:
            id_at[place], place_of[name], new[position] = name, place, True
        names.append(id_at[place])
    seeds.add(case_base, placed.at(new))
    for name in seeds.retired(case_base.state).keys() & names:
        seeds.retired(case_base.state).drop(name)
    case_base.places.rows[first:, SEEDED] = _BY_CALL
    planner.learning.invalidate()
    return names, case_base.learned.size - first


def retire(planner: Planner, names: Sequence[str]) -> int:
    """Counts those that were in use."""
    case_base = planner.case_base
    ids, in_use = case_base.ids.rows[:, 0], case_base.in_use()
    named = seeds.among(ids, set(names))
    for name in sorted(set(names).difference(ids[named].tolist())):
        raise NotFound(unknown("case", name, ids[:10_000].tolist()))
    retired = in_use[named[in_use]].tolist()
    for case in retired:
        place = case_base.places.touch(case)
        place[PLAN] = ~place[PLAN]
        seeds.retired(case_base.state).put(ids[case], bool(place[SEEDED]))
    planner.learning.invalidate()
    return len(retired)


def reset(planner: Planner, plan_id: str) -> int:
    """Counts the cases that the plan had."""
    case_base, plans = planner.case_base, planner.case_base.definition.plans
    if plan_id not in plans:
        raise InvalidArgument(f"plan_id: {unknown('plan', plan_id, plans)}")
    goal = case_base.goals[plans[plan_id].goal]
    slot, live = goal.slot_of[plan_id], case_base.live(goal)
    cases = live[case_base.places.data[live, PLAN] == slot]
    case_base.learned.touch_all(cases.tolist())
    learned = case_base.learned.data
    # A case that came with visits counts as played, or the next edit would bring them back.
    learned[cases, PLAYED] = learned[cases, VISITS] > learned[cases, PLAYED]
    learned[cases[:, None], [VISITS, EVIDENCE, IMMEDIATE]] = 0
    learned[cases, CERTAINTY] = seeds.unlearned_certainties(case_base, cases)
    sources.forget(case_base, cases)
    for case in cases[case_base.places.data[cases, SEEDED] == 0].tolist():
        case_base.withdraw(case)
    case_base.reset_sizes.put(f"{goal.number}/{slot}", case_base.learned.size)
    planner.log.reset_plan(goal.number, slot, cases)
    planner.learning.invalidate()
    for hear in planner.learning.listeners.of["plan_reset"]:
        hear(case_base, goal, slot)
    return len(cases)
