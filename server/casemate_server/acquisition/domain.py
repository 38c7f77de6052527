"""What is known before any match is watched: a case base file that need not have plans yet."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from casemate_server.acquisition.checks import Args, Check, key_of, limits_of, names_in, plain
from casemate_server.acquisition.lines import Trace
from casemate_server.definition import logic, templates
from casemate_server.definition.definition import GoalDeclaration, define
from casemate_server.definition.validation import Fault, at
from casemate_server.formats.spelling import Spelling, loosely
from casemate_server.names import quoted, unknown
from casemate_server.retrieval import measures

# The goal of a whole match, unless another is named.
WHOLE_MATCH = "Win"
# How alike two names are when one is a slip for the other.
_SLIP = 0.8
_TYPES = {bool: "boolean", int: "number", float: "number", str: "symbol", list: "set"}


@dataclass(frozen=True)
class Meaning:
    """What is declared of an action with certain arguments."""

    requires: tuple[Check, ...] = ()
    achieves: tuple[Check, ...] = ()


class Domain:
    def __init__(self, document: Any, name: str = "learned") -> None:
        if not isinstance(document, dict):
            raise Fault((), f"a domain is a mapping with `features` and `goals`, not {quoted(document)}")
        self.document: dict[str, Any] = {"name": name} | {
            key: value for key, value in document.items() if value is not None
        }
        self.definition = definition = define(self.document | {"plans": self._with_stand_ins()})
        self.features, self.goals, self.actions = definition.features, definition.goals, definition.actions
        self.plans: dict[str, Any] = self.document.get("plans") or {}
        self.spelling = Spelling(
            [definition.document(), *(each.distinct for each in definition.cases.situations.values())]
        )
        # Without declared goals, annotations may name any.
        self.closed = bool(self.goals)
        self.goal_names = {*self.goals, *(definition.plans[name].goal for name in self.plans)}
        self._undeclared = {step.action for plan in definition.plans.values() for step in plan.steps}
        self._spellings = {loosely(name): name for name in self._undeclared if name}
        self._checks: dict[bytes, Check] = {}
        self._meanings: dict[bytes, Meaning] = {}

    def _with_stand_ins(self) -> Any:
        """A case base needs a plan, and one for each goal that a step names."""
        plans, goals = self.document.get("plans", {}), self.document.get("goals")
        names = [WHOLE_MATCH, *(goals if isinstance(goals, dict) else ())]
        stand_ins = {f"\0{number}": {"goal": goal} for number, goal in enumerate(names)}
        return plans | stand_ins if isinstance(plans, dict) else plans

    def goal(self, name: str) -> GoalDeclaration:
        return self.goals.get(name) or GoalDeclaration()

    def whole_match(self, named: str) -> str | None:
        """The goal that each whole match is a plan for. None if the goal matrix finds its plans instead."""
        name = named or WHOLE_MATCH
        if self.closed and name not in self.goal_names:
            if named:
                raise Fault(("goal",), unknown("goal", name, self.goal_names))
            return None
        if named and self.goal(name).params and not self.goal(name).success:
            raise Fault(("goal",), f"{quoted(name)} has parameters; annotate the traces with their values")
        return None if self.goal(name).success or self.goal(name).params else name

    def bind(self, written: Mapping[str, Any], args: Args, situation: Args) -> tuple[Check, ...]:
        """A condition's clauses. Equal ones are one object, so that results can be kept by it."""
        checks = []

        def lookup(name: str) -> Any:
            return args.get(name, situation.get(name))

        for key, wanted in written.items():
            naming = {name: lookup(name) for name in templates.nested_key_references({key: wanted})}
            name_of = partial(templates.fill_key, lookup=naming.get)
            used = {name: args[name] for name in templates.references(wanted) if name in args}
            compound = logic.is_compound(key, wanted, self.features)
            if (known := key_of(name_of(key), wanted, used, compound and naming)) not in self._checks:
                for inner, value in logic.comparisons([(key, wanted)], self.features):
                    templates.check({name_of(inner): value}, self.features, [*used, *self.features], used)
                self._checks[known] = Check((key, wanted), used, self.features, name_of)
            checks.append(self._checks[known])
        return tuple(checks)

    def meaning(self, action: str, args: Args, situation: Args) -> Meaning:
        declared = self.actions.get(action)
        if declared is None:
            self._check_spelling(action)
            return Meaning()
        conditions = declared.requires, declared.achieves
        in_keys = [name for each in conditions for name in templates.nested_key_references(each)]
        if (known := key_of(action, args, [situation.get(name) for name in in_keys])) not in self._meanings:
            with at("args"):
                templates.check_names(in_keys, [*args, *situation])
                self._meanings[known] = Meaning(*(self.bind(each, args, situation) for each in conditions))
        return self._meanings[known]

    def _check_spelling(self, action: str) -> None:
        """An action need not be declared, but one that is nearly a declared one is taken for a slip."""
        if action not in self._undeclared:
            names = [name.casefold() for name in self.actions]
            if difflib.get_close_matches(action.casefold(), names, cutoff=_SLIP):
                cause = unknown("action", action, self.actions)
                raise Fault(("action",), f"{cause} If not, list it under `actions` in the domain")
            if (other := self._spellings.setdefault(loosely(action), action)) != action:
                advice = "use one spelling, or list both under `actions` in a domain"
                raise Fault(("action",), f"{quoted(action)} is spelt {quoted(other)} elsewhere; {advice}")
            self._undeclared.add(action)

    def amounts(self, name: str, is_goal: bool) -> dict[str, tuple[str, str]]:
        """The arguments that only say how far to go, each with its feature's key and its bound."""
        if is_goal:
            goal = self.goal(name)
            return {
                param: use
                for param, use in limits_of(goal.success, self.features).items()
                if param in goal.params
            }
        if name not in self.actions:
            return {}
        action = self.actions[name]
        required = names_in(action.requires)
        return {
            arg: use for arg, use in limits_of(action.achieves, self.features).items() if arg not in required
        }


