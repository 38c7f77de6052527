"""Merges the plans of many matches into one case base, and weighs the results as evidence."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from casemate.errors import InvalidArgument
from casemate_server import limits
from casemate_server.acquisition import parameters
from casemate_server.acquisition.checks import Args, key_of, plain
from casemate_server.acquisition.composition import Node, action_node
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.drafts import Draft
from casemate_server.acquisition.goal_matrix import Pursuit
from casemate_server.acquisition.traces import NEVER, Match
from casemate_server.definition.case_list import case_id
from casemate_server.definition.definition import define
from casemate_server.names import quoted

# A failure that more plans than this could have been the start of says too little about any.
_MOST_SUSPECTS = 4
# A goal is not learned well if at least this many of its demonstrations, and most, are like no other.
_MANY_ONE_OFFS = 10
_SECTIONS = ("$schema", "name", "description", "features", "goals", "actions", "learning", "plans", "cases")


@dataclass(frozen=True)
class Learned:
    # The content of a case base file.
    document: dict[str, Any]
    matches: int
    repeats: int
    new_plans: int
    new_cases: int
    notes: list[str]


@dataclass
class _Use:
    """A plan that was followed in a situation, or for a failure the plan as far as it got."""

    plan: str
    situation: Args
    result: float | None
    # For a failure: its goal and its kinds of action, as a place in the tree of openings.
    opening: int | None = None


@dataclass
class _Evidence:
    seed: dict[str, Any]
    results: list[float] = field(default_factory=list)


class Library:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._seen = set(domain.definition.learned_from)
        self._matches = self._repeats = 0
        self._drafts: dict[str, Draft] = {}
        self._uses: list[_Use] = []
        self._actions: set[str] = set()
        # A prefix tree over the actions of the raw plans, and the plans that pass through each of its places.
        self._openings: dict[tuple[int, bytes], int] = {}
        self._opened: dict[int, set[str]] = defaultdict(set)

    def admit(self, match: Match) -> bool:
        """False for a match that was learned before, in this run or into the domain's file."""
        if match.digest in self._seen:
            self._repeats += 1
            return False
        self._seen.add(match.digest)
        self._matches += 1
        self._actions.update(act.name for act in match.acts)
        return True

    def add(self, match: Match, composed: list[tuple[Pursuit, list[Node]]]) -> None:
        uses: dict[Pursuit | None, _Use] = {}
        for pursuit, nodes in composed:
            goal, args = pursuit.aim
            requires = parameters.generalise(self._domain, pursuit, nodes)
            draft = Draft(goal, requires, nodes, bool(self._domain.goal(goal).success))
            path = self._path(pursuit)
            if pursuit.end != NEVER:
                self._drafts[draft.name] = draft.merged(self._drafts.get(draft.name, draft))
                for place in path:
                    self._opened[place].add(draft.name)
            earlier = uses.get(pursuit.follows)
            if earlier and earlier.plan == draft.name and self._domain.amounts(goal, True):
                # Carrying on with a plan is one choice, and one piece of evidence.
                earlier.situation |= args
                uses[pursuit] = earlier
                continue
            situation = match.situations[pursuit.acts[0].start] | args
            uses[pursuit] = _Use(
                draft.name, situation, match.result, path[-1] if pursuit.end == NEVER else None
            )
            self._uses.append(uses[pursuit])

    def _path(self, pursuit: Pursuit) -> list[int]:
        kinds = (action_node(self._domain, act).kind for act in pursuit.acts)
        path = [0]
        for kind in (key_of(pursuit.aim.goal), *(kind for kind, _ in groupby(kinds))):
            path.append(self._openings.setdefault((path[-1], kind), len(self._openings) + 1))
        return path[2:]

    def learned(self) -> Learned:
        domain = self._domain
        notes: list[str] = []
        # A plan that the file has stays as it is: a designer may have edited it.
        new = {name: each.document() for name, each in self._drafts.items() if name not in domain.plans}
        plans = domain.plans | dict(sorted(_usable(new, domain, notes).items()))
        if not plans:
            raise InvalidArgument(notes[0] if notes else self._why_nothing())
        cases = self._cases(plans)
        content = domain.document | {"plans": plans, "cases": cases, "learned_from": sorted(self._seen)}
        document = {key: content[key] for key in _SECTIONS if key in content} | content
        planned = define(document).plans_by_goal
        notes += [
            f"no match shows a plan for goal {quoted(goal)}" for goal in domain.goals if goal not in planned
        ]
        for action in sorted(self._actions - domain.actions.keys()) if domain.actions else ():
            notes.append(f"nothing is declared of action {quoted(action)}, so it never runs beside another")
        notes += self._one_offs(plans)
        if changes := domain.spelling.changes():
            more = f", and {len(changes) - 1:,} more texts likewise" * (len(changes) > 1)
            notes.append("{:.80} was read as {:.80}".format(*map(ascii, changes[0])) + more)
        new_plans, new_cases = len(plans) - len(domain.plans), len(cases) - len(domain.definition.cases)
        return Learned(document, self._matches, self._repeats, new_plans, new_cases, notes)

    def _one_offs(self, plans: dict[str, Any]) -> list[str]:
        """Play that reacts to the game seldom repeats a sequence, so each match becomes a plan of its own."""
        by_goal: dict[str, Counter[str]] = defaultdict(Counter)
        for use in self._uses:
            if use.plan in plans:
                by_goal[plans[use.plan]["goal"]][use.plan] += 1
        return [
            f"{once:,} of the {uses.total():,} demonstrations of goal {quoted(goal)} are like no other, so"
            " each became a fixed script that will not react to the game. If the player chose move by move,"
            " make each move a plan: give `casemate import` a table with a row for each move, or have the"
            " game call `observe` as it plays. If it followed longer plans, declare subgoals in a domain"
            for goal, uses in by_goal.items()
            if (once := list(uses.values()).count(1)) >= _MANY_ONE_OFFS and 2 * once > uses.total()
        ]

    def _why_nothing(self) -> str:
        if not self._actions:
            return "nothing to learn: the traces hold no actions"
        return (
            "nothing to learn: no action led to a goal. Check each goal's `success`, what the actions "
            "achieve, and that a line's situation is the one before its actions; or annotate the goals"
        )

    def _cases(self, plans: dict[str, Any]) -> list[dict[str, Any]]:
        read = self._domain.definition.reader.read
        known: dict[str, _Evidence] = {}
        written = []
        for checked in self._domain.definition.cases:
            seed: dict[str, Any] = dict(checked)
            name = case_id(seed["plan"], read(seed.get("situation") or {}))
            written.append({key: value for key, value in seed.items() if (key, value) != ("id", name)})
            known.setdefault(name, _Evidence(written[-1]))
        given = set(known)
        for use in self._uses:
            for plan in self._credited(use, plans):
                if (name := case_id(plan, read(use.situation))) not in known:
                    situation = {
                        key: value for key, value in plain(use.situation).items() if value is not None
                    }
                    known[name] = _Evidence({"plan": plan, "situation": situation})
                if use.result is not None:
                    known[name].results.append(use.result)
        for evidence in known.values():
            _weigh(evidence.seed, evidence.results)
        # In the order of plans and situations, whatever the order of the traces.
        new = [known[name].seed for name in known.keys() - given]
        return written + sorted(new, key=lambda seed: (seed["plan"], key_of(seed["situation"])))

    def _credited(self, use: _Use, plans: dict[str, Any]) -> list[str]:
        """A try that fell short teaches no plan. Its result counts for the plans that it was following."""
        if use.opening is not None and use.result is None:
            return []
        if use.plan in plans:
            return [use.plan]
        suspects = self._opened[use.opening] if use.opening else set()
        return [plan for plan in suspects if plan in plans] if len(suspects) <= _MOST_SUSPECTS else []


def _weigh(seed: dict[str, Any], results: list[float]) -> None:
    """A case's certainty is the mean result of the matches that used it."""
    if results:
        before = 0 if seed.get("certainty") is None else seed.get("visits") or 0
        total = math.fsum([*results, before * (seed.get("certainty") or 0)])
        visits = before + len(results)
        seed["certainty"], seed["visits"] = plain(float(f"{total / visits:.6g}")), visits


def _usable(new: dict[str, Any], domain: Domain, notes: list[str]) -> dict[str, Any]:
    """Without plans past the size limit, and those that would be left with a subgoal that has no plan."""
    usable = {name: plan for name, plan in new.items() if len(key_of(plan)) <= limits.PLAN_BYTES}
    if too_long := len(new) - len(usable):
        limit = f"{limits.PLAN_BYTES >> 10} KiB"
        notes.append(f"plans over {limit} were left out ({too_long:,}); declare subgoals that break them up")
    while True:
        planned = {plan["goal"] for plan in (*usable.values(), *domain.plans.values())}
        whole = {
            name: plan
            for name, plan in usable.items()
            if all(step["goal"] in planned for step in plan["steps"] if "goal" in step)
        }
        if len(whole) == len(usable):
            return usable
        usable = whole
