"""Plays past matches into a case base as watched play, and writes what they taught as an export."""

import hashlib
import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from casemate.errors import CasemateError
from casemate_server import heap, progress
from casemate_server.casebase.features import Floats
from casemate_server.definition.definition import Definition
from casemate_server.learning.decisions import Choice
from casemate_server.log.joining import lookup
from casemate_server.log.log import offer_bits
from casemate_server.management import exports
from casemate_server.messages import RetrieveCaseRequest
from casemate_server.planner import edits, seeds, sources
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND
from casemate_server.retrieval.estimators import Nearest, Query
from casemate_server.retrieval.retention import retain
from casemate_server.state.state import State
from casemate_server.tables.sheets import RowFault


class Watched(NamedTuple):
    """One decision that the game made, and how it went."""

    line: int
    match: str
    plan: str
    situation: dict[str, Any]
    reward: float
    # Empty: all of the goal's plans.
    offered: Sequence[str]
    # NaN: not known.
    probability: float
    profile: str
    agent: str
    opponent_action: str
    variant: str
    # None unless its match ends after it. NaN: that was cut short.
    final_reward: float | None


@heap.uncollected()
def export(definition: Definition, decisions: Sequence[Watched]) -> dict[str, Any]:
    """The same decisions always give the same document."""
    state = State()
    state.atomically(edits.apply, state, definition)
    uids = _uids(decisions)
    source = hashlib.blake2b(uids.tobytes() + b"%d" % seeds.fingerprint(definition), digest_size=6)
    state.atomically(sources.rename, state, f"import {source.hexdigest()}")
    planner = Planner(state, definition.bare(), {})
    with progress.step("Watching the matches", len(decisions)) as advance:
        for batch in progress.batches(decisions):
            planner.change(_watch, planner, batch)
            advance(state.decisions)
    log = planner.log
    rows = log.decisions.rows
    rows["uid"] = uids[rows["number"] - 1]
    log.matches.rows["uid"] = lookup(log.matches.rows["last_decision"], rows["serial"], rows["uid"], 0)
    # When they were played is not known.
    log.matches.rows["time"] = 0.0

    written = io.BytesIO()
    exports.export(
        written, planner, _mean_rewards(planner) if len(log.matches) == len(log.decisions) else None
    )
    document: dict[str, Any] = msgspec.json.decode(written.getbuffer())
    [experience] = document["experience"]
    # It counts writes, some of which depend on the clock.
    experience["revisions"] = dict.fromkeys(experience["revisions"], 1)
    if log.profiles:
        experience["log"]["profiles"] = {name: it.number for name, it in log.profiles.items()}
    return document


def _uids(decisions: Sequence[Watched]) -> np.ndarray:
    """Each is a hash of all the rows up to it, so a log that has grown and is imported again counts once."""
    running, hashes = hashlib.blake2b(digest_size=8), bytearray()
    for each in decisions:
        running.update(msgspec.msgpack.encode(each[1:], order="sorted"))
        hashes += running.digest()
    return np.array(np.frombuffer(hashes, "<u8") >> np.uint64(1) | np.uint64(1), np.int64)


def _watch(planner: Planner, batch: list[Watched]) -> None:
    for each in batch:
        try:
            _observe(planner, each)
        except CasemateError as error:
            raise RowFault(each.line, str(error)) from None


def _observe(planner: Planner, watched: Watched) -> None:
    """What RetrieveCase and ReportOutcome do with an observed choice, without asking the model."""
    case_base, episodes, situation = planner.case_base, planner.episodes, watched.situation
    goal = case_base.goals[case_base.definition.plans[watched.plan].goal]
    slot, values = goal.slot_of[watched.plan], case_base.definition.reader.read(situation)
    point, index = case_base.columns.point(values, situation), planner.indexes[goal.name]
    query = Query(case_base, goal, index, values, point, np.array([slot]), "", False, Nearest())
    case, _, _ = retain(query, query.learned.estimate(query), 0, situation)
    offered = offer_bits([goal.slot_of[plan] for plan in watched.offered or goal.slot_of])
    choice = Choice(goal.number, slot, goal.versions.item(slot), offered, watched.probability, observed=True)
    request = RetrieveCaseRequest(
        episode_id=watched.match, agent_id=watched.agent, profile=watched.profile, variant=watched.variant
    )
    decision = episodes.decide(request, UNBOUND, choice, case, point.tobytes(), 0.0, 0.0, None)
    episodes.finish(decision, "OUTCOME_SUCCEEDED", 0.0, watched.reward, None, watched.opponent_action)
    if (final := watched.final_reward) is not None:
        episodes.end(watched.match, 0.0 if math.isnan(final) else final, truncated=math.isnan(final))


def _mean_rewards(planner: Planner) -> Floats:
    """By case, over its matches of one decision and the visits that it was seeded with."""
    log, count = planner.log, planner.case_base.learned.size
    cases = lookup(log.matches.rows["match"], log.decisions.rows["match"], log.decisions.rows["case"], 0)
    certainty, visits = planner.case_base.seeded_with(np.arange(count)).T
    earned, played = (
        np.bincount(cases, log.matches.rows["reward"], count),
        np.bincount(cases, minlength=count),
    )
    means: Floats = (certainty * visits + earned) / np.maximum(visits + played, 1)
    return np.where(played > 0, means, certainty)
