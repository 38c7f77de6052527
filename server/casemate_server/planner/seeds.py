"""Brings the stored cases in line with those that a definition seeds, a column at a time."""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import (
    CERTAINTY,
    EVIDENCE,
    GOAL,
    PLAN,
    PLAYED,
    ROW,
    SEEDED,
    VISITS,
    CaseBase,
    Goal,
)
from casemate_server.casebase.columns import UNKNOWN
from casemate_server.casebase.features import Floats
from casemate_server.casebase.ids import IdFilter, unused
from casemate_server.definition.case_checks import parsed
from casemate_server.definition.case_list import CaseList, case_id
from casemate_server.definition.definition import Definition
from casemate_server.definition.features import Feature
from casemate_server.state.state import Records, State

Numbers = NDArray[Any]
# Rows that are worked on together stay in the cache.
_BLOCK = 4_096


class Placed(NamedTuple):
    """Seeds whose situations are stored, as rows for the tables of cases."""

    ids: NDArray[Any]
    places: Numbers
    # The certainty and the visits.
    starts: Floats

    def at(self, positions: Numbers) -> "Placed":
        return Placed(*(column[positions] for column in self))


class Unchanged(NamedTuple):
    """What `unchanged.find` has found out about a definition's cases."""

    # For each, the stored case that it already is, or -1.
    cases: Numbers
    # Of them all.
    ids: IdFilter
    fingerprint: int

    def others(self, case_base: CaseBase, cases: Numbers) -> Numbers:
        """Those of these stored cases that are not unchanged."""
        # The last place is for -1.
        unchanged = np.zeros(case_base.learned.size + 1, bool)
        unchanged[self.cases] = True
        return cases[~unchanged[cases]]

    def hand_on_ids(self, case_base: CaseBase) -> None:
        """After the edit, so that the next new case need not wait for every id to be read."""
        others = self.others(case_base, np.arange(case_base.learned.size))
        self.ids.add(case_base.ids.data[:, 0][others])
        case_base.id_filter = self.ids


def fingerprint(definition: Definition) -> int:
    revisions = msgspec.json.encode([each["revisions"] for each in definition.experience])
    return zlib.crc32(revisions, definition.cases.checksum())


def retired(state: State) -> Records[bool]:
    """By the id of a case that a call retired, whether it was seeded.

    A seeded one stays out while the file lists it. Any other stays out of every later merge.
    """
    return state.records("cases/retired seeds", bool)


def unlearned_certainties(case_base: CaseBase, cases: Numbers) -> Floats:
    """These cases' certainties when nothing is learned: their seeds', unless those came with visits."""
    certainties, visits = case_base.seeded_with(cases).T
    return np.where(visits, case_base.settings.initial_certainty, certainties)


def _plain_start(case_base: CaseBase) -> Floats:
    return np.array([case_base.settings.initial_certainty, 0.0])


def _set_starts(case_base: CaseBase, cases: Numbers, given: Floats) -> None:
    table, changed = case_base.starts, (case_base.seeded_with(cases) != given).any(axis=1)
    cases, given = cases[changed], given[changed]
    table.touch_all(cases[cases < table.size].tolist())
    if (missing := int(cases.max(initial=-1)) + 1 - table.size) > 0:
        table.extend(missing, _plain_start(case_base))
    table.data[cases] = given


def reseed(case_base: CaseBase, cases: Numbers, given: Sequence[tuple[float, float] | None]) -> None:
    """Sets the certainty and visits that each case was seeded with. None: it was retained from play."""
    plain = _plain_start(case_base)
    _set_starts(case_base, cases, np.array([each or plain for each in given]).reshape(-1, 2))
    retained = cases[[each is None for each in given]] if len(cases) else cases
    case_base.places.touch_all(retained.tolist())
    case_base.places.data[retained, SEEDED] = 0


def apply(case_base: CaseBase, definition: Definition, unchanged: Unchanged | None = None) -> None:
    listed, left_out, live = definition.cases, retired(case_base.state), case_base.in_use()
    if unchanged:
        listed, live = listed.at(np.flatnonzero(unchanged.cases < 0)), unchanged.others(case_base, live)

    def is_unchanged(name: str) -> bool:
        if not (unchanged and unchanged.ids.may_have(name)):
            return False
        return bool((unchanged.cases[definition.cases.ids == name] >= 0).any())

    if left_out:
        out = among(listed.ids, set(left_out))
        for name in left_out.keys() - listed.ids[out].tolist():
            if left_out[name]:
                left_out.drop(name)
        listed = listed.at(~out)
    seeds = place(case_base, listed, definition.stored_features)
    if case_base.learned.size:
        matches, others = _match_stored(case_base, seeds, live)
        _update(case_base, matches[matches >= 0], seeds.at(matches >= 0))
        _tell_apart(case_base, others, seeds.ids, is_unchanged)
        _let_go(case_base, others)
        seeds = seeds.at(matches < 0)
    add(case_base, seeds)


