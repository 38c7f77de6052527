"""The baseline policy's parameters.

A unit is one decision's share of a match: the range of matches' rewards, over the decisions in one.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class CloningConfig:
    # The tree is fitted to at most so many watched decisions, of so many plans, with so many tests.
    rows: int = 4_096
    plans: int = 64
    tests: int = 1_024
    thresholds: int = 48
    depth: int = 12
    # How many decisions a node's parent counts for in its strengths.
    parent_weight: float = 0.5
    iterations: int = 16
    # A plan is as good as recommended if the watched AI takes it this often, beside its likeliest.
    least_ratio: float = 0.3
    # So many decisions in a row with one plan on offer were made by the game.
    forced_run: int = 32


@dataclass(frozen=True)
class SeededConfig:
    # A plan whose seeded case is this much less similar than the nearest has none of its support.
    unlike: float = 0.1
    # Nothing is spent on other plans while matches earn this share of the highest reward seen.
    satisfying: float = 0.5
    # The recommendation fades away between these counts of the goal's decisions.
    fade: tuple[int, int] = (100, 400)


@dataclass(frozen=True)
class BaselineConfig:
    # The α of conservative bandits: how many units a decision may be expected to lose.
    allowance: float = 0.04
    # The share of what departures have gained that may be spent too.
    reinvested: float = 0.25
    # A departure's cost is taken this many standard deviations above its mean, times the level below.
    caution: float = 0.4
    # That of an untried plan is lowered by this many, since trying it teaches the most. The bonus rises
    # from nothing between these counts of matches, once the baseline's own level has been seen.
    optimism: float = 1.0
    warm_up: tuple[int, int] = (10, 20)
    # Watched matches count towards that as far as they show a poor AI: fully at the first level, and not
    # at all from the second.
    poor: tuple[float, float] = (0.2, 0.4)

    # Before any match, where in their range the baseline's rewards lie, and how many matches that counts for.
    level: float = 0.6
    level_weight: float = 2.0
    # The range of matches' rewards ends this many standard deviations from their mean.
    reach: float = 1.5

    # The priors of `conservative.Belief`. An untried plan loses the level to this power, in units.
    untried_power: float = 2.0
    # The share of a predicted gain that comes true.
    realised: float = 0.8
    # The standard deviations of those two, and of what any departure gains. The first and last are in units.
    deviations: tuple[float, float, float] = (0.4, 0.4, 0.25)
    # A plan's value is half believed after this many outcomes, plus a match's decisions to this power.
    # The more decisions share a result, the less each one matters and the more noise hides it.
    outcomes: float = 2.0
    length_power: float = 1.5
    # At least this share of a plan's outcomes counts in a situation that the model has any evidence for.
    # With many features few outcomes are ever near, however long the model has been trained.
    generalised: float = 0.1

    # The λ of the returns by which departures are judged.
    trace_decay: float = 0.8
    # Matches are also judged in blocks, of at least so many, which grow by this factor.
    block: int = 4
    block_growth: float = 1.25
    # As shares of the range of rewards: how far a block's mean drifts for reasons of the game's own, and
    # how much better than the oldest departures today's may be.
    drift: float = 0.03
    progress: float = 0.25
    # How many of the log's latest ticks are read: for departures and rewards, and for watched decisions.
    recent_ticks: int = 16_384
    watched_ticks: int = 65_536
    # A longer match counts as several of this many steps, so that one that never ends is judged too.
    longest_match: int = 256

    cloning: CloningConfig = field(default_factory=CloningConfig)
    seeded: SeededConfig = field(default_factory=SeededConfig)


DEFAULT = BaselineConfig()
