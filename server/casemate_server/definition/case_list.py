"""The cases that a file lists. They are kept by column, since a million dicts would take a gigabyte."""

import hashlib
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, repeat
from operator import is_
from typing import Annotated, Any, NotRequired

import msgspec
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from casemate_server import limits
from casemate_server.casebase.features import Floats, Values
from casemate_server.definition.validation import STRICT, Fault, Name, validate
from casemate_server.names import quoted
from casemate_server.progress import batches
from casemate_server.state.table import TEXT

_AT_ONCE = 1_000
_NUMBERS = {float, int, type(None), np.float64, np.float32, np.int64, np.int32}
_pack = msgspec.msgpack.Encoder().encode
_pack_sorted = msgspec.msgpack.Encoder(order="sorted").encode
Positions = slice | NDArray[Any]


@with_config(STRICT)
class Seed(TypedDict):
    """A case to start from."""

    id: NotRequired[Name | None]
    plan: Name
    situation: NotRequired[dict[str, Any] | None]
    certainty: NotRequired[float | None]
    """A starting value only."""
    visits: NotRequired[Annotated[int, Field(ge=0, lt=1 << 31)] | None]
    """How many outcomes the certainty rests on."""


def case_id(plan: str, values: Values) -> str:
    """The id of a case that was given none. It is the same wherever the same case is made."""
    digest = hashlib.blake2b(_pack_sorted(values), digest_size=6)
    return f"{plan[: limits.NAME_LENGTH - 13]}@{digest.hexdigest()}"


@dataclass(frozen=True, eq=False)
class Series:
    """One value for each case: a number, or else its position in `distinct`. NaN where there is none."""

    data: Floats
    distinct: list[Any] | None = None

    def at(self, positions: Positions) -> "Series":
        return Series(self.data[positions], self.distinct)

    def coded(self) -> tuple[NDArray[np.intp], list[Any]]:
        """Each case's position among the distinct values, or -1; and those, in order of arrival."""
        if self.distinct is not None:
            return np.nan_to_num(self.data, nan=-1).astype(np.intp), self.distinct
        present, codes = ~np.isnan(self.data), np.full(len(self.data), -1)
        numbers, firsts, inverse = np.unique(self.data[present], return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        codes[present] = np.argsort(order)[inverse]
        return codes, Series(numbers[order]).values()

    def values(self, whole: bool = True) -> list[Any]:
        """With None for a missing one, and if `whole`, an int for a whole number."""
        data, distinct = self.data, self.distinct
        if distinct is not None:
            return [distinct[int(code)] if code == code else None for code in data.tolist()]
        values = plain_numbers(data) if whole else data.astype(object)
        values[np.isnan(data)] = None
        return values.tolist()  # type: ignore[no-any-return]


def plain_numbers(numbers: Floats) -> NDArray[np.object_]:
    """Python's own, with an int for a whole number."""
    values, wholes = numbers.astype(object), (numbers == np.floor(numbers)) & (abs(numbers) <= 1 << 53)
    values[wholes] = numbers[wholes].astype(np.int64)
    return values


class _Gatherer:
    """Makes a series of values that come a few at a time."""

    def __init__(self, missing: int = 0) -> None:
        self._data = array("d", [np.nan]) * missing
        self._distinct: list[Any] | None = None
        self._codes: dict[object, int] = {}

    def extend(self, values: Sequence[Any]) -> None:
        if self._distinct is None:
            if (numbers := _as_numbers(values)) is not None:
                return self._data.frombytes(numbers.tobytes())
            values = [*self.series().values(), *values]
            self._data, self._distinct = array("d"), []
        codes, distinct = self._codes, self._distinct
        for value in values:
            code = np.nan if value is None else codes.setdefault(_key(value), len(distinct))
            if code == len(distinct):
                distinct.append(value)
            self._data.append(code)
        return None

    def series(self) -> Series:
        return Series(np.frombuffer(self._data), self._distinct)


def _as_numbers(values: Sequence[Any]) -> Floats | None:
    """None unless each is missing, or a finite number that a double holds exactly."""
    if set(map(type, values)) <= _NUMBERS:
        with suppress(OverflowError):
            # Adding turns -0.0 into 0.0.
            numbers: Floats = np.array(values, float) + 0.0
            unusual = len(values) - np.count_nonzero(abs(numbers) < 1 << 53)
            if not unusual or unusual == values.count(None):
                return numbers
    return None


def _key(value: Any) -> object:
    """Equal only for values that every measure reads alike, which true and 1 are not."""
    try:
        if type(value) is float and value.is_integer() and abs(value) < 1 << 53:
            return _pack(int(value))
        return value if type(value) is str else _pack(value)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return object()


def series_of(values: Sequence[Any]) -> Series:
    gatherer = _Gatherer()
    gatherer.extend(values)
    return gatherer.series()


def _has_gaps(column: list[Any]) -> bool:
    return any(map(is_, column, repeat(None)))


def mappings(columns: Mapping[str, list[Any]], count: int) -> Iterator[dict[str, Any]]:
    """The rows of these columns, without the missing values."""
    rows = map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True)))
    if not columns:
        return ({} for _ in range(count))
    if any(map(_has_gaps, columns.values())):
        return ({name: value for name, value in row.items() if value is not None} for row in rows)
    return rows


