"""History from before the log: the totals of matches that aged out, and what store format 1 held."""

from typing import Any

import msgspec

from casemate_server.state.state import Records, State

EVERYBODY = ""
# In place of a plan's code: the start of an episode as a source, and its end as a target.
EDGE = -1
# A plan's code is its goal's number times this, plus its slot.
SLOTS = 1 << 24


class EarlierCurve(msgspec.Struct, frozen=True, array_like=True):
    # It counts the matches up to this serial.
    through: int
    # See `history.curves`.
    points: list[list[float]] = []


class EarlierMatch(msgspec.Struct, frozen=True, array_like=True):
    """In the messages of GetMatch. If the match was open, the log has the rest."""

    match: dict[str, Any]
    events: list[dict[str, Any]]
    # Whether there were events before these.
    dropped: bool


class Earlier:
    def __init__(self, state: State) -> None:
        # By profile.
        self.curves: Records[EarlierCurve] = state.records("history/earlier curves", EarlierCurve)
        # By profile: for each pair of plans' codes, how often it was seen, and the sum of its weights.
        self.transitions: Records[list[tuple[int, int, int, int]]] = state.records(
            "history/earlier transitions", list[tuple[int, int, int, int]]
        )
        # By the number of a match's first decision.
        self.matches: Records[EarlierMatch] = state.records("history/earlier matches", EarlierMatch)
        # The last "decision" and "match" serials of the rows that were reconstructed for learning, which the
        # records above count already; and how many decisions had been "made" by then.
        self.marks: Records[int] = state.records("history/marks", int)

    def curve(self, profile: str) -> EarlierCurve:
        return self.curves.get(profile) or EarlierCurve(self.marks.get("match", 0))

    def forget(self, profile: str) -> None:
        for records in (self.curves, self.transitions):
            if profile in records:
                records.drop(profile)
        for key in [key for key, each in self.matches.items() if each.match["profile"] == profile]:
            self.matches.drop(key)
