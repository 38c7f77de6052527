"""Brings a state of store format 1 up to date, in one change, so that a crash leaves it whole either way."""

import hashlib
import math
from collections import Counter, defaultdict
from typing import Any

import msgspec
import numpy as np

from casemate_server.casebase.cases import CERTAINTY, OPEN_DECISIONS, PLAYED, SEEDED, CaseBase
from casemate_server.learning.decisions import Choice, Decision, Outcome
from casemate_server.learning.players.starts import StartingCorrection, starting_corrections
from casemate_server.log import joining
from casemate_server.log.log import Log, offer_bits
from casemate_server.log.records import Profile
from casemate_server.names import key_of
from casemate_server.planner import edits, seeds, sources
from casemate_server.planner.episodes import Branch, Episode, Open
from casemate_server.planner.upgrade import history_1, lines
from casemate_server.state.state import State

# Columns of the table `adaptive/experiences`.
_OWNER, _PLANS = 2, slice(24, 32)
_NUMBER, _CASE, _REWARD, _DISCOUNT, _NEXT, _WEIGHT = 48, 49, 51, 52, 53, 56
# Columns of `adaptive/cells`, and the layer of a profile's corrections that hold in every situation.
_SHIFT, _COUNT, _LAYER, _CELL_OWNER, _CELL_CASE = 1, 2, 5, 6, 7
_WHOLE_GOAL = 3


def upgrade(state: State) -> None:
    """Does nothing to a state that is empty or up to date. Call it before any record is read."""
    if "cases/learned" in state.tables and not state.untyped("schemas"):
        state.atomically(_upgrade, state)


def _upgrade(state: State) -> None:
    definition = edits.stored_definition(state)
    assert definition is not None
    case_base = CaseBase(state, definition)
    log = Log(case_base)
    sources.start(state)
    for name, decisions in state.untyped("profiles").items():
        log.profiles.put(name, Profile(log.count("profiles"), decisions))
    _restore_seeds(case_base)
    remembered = _remembered(case_base, log)
    learned = case_base.learned.rows
    played = np.minimum(
        learned[:, PLAYED], case_base.visits - case_base.priors(np.arange(len(learned)))[:, 1]
    )
    summaries = lines.summaries_of(learned[:, CERTAINTY], played, remembered)
    events = lines.as_events(case_base, log, remembered, summaries)
    _convert_open_play(case_base, log, events)
    log.summaries.replace(summaries[: np.flatnonzero(summaries[:, 0]).max(initial=-1) + 1])
    _convert_corrections(case_base, log)
    _convert_answers(state)
    history_1.convert(case_base, log)
    for name in list(state.untyped("profiles")):
        state.untyped("profiles").drop(name)
    for name, table in state.tables.items():
        if name.startswith("adaptive/"):
            table.replace(table.data[:0].copy())


def _owner(profile: str) -> float:
    return float(
        int.from_bytes(hashlib.blake2b(profile.encode(errors="replace"), digest_size=6).digest()) + 1
    )


def _restore_seeds(case_base: CaseBase) -> None:
    """An export's cases counted as seeded, and the learner kept what each had really been seeded with."""
    tables = case_base.state.tables
    if "adaptive/experiences" not in tables or case_base.settings.reviser != "adaptive":
        return
    advisers = {
        case for name in tables if name.endswith("/advisers") for case in tables[name].rows[:, 0].tolist()
    }
    cases = np.flatnonzero((case_base.places.rows[:, SEEDED] != 0) & (case_base.learned.rows[:, PLAYED] > 0))
    given = [
        tuple(tables["adaptive/advice"].data[case, :2]) if case in advisers else None
        for case in cases.tolist()
    ]
    seeds.reseed(case_base, cases, given)


def _remembered(case_base: CaseBase, log: Log) -> list[lines.Remembered]:
    state, tables = case_base.state, case_base.state.tables
    if not (experiences := tables.get("adaptive/experiences")) or not experiences.size:
        return []
    rows, points = experiences.rows, tables["adaptive/situations"].rows
    profiles = {_owner(name): profile.number for name, profile in log.profiles.items()}
    # History has what each recent outcome paid by itself.
    paid = {
        each[4]: each[6] for each in state.untyped("history/events").values() if each[3] not in ("D", "E")
    }
    # Decisions from other copies had fractions for numbers. They get the next whole ones, in their order.
    guests = tables["adaptive/guests"].rows.tolist() if "adaptive/guests" in tables else []
    first = state.decisions
    state.decisions += len(guests)

    def whole(number: float) -> int:
        return first + round(number * (len(guests) + 1)) if 0 < number < 1 else int(number)

    found = []
    for position in np.argsort(rows[:, _NUMBER]).tolist():
        row = rows[position].tolist()
        if not row[_WEIGHT]:
            continue
        number, uid = whole(row[_NUMBER]), 0
        if number > first:
            source, there = guests[number - first - 1]
            uid = joining.uids(source, np.array([there])).item()
        offered = [int(slot) for slot in row[_PLANS] if slot >= 0]
        facts = row[_REWARD], row[_DISCOUNT], whole(row[_NEXT]), row[_WEIGHT], paid.get(number)
        found.append(
            lines.Remembered(
                number, uid, int(row[_CASE]), points[position], offered, *facts, profiles.get(row[_OWNER], 0)
            )
        )
    return found


