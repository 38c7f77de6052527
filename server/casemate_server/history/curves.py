"""Learning curves. They are read from the log's matches, after the totals of those that have aged out."""

import heapq

import numpy as np

from casemate_server import limits
from casemate_server.casebase.features import Floats
from casemate_server.history.scope import Flags, Positions, Rows, Scope
from casemate_server.history.series import span_ends
from casemate_server.history.slices import Reading
from casemate_server.log.earlier import EVERYBODY, Earlier, EarlierCurve
from casemate_server.log.log import Log

# A curve has a row for each point, with the totals of episodes, reward, decisions, explored, won and lost.
EPISODES = 0
# So many of the first episodes are never merged: they are what learning is measured from.
_FIRST = 10


def extended(earlier: EarlierCurve, matches: Rows, positions: Positions, limit: int) -> Floats:
    """With a point for each of these matches, and then merged into at most `limit` points."""
    before = np.array(earlier.points).reshape(-1, 6)
    final = matches["final_reward"][positions]
    own = [matches[name][positions] for name in ("reward", "decisions", "explored")]
    added = np.ones(len(positions)), *own, final > 0, final < 0
    columns = [np.append(old, new) for old, new in zip(before.T, added, strict=True)]
    if len(columns[EPISODES]) > limit:
        ends = span_ends(np.cumsum(columns[EPISODES]).astype(np.int64), limit, _FIRST)
        columns = [np.add.reduceat(column, np.append(0, ends[:-1] + 1)) for column in columns]
    return np.column_stack(columns)


def _limit(profile: str) -> int:
    return limits.PROFILE_CURVE_POINTS if profile else limits.CURVE_POINTS


def curve(earlier: Earlier, scope: Scope) -> Reading[Floats]:
    before = earlier.curve(scope.profile)

    def work() -> Floats:
        matches = scope.matches
        positions = np.flatnonzero(scope.sees(matches) & (matches["serial"] > before.through))
        # A profile's stored curve is coarser, but what the log still has is shown as finely as everybody's.
        return extended(before, matches, positions, limits.CURVE_POINTS)

    points: Floats = yield work
    return points


def keep_totals(earlier: Earlier, log: Log, leaving: Flags) -> None:
    """Adds the matches that are about to age out to their curves' totals."""
    matches = log.matches.rows

    def add(profile: str, own: Positions) -> None:
        before, gone = earlier.curve(profile), own[leaving[own]]
        if len(gone) and (through := matches["serial"].item(gone[-1])) > before.through:
            own = own[(matches["serial"][own] > before.through) & (own <= gone[-1])]
            points = extended(before, matches, own, _limit(profile))
            earlier.curves.put(profile, EarlierCurve(through, points.tolist()))

    add(EVERYBODY, np.flatnonzero(~matches["private"]))
    losing = set(matches["profile"][leaving].tolist())
    named = (name for name, each in log.profiles.items() if each.number in losing or name in earlier.curves)
    recent = heapq.nlargest(limits.HISTORY_PROFILES, named, key=lambda name: log.profiles[name].last_match)
    for name in earlier.curves.keys() - {EVERYBODY, *recent}:
        earlier.curves.drop(name)
    order = np.argsort(matches["profile"], kind="stable")
    numbers = matches["profile"][order]
    for name in recent:
        start, stop = np.searchsorted(numbers, np.array([0, 1], np.int32) + log.profiles[name].number)
        add(name, order[start:stop])
