"""What the default learner knows beside the cases, as plain values for a file.

It learns from remembered decisions and from advice, so those travel, by name. Joining several copies
is then a union, from which it learns again.
"""

import math
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import chain
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from casemate_server import limits
from casemate_server.casebase.cases import CERTAINTY, EVIDENCE, PLAYED, VISITS, CaseBase
from casemate_server.casebase.features import Floats
from casemate_server.casebase.showing import pieces
from casemate_server.learning.adaptive import Blend, upkeep
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.advice import adopt
from casemate_server.learning.adaptive.blend import note_choice
from casemate_server.learning.adaptive.memory import Memory, memory_of
from casemate_server.learning.adaptive.rehearsal import rehearse
from casemate_server.learning.portable import tabled
from casemate_server.learning.portable.tabled import Amount, Count
from casemate_server.retrieval.estimators import Query
from casemate_server.retrieval.similarity import Index
from casemate_server.state.table import Table

# Names the source that made the decision with this number, in this copy's own past.
SourceOf = Callable[[int], str]
# Makes one mapping of several.
Join = Callable[[Iterable[dict[str, Any]]], Any]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

# Each builds on the trends and values of the one before, as in play.
_REHEARSALS = 4


class Played(msgspec.Struct, array_like=True, gc=False):
    """A decision that ran."""

    number: Annotated[int, msgspec.Meta(ge=1, le=1 << 53)]
    case: str
    situation: dict[str, Any]
    # The strongest of the other plans on offer.
    rivals: list[str]
    reward: Amount
    discount: Share
    # The number of the next decision, ENDED or TRUNCATED.
    following: Annotated[int, msgspec.Meta(ge=at.TRUNCATED)]
    weight: Share


class Dump(msgspec.Struct, forbid_unknown_fields=True):
    # By case id, the certainty, visits and evidence that play corrects.
    advice: dict[str, tuple[Amount, Count, Count]]
    # By source, the oldest first.
    decisions: dict[str, list[Played]]
    # The goals that are not learned by regression.
    goals: dict[str, tabled.Tabled] = {}


class Part(NamedTuple):
    """One copy's dump, and the ids of the cases for which it still speaks."""

    dump: dict[str, Any]
    cases: Container[str]


def _guests(case_base: CaseBase) -> Table:
    """The source and number there of each decision that was made elsewhere.

    Here the one in row r has the number (r + 1) / (rows + 1), and so is older than all our own.
    """
    return case_base.state.table("adaptive/guests", 2, object)


def _identify(case_base: CaseBase, source_of: SourceOf) -> Callable[[float], tuple[str, int]]:
    guests = _guests(case_base).rows.tolist()

    def identity(number: float) -> tuple[str, int]:
        if number >= 1:
            return source_of(int(number)), int(number)
        source, there = guests[round(number * (len(guests) + 1)) - 1]
        return source, there

    return identity


def dump(case_base: CaseBase, source_of: SourceOf, join: Join) -> dict[str, Any]:
    """A `Dump` as plain values; empty under another reviser. Profiles stay behind."""
    if not upkeep.in_charge(case_base):
        return {}
    memory, identity = memory_of(case_base), _identify(case_base, source_of)
    in_use = np.zeros(case_base.learned.size, bool)
    in_use[case_base.in_use()] = True
    rows, decisions, goals = memory.experiences.rows, dict[str, list[Any]](), {}
    for row in np.argsort(rows[:, at.NUMBER]).tolist():
        experience = rows[row].tolist()
        case = int(experience[at.CASE])
        if not (experience[at.WEIGHT] and in_use[case]):
            continue
        source, number = identity(experience[at.NUMBER])
        following = at.ENDED if experience[at.NEXT] == at.ENDED else at.TRUNCATED
        if experience[at.NEXT] > 0 and (successor := identity(experience[at.NEXT]))[0] == source:
            following = successor[1]
        plans = case_base.place(case)[0].plan_ids
        played = Played(
            number,
            case_base.id(case),
            case_base.columns.situation(memory.points.data[row]),
            [plans[int(slot)] for slot in experience[at.PLAN + 1 : at.START] if slot >= 0],
            experience[at.REWARD],
            experience[at.DISCOUNT],
            following,
            experience[at.WEIGHT],
        )
        decisions.setdefault(source, []).append(msgspec.to_builtins(played))
    advisers = np.sort(np.concatenate([table.rows[:, 0] for table in memory.advisers]))
    # A case without visits advises what it says itself.
    advisers = advisers[in_use[advisers] & (case_base.learned.data[:, VISITS][advisers] > 0)]
    advice = join(
        dict(zip(case_base.ids.data[:, 0][some].tolist(), memory.advice.data[some].tolist(), strict=True))
        for some in pieces(advisers)
    )
    for name, goal in case_base.goals.items():
        if values := tabled.read(memory, goal):
            goals[name] = msgspec.to_builtins(values)
    return {"advice": advice, "decisions": decisions, "goals": goals}


