"""When to rehearse."""

from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.learning.adaptive.rehearsal import ALARMING, rehearse

# Trends are fitted again when the experiences have grown by this share. Exact situations are swept more
# often, once their values have moved by `_MOVED` of a reward.
_FIT_EVERY, _SWEEP_EVERY, _MOVED = 1 / 16, 1 / 1000, 0.25
# With more experiences a rehearsal changes less and takes longer. At these counts each share has doubled,
# and it grows up to eightfold.
_FITS_SETTLE, _SWEEPS_SETTLE, _MOST_PATIENCE = 2_500, 8_000, 8
# An alarm brings a fit forward to this share. Each false one puts the next off by a factor, so that a game
# that always disappoints stays quick.
_LOOK_EVERY, _BACK_OFF = 1 / 200, 1.3
# How many goals one rehearsal may fit. Between these, it is one more for every eight new experiences.
_FEWEST_FITS, _MOST_FITS = 16, 48


def rehearse_if_due(memory: Memory, ended: bool) -> None:
    totals = memory.totals.data[0].tolist()
    weighed, unfitted, unswept = totals[at.WEIGHED], totals[at.UNFITTED], totals[at.UNSWEPT]
    if not (unswept and memory.experiences.size):
        return
    # The end of an episode is a better time than the middle, so it is given the first chance.
    patience = (1.0 if ended else 1.5) * _patience(weighed / _FITS_SETTLE)
    due = unfitted >= patience * _FIT_EVERY * weighed or (ended and weighed < 32)
    if not due and totals[at.ALARM] > ALARMING:
        due = unfitted >= max(_LOOK_EVERY * weighed * _BACK_OFF ** min(totals[at.FALSE_ALARMS], 20), 4)
    if due:
        _rehearse_if_wanted(memory, min(_FEWEST_FITS + unfitted / 8, _MOST_FITS))
    elif (
        totals[at.ANY_EXACT]
        and totals[at.MOVED] > _MOVED * memory.scale
        and unswept >= max(_patience(weighed / _SWEEPS_SETTLE) * _SWEEP_EVERY * weighed, 4)
    ):
        _rehearse_if_wanted(memory, 0)


def _patience(settled: float) -> float:
    return min(1 + settled * settled, _MOST_PATIENCE)


def _rehearse_if_wanted(memory: Memory, fits: float) -> None:
    """Outcomes often come in a run. Until its end, no decision would gain from a second rehearsal."""
    read, newest = memory.totals.data.item, memory.case_base.state.decisions
    latest = memory.experiences.data.item(int(read(at.CURSOR)) - 1, at.NUMBER)
    if newest == latest or newest != read(at.REHEARSED):
        rehearse(memory, fits)
        memory.totals.touch(0)[at.REHEARSED] = newest
