"""Where a compiled opponent keeps each thing, and the values of the constants in `runtime.tables`."""

import hashlib
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from casemate.errors import InvalidArgument
from casemate_server import limits
from casemate_server.compiling import description as d
from casemate_server.compiling.description import Kind
from casemate_server.compiling.runtime.memory import ONE, PRIME
from casemate_server.retrieval.measures import symbol

# Falsehoods are at even positions.
_TRUTHS = [
    *(
        case(word)
        for case in (str.lower, str.title, str.upper)
        for word in ("false", "true", "no", "yes", "off", "on")
    ),
    *"01",
]
_LISTED = 8
# The most that a save takes for one cell, and for all but its cells and its plans' rules.
_CELL_BYTES, _OTHER_BYTES = 21, 800
_FEWEST_CELLS = 32
# The gap between the two best plans is about this many units, unless it is a tiny share of the rewards.
_UNITS_PER_GAP, _SMALLEST_GAP = 64, 1e-5
_MOST_UNITS = PRIME // 2

# The correction's prior: a player's rewards differ from training's by about this share of a random choice's
# loss, and the noise of a reward then says how much evidence it takes to show that.
PLAYER_SPREAD = 0.75
PRIOR_COUNTS = (1.0, 64.0)
# The widest random bonus while adapting, in the same terms.
EXPLORATION = 0.5
CONTEXTS = 8


def _listed(names: Iterable[str]) -> str:
    known = list(names)
    return (", ".join(known[:_LISTED]) + (", ..." if len(known) > _LISTED else "")) or "none"


def _starts(lengths: Iterable[int]) -> list[int]:
    return list(accumulate(lengths, initial=0))


def contexts(tree: d.Tree, most: int) -> list[int]:
    """By leaf, its context, from 1. The tree is cut into subtrees, by splitting the busiest one each time."""
    parts = [tree]
    while len(parts) < most and (splits := [each for each in parts if isinstance(each, d.Split)]):
        busiest = max(splits, key=lambda each: each.share)
        parts = [new for each in parts for new in ((busiest.yes, busiest.no) if each is busiest else (each,))]
    return [number for number, part in enumerate(parts, 1) for _ in d.leaves(part)]


