"""When the model is fitted, and when each fit takes effect.

Time is counted in ticks: one for each decision that ran and each match that ended. The schedule depends
on that count and the definition alone, so the same log always gives the same model.
"""

from bisect import bisect_right
from functools import cache, lru_cache

from casemate_server.definition.definition import Definition

# A fit is due when the log has grown by this share, or by the longest interval.
_GROWTH = 1 / 16
_LONGEST_INTERVAL = 2_048
# A fit of up to this many ticks takes effect at once. A larger one runs on a worker for half an interval.
SMALL = 256
# A fit's cost grows with the plans and the features. Each so many of them stretch the schedule once more.
_PLANS, _FEATURES, _MOST_STRETCH = 32, 128, 10


def stretch_of(definition: Definition) -> int:
    """How many times as far apart as usual this case base's fits are."""
    return min(max(len(definition.plans) // _PLANS, len(definition.features) // _FEATURES, 1), _MOST_STRETCH)


def _interval(tick: int, stretch: int) -> int:
    return min(max(int(tick * _GROWTH * stretch), stretch), _LONGEST_INTERVAL)


@cache
def _early_cuts(stretch: int) -> list[int]:
    cuts = [0]
    while _interval(cuts[-1], stretch) < _LONGEST_INTERVAL:
        cuts.append(cuts[-1] + _interval(cuts[-1], stretch))
    return cuts


# Each decision asks several times about one tick.
@lru_cache(16)
def latest_cut(tick: int, stretch: int = 1) -> int:
    """How many ticks the latest fit to have begun by `tick` reads."""
    early = _early_cuts(stretch)
    if tick >= early[-1]:
        return tick - (tick - early[-1]) % _LONGEST_INTERVAL
    return early[bisect_right(early, tick) - 1]


def cut_in_effect(tick: int, stretch: int = 1) -> int:
    """How many ticks the fit that is in effect at `tick` has read."""
    cut = latest_cut(tick, stretch)
    if cut <= SMALL // stretch or tick >= cut + _interval(cut, stretch) // 2:
        return cut
    return latest_cut(cut - 1, stretch)
