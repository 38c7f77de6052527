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
    SEEDED,
    VISITS,
    CaseBase,
)
from casemate_server.casebase.definition import Seed
from casemate_server.names import quoted, unknown
from casemate_server.planner import origins, seeds
from casemate_server.planner.planner import Planner

# In the SEEDED column: seeded by a call, so that it stays though the file does not list it.
_BY_CALL = 2


def add(case_base: CaseBase, checked: Sequence[Seed]) -> tuple[list[str], int]:
    """The id that each seed's case has, and how many were new."""
    in_use = case_base.in_use()
    places = [tuple(place[:SEEDED]) for place in case_base.places.data[in_use].tolist()]
    id_at = dict(zip(places, case_base.ids.data[in_use, 0].tolist(), strict=True))
    place_of = {name: place for place, name in id_at.items()}
    names, first = [""] * len(checked), case_base.learned.size
    for goal in case_base.goals.values():
        positions = [at for at, seed in enumerate(checked) if seed["plan"] in goal.slot_of]
        rows, new = seeds.rows_of(case_base, goal, [checked[at] for at in positions]), []
        for position, row in zip(positions, rows, strict=True):
            seed = checked[position]
            name, place = str(seed["id"]), (goal.number, row, goal.slot_of[seed["plan"]])
            if place_of.get(name, place) != place:
                raise AlreadyExists(f"case {quoted(name)} exists, with another plan or situation")
            if place not in id_at:
                id_at[place], place_of[name] = name, place
                new.append((seed, row))
            names[position] = id_at[place]
        seeds.add(case_base, goal, new)
    for name in seeds.retired(case_base.state).keys() & names:
        seeds.retired(case_base.state).drop(name)
    case_base.places.rows[first:, SEEDED] = _BY_CALL
    return names, case_base.learned.size - first


def retire(case_base: CaseBase, names: Sequence[str]) -> int:
    """Counts those that were in use."""
    wanted, ids = set(names), case_base.ids.rows[:, 0].tolist()
    for name in sorted(wanted.difference(ids)):
        raise NotFound(unknown("case", name, ids[:10_000]))
    retired = [case for case in case_base.in_use() if ids[case] in wanted]
    for case in retired:
        place = case_base.places.touch(case)
        place[PLAN] = ~place[PLAN]
        if place[SEEDED]:
            seeds.retired(case_base.state).put(ids[case], True)
    return len(retired)


def reset(planner: Planner, plan_id: str) -> int:
    """Counts the cases that the plan had."""
    case_base, plans = planner.case_base, planner.case_base.definition.plans
    if plan_id not in plans:
        raise InvalidArgument(f"plan_id: {unknown('plan', plan_id, plans)}")
    goal = case_base.goals[plans[plan_id].goal]
    slot, live = goal.slot_of[plan_id], case_base.live(goal)
    cases = live[case_base.places.data[live, PLAN] == slot].tolist()
    case_base.learned.touch_all(cases)
    learned = case_base.learned.data
    # A case that came with visits counts as played, or the next edit would bring them back.
    learned[cases, PLAYED] = learned[cases, VISITS] > learned[cases, PLAYED]
    learned[np.ix_(cases, [VISITS, EVIDENCE, IMMEDIATE])] = 0
    learned[cases, CERTAINTY] = seeds.advice(case_base, cases)
    origins.forget(case_base, cases)
    for case in cases:
        case_base.withdraw(case)
    for listener in planner.learner.listeners:
        listener.plan_reset(case_base, goal, slot)
    return len(cases)