class Layout:
    def __init__(self, opponent: d.Description) -> None:
        self.opponent = opponent
        self.features = {each.name: each for each in opponent.features}
        self.positions = {name: position for position, name in enumerate(self.features)}
        self.plans = [plan for goal in opponent.goals for plan in goal.plans]
        self.layers = [opponent.defaults, *(plan.features for plan in self.plans if plan.features)]
        # By feature, the members or directions that something tests. Each has a column.
        self._extras: dict[str, dict[Any, None]] = {name: {} for name in self.features}
        # By feature, the symbols that it declares or that something tests.
        self._symbols = {each.name: dict.fromkeys(each.symbols) for each in opponent.features}
        for atom in self._atoms():
            match atom:
                case d.Contains(feature, member):
                    self._extras[feature][member] = self._symbols[feature][member] = None
                case d.OneOf(feature, symbols):
                    self._symbols[feature] |= dict.fromkeys(symbols)
                case d.Compare(d.Quantity(feature, _, direction)) if direction:
                    self._extras[feature][direction] = None
        self._first_column = _starts(
            each.size if each.kind == Kind.POSITION else 1 + len(self._extras[each.name])
            for each in opponent.features
        )
        self.first_rule = _starts(len(d.leaves(goal.tree)) for goal in opponent.goals)

    def column(self, feature: str, axis: int = 0, extra: str | tuple[int, ...] | None = None) -> int:
        first = self._first_column[self.positions[feature]]
        return first + (axis if extra is None else 1 + list(self._extras[feature]).index(extra))

    def tables(self) -> dict[str, Any]:
        low, high = self.opponent.reward_range
        tables = {
            "MISSING": -sys.float_info.max,
            "LOWEST_REWARD": float(low),
            "HIGHEST_REWARD": float(high),
            "REWARD_RANGE": f"[{low:g}, {high:g}]",
            **{f"{kind.name}_KIND": kind.value for kind in Kind},
            **self._feature_tables(),
            **self._plan_tables(),
            **self._learned_tables(),
        }
        digest = hashlib.sha256(repr((tables, [goal.tree for goal in self.opponent.goals])).encode()).digest()
        return tables | {"FINGERPRINT": int.from_bytes(digest) % PRIME}

    def _atoms(self) -> Iterator[d.Test]:
        tests = [test for goal in self.opponent.goals for test in d.tests_in(goal.tree)]
        for test in tests + [plan.requires for plan in self.plans if plan.requires]:
            yield from d.atoms(test)

    def _feature_tables(self) -> dict[str, Any]:
        features = self.opponent.features
        symbols = [self._index(each) for each in features]
        directions = [
            [item for direction in self._extras[each.name] for item in direction]
            if each.kind == Kind.VECTOR
            else []
            for each in features
        ]
        numerals = {}
        for text in (text for each in features for text in (*self._symbols[each.name], *self._truths(each))):
            with suppress(ValueError):
                if symbol(float(text)) == text:
                    numerals[text] = float(text)
        return {
            "FEATURE_COUNT": max(len(features), 1),
            "COLUMN_COUNT": max(self._first_column[-1], 1),
            "LONGEST_LIST": max((each.size for each in features), default=1),
            "FEATURES": list(self.features),
            "FEATURE_NAMES": list(self.features),
            "KNOWN_FEATURES": _listed(self.features),
            "KINDS": [each.kind.value for each in features],
            "FIRST_COLUMN": self._first_column,
            "SYMBOLS": symbols,
            "ANY_SYMBOL": [each.kind in (Kind.SYMBOL, Kind.SET) and not each.symbols for each in features],
            "SIZES": [each.size for each in features],
            "EXPECTED": list(map(_expected, features)),
            "FIRST_DIRECTION": _starts(map(len, directions)),
            "DIRECTIONS": [item for each in directions for item in each],
            "NUMERAL_COUNT": len(numerals),
            "NUMERALS": list(numerals.values()),
            "NUMERAL_SYMBOLS": list(numerals),
        }

    @staticmethod
    def _truths(feature: d.Feature) -> list[str]:
        return _TRUTHS if feature.kind == Kind.BOOLEAN else []

    def _index(self, feature: d.Feature) -> list[str]:
        tested = self._extras[feature.name] if feature.kind == Kind.SET else {}
        return self._truths(feature) or list(tested | dict.fromkeys(feature.symbols))

    def _plan_tables(self) -> dict[str, Any]:
        goals, layers = self.opponent.goals, iter(range(1, len(self.layers)))
        return {
            "GOAL_COUNT": len(goals),
            "PLAN_COUNT": len(self.plans),
            "LAYER_COUNT": len(self.layers),
            "GOALS": [goal.name for goal in goals],
            "GOAL_NAMES": [goal.name for goal in goals],
            "KNOWN_GOALS": _listed(goal.name for goal in goals),
            "KNOWN_PLANS": [_listed(plan.id for plan in goal.plans) for goal in goals],
            "FIRST_PLAN": _starts(len(goal.plans) for goal in goals),
            "PLANS": [plan.id for plan in self.plans],
            "PLAN_IDS": [plan.id for plan in self.plans],
            "COOLDOWNS": [plan.cooldown for plan in self.plans],
            "MAX_REPEATS": [plan.max_repeats for plan in self.plans],
            "LAYERS": [next(layers) if plan.features else 0 for plan in self.plans],
            "STEPS": [list(plan.steps) for plan in self.plans],
        }

    def _room_for_cells(self) -> int:
        counters = [count for plan in self.plans for count in (plan.cooldown, plan.max_repeats) if count]
        room = (limits.SAVE_BYTES - _OTHER_BYTES - sum(len(f" {count}") for count in counters)) // _CELL_BYTES
        if room < _FEWEST_CELLS:
            raise InvalidArgument(
                f"the {len(counters):,} counters of `cooldown` and `max_repeats` do not fit"
                f" a save of {limits.SAVE_BYTES:,} bytes"
            )
        return room

    def _learned_tables(self) -> dict[str, Any]:
        goals, room = self.opponent.goals, self._room_for_cells()
        rows = [contexts(goal.tree, min(CONTEXTS, room // len(self.plans) - 1)) for goal in goals]
        first_cell = _starts((row[-1] + 1) * len(goal.plans) for row, goal in zip(rows, goals, strict=True))
        smallest = _SMALLEST_GAP * (max(map(abs, self.opponent.reward_range)) or 1)
        # A power of two, so that converting a reward rounds nothing.
        scales = [
            2.0 ** round(math.log2(_UNITS_PER_GAP / max(goal.second_best_loss, smallest))) for goal in goals
        ]
        scaled = list(zip(goals, scales, strict=True))
        rules = [(leaf, scale) for goal, scale in scaled for leaf in d.leaves(goal.tree)]
        return {
            "CELL_COUNT": min(first_cell[-1], room),
            "FIRST_CELL": first_cell,
            "UNITS_PER_REWARD": scales,
            "RANDOM_LOSS": [max(_units(goal.random_loss, scale), 1) for goal, scale in scaled],
            "PLAYER_SPREAD": [_units(EXPLORATION * goal.random_loss, scale) for goal, scale in scaled],
            "PRIOR_COUNT": [round(ONE * _prior_count(goal, smallest)) for goal in goals],
            "CONTEXTS": [context for row in rows for context in row],
            "FIRST_ENTRY": _starts(len(leaf.advantages) for leaf, _ in rules),
            "ADVANTAGES": [_units(each, scale) for leaf, scale in rules for each in leaf.advantages],
            "REWARDS": [_units(each, scale) for leaf, scale in rules for each in leaf.rewards],
        }


def _units(reward: float, scale: float) -> int:
    return round(min(max(reward * scale, -_MOST_UNITS), _MOST_UNITS))


def _prior_count(goal: d.Goal, smallest: float) -> float:
    """Of a normal mean: the variance of the noise over that of the prior."""
    ratio = goal.reward_noise / (PLAYER_SPREAD * max(goal.random_loss, smallest))
    return min(max(ratio**2, PRIOR_COUNTS[0]), PRIOR_COUNTS[1])


def _expected(feature: d.Feature) -> str:
    match feature.kind:
        case Kind.NUMBER:
            return "a number"
        case Kind.BOOLEAN:
            return "true or false"
        case Kind.POSITION | Kind.VECTOR:
            return f"a list of {feature.size} numbers"
    return f"one of {_listed(feature.symbols)}" if feature.symbols else "a symbol"
