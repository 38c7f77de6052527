"""What another policy would have earned in the logged matches, or why the log cannot tell."""

from typing import NamedTuple

import numpy as np

from casemate_server.evaluation import doubly_robust, markov
from casemate_server.evaluation.intervals import Interval, Mean
from casemate_server.evaluation.matches import Matches
from casemate_server.evaluation.propensities import CERTAIN, Propensities, propensities
from casemate_server.learning.protocol import Flags, Floats, Ints

FEWEST_MATCHES = 20
# A share of the decisions that is not worth a mention.
_NEGLIGIBLE = 0.03
# Up to this share, choices that were never or seldom tried only widen the interval.
_UNTRIED = 0.1
# A choice is seldom tried below this frequency, and such choices must have been tried so often in all.
_SELDOM, _TRIALS = 0.25, 3
# The folds' models learn from mostly the same matches, so they all favour a plan that was lucky in a few
# trials (Bengio and Grandvalet, 2004). With this many, that luck is taken to double the variance.
_LUCKY = 9.0
# In standard errors, how far apart two plans may be that the models cannot agree on.
_DOUBT = 2.0
# The least effective sample, in matches.
_EFFECTIVE = 10.0
# The Markov assumption is made only if it narrows the interval by this factor.
_NARROWER = 1.5

_REMEDY = "Have it make a random choice now and then, and give `probability` to `observe`"
_ESTIMATED = (
    "Probabilities that were missing, or that ruled other plans out, were estimated from like decisions."
    " This is right only if the AI chose by nothing but what the log shows."
)
_PIECED = (
    "Few whole matches went as the judged play would, so parts of matches were pieced together."
    " This assumes that what earlier choices leave behind shows in the situation"
)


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


class _Estimate(NamedTuple):
    mean: Mean
    effective_matches: float
    # What it rests on, in a sentence, or else empty.
    assumption: str


def too_few(matches: Matches) -> str:
    count = len(matches.ends)
    if count >= FEWEST_MATCHES:
        return ""
    return f"it has {count} whole matches, and at least {FEWEST_MATCHES} are needed"


def judge(matches: Matches, choices: Choices, policy: str, learned: bool = True) -> Judgement:
    """`policy` is what the sentences call it. One `learned` from a log with no other plans only copies it."""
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
    chances = propensities(matches, choices.plan, choices.shipped, judged, differs)
    if learned and _deterministic(chances, judged):
        return refusal._replace(
            reason="the AI that played never tried another plan in the same situation, so nothing shows what"
            f" another would have earned. {_REMEDY}"
        )
    if reason := _lack_of_overlap(chances, judged, differs, policy):
        return refusal._replace(reason=reason)

    mean, effective, assumption = _estimate(matches, _decisions(matches, choices, chances, judged))
    refusal = refusal._replace(effective_matches=effective)
    instability = _instability(
        matches, choices, chances.alike * np.minimum(chances.of_judged, chances.of_shipped)
    )
    mean = mean._replace(unseen=mean.unseen + instability)
    reward, earned = matches.interval(mean), matches.ends["reward"]
    few = not effective or (not assumption and effective < _EFFECTIVE)
    # An interval that holds every result ever seen says nothing.
    if few or (np.ptp(earned) and reward.low < earned.min() and reward.high > earned.max()):
        return refusal._replace(
            reason=f"too few of its matches went as {policy} would have played them: they count for about"
            f" {max(effective, 1):.0f} of {len(earned):,}. Log more matches, with more random choices"
        )
    gain = matches.interval(mean.minus(Mean.of(earned)))
    if not matches.rewards[:-1][matches.step[1:] > 0].any():
        reward, gain = _within(reward, gain, earned, matches.reward_range)
    doubtful = chances.assumed.sum() / max(judged.sum(), 1)
    assumptions = [_ESTIMATED if doubtful > _NEGLIGIBLE else "", assumption]
    return refusal._replace(reward=reward, gain=gain, assumptions=tuple(filter(None, assumptions)))


def _decisions(
    matches: Matches, choices: Choices, chances: Propensities, judged: Flags
) -> doubly_robust.Decisions:
    trials = chances.alike * chances.of_judged
    discounted = chances.of_judged * trials**2 / (trials**2 + _LUCKY**2)
    # An untried choice is in doubt by its share of a match, as if it had had a match's length in trials.
    least = np.clip(matches.length / chances.alike, 1 - CERTAIN, 1)
    frequency = np.where(judged, np.maximum(discounted, least), 1.0)
    return doubly_robust.Decisions(
        matches.step, matches.rewards, chances.ratio, choices.value, matches.description, frequency
    )


def _estimate(matches: Matches, decisions: doubly_robust.Decisions) -> _Estimate:
    """By the estimator that assumes the least, unless the log is too short for it."""
    mean, order, effective = doubly_robust.estimate(decisions)
    cautious = _Estimate(mean, effective, f"{_PIECED}, or adds up." if order else "")
    if not (found := markov.estimate(decisions)):
        return cautious
    pooled = _Estimate(*found, f"{_PIECED}.")
    if pooled.effective_matches < _EFFECTIVE:
        return cautious
    narrower = _NARROWER * matches.interval(pooled.mean).width < matches.interval(mean).width
    return pooled if effective < _EFFECTIVE or (narrower and not mean.differs_from(pooled.mean)) else cautious


def _instability(matches: Matches, choices: Choices, trials: Floats) -> float:
    """How far the model that would ship may be from the judged ones, as a variance of reward per match.

    Where two of them choose differently, either plan may be better by as much as its trials leave in doubt.
    Before any trial, that is one decision's share of the spread of a match's reward.
    """
    differ = (choices.plan != choices.shipped) & matches.contested
    noise = float(matches.ends["reward"].std()) / matches.length**0.5
    doubt = _DOUBT * noise / np.sqrt(trials[differ] + matches.length) / len(matches.ends)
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


def _deterministic(chances: Propensities, judged: Flags) -> bool:
    always_or_never = (chances.probability >= CERTAIN) & (chances.of_judged % 1 == 0)
    return bool(judged.any() and always_or_never[judged].mean() > 1 - _NEGLIGIBLE)


def _lack_of_overlap(chances: Propensities, judged: Flags, differs: Flags, policy: str) -> str:
    """Why the log says too little of what the judged policy would choose, if it does."""
    if not judged.any():
        return ""
    certain, of_judged = chances.probability >= CERTAIN, chances.of_judged
    if (share := (differs & certain & (of_judged == 0)).sum() / judged.sum()) > _UNTRIED:
        return (
            f"in {share:.0%} of the decisions, {policy} would choose a plan that the AI that played"
            f" never tried in such a situation. {_REMEDY}"
        )
    seldom = judged & (of_judged < _SELDOM)
    share, tried = seldom.sum() / judged.sum(), of_judged[seldom].sum()
    if share > _UNTRIED and tried < _TRIALS:
        return (
            f"in {share:.0%} of the decisions, {policy} would choose a plan that was seldom tried in such a"
            f" situation: about {tried:.0f} of {seldom.sum():,} times."
            " Log more matches, with more random choices"
        )
    return ""
