"""A compiled opponent, in no programming language: features, plans, and a decision tree for each goal."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal


class Kind(IntEnum):
    """How a feature's value is read. Tables and taxonomies are read as symbols."""

    NUMBER, BOOLEAN, LEVELS, SYMBOL, SET, POSITION, VECTOR = range(7)


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    # The only symbols allowed, and levels in their order. Empty: any symbol is allowed.
    symbols: tuple[str, ...] = ()
    # How many numbers a position or a vector has.
    size: int = 1
    # A number's usual range.
    span: tuple[float, float] | None = None
    # In a taxonomy, each symbol that has others under it, with those.
    families: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class Quantity:
    """A number, a level's rank, a position's axis, or a vector's cosine with a direction."""

    feature: str
    axis: int = 0
    direction: tuple[int, ...] = ()


Operator = Literal["<", "<=", "==", ">=", ">"]


# A test of a feature is false while the feature is missing.
@dataclass(frozen=True)
class Given:
    feature: str


@dataclass(frozen=True)
class Compare:
    left: Quantity
    operator: Operator
    right: Quantity | float


@dataclass(frozen=True)
class OneOf:
    feature: str
    symbols: tuple[str, ...]


@dataclass(frozen=True)
class Contains:
    feature: str
    member: str


@dataclass(frozen=True)
class SameSymbol:
    feature: str
    other: str


@dataclass(frozen=True)
class Not:
    part: "Test"


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Test", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Test", ...]


Test = Given | Compare | OneOf | Contains | SameSymbol | Not | AllOf | AnyOf


@dataclass(frozen=True)
class Leaf:
    # By plan, its expected return less that of the average plan on offer.
    advantages: tuple[float, ...]
    # By plan, the reward that a decision got in training, with its share of the final reward.
    rewards: tuple[float, ...]
    # The share of the goal's decisions that end here.
    share: float


@dataclass(frozen=True)
class Split:
    test: Test
    yes: "Tree"
    no: "Tree"

    @property
    def share(self) -> float:
        return self.yes.share + self.no.share


Tree = Leaf | Split


@dataclass(frozen=True)
class Plan:
    id: str
    requires: Test | None = None
    cooldown: int = 0
    # 0: no limit.
    max_repeats: int = 0
    # As a game would send them.
    features: Mapping[str, Any] = field(default_factory=dict)
    steps: tuple[Mapping[str, Any], ...] = ()


@dataclass(frozen=True)
class Goal:
    name: str
    plans: tuple[Plan, ...]
    tree: Tree
    # The mean reward that a decision gives up by taking the second-best plan, and a random one.
    second_best_loss: float
    random_loss: float
    # The standard deviation of a decision's reward about its leaf's.
    reward_noise: float


@dataclass(frozen=True)
class Description:
    name: str
    features: tuple[Feature, ...]
    goals: tuple[Goal, ...]
    # As a game would send them.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    reward_range: tuple[float, float] = (-1.0, 1.0)


def leaves(tree: Tree) -> list[Leaf]:
    return [tree] if isinstance(tree, Leaf) else leaves(tree.yes) + leaves(tree.no)


def tests_in(tree: Tree) -> Iterator[Test]:
    if isinstance(tree, Split):
        yield tree.test
        yield from tests_in(tree.yes)
        yield from tests_in(tree.no)


def atoms(test: Test) -> Iterator[Test]:
    """The tests of single features that make up a test."""
    match test:
        case Not(part):
            yield from atoms(part)
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from atoms(part)
        case _:
            yield test
