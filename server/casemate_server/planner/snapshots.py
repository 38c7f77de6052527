"""Snapshots: the cases as they stood at one revision, read page by page."""

import secrets
import time
from collections.abc import Generator
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from casemate.errors import Aborted, InvalidArgument
from casemate_server import limits
from casemate_server.casebase.cases import VISITS, CaseBase
from casemate_server.casebase.features import Floats
from casemate_server.casebase.showing import show_all
from casemate_server.learning.assembly import Learning
from casemate_server.learning.players import summary
from casemate_server.learning.value_function import Traces
from casemate_server.messages import SnapshotRequest
from casemate_server.planner.episodes import Episodes
from casemate_server.planner.requests import Message, decode, position_of

# What protobuf may spend on a value beyond its length as msgpack.
_BYTES_PER_VALUE = 20
_MOST_CASES = 10_000
# So many values are shown between two chances for play to go on.
_VALUES_AT_ONCE = 2_000


@dataclass
class _Pinned:
    """All that can change about the cases. Their situations cannot."""

    filters: tuple[str, ...]
    revision: int
    cases: NDArray[np.int32]
    certainties: Floats
    visits: Floats
    eligibilities: Traces | None
    full_goals: list[str]
    used: float = 0.0
    # Those who have begun it, and not had its last page.
    readers: int = 0
    # How many cases were dropped from the front, once nobody needed them.
    dropped: int = 0

    def drop_before(self, start: int) -> None:
        kept, self.dropped = slice(start - self.dropped, None), start
        self.cases, self.visits = self.cases[kept].copy(), self.visits[kept].copy()
        self.certainties = self.certainties[kept].copy()


class Snapshots:
    def __init__(self, case_base: CaseBase, learning: Learning, episodes: Episodes) -> None:
        self._case_base, self._learning, self._episodes = case_base, learning, episodes
        self._pinned: dict[str, _Pinned] = {}

    def page(self, message: Message) -> Generator[None, None, Message]:
        """Yields wherever play may go on."""
        request, now = decode(message, SnapshotRequest), time.monotonic()
        self._pinned = {
            name: each for name, each in self._pinned.items() if now - each.used < limits.PINNED_SECONDS
        }
        name, pinned, start = self._resume(request) if request.page_token else self._pin(request)
        end, pinned.used = pinned.dropped + len(pinned.cases), now
        size = min(request.page_size or limits.PAGE_CASES, _MOST_CASES)
        cases = yield from self._cases(pinned, start, size)
        response = {"cases": cases, "revision": pinned.revision, "full_goals": pinned.full_goals}
        if start + len(cases) < end:
            response["next_page_token"] = f"{name}.{start + len(cases)}"
            self._pinned[name] = pinned
            if len(self._pinned) > limits.PINNED_SNAPSHOTS:
                del self._pinned[min(self._pinned, key=self._claim_to_stay)]
            return response
        pinned.readers -= 1
        if pinned.readers <= 0 and start > pinned.dropped:
            # The last page stays, for a resend.
            pinned.drop_before(start)
        return response

    def _claim_to_stay(self, name: str) -> tuple[bool, int, float]:
        """Those that were read to their end go first, and then those of the profile that has the most."""
        pinned = self._pinned[name]
        alike = sum(each.filters[-1] == pinned.filters[-1] != "" for each in self._pinned.values())
        return pinned.readers > 0, -max(alike, 1), pinned.used

    def _pin(self, request: SnapshotRequest) -> tuple[str, _Pinned, int]:
        case_base, filters = self._case_base, _filters(request)
        for name, pinned in self._pinned.items():
            if (pinned.filters, pinned.revision, pinned.dropped) == (filters, case_base.state.revision, 0):
                pinned.readers += 1
                return name, pinned, 0
        goals = [case_base.goal(request.goal)] if request.goal else list(case_base.goals.values())
        cases = case_base.live(goals[0]) if request.goal else case_base.in_use()
        certainties = self._learning.values.certainties(cases)
        if request.profile:
            certainties = summary.certainties(self._learning.players, request.profile, cases, certainties)
        pinned = _Pinned(
            filters,
            case_base.state.revision,
            cases,
            certainties,
            case_base.learned.data[:, VISITS][cases],
            self._episodes.eligibilities(request.episode_id) if request.episode_id else None,
            [goal.name for goal in goals if case_base.is_full(goal)],
            readers=1,
        )
        return secrets.token_hex(8), pinned, 0

    def _resume(self, request: SnapshotRequest) -> tuple[str, _Pinned, int]:
        name, _, position = request.page_token.partition(".")
        start, pinned = position_of(name and position, "a Snapshot"), self._pinned.get(name)
        if pinned is None or start < pinned.dropped:
            raise Aborted("the page token is stale; read again from the first page")
        if pinned.filters != _filters(request):
            raise InvalidArgument(
                "page_token: it belongs to a snapshot with another goal, episode or profile"
            )
        return name, pinned, min(start, pinned.dropped + len(pinned.cases))

    def _cases(self, pinned: _Pinned, start: int, count: int) -> Generator[None, None, list[Message]]:
        span = slice(start - pinned.dropped, start - pinned.dropped + count)
        numbers, certainties, visits = pinned.cases[span], pinned.certainties[span], pinned.visits[span]
        columns, cases, room = self._case_base.columns, list[Message](), limits.PAGE_BYTES
        may_be_lists = [column.name for column in columns.all if column.feature.type != "number"]
        step = _VALUES_AT_ONCE // (columns.width + 8) + 1
        for some in (slice(first, first + step) for first in range(0, len(numbers), step)):
            shown = show_all(self._case_base, numbers[some], certainties[some], visits[some])
            for number, case in zip(numbers[some].tolist(), shown, strict=True):
                if pinned.eligibilities is not None:
                    case["eligibility"] = pinned.eligibilities.get(number, 0.0)
                values = len(case["situation"])
                for value in map(case["situation"].get, may_be_lists):
                    values += len(value) if type(value) is list else 0
                room -= len(msgspec.msgpack.encode(case)) + _BYTES_PER_VALUE * values
                if room < 0 and cases:
                    return cases
                cases.append(case)
            yield None
        return cases


def _filters(request: SnapshotRequest) -> tuple[str, ...]:
    return request.goal, request.episode_id, request.profile
