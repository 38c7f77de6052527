"""Brings the stored cases in line with those that a definition seeds."""

import math
import zlib

import msgspec
import numpy as np

from casemate_server.casebase.cases import (
    CERTAINTY,
    EVIDENCE,
    PLAN,
    PLAYED,
    ROW,
    SEEDED,
    VISITS,
    CaseBase,
    Goal,
)
from casemate_server.casebase.definition import Definition, Seed, case_id
from casemate_server.casebase.features import Floats
from casemate_server.casebase.state import Records, State, Table


def fingerprint(definition: Definition) -> int:
    encode, checksum = msgspec.json.Encoder(enc_hook=repr).encode, 0
    for start in range(0, len(definition.cases), 10_000):
        checksum = zlib.crc32(encode(definition.cases[start : start + 10_000]), checksum)
    return zlib.crc32(encode([each["revisions"] for each in definition.experience]), checksum)


def retired(state: State) -> Records[bool]:
    """The ids of seeded cases that were retired by a call. Each stays out while the file lists it."""
    return state.records("cases/retired seeds", bool)


def written(case_base: CaseBase, case: int) -> float:
    """The certainty that a seeded case started with."""
    starts = _starts(case_base)
    return starts.data.item(case, 0) if case < starts.size else case_base.settings.initial_certainty


def advice(case_base: CaseBase, cases: list[int]) -> Floats:
    """These cases' certainties when nothing is learned: their seeds', unless those came with visits."""
    certainties, visits = _padded_starts(case_base).data[cases].T
    return np.where(visits, case_base.settings.initial_certainty, certainties)


def _starts(case_base: CaseBase) -> Table:
    """By case, the certainty and visits of its seed."""
    return case_base.state.table("cases/starts", 2)


def _padded_starts(case_base: CaseBase) -> Table:
    starts = _starts(case_base)
    if missing := case_base.learned.size - starts.size:
        # Retained cases have no seed, and so no advice: the visit says that.
        starts.extend(missing, (case_base.settings.initial_certainty, 1))
    return starts


def apply(case_base: CaseBase) -> None:
    definition, left_out = case_base.definition, retired(case_base.state)
    by_goal: dict[str, list[Seed]] = {goal: [] for goal in case_base.goals}
    for seed in definition.cases:
        if seed["id"] not in left_out:
            by_goal[definition.plans[seed["plan"]].goal].append(seed)
    names = {seed["id"] for seed in definition.cases} if case_base.ids.size else set()
    for name in left_out.keys() - names:
        left_out.drop(name)
    for name, seeds in by_goal.items():
        goal = case_base.goals[name]
        placed = list(zip(seeds, rows_of(case_base, goal, seeds), strict=True))
        add(case_base, goal, _match_stored(case_base, goal, placed, names))


def rows_of(case_base: CaseBase, goal: Goal, seeds: list[Seed]) -> list[int]:
    """The row of each seed's situation, stored now if it is new."""
    if not seeds:
        return []
    read, point = case_base.definition.reader.read, case_base.columns.point
    known: dict[bytes, int] = {}
    for row, stored in enumerate(goal.situations.rows):
        known.setdefault(stored.tobytes(), row)
    new: list[bytes] = []
    rows = []
    for seed in seeds:
        situation = seed.get("situation") or {}
        content = point(read(situation), situation, cap=math.inf).tobytes()
        if content not in known:
            known[content] = goal.situations.size + len(new)
            new.append(content)
        rows.append(known[content])
    goal.situations.extend(len(new), np.frombuffer(b"".join(new)).reshape(-1, case_base.columns.width))
    return rows


def _start(case_base: CaseBase, seed: Seed) -> tuple[float, int]:
    certainty = seed.get("certainty")
    return case_base.settings.initial_certainty if certainty is None else certainty, seed.get("visits") or 0


def _match_stored(
    case_base: CaseBase, goal: Goal, seeds: list[tuple[Seed, int]], names: set[str | None]
) -> list[tuple[Seed, int]]:
    """Finds the case that each seed already is, by id or else by plan and situation. Returns the rest."""
    live = case_base.live(goal).tolist()
    if not live:
        return seeds
    places, ids = case_base.places.data[live].tolist(), case_base.ids.data[live, 0].tolist()
    by_id = {(name, place[PLAN]): case for case, name, place in zip(live, ids, places, strict=True)}
    matches = [by_id.get((seed["id"], goal.slot_of[seed["plan"]])) for seed, _ in seeds]
    taken = set(matches)
    unmatched = {case: place for case, place in zip(live, places, strict=True) if case not in taken}
    by_place = {(place[ROW], place[PLAN]): case for case, place in reversed(unmatched.items())}
    new = []
    for (seed, row), match in zip(seeds, matches, strict=True):
        case = by_place.pop((row, goal.slot_of[seed["plan"]]), None) if match is None else match
        if case is None:
            new.append((seed, row))
        else:
            unmatched.pop(case, None)
            _update(case_base, case, seed, row)
    for case, place in unmatched.items():
        if case_base.id(case) in names:
            values = case_base.columns.values(case_base.point(case))
            case_base.ids.touch(case)[0] = case_id(goal.plan_ids[place[PLAN]], values)
        if place[SEEDED] == 1:
            # Taken out of the file: it stays only if play has taught it something.
            case_base.places.touch(case)[SEEDED] = False
            if not case_base.learned.data[case, PLAYED]:
                case_base.learned.touch(case)[[VISITS, EVIDENCE]] = 0
                case_base.withdraw(case)
    return new


def _update(case_base: CaseBase, case: int, seed: Seed, row: int) -> None:
    if case_base.id(case) != seed["id"]:
        case_base.ids.touch(case)[0] = seed["id"]
    place = case_base.places.data[case]
    if place[ROW] != row or not place[SEEDED]:
        case_base.places.touch(case)[[ROW, SEEDED]] = row, True
    learned, (certainty, visits) = case_base.learned.data[case], _start(case_base, seed)
    starts = _padded_starts(case_base)
    if tuple(starts.data[case]) != (certainty, visits):
        starts.touch(case)[:] = certainty, visits
    if not learned[PLAYED] and (learned[CERTAINTY], learned[VISITS]) != (certainty, visits):
        case_base.learned.touch(case)[[CERTAINTY, VISITS, EVIDENCE]] = certainty, visits, visits


def add(case_base: CaseBase, goal: Goal, seeds: list[tuple[Seed, int]]) -> None:
    if not (count := len(seeds)):
        return
    starts = np.array([_start(case_base, seed) for seed, _ in seeds], float)
    _padded_starts(case_base).extend(count, starts)
    first = case_base.learned.extend(count, 0.0)
    case_base.learned.rows[first:, [CERTAINTY, VISITS, EVIDENCE]] = starts[:, [0, 1, 1]]
    case_base.places.extend(count, [(goal.number, row, goal.slot_of[seed["plan"]], 1) for seed, row in seeds])
    case_base.ids.extend(count, np.array([seed["id"] for seed, _ in seeds], object)[:, None])
    goal.members.extend(count, np.arange(first, first + count)[:, None])