def _decision(case_base: CaseBase, old: list[Any]) -> Decision:
    goal, _, slot = case_base.place(old[7])
    choice = Choice(
        goal.number, slot, goal.versions.item(slot), offer_bits([slot, *goal.offered.tolist()]), math.nan
    )
    return msgspec.convert([*old[:15], choice, *old[16:]], Decision)


def _outcomes(case_base: CaseBase, old: list[list[Any]]) -> tuple[Outcome, ...]:
    return tuple(Outcome(_decision(case_base, each[0]), *each[1:]) for each in old)


def _convert_open_play(case_base: CaseBase, log: Log, events: joining.Events) -> None:
    """Appends the remembered decisions to the log, with each open episode's as one match that goes on."""
    state, rows = case_base.state, events.decisions
    episodes, branches, decisions = (state.untyped(name) for name in ("episodes", "branches", "decisions"))
    line_of = dict(rows[["number", "branch"]].tolist())
    for name, (decision, loans) in list(decisions.items()):
        preceded_by = tuple(_outcomes(case_base, outcomes) for outcomes, *_ in loans if outcomes)
        decisions.put(name, Open(_decision(case_base, decision), preceded_by))
        if decision[14]:
            # A private decision no longer holds its case.
            case_base.learned.add(decision[7], OPEN_DECISIONS, -1)
        if loans:
            state.untyped("provisional steps").put(
                name, [(revised, (traces, turn)) for _, revised, traces, turn in loans]
            )
    match_of: dict[int, int] = {}
    for name, (touched, settings_hash, count, newest) in list(episodes.items()):
        agent, own, made = newest, list[int](), list[Decision]()
        while agent is not None:
            older, traces, still_open, waiting, turn, power = branches[key := key_of(name, agent)]
            entries = [decisions[each] for each in still_open]
            outcomes = [*(one for entry in entries for group in entry.preceded_by for one in group)]
            outcomes += (waiting := _outcomes(case_base, waiting))
            made += (live := [each.decision for each in (*outcomes, *entries)])
            numbers = [line_of.get(each.number, each.number) for each in live]
            if not numbers:
                state.decisions += 1
            own.append(min(numbers, default=state.decisions))
            rows["branch"][np.isin(rows["branch"], numbers) if len(set(numbers)) > 1 else []] = own[-1]
            branches.put(key, Branch(older, own[-1], 0, tuple(still_open), waiting, power))
            state.untyped("traces").put(key, (traces, turn))
            agent = older
        match_of |= dict.fromkeys(own, min(own, default=0))
        profile = made[0].profile if len({each.profile for each in made}) == 1 else ""
        episode = Episode(touched, settings_hash, count, newest, min(own, default=0), profile=profile)
        episodes.put(name, msgspec.structs.replace(episode, private=any(each.private for each in made)))
    rows["match"] = [match_of.get(branch, branch) for branch in rows["branch"].tolist()]
    matches = events.matches[~np.isin(events.matches["match"], list(match_of))]
    # Only those of other copies carry their names with them.
    matches["uid"] *= matches["uid"] != 2
    rows["player"], matches["player"] = rows["profile"], matches["profile"]
    joining.append(log, rows, events.points, events.offers, matches)
    log.count("ticks", events.ticks)
    _link(state, log)


def _link(state: State, log: Log) -> None:
    """Points the open episodes, their branches and the profiles at their latest rows."""
    rows, replace = log.decisions.rows, msgspec.structs.replace
    for name, column, label in (("episodes", "match", "match"), ("branches", "branch", "number")):
        records, latest = state.untyped(name), dict(rows[[column, "serial"]].tolist())
        counts = Counter(rows[column].tolist())
        for key, each in list(records.items()):
            number = getattr(each, label)
            records.put(key, replace(each, last_row=latest.get(number, 0), ran=counts[number]))
    decisions, matches = (dict(each[["profile", "serial"]].tolist()) for each in (rows, log.matches.rows))
    for name, each in list(log.profiles.items()):
        log.profiles.put(
            name,
            replace(
                each, last_decision=decisions.get(each.number, 0), last_match=matches.get(each.number, 0)
            ),
        )


def _convert_corrections(case_base: CaseBase, log: Log) -> None:
    cells = case_base.state.tables.get("adaptive/cells")
    names, found = (
        {_owner(name): name for name in log.profiles},
        defaultdict[str, list[StartingCorrection]](list),
    )
    for row in cells.rows[cells.rows[:, _CELL_OWNER] != 0].tolist() if cells else ():
        if name := names.get(row[_CELL_OWNER]):
            goal, _, slot = case_base.place(case := int(row[_CELL_CASE]))
            situation = (
                None if row[_LAYER] == _WHOLE_GOAL else case_base.columns.situation(case_base.point(case))
            )
            found[name].append(
                StartingCorrection(goal.name, goal.plan_ids[slot], row[_SHIFT], row[_COUNT], situation)
            )
    for name, corrections in found.items():
        starting_corrections(case_base.state).put(name, corrections)


def _convert_answers(state: State) -> None:
    """Requests are fingerprinted in another way now, so any resend of these gets its first answer."""
    answers = state.untyped("answers")
    for key, kept in list(answers.items()):
        clock, _, answer = msgspec.msgpack.decode(kept)
        if isinstance(answer, list) and len(answer) == 3:
            answer[2]["case"] = dict(zip(("certainty", "visits"), answer[2]["case"], strict=True))
            answer[2]["case"]["visits"] = int(answer[2]["case"]["visits"])
        answers.put(key, msgspec.msgpack.encode((clock, None, answer)))
