"""What a learner is given, and what it gives back.

Goals are numbered in the order of the definition, and so are each goal's plans.
"""

from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# What came after a row of `Play`: the next row, the end of the match, or something unknown.
CONTINUES, TERMINAL, TRUNCATED = range(3)


class Input(msgspec.Struct, frozen=True):
    """Where one feature is in a point. A point is a row of numbers, with NaN for a missing feature."""

    name: str
    start: int
    weight: float
    # The declared range of each of a numeric feature's columns. Empty for a symbolic feature.
    bounds: tuple[tuple[float, float], ...] = ()
    # A symbolic feature has one column, which holds a code. By code, these are its parts: one symbol,
    # a set's members, or a taxonomy's lineage. A code that is not listed is a value never seen.
    symbols: tuple[tuple[str, ...], ...] = ()


class Play(msgspec.Struct, frozen=True, kw_only=True):
    """A bounded sample of the log. A row is a decision that ran; a branch's rows are consecutive.

    Matches are in the order in which they began. Rows that stand for many older decisions come first:
    each is terminal, with their mean return as its reward and their count as its weight.
    """

    inputs: tuple[Input, ...]
    # By goal, how many plans it has.
    plan_counts: tuple[int, ...]
    reward_range: tuple[float, float]
    # The value of a plan that nothing is known about.
    initial_value: float
    # γ, as the case base gives it.
    gamma: float

    goal: Ints
    plan: Ints
    points: Floats
    # By plan. A decision among run-time options has only the chosen plan here.
    offered: Flags
    # All that the decision was paid, with the final reward if it is terminal.
    reward: Floats
    # What the next row's value is multiplied by: γ, or a power of it for a plan with subgoals.
    discount: Floats
    ending: Ints
    # How many decisions the row counts for. At 0 it teaches nothing, and only links its neighbours.
    weight: Floats
    # Numbers the matches.
    match: Ints
    # How many decisions its branch had made before it.
    step: Ints
    # How many of the first rows stand for older decisions.
    summaries: int = 0


class Step(msgspec.Struct, frozen=True, gc=False):
    """One decision that ran, with the meanings of `Play`. Its reward has no final reward in it."""

    goal: int
    plan: int
    point: Floats
    # The numbers of the plans on offer.
    offered: Ints
    reward: float
    discount: float


class Scores(msgspec.Struct, gc=False):
    """Arrays with a row for each point and a column for each plan."""

    # The expected discounted return.
    value: Floats
    # The standard error of the value.
    uncertainty: Floats
    # About how many outcomes in such situations the value rests on.
    evidence: Floats
    # Play that explores draws a normal number for each plan, and takes the highest. These are the
    # means and standard deviations of those draws. None: the value, and the uncertainty.
    centre: Floats | None = None
    spread: Floats | None = None


class Model(Protocol):
    """What a fit gives. One thread uses it at a time."""

    def score(self, goal: int, points: Floats, plans: Ints, seed: int | None = None) -> Scores:
        """Changes nothing. `seed` is the same throughout a branch, and None if play will not explore."""

    def observe(self, step: Step, previous: Step | None) -> None:
        """A cheap update, for a decision that ran after the fit's sample was taken."""

    def finish(self, steps: list[Step], final_reward: float, truncated: bool) -> None:
        """A cheap update, for a branch that has ended. These are its last steps, up to 32."""


class Learner(Protocol):
    def fit(self, play: Play) -> Model:
        """Depends on `play` alone, which may have no rows. It may run on a worker thread."""
