"""Carries a player from one case base to another: their latest play, by names, as JSON."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from casemate.errors import InvalidArgument
from casemate_server import limits
from casemate_server.casebase.cases import Goal
from casemate_server.casebase.columns import IS_SYMBOL
from casemate_server.casebase.features import Floats
from casemate_server.learning.players import summary
from casemate_server.learning.players.sampling import offered_plans
from casemate_server.learning.players.starts import Amount, StartingCorrection
from casemate_server.log.log import offer_bits
from casemate_server.log.records import LoggedDecision, LoggedMatch, Profile, Result
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 31)]
Name = Annotated[str, msgspec.Meta(max_length=limits.NAME_LENGTH)]
# The oldest play is left out of a larger one, so that it fits in a request.
_MOST_BYTES = 2 << 20


class Decision(msgspec.Struct, omit_defaults=True):
    # These numbers only tell matches and branches apart, and put decisions in the order of their making.
    number: int
    match: int
    branch: int
    step: Count
    goal: str
    plan: str
    reward: Amount
    situation: dict[str, Any] = {}
    # None: all of the goal's plans.
    offered: list[str] | None = None
    opponent_action: Name = ""
    steps_under: Count = 0


class End(msgspec.Struct, omit_defaults=True):
    match: int
    decisions: Count
    final_reward: Amount
    reward: Amount
    truncated: bool = False
    win_rate: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    handicap: Amount | None = None


class Carried(msgspec.Struct):
    casemate_profile: Literal[1]
    name: Name
    # How many decisions the player has ever made.
    count: Annotated[int, msgspec.Meta(ge=0, lt=1 << 53)]
    decisions: Annotated[list[Decision], msgspec.Meta(max_length=limits.PROFILE_DECISIONS)]
    ends: Annotated[list[End], msgspec.Meta(max_length=limits.PROFILE_DECISIONS)]
    starting_corrections: list[StartingCorrection]


def carried(planner: Planner, name: str) -> str:
    log, players = planner.log, planner.learning.players
    window = players.player(name).window
    counts = window.since(0).counts.tolist()
    decisions = [
        _decision(planner, position) for position, kept in zip(window.decisions, counts, strict=True) if kept
    ]
    ends = [
        End(
            it.match,
            it.decisions,
            it.final_reward,
            it.reward,
            it.truncated,
            *map(_known, (it.win_rate, it.handicap)),
        )
        for it in map(log.matches.__getitem__, window.ends)
    ]
    whole = Carried(1, name, log.profiles[name].decisions, decisions, ends, players.starts.get(name, []))
    while len(data := msgspec.json.encode(whole)) > _MOST_BYTES:
        whole.decisions = whole.decisions[len(whole.decisions) // 4 + 1 :]
        whole.starting_corrections = whole.starting_corrections[: len(whole.starting_corrections) * 3 // 4]
    return data.decode()


def _known(number: float) -> float | None:
    return None if math.isnan(number) else number


def _decision(planner: Planner, position: int) -> Decision:
    log, row = planner.log, planner.log.decisions[position]
    goal = planner.case_base.numbered_goals[row.goal]
    flags = offered_plans(log.offers.data[position : position + 1], goal)[0]
    offered = [plan for plan, slot in goal.slot_of.items() if flags[slot]]
    point = log.points.data[position]
    return Decision(
        *(row.number, row.match, row.branch, row.step, goal.name, goal.plan_ids[row.plan], row.reward),
        situation=planner.case_base.columns.situation(np.where(_unnamed(planner, point), np.nan, point)),
        offered=offered if len(offered) < len(goal.slot_of) else None,
        opponent_action=log.name(row.opponent_action),
        steps_under=row.steps_under,
    )


def _unnamed(planner: Planner, point: Floats) -> Any:
    """The columns that hold a symbol which never got a code."""
    return (planner.case_base.columns.scales[IS_SYMBOL] > 0) & (point < 0)


def read(data: str) -> Carried:
    try:
        return msgspec.json.decode(data, type=Carried)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidArgument(f"data: it is not what ExportProfile gave: {error}") from None


def take_in(planner: Planner, name: str, profile: Carried) -> None:
    """Logs the play as private to a profile that the log does not have."""
    log, state = planner.log, planner.state
    log.check_room(name)
    log.profiles.put(name, Profile(log.count("profiles")))
    given = {number for each in profile.decisions for number in (each.number, each.match, each.branch)}
    numbers = {number: state.decisions + place for place, number in enumerate(sorted(given), 1)}
    # Counted as private, so that nobody else's random draws move.
    state.decisions += len(numbers)
    log.count("private", len(numbers))
    in_match, in_branch = dict[int, int](), dict[int, int]()
    for each in profile.decisions:
        goal = planner.case_base.goals.get(each.goal)
        if goal is None or each.plan not in goal.slot_of:
            continue
        slot, point = goal.slot_of[each.plan], _point(planner, each.situation)
        offered = [goal.slot_of[plan] for plan in each.offered or goal.slot_of if plan in goal.slot_of]
        row = LoggedDecision(
            number=numbers[each.number],
            match=numbers[each.match],
            branch=numbers[each.branch],
            previous_in_match=in_match.get(each.match, 0),
            previous_in_branch=in_branch.get(each.branch, 0),
            step=each.step,
            goal=goal.number,
            plan=slot,
            version=goal.versions.item(slot),
            case=_nearest_case(planner, goal, slot, planner.case_base.with_defaults(point)),
            result=Result.SUCCEEDED,
            case_reward=each.reward,
            steps_under=each.steps_under,
            private=True,
            opponent_action=log.code(each.opponent_action),
        )
        in_match[each.match] = in_branch[each.branch] = log.add_decision(
            row, name, point.tobytes(), offer_bits([slot, *offered])
        )
    for end in profile.ends:
        if last := in_match.pop(end.match, 0):
            match = LoggedMatch(
                0, 0, numbers[end.match], last, 0, 0, end.decisions, end.final_reward, end.reward
            )
            match.truncated, match.private = end.truncated, True
            if end.win_rate is not None and end.handicap is not None:
                match.win_rate, match.handicap = end.win_rate, end.handicap
            log.add_match(match, name, "")
    own = log.profiles[name]
    log.profiles.put(name, replace(own, decisions=max(own.decisions, profile.count)))
    if profile.starting_corrections:
        planner.learning.players.starts.put(name, profile.starting_corrections)


def _point(planner: Planner, situation: dict[str, Any]) -> Floats:
    """Without the features that the case base lacks, or that can no longer have those values."""
    case_base, kept = planner.case_base, {}
    for name, value in situation.items():
        with suppress(InvalidArgument):
            kept[name] = case_base.definition.reader.read({name: value})[name]
    return case_base.as_sent(case_base.columns.point(kept, situation), situation)


def _nearest_case(planner: Planner, goal: Goal, slot: int, point: Floats) -> int:
    columns = planner.case_base.columns
    point = np.where(_unnamed(planner, point), np.nan, point)
    return int(planner.indexes[goal.name].search(point, columns.values(point)).cases.item(slot, 0))


def corrections(planner: Planner, name: str) -> Iterator[Message]:
    """What a profile adds to each plan anywhere, and beyond that at each case that it has used."""
    case_base, players = planner.case_base, planner.learning.players
    used, starts = summary.cases_used(players, name), players.player(name).starts
    general = {}
    for goal in case_base.goals.values():
        for slot, (amount, evidence) in summary.general_corrections(players, name, goal).items():
            general[goal.number, slot] = amount
            yield {"goal": goal.name, "plan_id": goal.plan_ids[slot], "amount": amount, "evidence": evidence}
        for slot, point, evidence in starts.exact.get(goal.number, ()) if starts else ():
            if (case := _nearest_case(planner, goal, slot, point)) >= 0:
                used[case] += evidence  # type: ignore[assignment]
    cases = np.array(list(used), np.int64)
    shared = planner.learning.values.certainties(cases)
    amounts = summary.certainties(players, name, cases, shared) - shared
    for case, amount in zip(used, amounts.tolist(), strict=True):
        (goal, _, slot), shown = case_base.place(case), case_base.show(case, 0.0)
        yield {
            "goal": goal.name,
            "plan_id": shown.plan_id,
            "case_id": shown.id,
            "situation": shown.situation,
            "amount": amount - general.get((goal.number, slot), 0.0),
            "evidence": float(used[case]),
        }
