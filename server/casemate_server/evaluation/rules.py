"""Checks frozen play against a designer's rules, such as "never heal at full health"."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, TypeAdapter

from casemate_server.casebase.cases import Goal
from casemate_server.casebase.features import Measure
from casemate_server.definition.conditions import Comparison, Condition
from casemate_server.definition.features import accepts
from casemate_server.definition.validation import Model, Name, at, validate
from casemate_server.evaluation import situations
from casemate_server.evaluation.situations import Search, Situation
from casemate_server.messages import RetrieveCaseRequest
from casemate_server.names import quoted, unknown
from casemate_server.planner.candidates import NoPlanApplies
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND

Plans = Annotated[list[Name], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


class Rule(Model):
    name: str = ""
    when: dict[str, Any] = Field(default_factory=dict)
    """A condition, as in a plan's `requires`."""
    never: Plans = Field(default_factory=list)
    """Frozen play must choose none of these."""
    prefer: Plans = Field(default_factory=list)
    """Frozen play must choose one of these, wherever one is on offer."""
    over: Plans = Field(default_factory=list)
    """Only these are on offer beside them."""
    baseline: str = ""
    profile: str = ""


class Rules(Model):
    rules: Annotated[list[Rule], Field(min_length=1)]


class CounterExample(NamedTuple):
    situation: Situation
    chosen: str
    # By plan on offer, its value.
    values: dict[str, float]
    # Whether play has met a situation that breaks the rule, or a case has one.
    stored: bool


class Verdict(NamedTuple):
    name: str
    goal: str
    # In how many situations the rule applied, and in how many of those it was broken.
    applied: int
    broken: int
    example: CounterExample | None


def check(planner: Planner, document: Any, samples: int, seed: int) -> list[Verdict]:
    """Takes the content of a file of rules. Raises Fault for a rule that tests nothing."""
    stored, verdicts = cache(partial(situations.stored, planner)), []
    for position, rule in enumerate(validate(TypeAdapter(Rules), document).rules):
        with at("rules", position):
            test = _Test(planner, rule)
            verdicts.append(test.run(stored(test.goal), samples, seed))
    return verdicts


class _Test:
    def __init__(self, planner: Planner, rule: Rule) -> None:
        self._planner, self._rule = planner, rule
        if bool(rule.never) == bool(rule.prefer):
            raise ValueError("a rule has either `never` or `prefer`, with a plan or a list of plans")
        self.goal = self._goal()
        if both := sorted({*rule.over} & {*rule.never, *rule.prefer}):
            raise ValueError(f"{quoted(both[0])} is on both sides of `over`")
        if rule.prefer and not (rule.over or self.goal.slot_of.keys() - rule.prefer):
            raise ValueError("it prefers every plan of its goal, so it can never fail")
        if rule.profile and rule.profile not in planner.log.profiles:
            raise ValueError(f"{unknown('profile', rule.profile, planner.log.profiles)} (an export has none)")
        with at("when"):
            self._condition = Condition(rule.when, planner.case_base.definition.features)
            self._check_symbols()

    def _goal(self) -> Goal:
        rule, plans, goal = self._rule, self._planner.case_base.definition.plans, ""
        named = {"never": rule.never, "prefer": rule.prefer, "over": rule.over, "baseline": [rule.baseline]}
        for key, name in ((key, name) for key, names in named.items() for name in names if name):
            with at(key):
                if name not in plans:
                    raise ValueError(unknown("plan", name, plans))
                if plans[name].goal != (goal := goal or plans[name].goal):
                    raise ValueError(f"{quoted(name)} is not a plan for {quoted(goal)}; a rule has one goal")
        return self._planner.case_base.goals[goal]

    def _check_symbols(self) -> None:
        """A feature that lists no values accepts any, so only what it has stored can show a slip."""
        columns = {column.name: column for column in self._planner.case_base.columns.all}
        for leaf, _ in self._condition.literals():
            if isinstance(leaf, Comparison) and (column := columns[leaf.name]).symbols:
                parse = partial(_parsed, column.feature.measure)
                known = {*chain.from_iterable(map(parse, situations.known_symbols(column)))}
                unseen = {*chain.from_iterable(map(_members, leaf.any_of))} - known
                if known and unseen:
                    with at(leaf.name):
                        raise ValueError(unknown("symbol", min(unseen), known))

    def run(self, stored: list[Situation], samples: int, seed: int) -> Verdict:
        rule, requirements = self._rule, self._planner.case_base.definition.requirements
        others = [requirements[plan] for plan in self.goal.slot_of if plan in requirements]
        search = Search(self._planner, stored, self._condition, others, seed)
        met = applied = broken = 0
        first: tuple[Situation, bool] | None = None
        for situation, is_stored in _distinct(filter(search.holds, stored), search.generated(samples)):
            breaks = self._breaks(situation)
            met += 1
            applied += breaks is not None
            broken += bool(breaks)
            if breaks and not first:
                first = situation, is_stored
        if not met:
            with at("when"):
                raise ValueError(
                    "no situation within the features' ranges meets this, so the rule can never apply"
                )
        if not applied:
            raise ValueError("where its condition holds, its plans are not on offer, so it can never apply")
        example = None
        if first:
            situation = search.shrunk(first[0], lambda each: bool(self._breaks(each)))
            example = CounterExample(situation, *self._choice(situation), first[1])
        verb = "never" if rule.never else "prefer"
        return Verdict(
            rule.name or f"{verb} {', '.join(rule.never + rule.prefer)}",
            self.goal.name,
            applied,
            broken,
            example,
        )

    def _breaks(self, situation: Situation) -> bool | None:
        """None where the rule does not apply."""
        rule = self._rule
        try:
            chosen, values = self._choice(situation)
        except NoPlanApplies:
            return False if rule.never else None
        if rule.over and values.keys().isdisjoint(rule.over):
            return None
        if rule.never:
            return chosen in rule.never
        return None if values.keys().isdisjoint(rule.prefer) else chosen not in rule.prefer

    def _choice(self, situation: Situation) -> tuple[str, dict[str, float]]:
        rule, chooser = self._rule, self._planner.chooser
        request = RetrieveCaseRequest(
            goal=self.goal.name,
            situation=situation,
            frozen=True,
            plan_ids=[*rule.never, *rule.prefer, *rule.over] if rule.over else [],
            baseline=rule.baseline,
            profile=rule.profile,
        )
        appraisal = chooser.appraise(request, UNBOUND)
        names, chosen = appraisal.offer.names, chooser.choose(request, UNBOUND, appraisal)
        return names[chosen.position], dict(zip(names, appraisal.estimates.value.tolist(), strict=True))


def _distinct(
    stored: Iterator[Situation], generated: Iterator[Situation]
) -> Iterator[tuple[Situation, bool]]:
    """Each once, with whether it is stored."""
    seen = set[str]()
    for source in (stored, generated):
        for situation in source:
            if (key := repr(sorted(situation.items()))) not in seen:
                seen.add(key)
                yield situation, source is stored


def _members(value: Any) -> tuple[str, ...]:
    return value if isinstance(value, tuple) else (value,)


def _parsed(measure: Measure, spelling: Any) -> tuple[str, ...]:
    return _members(measure.parse(spelling)) if accepts(measure, spelling) else ()
