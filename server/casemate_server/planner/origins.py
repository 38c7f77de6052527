"""Keeps track of which source played each visit, takes in a file's experience, and gives out its own."""

import math
import secrets
from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.casebase.cases import CERTAINTY, EVIDENCE, IMMEDIATE, PLAYED, VISITS, CaseBase
from casemate_server.casebase.showing import pieces
from casemate_server.definition import experience
from casemate_server.definition.definition import Definition
from casemate_server.definition.experience import Counts, Experience, Known
from casemate_server.names import digest
from casemate_server.planner.seeds import Numbers
from casemate_server.state.state import Records, State
from casemate_server.state.table import TEXT, Table


def _facts(state: State) -> Records[Any]:
    """`source` is this copy's, `home` where it became that, and `revisions` those of the other sources.

    `former` lists the sources that it was before, each after the number of its last decision.
    """
    return state.records("origin", Any)


def _inherited(state: State) -> tuple[Table, Table]:
    """The visits that other sources played: by case a row of the second table, which has them as JSON.

    Many cases share a row. -1 stands for none, as does a case past the first table's end.
    """
    return state.table("cases/inherited", 1, np.int32), state.table("origin/visits", 1, TEXT)


def _inherit(state: State, cases: Numbers, visits: Iterable[Counts]) -> None:
    if not len(cases):
        return
    by_case, distinct = _inherited(state)
    rows = {text: row for row, text in enumerate(distinct.rows[:, 0].tolist())}
    found = np.full(max(by_case.size, cases.max() + 1), -1, np.int32)
    found[: by_case.size] = by_case.rows[:, 0]
    found[cases] = [rows.setdefault(msgspec.json.encode(each).decode(), len(rows)) for each in visits]
    used, found[found >= 0] = np.unique(found[found >= 0], return_inverse=True)
    by_case.replace(found[:, None])
    distinct.replace(np.array(list(rows), TEXT)[used][:, None])


def settle(case_base: CaseBase, home: str) -> None:
    """A copy that finds itself in another home becomes a new source, since the original may play on."""
    state, facts = case_base.state, _facts(case_base.state)
    if facts.get("home") == home:
        return
    if "source" in facts:
        played = np.flatnonzero(case_base.learned.rows[:, PLAYED])
        _inherit(state, played, _visits(case_base, played))
        facts.put("revisions", _revisions(state))
        facts.put("former", [*facts.get("former", ()), (state.decisions, facts["source"])])
    facts.put("home", home)
    facts.put("source", secrets.token_hex(6))


def leave_home(state: State) -> None:
    """For a backup that is being restored: its source played no further here."""
    _facts(state).put("revisions", _revisions(state))
    _facts(state).put("home", False)


def forget(case_base: CaseBase, cases: Numbers) -> None:
    by_case, _ = _inherited(case_base.state)
    by_case.touch_all(cases[cases < by_case.size].tolist())
    by_case.data[cases[cases < by_case.size]] = -1


def _revisions(state: State) -> Counts:
    """How much of each source's play this copy includes."""
    facts = _facts(state)
    playing = facts.get("home", False) is not False
    return dict(facts.get("revisions", {})) | ({facts["source"]: state.revision} if playing else {})


def _visits(case_base: CaseBase, cases: Numbers) -> list[Counts]:
    (by_case, distinct), source = _inherited(case_base.state), _facts(case_base.state).get("source", "")
    rows = np.full(len(cases), -1)
    rows[cases < by_case.size] = by_case.data[cases[cases < by_case.size], 0]
    totals, played = case_base.learned.data[cases[:, None], [VISITS, PLAYED]].astype(np.int64).T.tolist()
    written, found = case_base.seeded_with(cases)[:, 0].tolist(), []
    for row, total, here, certainty in zip(rows.tolist(), totals, played, written, strict=True):
        if row >= 0:
            visits = msgspec.json.decode(distinct.data[row, 0])
        else:
            visits = experience.seeded(certainty, total - here)[3] if total > here else {}
        if (own := total - sum(visits.values())) > 0:
            visits[source] = own
        found.append(visits)
    return found


