"""Store format 1 kept history apart from learning. It becomes the history from before the log."""

from collections import defaultdict
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from casemate_server.casebase.cases import CaseBase
from casemate_server.log.earlier import Earlier, EarlierCurve, EarlierMatch
from casemate_server.log.log import Log

_CONVERTED = ("events", "open", "ended", "curves", "curves sizes", "transitions", "profiles")
_REVISIONS = 8


class _Event(NamedTuple):
    number: int
    previous: int
    match: int
    # "D" for a decision, "E" for the end, or else an outcome.
    kind: str
    decision: int
    case: int
    reward: float
    revisions: bytes
    more_revisions: bool
    explored: bool = False
    branch: str = ""
    point: bytes = b""


class _Match(NamedTuple):
    first_decision: int
    profile: str
    layout: int
    last_event: int = -1
    reward: float = 0.0
    decisions: int = 0
    explored: int = 0
    last_plan: int = 0
    nested: bool = False


def convert(case_base: CaseBase, log: Log) -> None:
    """Call it once the remembered decisions are in the log, and the open episodes are converted."""
    state, earlier = case_base.state, Earlier(case_base.state)
    old = {name: state.untyped(f"history/{name}") for name in _CONVERTED}
    marks = {"decision": log.decisions.last_serial, "match": log.matches.last_serial, "made": state.decisions}
    for name, mark in marks.items():
        earlier.marks.put(name, mark)
    for profile, size in old["curves sizes"].items():
        points = [[*old["curves"][f"{position} {profile}"][1:], 0, 0] for position in range(size)]
        earlier.curves.put(profile, EarlierCurve(marks["match"], points))
    log.counts.put("ended", sum(int(point[0]) for point in earlier.curve("").points))
    transitions = defaultdict(list)
    for key, (seen, weight) in old["transitions"].items():
        source, target, profile = key.split(" ", 2)
        transitions[profile].append((int(source), int(target), seen, weight))
    for profile, own in transitions.items():
        earlier.transitions.put(profile, own)
    _convert_matches(case_base, log, earlier, old)
    for records in old.values():
        for key in list(records):
            records.drop(key)


def _convert_matches(case_base: CaseBase, log: Log, earlier: Earlier, old: dict[str, Any]) -> None:
    state, events = case_base.state, defaultdict[int, list[_Event]](list)
    for event in sorted(_Event(*each) for each in old["events"].values()):
        events[event.match].append(event)
    remembered = dict(zip(log.decisions.rows["number"].tolist(), log.points.rows, strict=True))

    def keep(number: int, episode: str, match: _Match, ordinal: int, truncated: bool) -> None:
        own = events[match.first_decision]
        summary = {
            "episode_id": episode,
            "first_decision": number,
            "profile": match.profile,
            "ended": ordinal,
            "truncated": truncated,
            "reward": match.reward,
            "decisions": match.decisions,
            "explored": match.explored,
            "final_reward": sum(event.reward for event in own[-1:] if event.kind == "E"),
        }
        shown = [_shown(case_base, event, remembered.get(event.decision)) for event in own]
        earlier.matches.put(str(number), EarlierMatch(summary, shown, not own or own[0].previous >= 0))

    for episode, match, ordinal, truncated in old["ended"].values():
        keep(match[0], episode, _Match(*match), ordinal, truncated)
    episodes, still_open = state.untyped("episodes"), defaultdict(list)
    for entry in state.untyped("decisions").values():
        still_open[entry.decision.episode].append(entry.decision)
    for name in old["open"].keys() & episodes.keys():
        match, episode, waiting = _Match(*old["open"][name]), episodes[name], still_open[name]
        keep(episode.match, name, match, 0, False)
        ran = match.decisions - len(waiting)
        explored = match.explored - sum(each.explored for each in waiting)
        episodes.put(name, replace(episode, reward=match.reward, ran=max(ran, 0), explored=max(explored, 0)))


def _shown(case_base: CaseBase, event: _Event, remembered: Any) -> dict[str, Any]:
    revisions = case_base.revisions(msgspec.msgpack.decode(event.revisions) if event.revisions else [])
    shown = {
        "revisions": msgspec.to_builtins(revisions[:_REVISIONS]),
        "more_revisions": event.more_revisions or len(revisions) > _REVISIONS,
    }
    if event.kind == "E":
        return shown | {"kind": "KIND_END", "reward": event.reward}
    goal, _, slot = case_base.place(event.case)
    shown |= {"decision": event.decision, "goal": goal.name, "plan_id": goal.plan_ids[slot]}
    shown["case_id"] = case_base.id(event.case)
    if event.kind != "D":
        outcome = {"outcome": event.kind} if event.kind else {}
        return shown | outcome | {"kind": "KIND_OUTCOME", "reward": event.reward}
    # A long situation was not kept with its event, and the features that were added since come last.
    point = np.frombuffer(event.point) if remembered is None else remembered
    if len(point):
        point = np.pad(point, (0, case_base.columns.width - len(point)), constant_values=np.nan)
        shown["situation"] = case_base.columns.known_situation(point)
    facts = {"branch": event.branch, "expected_reward": event.reward, "explored": event.explored}
    return shown | facts | {"kind": "KIND_DECISION"}
