"""Cuts a match into raw plans: the actions that led up to a goal's coming to hold, or that were said to."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from casemate.errors import InvalidArgument
from casemate_server.acquisition import dependencies
from casemate_server.acquisition.checks import Args, Check, names_in, show
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.timeline import Timeline
from casemate_server.acquisition.traces import NEVER, Act, Aim
from casemate_server.casebase.features import Values
from casemate_server.definition import logic, templates


@dataclass(eq=False)
class Pursuit:
    """One try at a goal, without its idle actions. `end` is the row at which it was reached, or NEVER."""

    aim: Aim
    acts: list[Act]
    end: int
    timeline: Timeline
    # The one before it in a climb towards ever higher amounts, such as one unit after another.
    follows: "Pursuit | None" = None
    whole_match: bool = False


def pursuits(domain: Domain, timeline: Timeline, whole_match: str | None) -> list[Pursuit]:
    found = list(_annotated(domain, timeline))
    # The demonstrator's word counts for more than the matrix.
    annotated = {each.aim.goal for each in found}
    for name, goal in domain.goals.items():
        if goal.success and name not in annotated:
            found += _Column(domain, timeline, name).pursuits()
    if whole_match and whole_match not in annotated:
        found.append(Pursuit(Aim(whole_match, {}), timeline.acts, len(timeline.values), timeline, None, True))
    return [each for each in found if each.acts]


def _annotated(domain: Domain, timeline: Timeline) -> Iterator[Pursuit]:
    """A pursuit lasts until its goal holds. One without `success` lasts until play turns to other goals."""
    match = timeline.match
    named: dict[int, set[bytes]] = {}
    for act in match.acts:
        named.setdefault(act.start, set(match.pursued[act.start])).update(act.aims)
    under_way: dict[bytes, Pursuit] = {}
    for act in timeline.acts:
        for key, pursuit in list(under_way.items()):
            if domain.goal(pursuit.aim.goal).success:
                over = pursuit.end <= act.start
            else:
                over = bool(named[act.start]) and key not in named[act.start]
            if over:
                yield under_way.pop(key)
        for key, aim in act.aims.items():
            success = domain.bind(domain.goal(aim.goal).success, aim.args, match.situations[act.start])
            if key not in under_way:
                end = timeline.first(success, act.start)
                if success and end == act.start:
                    continue
                under_way[key] = Pursuit(aim, [], end, timeline)
            pursuit = under_way[key]
            pursuit.acts.append(act)
            if not success:
                pursuit.end = max(pursuit.end, min(act.end, len(match.values)))
    yield from under_way.values()


class _Column:
    """One declared goal, for every value of its parameters that the match shows."""

    def __init__(self, domain: Domain, timeline: Timeline, name: str) -> None:
        self.domain, self.timeline, self.name = domain, timeline, name
        self.success, self.params = domain.goals[name].success, domain.goals[name].params
        self.starts = [act.start for act in timeline.acts]
        self.ends = np.array([act.end for act in timeline.acts], np.int64)

    def pursuits(self) -> Iterator[Pursuit]:
        if not names_in(self.success).intersection(self.params):
            yield from self._plain()
            return
        in_keys = set(templates.nested_key_references(self.success))
        naming = [name for name in self.params if name in in_keys]
        for values in product(*map(self._candidates, naming)):
            args = dict(zip(naming, values, strict=True))
            lookup = (self.timeline.match.situations[0] | args).get
            leaves = logic.comparisons(self.success.items(), self.domain.features)
            named = [(templates.fill_key(key, lookup), wanted) for key, wanted in leaves]
            if {feature for feature, _ in named} <= self.domain.features.keys() - set(self.params):
                yield from self._family(args, named)

    def _plain(self) -> Iterator[Pursuit]:
        success = self._bind({})
        if success is not None:
            flips = [0, *self.timeline.flips(success), NEVER]
            for start, end in zip(flips[::2], flips[1::2], strict=False):
                yield self._cut({}, success, start, end)

    def _candidates(self, param: str) -> list[Any]:
        """The declared values of a parameter that names a feature, or else the words that actions used."""
        if declared := getattr(self.domain.features[param].measure, "values", None):
            return list(declared)
        words = (value for act in self.timeline.acts for value in act.args.values())
        return sorted({word for word in words if isinstance(word, str)})

    def _family(self, args: Args, named: list[logic.Clause]) -> Iterator[Pursuit]:
        """Each raw plan starts where the one before it ended: the fifth unit's plan is not all five's."""
        timeline = self.timeline
        # Where to read each remaining parameter.
        sources = {
            name: feature
            for feature, wanted in named
            for name in templates.references(wanted)
            if name in self.params and name not in args
        }
        # An amount that must be passed, and not just reached, is the one from before the change.
        passed = {
            templates.reference(wanted.get(bound))
            for _, wanted in named
            for bound in ("above", "below")
            if isinstance(wanted, dict)
        }
        others = set(templates.references([wanted for _, wanted in named])) - set(self.params)
        reads = [*(feature for feature, _ in named), *others]
        moments = [(row, timeline.values[row], row - 1) for row in timeline.changes(reads)[1:]]
        moments.append((NEVER, self._intended(), len(timeline.values) - 1))
        last: Pursuit | None = None
        start = 0
        for row, values, before in moments:
            amounts = {
                name: (timeline.values[before] if name in passed else values).get(feature)
                for name, feature in sources.items()
            }
            if None in amounts.values():
                continue
            read = {name: show(self.domain.features[each], amounts[name]) for name, each in sources.items()}
            success = self._bind(args | read)
            if not success or timeline.holds(success, before) or not all(c.holds(values) for c in success):
                continue
            pursuit, start = self._cut(args | read, success, start, row), row
            if last and row != NEVER and _carries_on(last, pursuit):
                last.aim, last.end = pursuit.aim, row
            elif pursuit.acts:
                if last:
                    yield last
                pursuit.follows, last = last, pursuit
        if last:
            yield last

    def _intended(self) -> Values:
        """The last situation as it would have been if the unfinished actions had succeeded."""
        values = dict(self.timeline.values[-1])
        for act in reversed(self.timeline.acts):
            if act.end == NEVER:
                for effect in act.meaning.achieves:
                    values |= effect.outcome
        return values

    def _bind(self, args: Args) -> tuple[Check, ...] | None:
        """None for values that the parameters or the condition cannot take."""
        try:
            self.domain.definition.reader.read(args)
            return self.domain.bind(self.success, args, self.timeline.match.situations[0])
        except InvalidArgument:
            return None

    def _cut(self, args: Args, success: tuple[Check, ...], start: int, end: int) -> Pursuit:
        lasted = np.flatnonzero(self.ends[: bisect_left(self.starts, end)] > start)
        raw = [self.timeline.acts[position] for position in lasted.tolist()]
        acts = dependencies.contributing(self.timeline, raw, success, start, end)
        return Pursuit(Aim(self.name, args), acts, end, self.timeline)


def _carries_on(last: Pursuit, pursuit: Pursuit) -> bool:
    """Whether a further step towards a goal is only the work of the actions that made the last one."""
    if pursuit.acts:
        return set(pursuit.acts) <= set(last.acts)
    return not all(act.meaning.achieves for act in last.acts)
