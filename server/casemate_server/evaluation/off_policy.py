"""What another policy would have earned in the logged matches, or why the log cannot tell."""

from typing import NamedTuple

import numpy as np

from casemate_server.evaluation import doubly_robust
from casemate_server.evaluation.intervals import Interval, Mean
from casemate_server.evaluation.matches import Matches
from casemate_server.evaluation.propensities import CERTAIN, propensities
from casemate_server.learning.protocol import Flags, Floats, Ints

FEWEST_MATCHES = 20
# The share of decisions in which the judged choice may be one that was never tried, or seldom.
_NEGLIGIBLE = 0.03
# A choice is seldom tried below this frequency, and such choices must have been tried so often in all.
_SELDOM, _TRIALS = 0.25, 3
# The folds' models learn from mostly the same matches, so they all favour a plan that was lucky in a few
# trials (Bengio and Grandvalet, 2004). With this many, that luck is taken to double the variance.
_LUCKY = 9.0
# In standard errors, how far apart two plans may be that the models cannot agree on.
_DOUBT = 2.0
# The least effective sample if the weights are whole products.
_EFFECTIVE = 10.0


class Choices(NamedTuple):
    """By decision, what the judged policy does there."""

    # The slot of its plan. -1: it leaves the choice to whoever made the log.
    plan: Ints
    # Whether that is the logged choice, which among options is more than having the same plan.
    agrees: Flags
    value: Floats
    # The plan of the model that has learned from every match, which the judged ones stand in for.
    shipped: Ints


class Judgement(NamedTuple):
    """Reward per match, and by how much that is above the logged. Without them, `reason` says why."""

    reward: Interval | None = None
    gain: Interval | None = None
    reason: str = ""
    # The share of decisions in which the judged policy chooses otherwise.
    differs: float | None = None
    effective_matches: float | None = None
    # What the figures rest on, in sentences.
    assumptions: tuple[str, ...] = ()


def too_few(matches: Matches) -> str:
    count = len(matches.ends)
    return f"it has {count} whole matches, and at least {FEWEST_MATCHES} are needed" * (
        count < FEWEST_MATCHES
    )


def judge(matches: Matches, choices: Choices, policy: str) -> Judgement:
    """`policy` is what the sentences call it."""
    if reason := too_few(matches):
        return Judgement(reason=reason)
    stated, judged = matches.decisions["probability"], matches.contested & (choices.plan >= 0)
    unknown, differs = np.isnan(stated) & judged, judged & ~choices.agrees
    refusal = Judgement(differs=float(differs.mean()))
    if unknown[list(matches.options)].any():
        return refusal._replace(
            reason="decisions among options came without their probability, which cannot be estimated."
            " Give `probability` to `observe`"
        )
    probability, of_judged, trials, shipped_trials, estimated = propensities(
        matches, choices.plan, choices.shipped, judged, differs
    )
    if reason := _lack_of_overlap(judged, differs, probability, of_judged, policy):
        return refusal._replace(reason=reason)

    ratio = np.where(judged, choices.agrees / probability, 1.0)
    frequency = np.where(
        judged, np.maximum(of_judged * trials**2 / (trials**2 + _LUCKY**2), 1 - CERTAIN), 1.0
    )
    found = doubly_robust.estimate(
        doubly_robust.Decisions(
            matches.step, matches.rewards, ratio, choices.value, matches.description, frequency
        )
    )
    refusal = refusal._replace(effective_matches=found.effective_matches)
    instability = _instability(matches, choices, np.minimum(trials, shipped_trials))
    mean = found.mean._replace(unseen=found.mean.unseen + instability)
    reward, earned = matches.interval(mean), matches.ends["reward"]
    few = not found.effective_matches or (not found.order and found.effective_matches < _EFFECTIVE)
    # An interval that holds every result ever seen says nothing.
    if few or (np.ptp(earned) and reward.low < earned.min() and reward.high > earned.max()):
        return refusal._replace(
            reason=f"too few of its matches went as {policy} would have played them: they count for about"
            f" {max(found.effective_matches, 1):.0f} of {len(earned):,}."
            " Log more matches, with more random choices"
        )
    assumptions = []
    if (share := estimated.sum() / max(judged.sum(), 1)) > _NEGLIGIBLE:
        assumptions.append(
            f"For {share:.0%} of the choices, the probability was estimated from like decisions."
            " This is right only if the AI chose by nothing but what the situation shows."
        )
    if found.order:
        assumptions.append(
            f"Few matches went wholly as {policy} would play, so parts of matches were pieced together. This"
            " assumes that what earlier choices leave behind shows in the situation, or adds up."
        )
    gain = matches.interval(mean.minus(Mean.of(earned)))
    if not matches.rewards[:-1][matches.step[1:] > 0].any():
        reward, gain = _within(reward, gain, earned, matches.reward_range)
    return refusal._replace(reward=reward, gain=gain, assumptions=tuple(assumptions))


def _instability(matches: Matches, choices: Choices, trials: Floats) -> float:
    """How far the model that would ship may be from the judged ones, as a variance of reward per match.

    Where two of them choose differently, either plan may be better by as much as its trials leave in doubt.
    """
    differ = (choices.plan != choices.shipped) & matches.contested
    noise = float(matches.ends["reward"].std()) * (len(matches.ends) / len(differ)) ** 0.5
    doubt = _DOUBT * noise / np.sqrt(trials[differ] + 1) / len(matches.ends)
    pairs = np.column_stack([matches.decisions["goal"], choices.plan, choices.shipped])[differ]
    return float((np.bincount(np.unique(pairs, axis=0, return_inverse=True)[1].ravel(), doubt) ** 2).sum())


def _within(
    reward: Interval, gain: Interval, earned: Floats, bounds: tuple[float, float]
) -> tuple[Interval, Interval]:
    """A match that is paid only once cannot earn more than one reward. An estimate may, and is moved back."""
    low, high = min(bounds[0], float(earned.min())), max(bounds[1], float(earned.max()))
    shift = min(max(reward.mean, low), high) - reward.mean
    moved = Interval(*(min(max(each + shift, low), high) for each in reward))
    return moved, Interval(*(each + shift for each in gain))


def _lack_of_overlap(
    judged: Flags, differs: Flags, probability: Floats, of_judged: Floats, policy: str
) -> str:
    """Why the log says too little of what the judged policy would choose, if it does."""
    if not judged.any():
        return ""
    remedy = "Have it make a random choice now and then, and give `probability` to `observe`"
    certain = probability >= CERTAIN
    if (certain & (of_judged % 1 == 0))[judged].mean() > 1 - _NEGLIGIBLE:
        return (
            "the AI that played never tried another plan in the same situation, so nothing shows what another"
            f" would have earned. {remedy}"
        )
    if (share := (differs & certain & (of_judged == 0)).sum() / judged.sum()) > _NEGLIGIBLE:
        return (
            f"in {share:.0%} of the decisions, {policy} would choose a plan that the AI that played"
            f" never tried in such a situation. {remedy}"
        )
    seldom = judged & (of_judged < _SELDOM)
    share, tried = seldom.sum() / judged.sum(), of_judged[seldom].sum()
    if share > 3 * _NEGLIGIBLE and tried < _TRIALS:
        return (
            f"in {share:.0%} of the decisions, {policy} would choose a plan that was seldom tried in such a"
            f" situation: about {tried:.0f} of {seldom.sum():,} times."
            " Log more matches, with more random choices"
        )
    return ""
