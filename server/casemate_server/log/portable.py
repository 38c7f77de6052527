"""The shared part of the log as plain values for a file, with names in place of this copy's codes."""

import base64
import zlib
from collections import Counter
from collections.abc import Container, Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from casemate_server import limits
from casemate_server.casebase.cases import CaseBase
from casemate_server.casebase.columns import Column
from casemate_server.casebase.features import Floats
from casemate_server.definition.features import Feature
from casemate_server.log.joining import Events, Rows
from casemate_server.log.log import Log, shared_decisions, shared_matches
from casemate_server.log.records import NO_CASE, Result
from casemate_server.log.weights import Weights
from casemate_server.state.columns import RecordTable

Amount = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]
Count = Annotated[float, msgspec.Meta(ge=0, le=1 << 53)]
Size = Annotated[int, msgspec.Meta(ge=0, le=16 * limits.LOGGED_DECISIONS)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.NAME_LENGTH)]

# These follow from the order of the rows.
_LINKS = {"serial", "previous_in_match", "previous_in_branch", "previous_in_profile", "last_decision"}
_LINKS |= {"ordinal", "overlap"}
_TYPES = {"<i8", "<i4", "|i1", "|u1", "|b1", "<f8", "<f4"}


class Packed(NamedTuple):
    """An array: NumPy's name for its type, and its bytes, compressed by zlib, in base64."""

    type: str
    content: str

    @classmethod
    def of(cls, array: Rows) -> "Packed":
        return cls(array.dtype.str, base64.b64encode(zlib.compress(array.tobytes(), 1)).decode())

    def array(self, count: int) -> Rows:
        if self.type not in _TYPES:
            raise ValueError(f"a column cannot have the type {self.type!r}")
        size, reader = count * np.dtype(self.type).itemsize, zlib.decompressobj()
        try:
            content = reader.decompress(base64.b64decode(self.content), size + 1)
        except (ValueError, zlib.error) as error:
            raise ValueError(f"a column is damaged: {error}") from None
        if len(content) != size or not reader.eof:
            raise ValueError("a column is damaged: it has the wrong length")
        return np.frombuffer(content, self.type)


class Columns(msgspec.Struct, forbid_unknown_fields=True):
    count: Size
    # By the name of a field in `records`. One that has its default throughout is left out.
    columns: dict[str, Packed]


