"""Keeps the log bounded. What a shared decision taught stays in its case's summary."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server import limits
from casemate_server.casebase.cases import CaseBase
from casemate_server.casebase.features import Floats
from casemate_server.log.branches import Flags, in_branches, rank_from_end
from casemate_server.log.log import Log, shared_decisions, shared_matches, shared_returns
from casemate_server.log.records import Result
from casemate_server.log.weights import Weights

# So many of an open branch's last decisions count as waiting for its result.
WAITING = 256


def is_due(log: Log) -> bool:
    large = len(log.decisions) > log.capacity // 16
    return large and (_shared_is_due(log) or _others_are_due(log))


def _shared_is_due(log: Log) -> bool:
    """By the shared clock alone, so that no private play can move it."""
    return log.ticks > max(log.counts.get("aged at", 0), log.capacity) + log.capacity // 4


def _others(log: Log) -> int:
    """Counts the rows that were ever logged and are no tick: private or cancelled ones."""
    return log.decisions.last_serial + log.matches.last_serial - log.ticks


def _others_are_due(log: Log) -> bool:
    return _others(log) - log.counts.get("pruned at", 0) > max(log.capacity // 16, len(log.decisions) // 4)


def age(case_base: CaseBase, log: Log, open_matches: Collection[int]) -> None:
    """Drops the oldest rows, but for each profile's latest and those that are waiting for a result."""
    rows, room = log.decisions.rows, log.capacity
    shared, ran = shared_decisions(rows), rows["result"] != Result.CANCELLED
    kept = np.isin(rows["match"], list(open_matches))
    kept[kept] = rank_from_end(np.where(ran, rows["branch"], -rows["branch"])[kept]) < WAITING
    kept |= _latest_of_profiles(rows, shared, room) | _latest_of_profiles(rows, ran & ~shared, room)
    kept |= _latest(~ran, room // 16)
    if _shared_is_due(log):
        kept |= _latest(shared, room)
        _summarise(case_base, log, np.flatnonzero(shared), kept)
        log.counts.put("aged at", log.ticks)
    else:
        kept |= shared
    log.counts.put("pruned at", _others(log))
    # The last rows carry the serial numbers on.
    kept[-1:] = True
    matches = np.isin(log.matches.rows["match"], rows["match"][kept])
    matches[-1:] = True
    for hear in log.before_ageing:
        hear(~matches)
    for serial in log.options.keys() - set(map(str, rows["serial"][kept & rows["among_options"]].tolist())):
        log.options.drop(serial)
    for table in (log.decisions.table, log.points, log.offers):
        table.filter(kept)
    for table in (log.matches.table, log.episode_ids):
        table.filter(matches)


def _latest(among: Flags, count: int) -> Flags:
    return among & (np.cumsum(among[::-1])[::-1] <= count)


def _latest_of_profiles(rows: NDArray[Any], among: Flags, room: int) -> Flags:
    """The same number for every profile: as many as fit."""
    kept: Flags = among & (rows["profile"] != 0)
    ranks = rank_from_end(rows["profile"][kept])
    totals = np.cumsum(np.bincount(ranks, minlength=limits.PROFILE_DECISIONS))
    each = min(max(int(np.searchsorted(totals, room, "right")), 1), limits.PROFILE_DECISIONS)
    kept[kept] = ranks < each
    return kept


def _summarise(case_base: CaseBase, log: Log, shared: NDArray[np.int64], kept: Flags) -> None:
    rows, matches = shared_returns(log.decisions.rows), log.matches.rows
    branches = in_branches(rows, matches[shared_matches(matches)], case_base.settings.discount)
    weights = (Weights(case_base, log).of(rows) * ~kept[shared])[branches.order]
    cases = rows["case"][branches.order]
    log.summaries.replace(add_to_summaries(log.summaries.rows, cases, weights, branches.returns()))


def add_to_summaries(summaries: Floats, cases: NDArray[Any], counts: Floats, returns: Floats) -> Floats:
    """New summaries, by case: a count, and the mean return."""
    counts, size = counts * (cases >= 0), max(len(summaries), int(cases.max(initial=-1)) + 1)
    before, cases = np.pad(summaries, ((0, size - len(summaries)), (0, 0))), np.maximum(cases, 0)
    count = before[:, 0] + np.bincount(cases, counts, size)[:size]
    total = before[:, 0] * before[:, 1] + np.bincount(cases, counts * returns, size)[:size]
    return np.column_stack([count, total / np.where(count > 0, count, 1)])
