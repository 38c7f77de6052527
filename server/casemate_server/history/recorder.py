"""Keeps what the log cannot: agents' names, plan trees, samples of certainty, and revisions."""

import secrets
from functools import partial
from typing import Generic, TypeVar

import msgspec

from casemate_server import limits
from casemate_server.casebase.cases import CaseBase, Revised
from casemate_server.execution.trees import Trees
from casemate_server.history import curves
from casemate_server.history.frames import Frames
from casemate_server.learning.decisions import Decision, Listener, Outcome
from casemate_server.log.earlier import Earlier
from casemate_server.log.log import Log
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message
from casemate_server.state.state import Records, State

T = TypeVar("T")

# A decision's events. The end of a match goes by the number of its first decision.
DECIDED, CLOSED, ENDED = range(3)

_REVISIONS = 16
_AGENTS = 256
_TREE_NODES = 500
_TREE_BYTES = 256 << 10


class Latest(Generic[T]):
    """Values by number. Past a limit, the one that has been there longest is dropped."""

    def __init__(self, state: State, name: str, kind: object, limit: int) -> None:
        self._records: Records[T] = state.records(name, kind)
        self._limit = limit
        # The journal does not keep their order.
        for key in sorted(self._records, key=int):
            self._records[key] = self._records.pop(key)

    def get(self, number: int) -> T | None:
        return self._records.get(str(number))

    def put(self, number: int, value: T) -> None:
        self._records.put(str(number), value)
        if len(self._records) > self._limit:
            self._records.drop(next(iter(self._records)))

    def drop(self, numbers: set[int]) -> None:
        for key in self._records.keys() & set(map(str, numbers)):
            self._records.drop(key)


class Details:
    """Of the latest matches to have ended, by the number of their first decision."""

    def __init__(self, state: State, prefix: str) -> None:
        # Whether it had plan trees, and by branch number the agents that have names.
        self.agents = Latest[tuple[bool, dict[int, str]]](
            state, f"{prefix}agents", tuple[bool, dict[int, str]], limits.HISTORY_MATCHES
        )
        self.trees = Latest[list[Message]](state, f"{prefix}trees", list[Message], limits.HISTORY_TREES)


class Revisions(Listener):
    """The certainties that changed with each of the latest events."""

    def __init__(self, state: State, log: Log) -> None:
        self._log = log
        # Packed, which takes a sixth of the memory.
        self._kept = Latest[bytes](state, "history/revisions", bytes, limits.HISTORY_REVISIONS)
        # Those of the last event's call, and how many of them its events have recorded.
        self._revised: Revised = []
        self._recorded = 0

    def of(self, decision: int, event: int) -> tuple[Revised, bool]:
        """And whether there were more."""
        packed = self._kept.get(3 * decision + event)
        return msgspec.msgpack.decode(packed, type=tuple[Revised, bool]) if packed else ([], False)

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        self._keep(case_base.revised, decision.number, DECIDED)

    def cancelled(self, case_base: CaseBase, decision: Decision) -> None:
        self._keep(case_base.revised, decision.number, CLOSED)

    def finished(self, case_base: CaseBase, outcome: Outcome) -> None:
        self._keep(case_base.revised, outcome.decision.number, CLOSED)

    def ended(self, case_base: CaseBase, episode: str, final_reward: float, truncated: bool) -> None:
        self._keep(case_base.revised, self._log.matches.rows["match"].item(-1), ENDED)

    def _keep(self, revised: Revised, decision: int, event: int) -> None:
        fresh = revised[self._recorded if revised is self._revised else 0 :]
        self._revised, self._recorded = revised, len(revised)
        if fresh:
            packed = msgspec.msgpack.encode((fresh[-_REVISIONS:], len(fresh) > _REVISIONS))
            self._kept.put(3 * decision + event, packed)


class History(Listener):
    def __init__(self, planner: Planner) -> None:
        state, log, learning = planner.state, planner.log, planner.learning
        self._log, self._episodes, self._trees = log, planner.episodes, planner.layer(Trees)
        # Changes whenever the planner is made anew, as after an edit. The API calls it `edition`.
        self.id = secrets.token_hex(8)
        self.earlier, self.revisions = Earlier(state), Revisions(state, log)
        self.frames = Frames(planner.case_base, learning.values)
        # By whether a match is private, so that private play pushes out none of everybody's.
        self.details = Details(state, "history/"), Details(state, "history/private ")
        # First, while the trees still stand.
        planner.episodes.before_end.insert(0, self._keep_details)
        log.before_ageing.append(partial(curves.keep_totals, self.earlier, log))
        learning.listeners.add(self, self.frames, *[self.revisions] * learning.values.revises_cases)

    def trees(self, episode: str) -> list[Message]:
        """An open episode's plan trees, as `GetMatchResponse.Tree` messages."""
        return self._trees.shown(episode, _TREE_NODES, _TREE_BYTES)

    def agents(self, episode: str) -> dict[int, str]:
        """An open episode's newest, by the numbers of their branches."""
        newest = zip(self._episodes.branches(episode), range(_AGENTS), strict=False)
        return {branch.number: agent for (agent, branch), _ in newest}

    def _keep_details(self, name: str, truncated: bool) -> None:
        episode = self._episodes.episodes[name]
        if not episode.branches:
            return
        details, trees = self.details[episode.private], self.trees(name)
        if trees or episode.branches > 1 or episode.newest_branch:
            details.agents.put(episode.match, (bool(trees), self.agents(name)))
        if trees:
            details.trees.put(episode.match, trees)

    def profile_deleted(self, case_base: CaseBase, profile: str) -> None:
        own = {int(key) for key, each in self.earlier.matches.items() if each.match["profile"] == profile}
        if known := self._log.profiles.get(profile):
            matches = self._log.matches.rows
            own.update(matches["match"][matches["profile"] == known.number].tolist())
        for details in self.details:
            details.agents.drop(own)
            details.trees.drop(own)
        self.earlier.forget(profile)
