"""Adds play that happened elsewhere to the log, each decision once."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate_server import limits
from casemate_server.casebase.features import Floats
from casemate_server.log.log import Log, name_code
from casemate_server.log.records import Profile
from casemate_server.state.state import State

Rows = NDArray[Any]

# Until they are numbered, arrivals have labels above any number, in the order of their relative age.
_PROVISIONAL, _AGES, _BATCHES = 1 << 60, 1 << 40, 1 << 12
_NUMBERS = ("number", "match", "branch", "parent")


class Events(NamedTuple):
    """Shared play in this case base's goals, plans, cases and columns, but with its source's numbers."""

    decisions: Rows
    points: Floats
    offers: NDArray[np.uint8]
    matches: Rows
    # By a decision's `uid`.
    options: dict[int, bytes]
    # Its source's count of ticks.
    ticks: int
    summaries: Floats
    # The name of each profile that has one, and the `uid` of its last decision.
    profiles: tuple[tuple[str, int], ...] = ()


def uids(source: str, numbers: NDArray[Any]) -> NDArray[np.int64]:
    """Names a source's decisions wherever they go. A match is named by its negated number."""
    mixed = numbers.astype(np.int64).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return ((mixed + np.uint64(name_code(source))) >> np.uint64(1) | np.uint64(1)).view(np.int64)


def join(state: State, log: Log, arrivals: Sequence[Events], known: tuple[Rows, Rows]) -> None:
    """`known` has the log's own decisions and matches, each with its `uid`.

    Several sources' play is interleaved, as if they had played side by side. One source's, in an empty
    log, keeps its ticks, and so gives the model that it gave there.
    """
    decisions, matches = known
    played_here, new = np.unique(log.decisions.rows["match"][log.decisions.rows["uid"] == 0]), list[Events]()
    for position, each in enumerate(sorted(arrivals, key=lambda each: -len(each.decisions))):
        each = _unknown(_labelled(each, position, decisions), decisions, matches, played_here)
        decisions, matches = np.append(decisions, each.decisions), np.append(matches, each.matches)
        new.append(each)
        _take_summaries(log, each.summaries)
    decisions, matches = decisions[len(known[0]) :], matches[len(known[1]) :]
    _renumber(decisions, matches, state)
    first = log.count("profiles", 0)
    log.count("profiles", _renumber_players(decisions, matches, first))
    if len(arrivals) == 1 and not log.ticks:
        [only] = arrivals
        decisions["tick"], matches["tick"] = only.decisions["tick"], only.matches["tick"]
        log.count("ticks", only.ticks)
    else:
        ticks = np.sort(np.append(decisions["tick"], matches["tick"]))
        for rows in (decisions, matches):
            rows["tick"] = log.ticks + 1 + np.searchsorted(ticks, rows["tick"])
        log.count("ticks", len(ticks))
    points, offers = np.vstack([each.points for each in new]), np.vstack([each.offers for each in new])
    append(log, decisions, points, offers, matches)
    options = {uid: content for each in new for uid, content in each.options.items()}
    added = log.decisions.rows[len(log.decisions) - len(decisions) :]
    for serial, uid in added[["serial", "uid"]][np.isin(added["uid"], list(options))].tolist():
        log.keep_options(serial, options[uid])
    _name_profiles(log, added, [named for each in new for named in each.profiles])


def _name_profiles(log: Log, added: Rows, profiles: list[tuple[str, int]]) -> None:
    """One that is known here already keeps its own play, and the new rows are some other player's."""
    if not profiles:
        return
    players, counts = dict(added[["uid", "profile"]].tolist()), Counter(added["profile"].tolist())
    last, last_match = (dict(rows[["profile", "serial"]].tolist()) for rows in (added, log.matches.rows))
    for name, uid in profiles:
        if (number := players.get(uid)) and name not in log.profiles and len(log.profiles) < limits.PROFILES:
            log.profiles.put(name, Profile(number, counts[number], last[number], last_match.get(number, 0)))


def append(log: Log, decisions: Rows, points: Floats, offers: NDArray[np.uint8], matches: Rows) -> None:
    """Gives rows that ran their serials and links, in the order of their ticks, and appends them."""
    order = np.argsort(decisions["tick"], kind="stable")
    decisions, matches = decisions[order], matches[np.argsort(matches["tick"], kind="stable")]
    decisions["serial"] = log.decisions.last_serial + 1 + np.arange(len(decisions))
    matches["serial"] = log.matches.last_serial + 1 + np.arange(len(matches))
    for rows in (decisions, matches):
        rows["player"] = np.maximum(rows["player"], rows["profile"])
    matches["ordinal"] = log.count("ended", 0) + np.cumsum(~matches["private"])
    log.count("ended", int((~matches["private"]).sum()))
    for column in ("match", "branch", "profile"):
        decisions[f"previous_in_{column}"] = _previous(decisions, column)
    matches["previous_in_profile"] = _previous(matches, "profile")
    matches["last_decision"] = lookup(
        matches["match"], decisions["match"][::-1], decisions["serial"][::-1], 0
    )
    log.decisions.extend(decisions)
    log.points.extend(len(order), points[order])
    log.offers.extend(len(order), offers[order])
    log.matches.extend(matches)
    log.episode_ids.extend(len(matches), "")


