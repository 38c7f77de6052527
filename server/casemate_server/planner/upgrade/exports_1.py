"""The `learner` section of an export's experience."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np

from casemate_server.casebase.cases import CaseBase
from casemate_server.definition.experience import Experience
from casemate_server.definition.features import Feature, Reader
from casemate_server.log.joining import Events, uids
from casemate_server.log.log import Log
from casemate_server.log.portable import Amount, Count
from casemate_server.planner.upgrade import lines

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Played(msgspec.Struct, array_like=True, gc=False):
    number: Annotated[int, msgspec.Meta(ge=1, le=1 << 40)]
    case: str
    situation: dict[str, Any]
    rivals: list[str]
    reward: Amount
    discount: Share
    following: Annotated[int, msgspec.Meta(ge=lines.TRUNCATED, le=1 << 40)]
    weight: Share


class Dump(msgspec.Struct, forbid_unknown_fields=True):
    # By the id of a played case: the certainty, visits and evidence that it was seeded with.
    advice: dict[str, tuple[Amount, Count, Count]]
    # By source, the oldest first.
    decisions: dict[str, list[Played]]
    # Tables of values, which the cases' certainties repeat.
    goals: Any = None


def _dump(experience: Experience) -> Dump:
    try:
        return msgspec.convert(experience["learner"], Dump)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def seeds_of(experience: Experience) -> dict[str, tuple[float, int] | None]:
    """As `Experience.seeds`."""
    advice = _dump(experience).advice
    return {
        name: (advice[name][0], int(advice[name][1])) if name in advice else None
        for name, known in experience["cases"].items()
        if any(known[3].values())
    }


def events_of(
    case_base: CaseBase,
    log: Log,
    experience: Experience,
    cases: Mapping[str, int],
    features: Mapping[str, Feature],
) -> Events:
    dump, known, reader = _dump(experience), experience["cases"], Reader(features)
    # As if the sources had played side by side.
    ages = {
        (source, played.number): ((rank + 1) / len(decisions), source)
        for source, decisions in dump.decisions.items()
        for rank, played in enumerate(decisions)
    }
    numbers = {key: rank + 1 for rank, key in enumerate(sorted(ages, key=ages.__getitem__))}
    remembered = []
    for source, decisions in dump.decisions.items():
        names = uids(source, np.array([each.number for each in decisions])).tolist()
        for uid, each in zip(names, decisions, strict=True):
            if each.case not in known or each.case not in cases:
                continue
            situation = {name: value for name, value in each.situation.items() if name in features}
            point = case_base.columns.point(reader.read(situation), situation)
            slot_of = case_base.place(cases[each.case])[0].slot_of
            following = numbers.get((source, each.following), lines.TRUNCATED)
            remembered.append(
                lines.Remembered(
                    numbers[source, each.number],
                    uid,
                    cases[each.case],
                    point,
                    [slot_of[plan] for plan in each.rivals if plan in slot_of],
                    each.reward,
                    each.discount,
                    following if each.following > 0 else each.following or lines.TRUNCATED,
                    each.weight,
                )
            )
    certainties, played = np.zeros((2, case_base.learned.size))
    for name in known.keys() & cases.keys():
        seeded = dump.advice[name][1] if name in dump.advice else 0
        certainties[cases[name]], played[cases[name]] = known[name][0], sum(known[name][3].values()) - seeded
    remembered.sort(key=lambda each: each.number)
    return lines.as_events(case_base, log, remembered, lines.summaries_of(certainties, played, remembered))