def _as_advice(case_base: CaseBase, case: int) -> Any:
    return tuple(case_base.learned.data[case, [CERTAINTY, VISITS, EVIDENCE]].tolist())


def load(case_base: CaseBase, parts: Sequence[Part], source_of: SourceOf) -> None:
    """Adds what these know to what this copy does. The cases hold their joined certainties already."""
    if case_base.settings.reviser != "adaptive":
        return
    try:
        dumps = [(msgspec.convert(part.dump, Dump), part.cases) for part in parts]
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
    memory, in_use = memory_of(case_base), case_base.in_use()
    named = {played.case for each, _ in dumps for played in chain(*each.decisions.values())}
    listed = zip(case_base.ids.data[:, 0][in_use], in_use.tolist(), strict=True)
    cases = {name: case for name, case in listed if name in named}
    upkeep.take_over(case_base, adaptive=True)
    _take_advice(memory, dumps)
    arrivals: dict[tuple[str, int], Played] = {}
    for each, covered in dumps:
        for source, decisions in each.decisions.items():
            for played in decisions:
                if played.case in covered and played.case in cases:
                    known = arrivals.setdefault((source, played.number), played)
                    # One copy may have heard what followed, or that the game has changed since.
                    if played.following != at.TRUNCATED:
                        known.following, known.reward = played.following, played.reward
                    known.weight = min(known.weight, played.weight)
    _take_decisions(memory, arrivals, cases, source_of)
    tables = [
        (goal, found)
        for name, goal in case_base.goals.items()
        if (found := [each.goals[name] for each, _ in dumps if name in each.goals])
    ]
    for goal, found in tables:
        tabled.adopt_method(memory, goal, found)
    upkeep.review(memory, advice_changed=True)
    for turn in range(_REHEARSALS):
        rehearse(memory, math.inf, revising=False)
        # Values are kept relative to a goal's hope, which the first rehearsal has found.
        for goal, found in () if turn else tables:
            tabled.write(memory, goal, found)


def _take_advice(memory: Memory, dumps: list[tuple[Dump, Container[str]]]) -> None:
    case_base = memory.case_base
    advice, advising = np.zeros((case_base.learned.size, 3)), np.zeros(case_base.learned.size, bool)
    # `adopt` sees to the others.
    in_use = case_base.in_use()
    for case in in_use[case_base.learned.data[:, PLAYED][in_use] > 0].tolist():
        name = case_base.id(case)
        speakers = [each for each, covered in dumps if name in covered]
        given = {each.advice[name] for each in speakers if name in each.advice}
        if len(given) == 1:
            advice[case], advising[case] = given.pop(), True
        elif given or not speakers:
            advice[case], advising[case] = _as_advice(case_base, case), True
    memory.advice.replace(advice)
    for goal, table in zip(case_base.numbered_goals, memory.advisers, strict=True):
        table.replace(goal.members.rows[advising[goal.members.rows[:, 0]]])
    adopt(memory, everything=False)