@cache
def _adapter() -> TypeAdapter[list[Seed]]:
    return TypeAdapter(list[Seed])


def _nothing() -> Floats:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class CaseList:
    """Iterating gives each as a `Seed`."""

    # Empty where none was given.
    ids: NDArray[Any] = field(default_factory=lambda: np.zeros(0, TEXT))
    plans: Series = field(default_factory=lambda: Series(_nothing(), []))
    certainties: Floats = field(default_factory=_nothing)
    visits: Floats = field(default_factory=_nothing)
    # By feature.
    situations: Mapping[str, Series] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Any) -> "CaseList":
        """Checks the keys and types of each case. An iterator is read a little at a time."""
        if isinstance(given, CaseList):
            return given
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            raise Fault(("cases",), f"input should be a valid list, but found {quoted(given)}")
        ids, plans, count = [np.zeros(0, TEXT)], _Gatherer(), 0
        certainties, visits, features = [_nothing()], [_nothing()], dict[str, _Gatherer]()
        for batch in batches(given, _AT_ONCE):
            try:
                seeds = validate(_adapter(), batch)
            except Fault as fault:
                position, *inside = fault.place
                raise Fault(("cases", count + int(position), *inside), fault.cause) from None
            ids.append(np.array([seed.get("id") or "" for seed in seeds], TEXT))
            plans.extend([seed["plan"] for seed in seeds])
            certainties.append(np.array([seed.get("certainty") for seed in seeds], float))
            visits.append(np.array([seed.get("visits") for seed in seeds], float))
            situations = [seed.get("situation") or {} for seed in seeds]
            if not features.keys() >= set[str]().union(*situations):
                names = [name for name in dict.fromkeys(chain(*situations)) if name not in features]
                if len(features) + len(names) > limits.FEATURES:
                    raise Fault(("cases",), f"they name more than the limit of {limits.FEATURES:,} features")
                features |= {name: _Gatherer(count) for name in names}
            for name, gatherer in features.items():
                gatherer.extend([situation.get(name) for situation in situations])
            count += len(seeds)
        columns = {name: gatherer.series() for name, gatherer in features.items()}
        joined = np.concatenate
        return cls(joined(ids), plans.series(), joined(certainties), joined(visits), columns)

    def __len__(self) -> int:
        return len(self.ids)

    def at(self, positions: Positions) -> "CaseList":
        situations = {name: series.at(positions) for name, series in self.situations.items()}
        numbers = self.certainties[positions], self.visits[positions]
        return CaseList(self.ids[positions], self.plans.at(positions), *numbers, situations)

    def pieces(self) -> Iterator["CaseList"]:
        return (self.at(slice(start, start + _AT_ONCE)) for start in range(0, len(self), _AT_ONCE))

    def __iter__(self) -> Iterator[Seed]:
        for piece in self.pieces():
            situations = {name: series.values() for name, series in piece.situations.items()}
            columns = {
                "id": [name or None for name in piece.ids.tolist()],
                "plan": piece.plans.values(),
                "situation": list(mappings(situations, len(piece))),
                "certainty": Series(piece.certainties).values(whole=False),
                "visits": Series(piece.visits).values(),
            }
            yield from mappings(columns, len(piece))  # type: ignore[misc]

    def by_plan(self, of_plan: Callable[[str], int]) -> NDArray[np.int32]:
        """For each case, the number that `of_plan` gives its plan."""
        codes, plans = self.plans.coded()
        return np.array([of_plan(plan) for plan in plans], np.int32)[codes]

    def firsts(self) -> NDArray[np.intp]:
        """For each case, the position of the first one that has its id."""
        # Piece by piece, so that other threads get turns.
        ids = chain.from_iterable(piece.ids.tolist() for piece in self.pieces())
        hashes, first = np.fromiter(map(hash, ids), np.int64, len(self)), np.arange(len(self))
        ordered, seen = np.sort(hashes), dict[str, int]()
        suspects = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
        first[suspects] = list(map(seen.setdefault, self.ids[suspects], suspects.tolist()))
        return first

    def differs_from(self, others: NDArray[np.intp]) -> NDArray[np.bool_]:
        """For each case, whether it says anything else than the one at that position."""
        differs, some = np.zeros(len(self), bool), np.flatnonzero(others != np.arange(len(self)))
        for series in self._series():
            ours, theirs = series.data[some], series.data[others[some]]
            differs[some] |= (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
        return differs

    def _series(self) -> list[Series]:
        return [self.plans, Series(self.certainties), Series(self.visits), *self.situations.values()]

    def checksum(self) -> int:
        encode, checksum = msgspec.json.Encoder(enc_hook=repr).encode, 0
        for start in range(0, len(self), _AT_ONCE):
            checksum = zlib.crc32(encode(self.ids[start : start + _AT_ONCE].tolist()), checksum)
        for series in self._series():
            checksum = zlib.crc32(encode(series.distinct), zlib.crc32(series.data.data, checksum))
        return zlib.crc32(encode(list(self.situations)), checksum)
