"""Gives out all that this copy knows as an experience, and takes in those of a file."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.casebase.cases import CERTAINTY, EVIDENCE, IMMEDIATE, PLAYED, SEEDED, VISITS, CaseBase
from casemate_server.casebase.showing import pieces
from casemate_server.definition import experience
from casemate_server.definition.definition import Definition
from casemate_server.definition.experience import Experience, Known
from casemate_server.definition.validation import at
from casemate_server.log import joining, portable
from casemate_server.log.joining import Events, Rows
from casemate_server.log.log import Log
from casemate_server.names import digest
from casemate_server.planner import seeds, sources
from casemate_server.planner.upgrade import exports_1

# Makes one mapping of the pieces of a long one.
Join = Callable[[Iterable[dict[str, Any]]], Any]


def _as_one(mappings: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {name: value for each in mappings for name, value in each.items()}


def _of_cases(case_base: CaseBase, log: Log, join: Join) -> Experience:
    visits = sources.Visits(case_base, log)

    def known(cases: Rows) -> dict[str, Known]:
        numbers = case_base.learned.data[cases[:, None], [CERTAINTY, EVIDENCE, IMMEDIATE]].T.tolist()
        knowns = zip(*numbers, visits.of(cases), strict=True)
        return dict(zip(case_base.ids.data[:, 0][cases].tolist(), knowns, strict=True))

    return {
        "revisions": sources.revisions(case_base.state),
        "cases": join(map(known, pieces(case_base.in_use()))),
    }


def own(case_base: CaseBase, log: Log, join: Join) -> Experience:
    """All that this copy knows, with the certainties that its cases hold."""
    cases, ids = case_base.in_use(), case_base.ids.data[:, 0]
    priors, seeded = case_base.priors(cases), case_base.places.data[:, SEEDED][cases] != 0
    moved = ~seeded | (case_base.learned.data[cases[:, None], [CERTAINTY, VISITS]] != priors).any(axis=1)

    def as_seeded(some: Rows) -> dict[str, Any]:
        found = zip(ids[cases[some]].tolist(), priors[some].tolist(), seeded[some].tolist(), strict=True)
        return {
            name: (certainty, int(visits)) if given else None for name, (certainty, visits), given in found
        }

    return {
        **_of_cases(case_base, log, join),
        "seeds": join(map(as_seeded, pieces(np.flatnonzero(moved).astype(np.int32)))),
        "symbols": case_base.columns.undeclared_symbols(),
        "log": portable.dump(case_base, log, *sources.identified(case_base.state, log)),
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
    found = [_without(each, weighed) for each in definition.experience]
    if by_hand:
        found.append({"revisions": {f"file {digest(sorted(by_hand.items()))}": 1}, "cases": by_hand})
    return found


def _without(each: Experience, names: Mapping[str, object]) -> Experience:
    if not names:
        return each
    return {**each, "cases": {name: known for name, known in each["cases"].items() if name not in names}}


class Intake:
    """Takes in a file's experiences. Make it before the file's cases are seeded, and `finish` after."""

    def __init__(self, case_base: CaseBase, definition: Definition) -> None:
        self._case_base, self._definition, self._log = case_base, definition, Log(case_base)
        retired, included = seeds.retired(case_base.state), sources.revisions(case_base.state)
        self._theirs = (
            [_without(each, retired) for each in of_file(definition)] if definition.experience else []
        )
        self._joined: list[Experience] = []
        if not all(experience.includes(included, each) for each in definition.experience):
            ours = [_of_cases(case_base, self._log, _as_one)] if case_base.learned.size else []
            self._joined = experience.newest([*self._theirs, *ours])

    def finish(self) -> None:
        if not self._theirs:
            return
        case_base, in_use = self._case_base, self._case_base.in_use()
        cases = dict(zip(case_base.ids.data[:, 0][in_use].tolist(), in_use.tolist(), strict=True))
        self._restore_seeds(cases)
        if self._joined:
            self._take_cases(cases)
            arrivals = [events for each in self._joined if (events := self._events(each, cases))]
            if arrivals:
                joining.join(
                    case_base.state, self._log, arrivals, sources.identified(case_base.state, self._log)
                )
            sources.include(case_base.state, experience.joined(each["revisions"] for each in self._joined))

    def _restore_seeds(self, cases: Mapping[str, int]) -> None:
        """A file shows what its cases have learned. As priors, they have only what they were seeded with."""
        moved, as_seeded = set[str](), list[Experience]()
        for each in self._theirs:
            with at("experience", "learner"):
                given = exports_1.seeds_of(each) if each.get("learner") else each.get("seeds", {})
            known = dict(each["cases"])
            for name in given.keys() & known.keys():
                moved.add(name)
                del known[name]
                if seed := given[name]:
                    known[name] = experience.seeded(*seed)
            as_seeded.append({"revisions": {}, "cases": known})
        names = sorted(moved & cases.keys())
        priors = experience.weigh([{**each, "cases": _only(each["cases"], moved)} for each in as_seeded])
        starts = [
            (found[0], sum(found[3].values())) if (found := priors.get(name)) else None for name in names
        ]
        seeds.reseed(self._case_base, np.array([cases[name] for name in names], np.int64), starts)

    def _take_cases(self, by_id: Mapping[str, int]) -> None:
        case_base, weighed = self._case_base, experience.weigh(self._joined)
        cases = np.fromiter((case for name, case in by_id.items() if name in weighed), np.int64)
        knowns = [weighed[name] for name in by_id if name in weighed]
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
        sources.inherit(
            case_base.state, cases[totals > 0], (each[3] for each in knowns if any(each[3].values()))
        )

    def _events(self, each: Experience, cases: Mapping[str, int]) -> Events | None:
        case_base, features = self._case_base, self._definition.stored_features
        if each.get("learner"):
            with at("experience", "learner"):
                return exports_1.events_of(case_base, self._log, each, cases, features)
        with at("experience", "log"):
            return (
                portable.load(case_base, self._log, each["log"], cases, each["cases"], features)
                if "log" in each
                else None
            )


def _only(cases: dict[str, Known], names: set[str]) -> dict[str, Known]:
    return {name: cases[name] for name in names & cases.keys()}
