"""One player's latest decisions and matches in the log."""

from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import CaseBase
from casemate_server.kernels import concurrent
from casemate_server.learning.players.config import PlayersConfig
from casemate_server.learning.players.keys import Binning
from casemate_server.learning.players.returns import Bits, Rows
from casemate_server.learning.protocol import Flags, Ints
from casemate_server.log.log import Log, up_to
from casemate_server.log.records import Profile, Result
from casemate_server.log.weights import Weights


@concurrent
def follow(serials: Ints, previous: Ints, serial: int, after: int, most: int) -> Ints:
    """The positions of a row and of those that it links back to, oldest first, with serials over `after`."""
    found, count, high = np.empty(most, np.int64), 0, len(serials) - 1
    while serial > after and count < most and high >= 0:
        # Only old rows are ever dropped, so counting back from the last nearly always finds it.
        low = max(high - (serials[high] - serial), 0)
        while low < high and serials[low] != serial:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if serials[middle] < serial else (low, middle)
        if low > high or serials[low] != serial:
            break
        count, high, serial = count + 1, low, previous[low]
        found[most - count] = low
    return found[most - count :]


def linked(rows: Rows, serial: int, after: int, most: int) -> Ints:
    """`follow`, along a profile's decisions or its matches."""
    return follow(rows["serial"], rows["previous_in_profile"], serial, after, most)


class Batch(NamedTuple):
    rows: Rows
    levels: Ints
    offers: Bits
    # False where the plan has since been removed, reset or rewritten.
    counts: Flags

    def where(self, wanted: Flags) -> "Batch":
        return self if wanted.all() else Batch._make(each[wanted] for each in self)


class Source:
    """Reads rows of the log, under today's definition."""

    def __init__(self, config: PlayersConfig, case_base: CaseBase, log: Log) -> None:
        self.config, self.case_base, self.log = config, case_base, log
        self.binning, self.weights = Binning.of(case_base), Weights(case_base, log)

    def batch(self, positions: Ints) -> Batch:
        log, rows = self.log, self.log.decisions.take(positions)
        levels = self.binning.levels(self.case_base.with_defaults(log.points.data[positions]))
        return Batch(rows, levels, log.offers.data[positions], self.weights.whole(rows))


class Window:
    """Which rows it has depends on the player's count of decisions alone. It only ever grows."""

    def __init__(self, source: Source) -> None:
        self.source, self._log = source, source.log
        # The player's number: 0 for play with no profile, and -1 for one who has not played.
        self.player = -1
        # Positions in the log: of the decisions that ran, and of their matches that have ended.
        self.decisions: list[int] = []
        self.ends: list[int] = []
        # By number, each match's decisions; and the matches that have not ended.
        self.matches: dict[int, list[int]] = {}
        self._open: set[int] = set()
        # How many decisions the player has made, and how many of those came before the window.
        self._count = self._start = 0
        # How many of the log's decisions and matches it has looked at.
        self._seen_decisions = self._seen_matches = 0
        self._latest: tuple[int, int, Batch] | None = None

    def since(self, done: int) -> Batch:
        """The decisions after the first so many."""
        if not (self._latest and self._latest[:2] == (done, len(self.decisions))):
            batch = self.source.batch(np.array(self.decisions[done:], np.int64))
            if len(batch.rows) > 16:
                return batch
            self._latest = done, len(self.decisions), batch
        return self._latest[2]

    def advance(self, profile: Profile | None) -> bool:
        """Takes in what has been logged. False if the start has moved, so that a new window is needed.

        With no profile, it is the window of the play that has none.
        """
        config, rows = self.source.config, self._log.decisions.rows
        if profile is None:
            unseen = rows[self._seen_decisions :]
            new = self._seen_decisions + np.flatnonzero(
                (unseen["player"] == 0) & (unseen["result"] != Result.CANCELLED) & ~unseen["private"]
            )
            count, self.player = self._count + len(new), 0
        else:
            count, self.player = profile.decisions, profile.number
            new = linked(rows, profile.last_decision, 0, min(count - self._count, config.window))
        start = max(-((config.window - count) // config.window_step) * config.window_step, 0)
        if self._count and start != self._start:
            return False
        new = new[max(len(new) - (count - start), 0) :]
        self._count, self._start, self._seen_decisions = count, start, len(rows)
        for position, match in zip(new.tolist(), rows["match"][new].tolist(), strict=True):
            self.decisions.append(position)
            self.matches.setdefault(match, []).append(position)
            self._open.add(match)
        if self._open and self._seen_matches < len(self._log.matches):
            self._find_ends(profile)
        self._seen_matches = len(self._log.matches)
        return True

    def _find_ends(self, profile: Profile | None) -> None:
        matches, ends = self._log.matches.rows, list[int]()

        def take(positions: Ints) -> None:
            for position, match in zip(positions.tolist(), matches["match"][positions].tolist(), strict=True):
                if match in self._open:
                    self._open.remove(match)
                    ends.append(position)

        if profile:
            after = matches["serial"].item(self._seen_matches - 1) if self._seen_matches else 0
            take(linked(matches, profile.last_match, after, self.source.config.window))
        if self._open:
            # A match that names no profile, or several, is in no profile's chain.
            earliest = min(self.matches[match][-1] for match in self._open)
            tick = self._log.decisions.rows["tick"].item(earliest)
            first = max(self._seen_matches, up_to(matches, tick - 1))
            numbers = matches["match"][first:]
            take(first + np.flatnonzero((numbers >= min(self._open)) & (numbers <= max(self._open))))
        self.ends += sorted(ends)

    def ended(self, done: int) -> tuple[Batch, Rows]:
        """The matches that ended after the first so many: their decisions, match by match, and their rows."""
        matches = self._log.matches.take(np.array(self.ends[done:], np.int64))
        positions = [each for match in matches["match"].tolist() for each in self.matches[match]]
        return self.source.batch(np.array(positions, np.int64)), matches
