"""Compares what was played: variants with each other, and play with its baseline. No model is fitted."""

from typing import NamedTuple

import numpy as np

from casemate_server.evaluation.intervals import Interval, Mean
from casemate_server.evaluation.matches import Matches
from casemate_server.evaluation.off_policy import Choices, Judgement, judge
from casemate_server.learning.protocol import Flags

# With fewer matches, a variant gets no interval.
_FEWEST = 10


class Variant(NamedTuple):
    # Empty for the matches that have none.
    name: str
    matches: int
    mean: float
    reward: Interval | None
    # Its reward less the first variant's.
    difference: Interval | None
    # Of its decisions that had a baseline, the share that departed from it.
    departures: float | None


class AgainstBaseline(NamedTuple):
    # How many matches and decisions had a baseline, and the share of those decisions that departed from it.
    matches: int
    decisions: int
    departures: float
    # What the baseline alone would have earned. Its `gain` is below 0 if those matches earned more.
    baseline: Judgement


def logged(matches: Matches) -> Interval | None:
    """What a match earned. None without two matches."""
    return matches.interval(Mean.of(matches.ends["reward"])) if len(matches.ends) > 1 else None


def variants(matches: Matches) -> list[Variant]:
    """By name, with the unnamed last. Empty if no match has a variant."""
    if not any(matches.variants):
        return []
    earned, found, first = matches.ends["reward"], [], None
    for code, name in sorted(matches.variants.items(), key=lambda each: (not each[1], each[1])):
        own = matches.ends["variant"] == code
        first = own if first is None else first
        mean, enough = Mean.of(earned, own), own.sum() >= _FEWEST
        compared = enough and first is not own and first.sum() >= _FEWEST
        found.append(
            Variant(
                name,
                int(own.sum()),
                mean.value,
                matches.interval(mean, own) if enough else None,
                matches.interval(mean.minus(Mean.of(earned, first)), own | first) if compared else None,
                _departures(matches, own[matches.match]),
            )
        )
    return found


def against_baseline(matches: Matches) -> AgainstBaseline | None:
    """In the matches that had a baseline, if any did. A decision with none is taken to go as logged."""
    had_one = matches.match[matches.decisions["baseline"] >= 0]
    matches = matches.only(np.isin(np.arange(len(matches.ends)), had_one))
    rows = matches.decisions
    if (departures := _departures(matches, np.ones(len(rows), bool))) is None:
        return None
    plans = rows["baseline"].astype(np.int64)
    choices = Choices(plans, ~rows["departed"], np.zeros(len(rows)), plans)
    return AgainstBaseline(
        len(matches.ends),
        int((choices.plan >= 0).sum()),
        departures,
        judge(matches, choices, "the baseline", learned=False),
    )


def _departures(matches: Matches, among: Flags) -> float | None:
    departed = matches.decisions["departed"][among & (matches.decisions["baseline"] >= 0)]
    return float(departed.mean()) if len(departed) else None