def _known(case_base: CaseBase, cases: Numbers) -> dict[str, Known]:
    numbers = case_base.learned.data[cases[:, None], [CERTAINTY, EVIDENCE, IMMEDIATE]].T.tolist()
    knowns = zip(*numbers, _visits(case_base, cases), strict=True)
    return dict(zip(case_base.ids.data[:, 0][cases].tolist(), knowns, strict=True))


def _as_one(mappings: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {name: value for each in mappings for name, value in each.items()}


def own(case_base: CaseBase, join: Callable[[Iterable[dict[str, Any]]], Any] = _as_one) -> Experience:
    """All that this copy knows. `join` makes one mapping of the pieces of a long one."""
    return {
        "revisions": _revisions(case_base.state),
        "cases": join(_known(case_base, some) for some in pieces(case_base.in_use())),
    }


def of_file(definition: Definition) -> list[Experience]:
    """A file's experiences. Where a person has added, changed or removed a case since, their word stands."""
    weighed, cases = experience.weigh(definition.experience), definition.cases
    initial, by_hand = definition.settings.initial_certainty, {}
    counts = np.nan_to_num(cases.visits).astype(np.int64).tolist()
    for name, certainty, visits in zip(cases.ids, cases.certainties.tolist(), counts, strict=True):
        joint = weighed.get(name)
        if joint and joint[0] == certainty and sum(joint[3].values()) == visits:
            del weighed[name]
        else:
            by_hand[name] = experience.seeded(initial if math.isnan(certainty) else certainty, visits)
    # Those that are left in `weighed` were changed or removed.
    found: list[Experience] = [
        {**each, "cases": {name: it for name, it in each["cases"].items() if name not in weighed}}
        if weighed
        else each
        for each in definition.experience
    ]
    if by_hand:
        found.append({"revisions": {f"file {digest(sorted(by_hand.items()))}": 1}, "cases": by_hand})
    return found


def to_take_in(case_base: CaseBase, definition: Definition) -> list[Experience]:
    """This copy's experience and its file's, if the file's is news. Call it before the file is seeded."""
    included = _revisions(case_base.state)
    if all(experience.includes(included, each) for each in definition.experience):
        return []
    ours = [own(case_base)] if case_base.learned.size else []
    return experience.newest([*of_file(definition), *ours])


def take_in(case_base: CaseBase, experiences: list[Experience]) -> None:
    """Becomes what these know together."""
    if not experiences:
        return
    state, weighed, cases = case_base.state, experience.weigh(experiences), case_base.in_use()
    found = list(map(weighed.get, case_base.ids.data[:, 0][cases]))
    cases, knowns = cases[np.fromiter(map(bool, found), bool)], list(filter(None, found))
    numbers = np.fromiter((each[:3] for each in knowns), (float, 3), len(knowns))
    totals = np.fromiter((sum(each[3].values()) for each in knowns), float, len(knowns))
    for case in cases[abs(numbers[:, 0]) > case_base.settings.bound][:1]:
        raise InvalidArgument(f"experience: the certainty of {case_base.id(case)} is past the bound")
    # As played, so that no later edit of the file takes it away.
    learned = case_base.learned.rows.copy()
    learned[cases[:, None], [CERTAINTY, EVIDENCE, IMMEDIATE]] = numbers
    learned[cases[:, None], [VISITS, PLAYED]] = totals[:, None]
    changed = np.flatnonzero((learned != case_base.learned.rows).any(axis=1))
    case_base.learned.touch_all(changed.tolist())
    case_base.learned.data[changed] = learned[changed]
    source, visits = _facts(state).get("source"), (each[3] for each in knowns if any(each[3].values()))
    others = ({name: count for name, count in each.items() if name != source} for each in visits)
    _inherit(state, cases[totals > 0], others)
    _facts(state).put("revisions", experience.joined(each["revisions"] for each in experiences))
