"""Appends to the log, and reads it back."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from casemate.errors import ResourceExhausted
from casemate_server import limits
from casemate_server.casebase.cases import CaseBase
from casemate_server.log.records import LoggedDecision, LoggedMatch, Profile, Result
from casemate_server.state.columns import RecordTable
from casemate_server.state.state import Records
from casemate_server.state.table import TEXT

POINTS = "log/points"
_OF_RETURNS = (
    *("serial", "tick", "number", "match", "branch", "goal", "plan", "version", "case"),
    *("global_reward", "case_reward", "reward_under", "steps_under"),
)
_CACHED_ROWS = 2_048
_MISSING = np.float64(np.nan).tobytes()


@lru_cache(4_096)
def name_code(name: str) -> int:
    """What the log holds in place of a name. It is the same in every case base, and 0 for no name."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 1 if name else 0


def offer_bits(slots: list[int]) -> bytes:
    """A bit for each plan on offer, the lowest slot first."""
    bits = 0
    for slot in slots:
        bits |= 1 << slot
    return bits.to_bytes((bits.bit_length() + 7) // 8, "little")


class Log:
    """Rows are appended as decisions close and as matches end. Only a profile's deletion changes one."""

    def __init__(self, case_base: CaseBase) -> None:
        state = case_base.state
        self.decisions = RecordTable(state, "log/decisions", LoggedDecision)
        # By decision: its situation as it was sent, with no defaults filled in, and its `offer_bits`.
        self.points = state.table(POINTS, case_base.columns.width)
        width = (max(len(goal.plan_ids) for goal in case_base.numbered_goals) + 7) // 8
        self.offers = state.table("log/offers", width, np.uint8)
        if (missing := width - self.offers.data.shape[1]) > 0:
            self.offers.replace(np.pad(self.offers.rows, ((0, 0), (0, missing))))
        # How many shared decisions it keeps.
        row_bytes = self.decisions.dtype.itemsize + case_base.columns.width * 8 + width
        self.capacity = min(limits.LOGGED_DECISIONS, limits.LOG_BYTES // row_bytes)
        # By serial, for the latest decisions among options: the request's situation, options and choice.
        self.options: Records[bytes] = state.records("log/options", bytes)
        self.matches = RecordTable(state, "log/matches", LoggedMatch)
        self.episode_ids = state.table("log/episode ids", 1, TEXT)
        # By case: the count and the mean return of the decisions that are no longer in the log.
        self.summaries = state.table("log/summaries", 2)
        # By "goal/slot", the tick at which a plan was last reset. Its rows up to then teach nothing.
        self.resets: Records[int] = state.records("log/resets", int)
        # The same as a serial, since private rows do not move the tick.
        self.private_resets: Records[int] = state.records("log/private resets", int)
        self.profiles: Records[Profile] = state.records("log/profiles", Profile)
        # "ticks"; "profiles" ever seen; "private" decisions ever made; the ids' "salt"; and `ageing`'s.
        self.counts: Records[int] = state.records("log/counts", int)
        self._names: Records[str] = state.records("log/names", str)
        # Each is told which matches are about to age out.
        self.before_ageing: list[Callable[[NDArray[np.bool_]], None]] = []

    @property
    def ticks(self) -> int:
        """The clock of shared learning: how many shared decisions have run and shared matches ended."""
        return self.counts.get("ticks", 0)

    def count(self, name: str, more: int = 1) -> int:
        total = self.counts.get(name, 0) + more
        if more:
            self.counts.put(name, total)
        return total

    def code(self, name: str) -> int:
        """The `name_code` of a variant or an opponent's action, whose name is remembered."""
        code = name_code(name)
        if code and str(code) not in self._names and len(self._names) < limits.LOGGED_NAMES:
            self._names.put(str(code), name)
        return code

    @property
    def has_names(self) -> bool:
        return bool(self._names)

    def name(self, code: int) -> str:
        return self._names.get(str(code), f"#{code}") if code else ""

    def check_room(self, profile: str) -> None:
        if profile and profile not in self.profiles and len(self.profiles) >= limits.PROFILES:
            raise ResourceExhausted(f"a case base has at most {limits.PROFILES:,} profiles; delete some")

    def add_decision(
        self, decision: LoggedDecision, profile: str, point: bytes, offer: bytes, options: bytes = b""
    ) -> int:
        """Fills in the row's serial, its tick and what concerns its profile. Returns the serial."""
        serial, ran = self.decisions.last_serial + 1, decision.result != Result.CANCELLED
        own = self.profiles.get(profile)
        decision.serial, decision.tick = serial, self.count("ticks", decision.shared)
        if profile and ran:
            own = own or Profile(self.count("profiles"))
            self.profiles.put(profile, Profile(own.number, own.decisions + 1, serial, own.last_match))
        if own:
            decision.profile = decision.player = own.number
            decision.previous_in_profile = own.last_decision
        self.decisions.append(decision)
        # An edit may have added features since the decision was made.
        self.points.append_bytes(point + _MISSING * (self.points.data.shape[1] - len(point) // len(_MISSING)))
        self.offers.append_bytes(offer.ljust(self.offers.data.shape[1], b"\0"))
        if options:
            self.keep_options(serial, options)
        return serial

    def keep_options(self, serial: int, options: bytes) -> None:
        self.options.put(str(serial), options)
        if len(self.options) > limits.LOGGED_OPTIONS:
            self.options.drop(next(iter(self.options)))

    def add_match(self, match: LoggedMatch, profile: str, episode_id: str) -> None:
        """Fills in the same as `add_decision`."""
        serial, own = self.matches.last_serial + 1, self.profiles.get(profile)
        match.serial, match.tick = serial, self.count("ticks", match.shared)
        match.ordinal = self.count("ended", not match.private)
        if own:
            self.profiles.put(profile, replace(own, last_match=serial))
            match.profile = match.player = own.number
            match.previous_in_profile = own.last_match
        self.matches.append(match)
        self.episode_ids.append(episode_id)

    def chain(self, serial: int, link: str) -> Iterator[tuple[int, LoggedDecision]]:
        """A row with its position, and then those that a `previous_in_` column leads back to."""
        while serial and (position := self.decisions.position(serial)) >= 0:
            decision = self.decisions[position]
            yield position, decision
            serial = getattr(decision, link)

    def reset_plan(self, goal: int, slot: int, cases: NDArray[Any]) -> None:
        """What a plan with these cases has done so far stays in the log, but teaches nothing."""
        self.resets.put(f"{goal}/{slot}", self.ticks)
        self.private_resets.put(f"{goal}/{slot}", self.decisions.last_serial)
        # Replaced, since a fit on a worker may be reading it.
        forgotten = np.isin(np.arange(self.summaries.size), cases)
        if forgotten.any():
            self.summaries.replace(self.summaries.rows * ~forgotten[:, None])

    def forget(self, profile: str) -> bool:
        """What it taught everybody stays, with nothing to say whose it was. Its private play goes."""
        if profile not in self.profiles:
            return False
        number = self.profiles.drop(profile).number
        decisions = np.flatnonzero(self.decisions.rows["profile"] == number)
        private = decisions[self.decisions.rows["private"][decisions]]
        self.decisions.assign(decisions, "profile", 0)
        self.decisions.assign(private, "opponent_action", 0)
        self.points.touch_all(private.tolist())
        self.points.data[private] = np.nan
        for serial in self.options.keys() & set(map(str, self.decisions.rows["serial"][private].tolist())):
            self.options.drop(serial)
        matches = np.flatnonzero(self.matches.rows["profile"] == number)
        self.matches.assign(matches, "profile", 0)
        # Games often put the player's name in an episode's id.
        self.episode_ids.touch_all(matches.tolist())
        self.episode_ids.data[matches] = ""
        return True


def up_to(rows: NDArray[Any], tick: int) -> int:
    """How many of these decisions or matches were logged by a tick."""
    return bisect_right(rows["tick"], tick)


def shared_decisions(rows: NDArray[Any]) -> NDArray[np.bool_]:
    """`LoggedDecision.shared`, for many."""
    return ~rows["private"] & (rows["result"] != Result.CANCELLED)  # type: ignore[no-any-return]


def shared_returns(rows: NDArray[Any]) -> NDArray[Any]:
    """The shared decisions, with only the columns that their returns and weights depend on.

    They take less than half the memory, which is most of the time that a copy of the whole log takes.
    """
    found, size = np.empty(len(rows), [(name, rows.dtype[name]) for name in _OF_RETURNS]), 0
    for start in range(0, len(rows), _CACHED_ROWS):
        some = rows[start : start + _CACHED_ROWS]
        positions = np.flatnonzero(shared_decisions(some))
        for name in _OF_RETURNS:
            found[name][size : size + len(positions)] = some[name][positions]
        size += len(positions)
    return found[:size]


def shared_matches(rows: NDArray[Any]) -> NDArray[np.bool_]:
    return ~rows["private"] & (rows["decisions"] > 0)  # type: ignore[no-any-return]
