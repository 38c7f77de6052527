"""The latest matches and their events. Both are rings: the newest takes the place of the oldest."""

from collections.abc import Iterator
from typing import Any

import msgspec

from casemate_server import limits
from casemate_server.casebase.cases import Revised
from casemate_server.learning.decisions import Record
from casemate_server.state.state import Records, State

# The kinds of event. Any other is an outcome's, as in `Outcome.kind`.
DECIDED, ENDED = "D", "E"
NO_EVENT = -1

pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(Revised).decode


class Event(Record, frozen=True):
    number: int
    # The number of the match's event before it, and that of the match's first decision.
    previous: int
    match: int
    kind: str
    decision: int
    case: int
    # What was expected of a decision, or what an outcome or the end paid.
    reward: float
    # Packed, which takes a sixth of the memory.
    revisions: bytes
    more_revisions: bool
    explored: bool = False
    branch: str = ""
    point: bytes = b""


class Match(Record, frozen=True):
    first_decision: int
    profile: str
    # Names the layout of the points in its events.
    layout: int
    last_event: int = NO_EVENT
    reward: float = 0.0
    decisions: int = 0
    explored: int = 0
    # The code of the latest plan that was chosen, and whether any has been for a subgoal.
    last_plan: int = 0
    nested: bool = False


class Ended(Record, frozen=True):
    episode: str
    match: Match
    ordinal: int
    truncated: bool


class Log:
    def __init__(self, state: State) -> None:
        self.events: Records[Event] = state.records("history/events", Event)
        self.open: Records[Match] = state.records("history/open", Match)
        self.ended: Records[Ended] = state.records("history/ended", Ended)
        # By the number of a match's first decision, its plan trees as they were shown at its end.
        self.trees: Records[list[dict[str, Any]]] = state.records("history/trees", list[dict[str, Any]])
        self.next_event = max((event.number for event in self.events.values()), default=NO_EVENT) + 1
        self._undo = state.undo

    def add(self, event: Event) -> int:
        number = event.number
        self.events.put(str(number % limits.HISTORY_EVENTS), event)
        self._undo.append((setattr, self, "next_event", number))
        self.next_event = number + 1
        return number

    def back_from(self, number: int, match: Match) -> Iterator[Event]:
        """A match's events, the latest first, as far as they are kept."""
        while (event := self.events.get(str(number % limits.HISTORY_EVENTS))) is not None:
            if (event.number, event.match) != (number, match.first_decision):
                return
            yield event
            number = event.previous

    def close(self, ended: Ended) -> None:
        self.open.drop(ended.episode)
        key = str(ended.ordinal % limits.HISTORY_MATCHES)
        if self.trees and key in self.ended:
            self._drop_trees(self.ended[key].match)
        self.ended.put(key, ended)

    def keep_trees(self, match: Match, trees: list[dict[str, Any]]) -> None:
        if len(self.trees) >= limits.HISTORY_TREES:
            self.trees.drop(min(self.trees, key=int))
        self.trees.put(str(match.first_decision), trees)

    def _drop_trees(self, match: Match) -> None:
        if str(match.first_decision) in self.trees:
            self.trees.drop(str(match.first_decision))

    def forget(self, profile: str) -> None:
        matches = [self.open.drop(key) for key, each in list(self.open.items()) if each.profile == profile]
        for key, ended in list(self.ended.items()):
            if ended.match.profile == profile:
                matches.append(self.ended.drop(key).match)
        for match in matches:
            self._drop_trees(match)
            for event in self.back_from(match.last_event, match):
                self.events.drop(str(event.number % limits.HISTORY_EVENTS))
