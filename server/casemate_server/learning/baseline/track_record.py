"""What the log says of a baseline: how well it does, and how departures from it have turned out."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from casemate_server.learning.baseline.config import BaselineConfig
from casemate_server.learning.baseline.conservative import Belief, learn_from_totals, learn_from_trials
from casemate_server.learning.players.returns import Rows, lambda_returns
from casemate_server.learning.protocol import Flags, Floats
from casemate_server.log.branches import in_branches

# The square of a range of rewards, and its inverse, must be finite.
_WIDEST = 1e100


class TrackRecord(NamedTuple):
    belief: Belief
    # These four are as in `conservative.judge`.
    half: float
    caution: float
    optimism: float
    allowance: float
    # Whether the baseline earns enough of the highest reward seen, or has yet to finish a match.
    satisfying: bool


class Matches(NamedTuple):
    """Those that have ended."""

    rewards: Floats
    # Of the goal's decisions in each: the share that followed the baseline, and the share that left it.
    followed: Floats
    departed: Floats
    # For each, the sum of its departures' terms, as if it had had the usual number of decisions.
    terms: Floats
    # The mean number of decisions in one: for any goal, and for this one.
    length: float
    decisions: float


def reward_range(rewards: Floats, reach: float) -> tuple[float, float]:
    """It includes 0, and leaves out rare extremes."""
    mean, deviation = rewards.mean(), reach * rewards.std()
    low, high = max(mean - deviation, rewards.min()), min(mean + deviation, rewards.max())
    return min(float(low), 0.0), max(float(high), 0.0)


def level_of(config: BaselineConfig, matches: Matches, low: float, high: float) -> float:
    """Where the baseline's rewards lie in their range, from 0 to 1. That is how much there is to lose."""
    places, weights = np.clip((matches.rewards - low) / (high - low or 1.0), 0, 1), matches.followed**2
    total = config.level * config.level_weight + weights @ places
    return float(total / (config.level_weight + weights.sum()))


def prior_of(config: BaselineConfig, level: float, unit: float) -> Belief:
    mean = np.array([-unit * level**config.untried_power, config.realised, 0.0])
    return Belief(mean, np.diag(np.multiply(config.deviations, (unit, 1, unit)) ** 2))


def departures(rows: Rows) -> Flags:
    return (rows["proposal_chance"] > 0) & ~rows["vetoed"]  # type: ignore[no-any-return]


def terms_of(rows: Rows) -> Floats:
    """Of each row's proposal, as `Belief` takes them."""
    return np.column_stack([rows["proposal_doubt"], rows["proposal_gain"], np.ones(len(rows))])


def by_blocks(config: BaselineConfig, belief: Belief, matches: Matches, width: float) -> Belief:
    """Compares stretches of play that departed more and less. It is the only check on a sure departure.

    Single matches would mislead, since one that goes badly may itself bring more departures.
    """
    wanted = np.flatnonzero(matches.followed + matches.departed > 0.5)
    if not matches.departed[wanted].any():
        return belief
    # The first block is all that came before any departure.
    first, starts, size = int(np.argmax(matches.departed[wanted] > 0)), [0], float(config.block)
    while (start := first + int(size) - config.block) < len(wanted):
        starts += [start] * (start > starts[-1])
        size = max(size * config.block_growth, size + config.block)
    counts = np.diff([*starts, len(wanted)])
    columns = np.column_stack([matches.rewards, matches.departed, matches.terms])[wanted]
    means, ages = np.add.reduceat(columns, starts) / counts[:, None], 1 - np.cumsum(counts) / len(wanted)
    noise = (len(wanted) * columns[:, 0].var() + width**2 / 4) / (len(wanted) + 1)
    variances = noise / counts + width**2 * (config.drift**2 + (config.progress * ages * means[:, 1]) ** 2)
    return learn_from_totals(belief, means[:, 2:], means[:, 0], 1 / variances)


