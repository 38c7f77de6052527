"""Keeps track of which source played each visit, takes in a file's experience, and gives out its own."""

import math
import secrets
from bisect import bisect_left
from operator import itemgetter
from typing import Any

import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.casebase import experience
from casemate_server.casebase.cases import CERTAINTY, EVIDENCE, IMMEDIATE, PLAYED, VISITS, CaseBase
from casemate_server.casebase.definition import Definition
from casemate_server.casebase.experience import Counts, Experience, Known
from casemate_server.casebase.state import Records, State
from casemate_server.casebase.validation import at
from casemate_server.learning import portable
from casemate_server.planner import seeds
from casemate_server.planner.learner import digest


def _facts(state: State) -> Records[Any]:
    """`source` is this copy's, `home` where it became that, and `revisions` those of the other sources.

    `former` lists the sources that it was before, each after the number of its last decision.
    """
    return state.records("origin", Any)


def _inherited(state: State) -> Records[dict[str, int]]:
    """By case number, the visits that other sources played."""
    return state.records("cases/inherited", dict[str, int])


def settle(case_base: CaseBase, home: str) -> None:
    """A copy that finds itself in another home becomes a new source, since the original may play on."""
    state, facts = case_base.state, _facts(case_base.state)
    if facts.get("home") == home:
        return
    if "source" in facts:
        for case in np.flatnonzero(case_base.learned.rows[:, PLAYED]).tolist():
            _inherited(state).put(str(case), _visits(case_base, case))
        facts.put("revisions", _revisions(state))
        facts.put("former", [*facts.get("former", ()), (state.decisions, facts["source"])])
    facts.put("home", home)
    facts.put("source", secrets.token_hex(6))


def leave_home(state: State) -> None:
    """For a backup that is being restored: its source played no further here."""
    _facts(state).put("revisions", _revisions(state))
    _facts(state).put("home", False)


def forget(case_base: CaseBase, cases: list[int]) -> None:
    inherited = _inherited(case_base.state)
    for key in inherited.keys() & map(str, cases):
        inherited.drop(key)


def _revisions(state: State) -> Counts:
    facts = _facts(state)
    playing = facts.get("home", False) is not False
    return dict(facts.get("revisions", {})) | ({facts["source"]: state.revision} if playing else {})


def _source_of(state: State) -> portable.SourceOf:
    facts = _facts(state)
    former = [*facts.get("former", ()), (math.inf, facts.get("source", ""))]
    return lambda number: str(former[bisect_left(former, number, key=itemgetter(0))][1])


def _visits(case_base: CaseBase, case: int) -> Counts:
    state, learned = case_base.state, case_base.learned.data[case]
    total, visits = int(learned[VISITS]), _inherited(state).get(str(case))
    if visits is None:
        came_with = total - int(learned[PLAYED])
        visits = experience.seeded(seeds.written(case_base, case), came_with)[3] if came_with > 0 else {}
    own = total - sum(visits.values())
    return visits | {_facts(state)["source"]: own} if own > 0 else visits


def own(case_base: CaseBase) -> Experience:
    """All that this copy knows."""
    cases: dict[str, Known] = {}
    for case in case_base.in_use():
        learned = case_base.learned.data[case].tolist()
        visits = _visits(case_base, case)
        cases[case_base.id(case)] = learned[CERTAINTY], learned[EVIDENCE], learned[IMMEDIATE], visits
    return {
        "revisions": _revisions(case_base.state),
        "cases": cases,
        "learner": portable.dump(case_base, _source_of(case_base.state)),
    }


def of_file(definition: Definition) -> list[Experience]:
    """A file's experiences. Where a person has added, changed or removed a case since, their word stands."""
    weighed, initial = experience.weigh(definition.experience), definition.settings.initial_certainty
    listed, by_hand = set(), {}
    for seed in definition.cases:
        name, certainty, visits = str(seed["id"]), seed.get("certainty"), seed.get("visits") or 0
        known = weighed.get(name)
        if known and (known.certainty, sum(known.visits.values())) == (certainty, visits):
            listed.add(name)
        else:
            by_hand[name] = experience.seeded(initial if certainty is None else certainty, visits)
    found: list[Experience] = [
        {**each, "cases": {name: known for name, known in each["cases"].items() if name in listed}}
        for each in definition.experience
    ]
    if by_hand:
        found.append({"revisions": {f"file {digest(sorted(by_hand.items()))}": 1}, "cases": by_hand})
    return found


def to_take_in(case_base: CaseBase) -> list[Experience]:
    """This copy's experience and its file's, if the file's is news. Call it before the file is seeded."""
    definition, known = case_base.definition, _revisions(case_base.state)
    if all(experience.includes(known, each) for each in definition.experience):
        return []
    return experience.newest([*of_file(definition), *([own(case_base)] if case_base.learned.size else [])])


def take_in(case_base: CaseBase, experiences: list[Experience]) -> None:
    """Becomes what these know together."""
    if not experiences:
        return
    state, weighed = case_base.state, experience.weigh(experiences)
    source = _facts(state).get("source")
    cases = [case for case in case_base.in_use() if case_base.id(case) in weighed]
    case_base.learned.touch_all(cases)
    for case in cases:
        certainty, evidence, immediate, visits = weighed[case_base.id(case)]
        if abs(certainty) > case_base.settings.bound:
            raise InvalidArgument(f"experience: the certainty of {case_base.id(case)} is past the bound")
        # As played, so that no later edit of the file takes it away.
        total = sum(visits.values())
        columns = [CERTAINTY, EVIDENCE, IMMEDIATE, VISITS, PLAYED]
        case_base.learned.data[case, columns] = certainty, evidence, immediate, total, total
        if total:
            _inherited(state).put(
                str(case), {name: count for name, count in visits.items() if name != source}
            )
    _facts(state).put("revisions", experience.joined(each["revisions"] for each in experiences))
    parts = [portable.Part(each["learner"], each["cases"]) for each in experiences if each.get("learner")]
    with at("experience", "learner"):
        portable.load(case_base, parts, _source_of(state))