def inferred(traces: Sequence[Trace], name: str = "learned") -> Domain:
    """A domain for traces that come without one: their features, and room for their results."""
    types: dict[str, str] = {}
    ranges: dict[str, list[float]] = {}
    rewards, spelling = [-1.0, 1.0], Spelling()
    for trace in traces:
        for number, _, line in trace.lines(spelling):
            result = line.get("result") or 0
            rewards = [min(rewards[0], result), max(rewards[1], result)]
            with trace.at(number):
                for feature, value in (line.get("situation") or {}).items():
                    if value is not None:
                        _observe(feature, value, types, ranges)
    features: dict[str, Any] = {feature: {"type": types[feature]} for feature in sorted(types)}
    for feature, (low, high) in ranges.items():
        features[feature]["range"] = plain([low, high if high > low else low + max(1, abs(low))])
    learning = {} if rewards == [-1, 1] else {"learning": {"reward_range": plain(rewards)}}
    return Domain({"features": features} | learning, name)


def _observe(feature: str, value: Any, types: dict[str, str], ranges: dict[str, list[float]]) -> None:
    kind = _TYPES.get(type(value))
    if kind is None or (kind == "set" and not all(isinstance(each, str) for each in value)):
        raise Fault(
            ("situation", feature), f"cannot tell the type of {quoted(value)}; declare it in a domain"
        )
    if types.setdefault(feature, kind) != kind:
        raise Fault(
            ("situation", feature), f"{quoted(value)} is a {kind}, but earlier it was a {types[feature]}"
        )
    if kind == "number":
        with at("situation", feature):
            value = measures.number(value)
        low, high = ranges.get(feature, (value, value))
        ranges[feature] = [min(low, value), max(high, value)]
