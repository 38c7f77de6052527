"""When to rehearse."""

from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.learning.adaptive.rehearsal import ALARMING, rehearse

# Trends are fitted again when the experiences have grown by this share. Exact situations are swept
# more often, once their values have moved by a reward's worth.
_FIT_EVERY = 1 / 16
_SWEEP_EVERY = 1 / 200
# With more experiences a fit changes less and takes longer, so the share grows with them, up to a half.
_SETTLED, _MOST_PATIENCE = 2_500, 8
# Each false alarm puts the next look off by this factor, so that a game that always disappoints stays quick.
_BACK_OFF = 1.3
# How many goals one rehearsal may fit. Between these, it is one more for every eight new experiences.
_FEWEST_FITS, _MOST_FITS = 16, 48


def rehearse_if_due(memory: Memory, ended: bool) -> None:
    totals = memory.totals.data[0].tolist()
    weighed, unfitted, unswept = totals[at.WEIGHED], totals[at.UNFITTED], totals[at.UNSWEPT]
    if not (unswept and memory.experiences.size):
        return
    # The end of an episode is a better time than the middle, so it is given the first chance.
    patience = (1.0 if ended else 1.5) * min(1 + (weighed / _SETTLED) ** 2, _MOST_PATIENCE)
    fits = min(_FEWEST_FITS + unfitted / 8, _MOST_FITS)
    if unfitted >= patience * _FIT_EVERY * weighed or (ended and weighed < 32):
        _rehearse_if_wanted(memory, fits)
    elif unswept >= 4 and unswept >= _SWEEP_EVERY * weighed:
        if totals[at.ANY_EXACT] and totals[at.MOVED] > memory.scale:
            _rehearse_if_wanted(memory, 0)
        elif totals[at.ALARM] > ALARMING:
            wait = _SWEEP_EVERY * weighed * _BACK_OFF ** min(totals[at.FALSE_ALARMS], 20)
            if unfitted >= wait:
                _rehearse_if_wanted(memory, fits)


def _rehearse_if_wanted(memory: Memory, fits: float) -> None:
    """Outcomes often come in a run. Until its end, no decision would gain from a second rehearsal."""
    read, newest = memory.totals.data.item, memory.case_base.state.decisions
    latest = memory.experiences.data.item(int(read(at.CURSOR)) - 1, at.NUMBER)
    if newest == latest or newest != read(at.REHEARSED):
        rehearse(memory, fits)
        memory.totals.touch(0)[at.REHEARSED] = newest
