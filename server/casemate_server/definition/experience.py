"""What exported files say of where their learning came from, and how several are weighed.

A *source* is one copy of a case base while it learns. An `Experience` is all that one copy knew at
one moment, with every visit counted under the source that played it. A merged file keeps the
experiences themselves, and its certainties are a function of that set alone: so neither order nor
repetition can change them.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NotRequired

import msgspec
from pydantic import Field, with_config
from typing_extensions import TypedDict

from casemate_server.definition.validation import STRICT, Name

Visits = Annotated[int, Field(ge=0, lt=1 << 53)]
# By source.
Counts = dict[Name, Visits]
# A case's certainty, evidence, immediate reward and visits.
Known = tuple[float, Annotated[float, Field(ge=0)], float, Counts]


@with_config(STRICT)
class Experience(TypedDict):
    """Written by `casemate export` and `casemate merge`."""

    revisions: Counts
    """How much of each source's play it includes."""
    cases: dict[Name, Known]
    """By id: the certainty, the evidence, the immediate reward, and the visits by source."""
    seeds: NotRequired[dict[Name, tuple[float, Visits] | None]]
    """By id, the certainty and visits that a case was seeded with, if it shows others. Null: it was not."""
    symbols: NotRequired[dict[Name, list[str]]]
    """By feature, the symbols that play has stored and the feature no longer lists."""
    log: NotRequired[dict[str, Any]]
    """The decisions that were played, in packed columns."""
    learner: NotRequired[dict[str, Any]]
    """In exports of release 0.1.0, in place of `seeds` and `log`."""


def seeded(certainty: float, visits: int) -> Known:
    """A case as a person wrote it. Wherever it is written the same, it is the same evidence."""
    return certainty, visits, 0.0, {f"seeded {visits} at {certainty!r}": visits} if visits else {}


def _within(one: Mapping[str, int], other: Mapping[str, int]) -> bool:
    """Whether `other` includes all of `one`, and more."""
    return one != other and all(count <= other.get(source, 0) for source, count in one.items())


def _included(counts: Sequence[Counts]) -> list[bool]:
    """For each, whether another includes it. Only those that have its rarest source can."""
    distinct = {frozenset(each.items()): each for each in counts}
    having: defaultdict[str, list[Counts]] = defaultdict(list)
    for each in distinct.values():
        for source in each:
            having[source].append(each)
    found = {
        key: any(
            _within(each, other) for other in min(map(having.__getitem__, each), key=len, default=counts)
        )
        for key, each in distinct.items()
    }
    return [found[frozenset(each.items())] for each in counts]


def includes(one: Counts, experience: Experience) -> bool:
    return one == experience["revisions"] or _within(experience["revisions"], one)


def newest(experiences: Iterable[Experience]) -> list[Experience]:
    """Without repeats, or any that another includes, in an order that depends on their content alone."""
    encode = msgspec.json.Encoder(order="sorted").encode
    by_revisions: defaultdict[bytes, list[Experience]] = defaultdict(list)
    for each in experiences:
        by_revisions[encode(each["revisions"])].append(each)
    ordered = []
    for _, alike in sorted(by_revisions.items()):
        # The rest is large, so it is looked at only where the revisions do not decide.
        distinct = {encode(each) if len(alike) > 1 else b"": each for each in alike}
        ordered += [distinct[key] for key in sorted(distinct)]
    included = _included([each["revisions"] for each in ordered])
    return [each for each, old in zip(ordered, included, strict=True) if not old]


def joined(counts: Iterable[Counts]) -> Counts:
    """Each source's own count, once."""
    most: Counts = {}
    for each in counts:
        for source, count in each.items():
            most[source] = max(count, most.get(source, 0))
    return dict(sorted(most.items()))


def weights(counts: Sequence[Counts]) -> list[float]:
    """Gives each its own visits, and an equal share of those that it has in common with others.

    One that another includes has been learned from already, and gets nothing.
    """
    holders: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for position, (each, included) in enumerate(zip(counts, _included(counts), strict=True)):
        if not included:
            for source, count in each.items():
                holders[source].append((count, position))
    shares: list[list[float]] = [[] for _ in counts]
    for held in holders.values():
        share, below = 0.0, 0
        for rank, (count, position) in enumerate(sorted(held)):
            share, below = share + (count - below) / (len(held) - rank), count
            shares[position].append(share)
    return list(map(math.fsum, shares))


def _mean(values: Sequence[float], weighted: Sequence[float]) -> float:
    # As a step from the weightiest, so that equal values give that very value.
    anchor = values[weighted.index(max(weighted))]
    steps = math.fsum((value - anchor) * weight for value, weight in zip(values, weighted, strict=True))
    return anchor + steps / math.fsum(weighted)


def weigh(experiences: Sequence[Experience]) -> dict[str, Known]:
    """By case id, what they know together."""
    weighed: dict[str, Known] = {}
    shared: dict[str, list[Known]] = {}
    for experience in experiences:
        cases = experience["cases"]
        for name in cases.keys() & weighed.keys():
            shared.setdefault(name, [weighed[name]]).append(cases[name])
        weighed |= cases
    weighed.update((name, _weigh(knowns)) for name, knowns in shared.items())
    return weighed


def _weigh(knowns: list[Known]) -> Known:
    if knowns.count(knowns[0]) == len(knowns):
        return knowns[0]
    certainties, evidences, immediates, counts = zip(*knowns, strict=True)
    weighted = weights(counts) if any(counts) else [0.0] * len(counts)
    # Evidence is the visits that still count, after an edit or a change of opponent.
    evidence = math.fsum(
        weight * each / sum(visits.values())
        for weight, each, visits in zip(weighted, evidences, counts, strict=True)
        if weight
    )
    weighted = weighted if any(weighted) else [1.0] * len(knowns)
    return _mean(certainties, weighted), evidence, _mean(immediates, weighted), joined(counts)
