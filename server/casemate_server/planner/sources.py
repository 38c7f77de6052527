"""Which source played each visit and each logged decision, so that a merge counts each once.

A source is one run of one copy, from its first decision after it was opened. So the copies of a data
folder, a backup or a whole machine are told apart as soon as they play.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from casemate_server.casebase.cases import PLAYED, VISITS, CaseBase
from casemate_server.definition import experience
from casemate_server.definition.experience import Counts
from casemate_server.learning.decisions import Decision, Listener
from casemate_server.log.joining import Rows, uids
from casemate_server.log.log import Log, shared_decisions
from casemate_server.log.weights import Weights
from casemate_server.state.state import Records, State
from casemate_server.state.table import TEXT, Table


def _facts(state: State) -> Records[Any]:
    """`source` is the current one, and `former` lists those before it, each after its last decision's number.

    `revisions` has how much of every other source's play is included. `base` is credited with the visits
    that were made here and are not in the log.
    """
    return state.records("origin", Any)


def start(state: State) -> None:
    facts = _facts(state)
    if "source" not in facts:
        facts.put("source", secrets.token_hex(6))
    if "base" not in facts:
        facts.put("base", facts["source"])


def rename(state: State, name: str) -> None:
    """For a copy that only ever makes the decisions that this name stands for, wherever it runs."""
    for fact in ("source", "base"):
        _facts(state).put(fact, name)
    _facts(state).put("fixed", True)


class NewSource(Listener):
    def __init__(self) -> None:
        self._begun = False

    def decided(self, case_base: CaseBase, decision: Decision) -> None:
        if self._begun or "fixed" in _facts(case_base.state):
            return
        state, facts = case_base.state, _facts(case_base.state)
        facts.put("revisions", revisions(state))
        facts.put("former", [*facts.get("former", ()), (decision.number - 1, facts["source"])])
        facts.put("source", secrets.token_hex(6))
        self._begun = True
        state.undo.append((setattr, self, "_begun", False))


def revisions(state: State) -> Counts:
    """How much of each source's play this copy includes."""
    facts = _facts(state)
    return dict(facts.get("revisions", {})) | {facts["source"]: state.revision}


def include(state: State, more: Counts) -> None:
    _facts(state).put("revisions", more)


def _runs(state: State, numbers: Rows) -> tuple[list[str], Rows]:
    """This copy's sources in order, and the position of the one that made each of these decisions."""
    former = _facts(state).get("former", ())
    names = [*(name for _, name in former), _facts(state)["source"]]
    return names, np.searchsorted([last for last, _ in former], numbers)


def own_uids(state: State, numbers: Rows, sign: int = 1) -> Rows:
    (names, runs), found = _runs(state, numbers), np.zeros(len(numbers), np.int64)
    order = np.argsort(runs, kind="stable")
    for same in np.split(order, np.flatnonzero(np.diff(runs[order])) + 1) if len(order) else ():
        found[same] = uids(names[runs[same[0]]], sign * numbers[same])
    return found


def identified(state: State, log: Log) -> tuple[Rows, Rows]:
    """Copies of the log's decisions and matches, each with its `uid`."""
    decisions, matches = log.decisions.rows.copy(), log.matches.rows.copy()
    for rows, column, sign in ((decisions, "number", 1), (matches, "match", -1)):
        own = rows["uid"] == 0
        rows["uid"][own] = own_uids(state, rows[column][own], sign)
    return decisions, matches


def _inherited(state: State) -> tuple[Table, Table]:
    """The visits that other sources played: by case a row of the second table, which has them as JSON.

    Many cases share a row. -1 stands for none, as does a case past the first table's end.
    """
    return state.table("cases/inherited", 1, np.int32), state.table("origin/visits", 1, TEXT)


def inherit(state: State, cases: Rows, visits: Iterable[Counts]) -> None:
    """Takes all the visits of these cases, and keeps those that were not made here."""
    if not len(cases):
        return
    names = _runs(state, cases[:0])[0]
    ours = set(names[names.index(_facts(state)["base"]) :])
    by_case, distinct = _inherited(state)
    rows = {text: row for row, text in enumerate(distinct.rows[:, 0].tolist())}
    found = np.full(max(by_case.size, cases.max() + 1), -1, np.int32)
    found[: by_case.size] = by_case.rows[:, 0]
    others = ({name: count for name, count in each.items() if name not in ours} for each in visits)
    found[cases] = [rows.setdefault(msgspec.json.encode(each).decode(), len(rows)) for each in others]
    used, found[found >= 0] = np.unique(found[found >= 0], return_inverse=True)
    by_case.replace(found[:, None])
    distinct.replace(np.array(list(rows), TEXT)[used][:, None])


def forget(case_base: CaseBase, cases: Rows) -> None:
    by_case, _ = _inherited(case_base.state)
    by_case.touch_all(cases[cases < by_case.size].tolist())
    by_case.data[cases[cases < by_case.size]] = -1


class Visits:
    """Each case's visits by source, as they stand now."""

    def __init__(self, case_base: CaseBase, log: Log) -> None:
        rows = log.decisions.rows
        rows = rows[shared_decisions(rows) & (rows["uid"] == 0)]
        rows = rows[Weights(case_base, log).of(rows) > 0]
        names, runs = _runs(case_base.state, rows["number"])
        pairs, counts = np.unique(rows["case"].astype(np.int64) * len(names) + runs, return_counts=True)
        self._case_base, self._logged = case_base, defaultdict[int, Counts](dict)
        for pair, count in zip(pairs[::-1].tolist(), counts[::-1].tolist(), strict=True):
            self._logged[pair // len(names)][names[pair % len(names)]] = count

    def of(self, cases: Rows) -> list[Counts]:
        case_base = self._case_base
        (by_case, distinct), base = _inherited(case_base.state), _facts(case_base.state)["base"]
        rows = np.full(len(cases), -1)
        rows[cases < by_case.size] = by_case.data[cases[cases < by_case.size], 0]
        totals, played = case_base.learned.data[cases[:, None], [VISITS, PLAYED]].astype(np.int64).T.tolist()
        written, found = case_base.seeded_with(cases)[:, 0].tolist(), []
        for case, row, total, here, certainty in zip(
            cases.tolist(), rows.tolist(), totals, played, written, strict=True
        ):
            if row >= 0:
                visits = msgspec.json.decode(distinct.data[row, 0])
            else:
                visits = experience.seeded(certainty, total - here)[3] if total > here else {}
            left = total - sum(visits.values())
            for source, count in (*self._logged.get(case, {}).items(), (base, left)):
                if (count := min(count, left)) > 0:
                    visits[source], left = visits.get(source, 0) + count, left - count
            found.append(dict(sorted(visits.items())))
        return found
