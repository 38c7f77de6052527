"""A goal's few rules in words, each with its evidence."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import numpy as np

from casemate_server.compiling import TOLERANCE
from casemate_server.compiling import description as d
from casemate_server.compiling.describing import as_sent, describe_feature, is_built_in
from casemate_server.compiling.description import Kind
from casemate_server.compiling.distilling import Examples, distill
from casemate_server.definition.definition import Definition
from casemate_server.learning.protocol import Ints
from casemate_server.retrieval.measures import whole

# A test, and whether it holds.
Path = tuple[tuple[d.Test, bool], ...]


class Rule(msgspec.Struct, frozen=True):
    # All of them hold, as in "boss_hp is at most 35". Empty: always.
    conditions: list[str]
    plan_id: str
    # The next best of the plans that were on offer here, or "", and how much less it is expected to bring.
    runner_up: str
    margin: float
    # The share of the goal's situations that the rule covers.
    share: float
    # How many logged decisions it covers, how many of those took the plan, and their mean reward.
    decisions: int
    followed: int
    mean_reward: float | None
    # Where the plan was on offer here, how often the frozen server takes it.
    agreement: float
    # One that the rule covers, as a game would send it. If it can, the server takes the plan in it.
    situation: dict[str, Any]


class Rules(msgspec.Struct, frozen=True):
    # The busiest first.
    rules: list[Rule]
    # How often the rules choose as the frozen server does.
    agreement: float


def _either(symbols: list[str]) -> str:
    return " or ".join([", ".join(symbols[:-1]), symbols[-1]] if len(symbols) > 1 else symbols)


def _neither(symbols: list[str]) -> str:
    return f"neither {' nor '.join(symbols)}" if len(symbols) > 1 else f"not {symbols[0]}"


def _named(quantity: d.Quantity, features: Mapping[str, d.Feature]) -> str:
    name, kind = quantity.feature, features[quantity.feature].kind
    if kind == Kind.VECTOR:
        return f"the cosine of {name} with a learned direction"
    return f"{name}.{'xyz'[quantity.axis]}" if kind == Kind.POSITION else name


def in_words(path: Path, features: Mapping[str, d.Feature]) -> list[str]:
    """Tests of one number become its bounds, and tests of one symbol become one list."""
    bounds: dict[d.Quantity, tuple[float, float]] = {}
    within: dict[str, list[str]] = {}
    outside: dict[str, list[str]] = {}
    others = []
    for test, holds in path:
        match test:
            case d.Compare(left, ">" | "<=" as operator, float(limit)):
                low, high = bounds.get(left, (-math.inf, math.inf))
                bounds[left] = (
                    (max(low, limit), high) if holds == (operator == ">") else (low, min(high, limit))
                )
            case d.Compare(left, _, d.Quantity() as right):
                others.append(f"{left.feature} is {'above' if holds else 'at most'} {right.feature}")
            case d.Compare(left, _, truth):
                others.append(f"{left.feature} is {'' if holds else 'not '}{'true' if truth else 'false'}")
            case d.OneOf(name, symbols) if holds:
                within[name] = [each for each in within.get(name, symbols) if each in symbols]
            case d.OneOf(name, symbols):
                outside.setdefault(name, []).extend(symbols)
            case d.Contains(name, member):
                others.append(f"{name} {'has' if holds else 'lacks'} {member}")
            case d.Given(name):
                others.append(f"{name} is {'given' if holds else 'missing'}")
    words = []
    for name in within | outside:
        excluded = list(dict.fromkeys(outside.get(name, ())))
        kept = [each for each in within.get(name, features[name].symbols) if each not in excluded]
        listed = kept and (name in within or len(kept) <= len(excluded))
        words.append(f"{name} is {_either(kept) if listed else _neither(excluded)}")
    for quantity, (low, high) in bounds.items():
        sides = [
            f"{side} {whole(end)}" for side, end in (("above", low), ("at most", high)) if math.isfinite(end)
        ]
        words.append(f"{_named(quantity, features)} is {' and '.join(sides)}")
    return words + others


def _paths(tree: d.Tree, path: Path = ()) -> Iterator[Path]:
    if isinstance(tree, d.Leaf):
        yield path
    else:
        yield from _paths(tree.yes, (*path, (tree.test, True)))
        yield from _paths(tree.no, (*path, (tree.test, False)))


class Evidence:
    """What one goal's rules come from. It holds no planner, so it needs no lock."""

    def __init__(self, definition: Definition, goal: str, examples: Examples) -> None:
        self._examples, self._plans = examples, definition.plans_by_goal[goal]
        self._features = {
            name: describe_feature(name, each)
            for name, each in definition.features.items()
            if is_built_in(each)
        }

    def rules(self, most: int = 6) -> Rules:
        """Those that `casemate compile --max-rules` would write. They say nothing of plug-in features."""
        tree, fidelity, rows, *_ = distill(list(self._features.values()), self._examples, most, TOLERANCE)
        rules = sorted(map(self._rule, _paths(tree), d.leaves(tree), rows), key=lambda rule: -rule.share)
        return Rules(rules, fidelity.agreement)

    def _rule(self, path: Path, leaf: d.Leaf, rows: Ints) -> Rule:
        examples = self._examples
        best, *rest = sorted(
            np.flatnonzero(examples.offered[rows].any(0)), key=lambda plan: -leaf.advantages[plan]
        )
        offered, followed = rows[examples.offered[rows, best]], rows[examples.plan[rows] == best]
        typical = examples.situations[offered[examples.losses[offered, best].argmin()]]
        return Rule(
            conditions=in_words(path, self._features),
            plan_id=self._plans[best],
            runner_up=self._plans[rest[0]] if rest else "",
            margin=leaf.advantages[best] - leaf.advantages[rest[0]] if rest else 0.0,
            share=leaf.share,
            decisions=len(np.unique(examples.decision[rows[examples.match[rows] >= 0]])),
            followed=len(followed),
            mean_reward=float(examples.reward[followed].mean()) if len(followed) else None,
            agreement=float((examples.losses[offered, best] <= 0).mean()),
            situation={
                name: as_sent(each, typical[name]) for name, each in self._features.items() if name in typical
            },
        )
