"""Gathers a trace's lines into matches, and checks them against the domain."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter

from casemate_server import limits
from casemate_server.acquisition.checks import Args, key_of, plain
from casemate_server.acquisition.domain import Domain, Meaning
from casemate_server.acquisition.lines import Action, Annotation, Line, Trace
from casemate_server.casebase.features import Values
from casemate_server.definition.bindings import Binding, check_binding
from casemate_server.definition.plan_checks import check_args
from casemate_server.definition.validation import Fault, at, validate
from casemate_server.names import unknown

NEVER = 1 << 60


class Aim(NamedTuple):
    """A goal with its arguments."""

    goal: str
    args: Args


@dataclass(eq=False, slots=True)
class Act:
    """One action of the demonstrator. `start` and `end` count the lines of its match."""

    number: int
    name: str
    args: Args
    bind: Args
    meaning: Meaning
    aims: dict[bytes, Aim]
    start: int
    end: int = NEVER


@dataclass
class Match:
    # For each line: the situation as it was written and as parsed, and the goals said to be pursued.
    situations: list[Args] = field(default_factory=list)
    values: list[Values] = field(default_factory=list)
    pursued: list[dict[bytes, Aim]] = field(default_factory=list)
    acts: list[Act] = field(default_factory=list)
    result: float | None = None
    # Of the content, however it was laid out.
    digest: str = ""
    share_read: float = 1.0


def matches(trace: Trace, domain: Domain) -> Iterator[Match]:
    """A match ends at its `result`, or without one at the end of the trace."""
    playing: dict[str | None, _Reading] = {}
    for number, share, line in trace.lines(domain.spelling):
        label = line.get("match")
        if label not in playing:
            playing[label] = _Reading(domain)
        with trace.at(number):
            playing[label].add(line)
        if "result" in line:
            yield playing.pop(label).finish(share)
    for reading in playing.values():
        yield reading.finish(1.0)


class _Reading:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.match = domain, Match()
        self.time = float("-inf")
        self.situation: Args = {}
        self.values = domain.definition.reader.read({})
        self.pursued: dict[bytes, Aim] = {}
        self.content = hashlib.blake2b(digest_size=8)

    def add(self, line: Line) -> None:
        match = self.match
        if line["time"] < self.time:
            advice = 'end each match with a "result" (null if it had none), or label its lines with "match"'
            raise Fault(("time",), f"{line['time']:g} comes after {self.time:g}; {advice}")
        if len(match.values) >= limits.MATCH_LINES:
            raise ValueError(f"a match has at most {limits.MATCH_LINES:,} lines")
        self.time = line["time"]
        if (situation := line.get("situation")) is not None:
            self.situation, self.values = situation, self.domain.definition.reader.read(situation)
        if (goals := line.get("goals")) is not None:
            self.pursued = self._aims(goals)
        first = len(match.acts)
        for position, action in enumerate(line.get("actions") or ()):
            with at("actions", position):
                match.acts.append(self._act(action))
        match.result = line.get("result")
        low, high = self.domain.definition.settings.reward_range
        if not low <= (match.result or 0) <= high:
            raise Fault(("result",), f"{match.result:g} is outside the reward_range [{low:g}, {high:g}]")
        match.situations.append(self.situation)
        match.values.append(self.values)
        match.pursued.append(self.pursued)
        acts = [(act.name, act.args, act.bind, sorted(act.aims)) for act in match.acts[first:]]
        self.content.update(key_of(self.time, self.values, sorted(self.pursued), acts, match.result))

    def _act(self, action: Action) -> Act:
        acts = self.match.acts
        if len(acts) >= limits.MATCH_ACTIONS:
            raise ValueError(f"a match has at most {limits.MATCH_ACTIONS:,} actions")
        with at("args"):
            check_args(action.get("args"))
        args, bind = plain(action.get("args") or {}), action.get("bind") or {}
        for name, written in bind.items():
            with at("bind", name):
                check_args(written)
                check_binding(validate(_bindings(), written), args.get(name), self.domain.features)
        meaning = self.domain.meaning(action["action"], args, self.situation)
        aims = self._aims(action.get("goals") or []) or self.pursued
        return Act(len(acts), action["action"], args, plain(bind), meaning, aims, len(self.match.values))

    def _aims(self, annotations: list[Annotation]) -> dict[bytes, Aim]:
        domain, aims = self.domain, {}
        for position, annotation in enumerate(annotations):
            aim = Aim(annotation["goal"], plain(annotation.get("args") or {}))
            with at("goals", position):
                if domain.closed and aim.goal not in domain.goal_names:
                    raise ValueError(unknown("goal", aim.goal, domain.goal_names))
                declared = domain.goal(aim.goal)
                for name, value in aim.args.items():
                    with at("args", name):
                        if name not in declared.params:
                            raise ValueError(unknown("parameter", name, declared.params))
                        domain.features[name].measure.parse(value)
                if missing := [name for name in declared.params if name not in aim.args]:
                    raise Fault(("args", missing[0]), "this is required")
                domain.bind(declared.success, aim.args, self.situation)
            aims[key_of(*aim)] = aim
        return aims

    def finish(self, share_read: float) -> Match:
        self.match.digest, self.match.share_read = self.content.hexdigest(), share_read
        return self.match


@cache
def _bindings() -> TypeAdapter[Binding]:
    return TypeAdapter(Binding)
