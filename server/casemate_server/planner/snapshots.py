"""Snapshots: the cases as they stood at one revision, read page by page."""

import secrets
import time
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from casemate.errors import Aborted, InvalidArgument
from casemate_server import limits
from casemate_server.casebase.cases import CERTAINTY, VISITS, CaseBase
from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive.profiles import adjustments
from casemate_server.planner.episodes import Episodes
from casemate_server.planner.requests import Message, Page, checked
from casemate_server.planner.revision import Traces

# What protobuf may spend on a value beyond its length as msgpack.
_BYTES_PER_VALUE = 20
# A larger page would hold up play while it is built.
_MOST_CASES = 10_000


class Pinned(NamedTuple):
    """All that can change about the cases. Their situations cannot."""

    filters: tuple[str, ...]
    revision: int
    cases: NDArray[np.int32]
    certainties: Floats
    visits: Floats
    eligibilities: Traces | None
    full_goals: list[str]


class Snapshots:
    def __init__(self, case_base: CaseBase, episodes: Episodes) -> None:
        self._case_base, self._episodes = case_base, episodes
        # With the time of its last use, the longest unused first.
        self._pinned: dict[str, tuple[Pinned, float]] = {}

    def page(self, message: Message) -> Message:
        request, now = checked(message, Page), time.monotonic()
        self._pinned = {
            key: each for key, each in self._pinned.items() if now - each[1] < limits.PINNED_SECONDS
        }
        name, pinned, start = self._resume(request) if request.page_token else self._pin(request)
        cases = self._cases(pinned, start, min(request.page_size or limits.PAGE_CASES, _MOST_CASES))
        response = {"cases": cases, "revision": pinned.revision, "full_goals": pinned.full_goals}
        if start + len(cases) < len(pinned.cases):
            response["next_page_token"] = f"{name}.{start + len(cases)}"
            self._pinned.pop(name, None)
            self._pinned[name] = pinned, now
            if len(self._pinned) > limits.PINNED_SNAPSHOTS:
                del self._pinned[next(iter(self._pinned))]
        elif name in self._pinned:
            # Read to its end: kept for a resend, but the first to make room.
            self._pinned = {name: self._pinned[name]} | self._pinned
        return response

    def _pin(self, request: Page) -> tuple[str, Pinned, int]:
        case_base, filters = self._case_base, _filters(request)
        for name, (pinned, _) in self._pinned.items():
            if (pinned.filters, pinned.revision) == (filters, case_base.state.revision):
                return name, pinned, 0
        goals = [case_base.goal(request.goal)] if request.goal else list(case_base.goals.values())
        cases = np.concatenate([case_base.live(goal) for goal in goals])
        certainties = case_base.learned.data[cases, CERTAINTY]
        if request.profile:
            certainties += adjustments(case_base, request.profile)[cases]
        pinned = Pinned(
            filters,
            case_base.state.revision,
            cases,
            certainties,
            case_base.learned.data[cases, VISITS],
            self._episodes.eligibilities(request.episode_id) if request.episode_id else None,
            [goal.name for goal in goals if case_base.is_full(goal)],
        )
        return secrets.token_hex(8), pinned, 0

    def _resume(self, request: Page) -> tuple[str, Pinned, int]:
        name, _, start = request.page_token.partition(".")
        if not (name and start.isascii() and start.isdigit()):
            raise InvalidArgument("page_token: it is not one that a Snapshot gave")
        if name not in self._pinned:
            raise Aborted("the page token is stale; read again from the first page")
        pinned = self._pinned[name][0]
        if pinned.filters != _filters(request):
            raise InvalidArgument(
                "page_token: it belongs to a snapshot with another goal, episode or profile"
            )
        return name, pinned, min(int(start), len(pinned.cases))

    def _cases(self, pinned: Pinned, start: int, count: int) -> list[Message]:
        cases: list[Message] = []
        room, span = limits.PAGE_BYTES, slice(start, start + count)
        columns = pinned.cases[span].tolist(), pinned.certainties[span].tolist(), pinned.visits[span].tolist()
        for number, certainty, visits in zip(*columns, strict=True):
            case = self._case_base.show(number, certainty, visits)
            if pinned.eligibilities is not None:
                case["eligibility"] = pinned.eligibilities.get(number, 0.0)
            values = sum(
                [len(value) + 1 if type(value) is list else 1 for value in case["situation"].values()]
            )
            room -= len(msgspec.msgpack.encode(case)) + _BYTES_PER_VALUE * values
            if room < 0 and cases:
                break
            cases.append(case)
        return cases


def _filters(request: Page) -> tuple[str, ...]:
    return request.goal, request.episode_id, request.profile
