"""When the model is fitted, and when each fit takes effect.

Time is counted in ticks: one for each decision that ran and each branch that ended. The schedule depends
on that count alone, so the same log always gives the same model.
"""

from bisect import bisect_right

# A fit is due when the log has grown by this share, or by the longest interval.
_GROWTH = 1 / 20
_LONGEST_INTERVAL = 2_048
# A fit of up to this many ticks takes effect at once. A larger one runs on a worker for half an interval.
SMALL = 256


def _interval(tick: int) -> int:
    return min(max(int(tick * _GROWTH), 1), _LONGEST_INTERVAL)


_EARLY = [0]
while _interval(_EARLY[-1]) < _LONGEST_INTERVAL:
    _EARLY.append(_EARLY[-1] + _interval(_EARLY[-1]))


def latest_cut(tick: int) -> int:
    """How many ticks the latest fit to have begun by `tick` reads."""
    if tick >= _EARLY[-1]:
        return tick - (tick - _EARLY[-1]) % _LONGEST_INTERVAL
    return _EARLY[bisect_right(_EARLY, tick) - 1]


def cut_in_effect(tick: int) -> int:
    """How many ticks the fit that is in effect at `tick` has read."""
    cut = latest_cut(tick)
    return cut if cut <= SMALL or tick >= cut + _interval(cut) // 2 else latest_cut(cut - 1)