def lookup(wanted: Rows, keys: Rows, values: Rows, otherwise: Any) -> Rows:
    """For each wanted key, the value beside its first occurrence."""
    distinct, first = np.unique(keys, return_index=True)
    if not len(distinct):
        return np.zeros(len(wanted), values.dtype) + otherwise  # type: ignore[no-any-return]
    found = np.minimum(np.searchsorted(distinct, wanted), len(distinct) - 1)
    return np.where(distinct[found] == wanted, values[first[found]], otherwise)


def _previous(rows: Rows, column: str) -> Rows:
    """The serial of the row before each that has the same value, or 0. Nothing precedes the value 0."""
    order, previous = np.argsort(rows[column], kind="stable"), np.zeros(len(rows), np.int64)
    groups = rows[column][order]
    previous[order[1:]] = rows["serial"][order[:-1]] * ((groups[1:] == groups[:-1]) & (groups[1:] != 0))
    return previous


def _labelled(events: Events, batch: int, known: Rows) -> Events:
    """With provisional numbers and ticks, or the known ones of a match or branch that has begun already."""
    decisions, matches = events.decisions.copy(), events.matches.copy()
    numbers = np.unique(np.concatenate([matches["match"], *(decisions[name] for name in _NUMBERS)]))

    def label(ages: Floats) -> Rows:
        return _PROVISIONAL + (ages * _AGES).astype(np.int64) * _BATCHES + batch

    def provisional(given: Rows) -> Rows:
        return label((np.searchsorted(numbers, given) + 1) / max(len(numbers), 1)) * (given != 0)  # type: ignore[no-any-return]

    shared = np.isin(decisions["uid"], known["uid"])
    for name in _NUMBERS:
        like = "number" if name == "parent" else name
        ours = lookup(decisions["uid"][shared], known["uid"], known[like], 0)
        for rows in (decisions, matches) if name == "match" else (decisions,):
            rows[name] = lookup(rows[name], events.decisions[like][shared], ours, provisional(rows[name]))
    for rows in (decisions, matches):
        rows["tick"] = label(rows["tick"] / max(events.ticks, 1))
    _renumber_players(decisions, matches, known["player"].max(initial=0))
    return events._replace(decisions=decisions, matches=matches)


def _renumber_players(decisions: Rows, matches: Rows, after: int) -> int:
    """Numbers the players on from `after`, and counts them."""
    given = [np.maximum(rows["player"], rows["profile"]) for rows in (decisions, matches)]
    players = np.unique(np.concatenate([[0], *given]))
    for rows, numbers in zip((decisions, matches), given, strict=True):
        rows["player"] = (after + np.searchsorted(players, numbers)) * (numbers != 0)
        rows["profile"] = rows["player"] * (rows["profile"] != 0)
    return len(players) - 1


def _unknown(events: Events, decisions: Rows, matches: Rows, played_here: Rows) -> Events:
    """A match that was played here goes on here, whatever a copy made of it."""
    new = ~np.isin(events.decisions["uid"], decisions["uid"]) & ~np.isin(
        events.decisions["match"], played_here
    )
    ends = ~np.isin(events.matches["uid"], matches["uid"]) & ~np.isin(events.matches["match"], played_here)
    return events._replace(
        decisions=events.decisions[new],
        points=events.points[new],
        offers=events.offers[new],
        matches=events.matches[ends & ~np.isin(events.matches["match"], matches["match"])],
    )


def _renumber(decisions: Rows, matches: Rows, state: State) -> None:
    """Provisional labels become the next decision numbers."""
    columns = [matches["match"], *(decisions[name] for name in _NUMBERS)]
    labels = np.unique(np.concatenate(columns))
    labels = labels[labels >= _PROVISIONAL]
    for column in columns:
        provisional = column >= _PROVISIONAL
        column[provisional] = state.decisions + 1 + np.searchsorted(labels, column[provisional])
    state.decisions += len(labels)


def _take_summaries(log: Log, summaries: Floats) -> None:
    """Two copies may have summed the same decisions, so the one with more of them stands."""
    ours = np.pad(log.summaries.rows, ((0, max(len(summaries) - log.summaries.size, 0)), (0, 0)))
    more = np.flatnonzero(summaries[:, 0] > ours[: len(summaries), 0])
    if len(more):
        ours[more] = summaries[more]
        log.summaries.replace(ours)