def _take_decisions(
    memory: Memory, arrivals: dict[tuple[str, int], Played], cases: dict[str, int], source_of: SourceOf
) -> None:
    """Keeps our own as they are, since open episodes go on from them, and fills up with the newest others."""
    case_base, rows = memory.case_base, memory.experiences.rows
    own = np.flatnonzero(rows[:, at.NUMBER] >= 1)
    own = own[np.argsort(rows[own, at.NUMBER])]
    for number in rows[own, at.NUMBER].astype(np.int64).tolist():
        arrivals.pop((source_of(number), number), None)
    guests = _interleaved(arrivals)[::-1][: max(limits.EXPERIENCES - len(own), 0)][::-1]
    numbers = {key: (row + 1) / (len(guests) + 1) for row, key in enumerate(guests)}
    experiences = np.concatenate([np.zeros((len(guests), at.EXPERIENCE)), rows[own]])
    points = np.concatenate([np.zeros((len(guests), case_base.columns.width)), memory.points.rows[own]])
    indexes = [Index(case_base, goal) for goal in case_base.numbered_goals]
    # By a decision's number: that of the one before it, of the first in their line, and the line's length.
    lines: dict[float, tuple[float, float, float]] = {}
    for row, key in enumerate(guests):
        played, number, case = arrivals[key], numbers[key], cases[arrivals[key].case]
        experiences[row, : at.NOTED], points[row] = _note(case_base, indexes, case, played)
        previous, root, depth = lines.get(number, (0.0, number, 1.0))
        following: float = at.ENDED if played.following == at.ENDED else at.TRUNCATED
        if played.following > played.number and (key[0], played.following) in numbers:
            following = numbers[key[0], played.following]
            lines[following] = number, root, depth + 1
        experiences[row, at.NOTED :] = (
            *(number, case, root, played.reward, played.discount),
            *(following, previous, depth, played.weight, played.reward, -1),
        )
    _guests(case_base).replace(np.array(guests, object).reshape(-1, 2))
    memory.experiences.replace(experiences)
    memory.points.replace(points)
    _recount(memory)


def _interleaved(arrivals: dict[tuple[str, int], Played]) -> list[tuple[str, int]]:
    """As if the sources had played side by side, so that none is the first to be forgotten."""
    by_source: dict[str, list[tuple[str, int]]] = {}
    for key in sorted(arrivals):
        by_source.setdefault(key[0], []).append(key)
    ages = {key: (rank + 1) / len(keys) for keys in by_source.values() for rank, key in enumerate(keys)}
    return sorted(ages, key=ages.__getitem__)


def _note(case_base: CaseBase, indexes: list[Index], case: int, played: Played) -> tuple[Floats, Floats]:
    """What the learner would note of this decision if it were made here, and its point."""
    goal, _, slot = case_base.place(case)
    rivals = (goal.slot_of[plan] for plan in played.rivals if plan in goal.slot_of)
    candidates = np.array(list(dict.fromkeys([slot, *rivals])), np.int64)
    values, point = tabled.read_situation(case_base, played.situation)
    query = Query(case_base, goal, indexes[goal.number], values, point, candidates, "", True)
    return np.frombuffer(note_choice(query, Blend().estimate(query), 0, private=False)), point


def _recount(memory: Memory) -> None:
    rows, totals = memory.experiences.rows, memory.totals.touch(0)
    memory.goals.touch_all(list(range(memory.goals.size)))
    memory.goals.rows[:, at.KEPT] = np.bincount(
        rows[:, at.GOAL].astype(np.int64), minlength=memory.goals.size
    )
    totals[at.CURSOR] = len(rows)
    totals[at.HIGHEST] = rows[:, at.REWARD].max(initial=totals[at.HIGHEST])
    totals[at.LARGEST] = np.abs(rows[:, at.REWARD]).max(initial=totals[at.LARGEST])