class Values(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """One feature of every decision: numbers or, if it has `distinct` values, positions among those."""

    column: Packed
    distinct: list[Any] | None = None


class Portable(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    ticks: Annotated[int, msgspec.Meta(ge=0, le=1 << 53)]
    decisions: Columns
    matches: Columns
    # What the columns' numbers refer to: by goal its plans' ids, and the cases' ids.
    plans: list[list[str]]
    cases: list[str]
    # Of variants and opponents' actions.
    names: list[str]
    offers: Packed
    situations: dict[str, Values]
    # By row, as in `Log.options`.
    options: dict[str, Any]
    # By case id.
    summaries: dict[str, tuple[Count, Amount]]
    # By name, a profile's number in the columns. Only an imported table gives these; an export has none.
    profiles: Annotated[dict[Name, int], msgspec.Meta(max_length=limits.PROFILES)] = {}


def dump(case_base: CaseBase, log: Log, decisions: Rows, matches: Rows) -> dict[str, Any]:
    """Takes the log's rows with their `uid`s filled in. Profiles keep a number, and no name."""
    goals = case_base.numbered_goals
    kept = shared_decisions(decisions) & np.array([goal.position >= 0 for goal in goals])[decisions["goal"]]
    decisions, matches, weights = decisions[kept], matches[shared_matches(matches)], Weights(case_base, log)
    counts = weights.of(decisions) > 0
    cases, positions = np.unique(decisions["case"][counts], return_inverse=True)
    decisions["case"] = NO_CASE
    decisions["case"][counts] = positions
    codes = np.unique(np.append(decisions["opponent_action"], matches["variant"])).tolist()
    summed = np.intersect1d(np.flatnonzero(log.summaries.rows[:, 0]), case_base.in_use())
    ids, points = case_base.ids.data[:, 0], log.points.rows[kept]
    serials = map(str, decisions["serial"].tolist()) if log.options else ()
    portable = Portable(
        log.ticks,
        _columns(decisions, log.decisions),
        _columns(matches, log.matches),
        [goal.plan_ids for goal in goals],
        ids[cases].tolist(),
        [log.name(code) for code in codes if code],
        Packed.of(log.offers.rows[kept][:, : _offer_bytes([goal.plan_ids for goal in goals])]),
        {column.name: _values(column, points) for column in case_base.columns.all},
        {
            str(row): msgspec.msgpack.decode(log.options[key])
            for row, key in enumerate(serials)
            if key in log.options
        },
        dict(zip(ids[summed].tolist(), log.summaries.data[summed].tolist(), strict=True)),
    )
    plain: dict[str, Any] = msgspec.to_builtins(portable)
    return plain


def _offer_bytes(plans: list[list[str]]) -> int:
    return (max(map(len, plans), default=0) + 7) // 8


def _columns(rows: Rows, table: RecordTable[Any]) -> Columns:
    blank = table.blank(len(rows))
    names = [name for name in table.dtype.names or () if name not in _LINKS]
    changed = (name for name in names if rows[name].tobytes() != blank[name].tobytes())
    return Columns(len(rows), {name: Packed.of(rows[name]) for name in changed})


def _values(column: Column, points: Floats) -> Values:
    if column.feature.type in ("number", "position", "vector"):
        return Values(Packed.of(points[:, column.start : column.start + column.width]))
    own = points[:, column.start : column.start + column.width]
    present = own[:, 0] >= 0 if column.symbols else ~np.isnan(own[:, 0])
    _, first, inverse = np.unique(own[present], axis=0, return_index=True, return_inverse=True)
    positions = np.full(len(points), -1, np.int32)
    positions[present] = inverse.ravel()
    return Values(Packed.of(positions), [column.show(row) for row in points[present][first].tolist()])


def load(
    case_base: CaseBase,
    log: Log,
    plain: dict[str, Any],
    cases: Mapping[str, int],
    covered: Container[str],
    features: Mapping[str, Feature],
) -> Events:
    """`cases` has those in use by id. Only the decisions of `covered` ones count. Raises ValueError."""
    try:
        portable = msgspec.convert(plain, Portable)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    decisions, matches = _rows(portable.decisions, log.decisions), _rows(portable.matches, log.matches)
    _check(portable, decisions, matches)
    ours = [cases.get(name, NO_CASE) if name in covered else NO_CASE for name in portable.cases]
    decisions["case"] = np.array([*ours, NO_CASE])[decisions["case"]]
    offers, placed = _place_plans(case_base, log, portable, decisions)
    points = np.full((len(decisions), case_base.columns.width), np.nan)
    for column in case_base.columns.all:
        if values := portable.situations.get(column.name):
            found = _read_values(column, features[column.name], values, len(points))
            points[:, column.start : column.start + column.width] = found
    for name in portable.names:
        log.code(name)
    summaries = np.zeros((case_base.learned.size if portable.summaries else 0, 2))
    for name, summary in portable.summaries.items():
        if name in covered and name in cases:
            summaries[cases[name]] = summary
    options = {
        decisions["uid"].item(int(row)): msgspec.msgpack.encode(content)
        for row, content in portable.options.items()
        if row.isdecimal() and int(row) < len(decisions)
    }
    decisions = decisions[placed]
    latest = dict(decisions[["profile", "uid"]].tolist()) if portable.profiles else {}
    profiles = tuple(
        (name, latest[number]) for name, number in portable.profiles.items() if number and number in latest
    )
    return Events(
        decisions, points[placed], offers[placed], matches, options, portable.ticks, summaries, profiles
    )


def _rows(columns: Columns, table: RecordTable[Any]) -> Rows:
    rows = table.blank(columns.count)
    for name, packed in columns.columns.items():
        if name not in (table.dtype.names or ()):
            raise ValueError(f"it has the column {name!r} of a newer release")
        rows[name] = packed.array(columns.count)
    return rows


def _check(portable: Portable, decisions: Rows, matches: Rows) -> None:
    def within(values: Rows, low: float, high: Any) -> bool:
        return bool(((low <= values) & (values <= high)).all())

    slots = np.array([*map(len, portable.plans), 0])[decisions["goal"].clip(-1, len(portable.plans))]
    rewards = [decisions[name] for name in ("global_reward", "case_reward", "reward_under")]
    ticks = np.append(decisions["tick"], matches["tick"])
    if not (
        within(decisions["plan"], 0, slots - 1)
        and within(decisions["baseline"], -1, slots - 1)
        and within(decisions["case"], NO_CASE, len(portable.cases) - 1)
        and within(decisions["result"], 0, Result.INTERRUPTED)
        and all(
            within(each, -1e110, 1e110) for each in (*rewards, matches["final_reward"], matches["reward"])
        )
        and all(within(decisions[name], 1, 1 << 53) for name in ("number", "match", "branch"))
        and within(ticks, 1, portable.ticks)
        and len(np.unique(ticks)) == len(ticks)
        and shared_decisions(decisions).all()
        and shared_matches(matches).all()
    ):
        raise ValueError("it is damaged: a number in it is out of range")


def _place_plans(case_base: CaseBase, log: Log, portable: Portable, decisions: Rows) -> tuple[Rows, Rows]:
    """Gives the rows our goals and slots. Returns their offers, and which of them have a goal here."""
    definition, width = case_base.definition, _offer_bytes(portable.plans)
    theirs = portable.offers.array(len(decisions) * width).astype(np.uint8).reshape(len(decisions), width)
    offers = np.zeros((len(decisions), log.offers.data.shape[1]), np.uint8)
    renamed = {plan.renamed_from: name for name, plan in definition.plans.items() if plan.renamed_from}
    goals, placed = decisions["goal"].copy(), np.zeros(len(decisions), bool)
    for number, ids in enumerate(portable.plans):
        # A goal is known by its plans, since a person may have renamed either in the file.
        ids = [
            renamed.get(plan, "" if plan in renamed.values() and renamed.keys() & ids else plan)
            for plan in ids
        ]
        homes = [definition.plans[plan].goal for plan in ids if plan in definition.plans]
        if not homes or not len(rows := np.flatnonzero(goals == number)):
            continue
        goal = case_base.goals[Counter(homes).most_common(1)[0][0]]
        slots = np.array([*(goal.slot_of.get(plan, -1) for plan in ids), -1])
        plans = slots[decisions["plan"][rows]]
        decisions["case"][rows[plans < 0]] = NO_CASE
        decisions["goal"][rows], decisions["plan"][rows] = (
            goal.number,
            np.where(plans < 0, goal.offered[0], plans),
        )
        decisions["baseline"][rows], placed[rows] = slots[decisions["baseline"][rows]], True
        for there, slot in enumerate(slots.tolist()):
            if slot >= 0:
                offers[rows, slot // 8] |= (theirs[rows, there // 8] >> there % 8 & 1) << slot % 8
    return offers, placed


def _read_values(column: Column, feature: Feature, values: Values, count: int) -> Floats:
    if values.distinct is None:
        if column.symbols:
            raise ValueError(f"it holds {column.name!r} as numbers, so the feature's type cannot change")
        numbers: Floats = values.column.array(count * column.width).reshape(count, column.width)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    positions, rows = values.column.array(count), np.full((len(values.distinct) + 1, column.width), np.nan)
    for position, shown in enumerate(values.distinct):
        value, symbols = feature.measure.parse(shown), column.symbols
        if symbols:
            value = symbols.codes[value] if value in symbols.codes else symbols.add(value, shown)
        rows[position] = value
    return np.asarray(rows[positions.astype(np.int64).clip(-1, len(values.distinct))])