def among(ids: NDArray[Any], names: set[str]) -> NDArray[np.bool_]:
    return np.fromiter(map(names.__contains__, ids), bool, len(ids))


def place(case_base: CaseBase, listed: CaseList, features: Mapping[str, Feature]) -> Placed:
    """Stores the situations that are new."""
    goal_of = {plan: goal for goal in case_base.goals.values() for plan in goal.slot_of}
    places, points = np.ones((len(listed), 4), np.int32), points_of(case_base, listed, features)
    places[:, GOAL] = listed.by_plan(lambda plan: goal_of[plan].number)
    places[:, PLAN] = listed.by_plan(lambda plan: goal_of[plan].slot_of[plan])
    for goal, positions in _by_goal(case_base, places):
        places[positions, ROW] = _rows(goal, points if len(positions) == len(points) else points[positions])
    return Placed(listed.ids, places, starts_of(case_base, listed))


def starts_of(case_base: CaseBase, listed: CaseList) -> Floats:
    given = np.column_stack([listed.certainties, listed.visits])
    return np.where(np.isnan(given), _plain_start(case_base), given)


def _by_goal(case_base: CaseBase, places: Numbers) -> Iterator[tuple[Goal, Numbers]]:
    order = np.argsort(places[:, GOAL], kind="stable")
    numbers, firsts = np.unique(places[order, GOAL], return_index=True)
    for number, positions in zip(numbers.tolist(), np.split(order, firsts)[1:], strict=True):
        yield case_base.numbered_goals[number], positions


def points_of(
    case_base: CaseBase, listed: CaseList, features: Mapping[str, Feature], adding: bool = True
) -> Floats:
    """As `Columns.point` gives for each situation, but that no cap holds for `adding` new symbols."""
    values = parsed(listed, features)
    points = np.full((len(listed), case_base.columns.width), np.nan, order="F")
    for column in case_base.columns.all:
        if (series := values.get(column.name)) is None:
            continue
        if series.distinct is None:
            points[:, column.start] = series.data
            continue
        codes, distinct = series.coded()
        # The last row is for the cases that have no value.
        rows = np.full((len(distinct) + 1, column.width), np.nan)
        given = listed.situations.get(column.name)
        spellings = [*(given.coded()[1] if given else ()), column.feature.default]
        for code in np.unique(codes[codes >= 0]).tolist():
            value, symbols = distinct[code], column.symbols
            if symbols is None:
                rows[code] = value
            elif adding and value not in symbols.codes:
                rows[code] = symbols.add(value, spellings[code])
            else:
                rows[code] = symbols.codes.get(value, UNKNOWN)
        points[:, column.start : column.start + column.width] = rows[codes]
    return points


def _hashes(points: Floats) -> Numbers:
    factors = np.frombuffer(hashlib.shake_128().digest(8 * points.shape[1]), np.uint64) | 1
    hashes = np.empty(len(points), np.uint64)
    for start in range(0, len(points), _BLOCK):
        bits = points[start : start + _BLOCK].view(np.uint64)
        # A round number has zeros at its low end, and those would carry nothing upwards.
        hashes[start : start + _BLOCK] = (bits ^ bits >> 32) @ factors
    return hashes


