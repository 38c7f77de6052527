"""How the matches that had a target win rate have gone, for each player."""

import math
from typing import NamedTuple

import numpy as np

from casemate_server.learning.players.difficulty import DifficultyConfig, first_handicap, next_handicap
from casemate_server.learning.players.returns import Rows
from casemate_server.learning.players.window import linked
from casemate_server.log.log import Log


class Standing(NamedTuple):
    """Of a player's latest matches. A win is Casemate's: a positive final reward."""

    matches: int
    # None if no match has ended, and if the latest had no target.
    win_rate: float | None
    target: float | None
    # What the player is. "too strong": even the best play wins less than the target. "too weak": even the
    # weakest plausible play wins more. Empty: the target is in reach, as far as is known.
    out_of_reach: str = ""


class Standings:
    def __init__(self, config: DifficultyConfig, log: Log) -> None:
        self._config, self._log = config, log
        # The latest matches with no profile; how many matches have been seen; and the last one's number.
        self._anonymous, self._seen, self._last = np.zeros(0, np.int64), 0, 0

    def _latest(self, profile: str) -> Rows:
        """The latest matches that had a result, oldest first."""
        matches, most = self._log.matches.rows, 2 * self._config.recent
        if profile:
            own = self._log.profiles.get(profile)
            positions = linked(matches, own.last_match if own else 0, 0, most)
        else:
            if self._seen and matches["match"][self._seen - 1 : self._seen].tolist() != [self._last]:
                # A refused call has taken back an end.
                self._anonymous, self._seen = self._anonymous[:0], 0
            unseen = matches[self._seen :]
            new = self._seen + np.flatnonzero((unseen["player"] == 0) & ~unseen["private"])
            positions = self._anonymous = np.append(self._anonymous, new)[-most:]
            self._seen, self._last = len(matches), matches["match"].item(-1) if len(matches) else 0
        rows = self._log.matches.take(positions)
        return rows.compress((rows["decisions"] > 0) & ~(rows["truncated"] & (rows["final_reward"] == 0)))

    def handicap(self, profile: str, target: float) -> float:
        """For a match that begins now."""
        rows = self._latest(profile)
        rows = rows[~np.isnan(rows["handicap"])]
        if not len(rows):
            return first_handicap(self._config, target)
        last_target, last, final_reward = rows[["win_rate", "handicap", "final_reward"]].item(-1)
        return next_handicap(self._config, target, last_target, last, final_reward > 0, len(rows))

    def stakes(self, profile: str) -> float:
        """The root mean square of the final reward and of the others' sum, spread over a match.

        A sum of n independent parts is √n times the size of one.
        """
        rows = self._latest(profile)
        final = rows["final_reward"]
        squares = (final**2 + (rows["reward"] - final) ** 2) / rows["decisions"]
        return math.sqrt(squares.mean()) if squares.any() else math.inf

    def standing(self, profile: str) -> Standing:
        config, rows = self._config, self._latest(profile)
        if not len(rows):
            return Standing(0, None, None)
        target = rows["win_rate"].item(-1)
        # Only those since the target was last changed.
        same = (rows["win_rate"] == target) | (np.isnan(rows["win_rate"]) & math.isnan(target))
        rows = rows[np.flatnonzero(np.append(True, ~same))[-1] :][-config.recent :]
        won, judged = rows["final_reward"] > 0, slice(-config.judged, None)
        excess, handicap, reach = won[judged].mean() - target, rows["handicap"][judged].mean(), ""
        if len(rows) >= config.judged and handicap <= config.near and excess < -config.missed:
            reach = "too strong"
        elif len(rows) >= config.judged and handicap >= 1 - config.near and excess > config.missed:
            reach = "too weak"
        return Standing(len(rows), won.mean().item(), None if math.isnan(target) else target, reach)