class Recent:
    """The latest shared decisions, in the order of their branches."""

    def __init__(self, config: BaselineConfig, rows: Rows, matches: Rows, gamma: float) -> None:
        self._config, self._branches = config, in_branches(rows, matches, gamma)
        self.rows, self._matches = rows[self._branches.order], matches

    def matches(self, own: Flags, followed: Flags, departed: Flags) -> Matches:
        """Those that have any of a goal's `own` rows."""
        rows, branches, longest = self.rows, self._branches, self._config.longest_match
        _, first, part = np.unique(
            rows["match"] << 20 | rows["step"] // longest, return_index=True, return_inverse=True
        )
        # Unlike a row's return, these count what is paid under a plan tree's parent only once.
        rewards = np.bincount(part, rows["global_reward"] + rows["case_reward"], len(first)).astype(float)
        numbers = rows["match"][first]
        last = np.append(numbers[1:] != numbers[:-1], True)[: len(first)]
        ended, known = last & branches.ended[first], np.argsort(self._matches["match"])
        found = known[np.searchsorted(self._matches["match"][known], numbers[ended])]
        rewards[ended] += self._matches["final_reward"][found]
        counts, lengths = np.bincount(part, own, len(first)), np.bincount(part, minlength=len(first))
        wanted = (counts > 0) & (ended | ~last)
        if not wanted.any():
            return Matches(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros((0, 3)), 1.0, 1.0)
        columns = followed, *(departed * terms_of(rows).T)
        shares = np.column_stack([np.bincount(part, each)[wanted] / counts[wanted] for each in columns])
        length, decisions = float(lengths[wanted].mean()), float(counts[wanted].mean())
        return Matches(
            rewards[wanted], shares[:, 0], shares[:, -1], shares[:, 1:] * decisions, length, decisions
        )

    @cached_property
    def surprises(self) -> Floats:
        """Each row's λ-return less the baseline's value then, or NaN if the return is not known yet.

        These are generalised advantage estimates (Schulman et al., 2016), on values that were logged before
        the outcome was known, so a model cannot vouch for itself.
        """
        rows, branches = self.rows, self._branches
        values = np.where(rows["recommender"] > 0, rows["recommended_value"], rows["value"])
        ends = branches.last, branches.terminal
        returns = lambda_returns(branches.reward, branches.discount, *ends, values, self._config.trace_decay)
        return returns - values


def track_record(
    config: BaselineConfig, matches: Matches, rows: Rows, surprises: Floats, weights: Floats, scale: float
) -> TrackRecord:
    """`rows` had this baseline. `scale` stands in for the range of rewards until one has been paid."""
    low, high = reward_range(matches.rewards, config.reach) if len(matches.rewards) else (0.0, 0.0)
    width = float(np.clip(high - low or scale, 1 / _WIDEST, _WIDEST))
    unit = width / matches.length
    level, gained = level_of(config, matches, low, high), 0.0
    belief = by_blocks(config, prior_of(config, level, unit), matches, width)
    # The model improves, so a later departure says more about the next.
    weights = weights * (np.argsort(np.argsort(rows["serial"])) + 1) / max(len(rows), 1)
    trials = (rows["proposal_chance"] > 0) & np.isfinite(surprises) & (weights > 0)
    if trials.any():
        tried, weight = rows[trials], weights[trials]
        terms, departed = terms_of(tried), 1.0 - tried["vetoed"]
        outcomes = surprises[trials] - np.average(surprises[trials], weights=weight)
        # One more outcome, as wide as a match's, keeps a few that happen to agree from seeming exact.
        noise = (weight @ outcomes**2 + unit**2 * matches.length) / (weight.sum() + 1)
        belief = learn_from_trials(
            belief, terms, departed, tried["proposal_chance"], outcomes, weight / noise
        )
        gained = max(float(weight * departed @ (terms @ belief.mean) / weights.sum()), 0.0)
    own = matches.rewards[matches.followed > 0.5]
    best = matches.rewards.max(initial=0)
    satisfying = not len(own) or (best > 0 and own.mean() >= config.seeded.satisfying * best)
    allowance = config.allowance * unit + config.reinvested * gained
    half = config.outcomes + matches.length**config.length_power
    played = len(rows) / min(matches.decisions, config.longest_match) if len(matches.rewards) else 0
    own_share, seen_share = np.interp([played, len(own)], config.warm_up, (0, 1))
    optimism = config.optimism * float(max(own_share, seen_share * np.interp(level, config.poor, (1, 0))))
    return TrackRecord(belief, half, config.caution * level, optimism, allowance, bool(satisfying))