def _rows(goal: Goal, points: Floats) -> Numbers:
    """The row of each point. Those that the goal does not have yet are added, once each."""
    table, rows = goal.situations, np.empty(len(points), np.int64)
    size, left = table.size, np.arange(len(points))
    # Only points that differ and have one hash take another round.
    known = _hashes(table.rows)
    while len(left):
        first = _firsts(_hashes(points)[left], known)
        is_new = first == len(known) + np.arange(len(left))
        new = left[is_new]
        table.grow(len(new))
        for start in range(0, len(new), _BLOCK):
            table.rows[size + start : size + start + _BLOCK] = points[new[start : start + _BLOCK]]
        rows[left] = np.concatenate([np.arange(len(known)), size + np.cumsum(is_new) - 1])[first]
        wrong = [
            some[(table.data[rows[some]].view(np.uint64) != points[some].view(np.uint64)).any(axis=1)]
            for some in np.array_split(left[~is_new], len(left) // _BLOCK + 1)
        ]
        size, left, known = table.size, np.concatenate(wrong), known[:0]
    return rows


def _firsts(keys: Numbers, known: Numbers) -> Numbers:
    """For each key, where it first stands in `known` and `keys` together."""
    # For a few keys, a million known ones need no sorting.
    asked = np.flatnonzero(np.isin(known, keys)) if len(keys) < _BLOCK else np.arange(len(known))
    _, first, inverse = np.unique(
        np.concatenate([known[asked], keys]), return_index=True, return_inverse=True
    )
    return np.concatenate([asked, len(known) + np.arange(len(keys))])[first[inverse[len(asked) :]]]


def _match_stored(case_base: CaseBase, seeds: Placed, live: Numbers) -> tuple[Numbers, Numbers]:
    """The `live` case that each seed already is, by id or else by plan and situation, or -1; and the rest."""
    places, ids = case_base.places.rows, case_base.ids.rows[:, 0]
    by_id = dict(zip(ids[live].tolist(), live.tolist(), strict=True))
    matches = np.fromiter(map(by_id.get, seeds.ids, repeat(-1)), np.int64, len(seeds.ids))
    del by_id
    matches[(places[matches][:, [GOAL, PLAN]] != seeds.places[:, [GOAL, PLAN]]).any(axis=1)] = -1
    others, unmatched = live[~np.isin(live, matches)], np.flatnonzero(matches < 0)
    if len(unmatched) and len(others):
        by_place = dict(zip(map(tuple, places[others[::-1], :SEEDED].tolist()), others[::-1], strict=True))
        wanted = map(tuple, seeds.places[unmatched, :SEEDED].tolist())
        matches[unmatched] = [by_place.pop(each, -1) for each in wanted]
        others = others[~np.isin(others, matches)]
    return matches, others


def _update(case_base: CaseBase, cases: Numbers, seeds: Placed) -> None:
    ids, places, learned = case_base.ids, case_base.places, case_base.learned
    renamed = ids.data[:, 0][cases] != seeds.ids
    ids.touch_all(cases[renamed].tolist())
    ids.data[:, 0][cases[renamed]] = seeds.ids[renamed]
    moved = (places.data[cases, ROW] != seeds.places[:, ROW]) | (places.data[cases, SEEDED] == 0)
    places.touch_all(cases[moved].tolist())
    places.data[cases[moved]] = seeds.places[moved]
    _set_starts(case_base, cases, seeds.starts)
    differs = (learned.data[cases[:, None], [CERTAINTY, VISITS]] != seeds.starts).any(axis=1)
    reset = differs & (learned.data[cases, PLAYED] == 0)
    learned.touch_all(cases[reset].tolist())
    learned.data[cases[reset, None], [CERTAINTY, VISITS, EVIDENCE]] = seeds.starts[reset][:, [0, 1, 1]]


def _let_go(case_base: CaseBase, cases: Numbers) -> None:
    """For the stored cases that the file does not list."""
    # Taken out of the file: it stays only if play has taught it something.
    dropped = cases[case_base.places.data[cases, SEEDED] == 1]
    case_base.places.touch_all(dropped.tolist())
    case_base.places.data[dropped, SEEDED] = False
    unplayed = dropped[case_base.learned.data[dropped, PLAYED] == 0].tolist()
    case_base.learned.touch_all(unplayed)
    case_base.learned.data[np.ix_(unplayed, [VISITS, EVIDENCE])] = 0
    for case in unplayed:
        case_base.withdraw(case)


def _tell_apart(
    case_base: CaseBase, cases: Numbers, listed: NDArray[Any], also_listed: Callable[[str], bool]
) -> None:
    """Renames those whose id is a listed one or an earlier case's, as when a removed plan returns."""
    taken = set(listed.tolist()) if len(cases) else set()
    renamed = []
    for case, name in zip(cases.tolist(), case_base.ids.data[:, 0][cases].tolist(), strict=True):
        if name in taken or also_listed(name):
            renamed.append(case)
        taken.add(name)
    for case in renamed:
        goal, _, slot = case_base.place(case)
        own = case_id(goal.plan_ids[slot], case_base.columns.values(case_base.point(case)))
        case_base.ids.touch(case)[0] = name = unused(own, lambda it: it in taken or also_listed(it))
        taken.add(name)


def add(case_base: CaseBase, seeds: Placed) -> None:
    if not (count := len(seeds.ids)):
        return
    if (np.diff(seeds.places[:, GOAL]) < 0).any():
        seeds = seeds.at(np.argsort(seeds.places[:, GOAL], kind="stable"))
    first = case_base.learned.grow(count)
    for start in range(0, count, _BLOCK):
        starts = seeds.starts[start : start + _BLOCK]
        learned = np.zeros((len(starts), case_base.learned.data.shape[1]))
        learned[:, [CERTAINTY, VISITS, EVIDENCE]] = starts[:, [0, 1, 1]]
        case_base.learned.write_run(first + start, learned)
    _set_starts(case_base, np.arange(first, first + count), seeds.starts)
    case_base.places.extend(count, seeds.places)
    case_base.ids.extend(count, seeds.ids[:, None])
    if case_base.id_filter:
        case_base.id_filter.add(seeds.ids)
    for goal, positions in _by_goal(case_base, seeds.places):
        goal.members.extend(len(positions), first + positions[:, None])
