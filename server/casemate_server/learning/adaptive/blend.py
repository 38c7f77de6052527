"""The default estimator: seeded advice, plus a trend, plus what similar cases and the profile add."""

import msgspec
import numpy as np

from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import appraisal as rows
from casemate_server.learning.adaptive import basis, trend
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.advice import advise
from casemate_server.learning.adaptive.memory import Memory, memory_of, owner_of, short_hash
from casemate_server.learning.adaptive.trend import Trend
from casemate_server.retrieval.estimators import Estimates, Query

_canonical = msgspec.msgpack.Encoder(order="sorted", enc_hook=repr).encode
# By method, the share of the usual retention radius that is used. Control needs a finer picture.
_RADIUS = {at.REGRESSION: 1.0, at.SMOOTH: 0.3, at.EXACT: 0.0}
# Optimism, in standard errors of the trend and of the corrections.
_TREND_BONUS = 1.8
_LOCAL_BONUS = 0.8
# The share by which the second grows each time that a situation's visits grow e-fold.
_RECURRING = 0.2
_NO_TREND = trend.blank(0.0)


class Blend:
    """Reads what the `adaptive` reviser has learned."""

    def estimate(self, query: Query) -> Estimates:
        case_base, goal = query.case_base, query.goal
        memory = memory_of(case_base)
        # The nearest situations are found among each plan's nearest cases.
        plans = len(goal.plan_ids)
        k = 2 if plans >= at.NEIGHBOURS else min(2 * at.NEIGHBOURS // plans, at.NEIGHBOURS)
        neighbours = query.index.search(query.point, query.values, k, None, memory.advising(goal))
        threshold = case_base.settings.retain_below
        if threshold:
            threshold = 1 - (1 - threshold) * _RADIUS[memory.goals.data.item(goal.number, at.METHOD)]
        note, out = np.zeros(at.NOTED), np.zeros((rows.ROWS, len(query.candidates)))
        rows.begin_note(
            note,
            out,
            query.point,
            memory.kinds,
            query.candidates,
            neighbours.cases,
            neighbours.similarity,
            plans,
            case_base.places.data,
        )
        advise(memory, query, neighbours, out)
        _appraise(memory, query, note, memory.trend(goal.number), out)
        return Estimates(
            out[rows.VALUE],
            out[rows.EVIDENCE],
            out[rows.UNCERTAINTY],
            out[rows.SIMILARITY],
            neighbours,
            query.is_new(neighbours, threshold),
            # A new case starts from what all have taught.
            out[rows.COMMON],
            out[rows.OPTIMISM],
            (note, out),
        )


def personalise(query: Query, estimates: Estimates) -> Estimates:
    """Adds a profile's corrections to the values of any other estimator."""
    note, out = np.zeros(at.NOTED), np.zeros((rows.ROWS, len(query.candidates)))
    out[rows.START] = estimates.value
    _appraise(memory_of(query.case_base), query, note, _NO_TREND, out)
    uncertainty = np.hypot(estimates.uncertainty, out[rows.UNCERTAINTY])
    return msgspec.structs.replace(
        estimates, value=out[rows.VALUE], uncertainty=uncertainty, workings=(note, out)
    )


def _familiar(query: Query, fitted: Trend) -> Floats:
    """The point, with each symbol that the trend lacks replaced by a similar one that it has."""
    point, factors = query.point.copy(), fitted.terms.reshape(-1, 4)
    for column, measure in query.case_base.columns.compared:
        codes = np.unique(factors[(factors[:, 0] == column.start) & (factors[:, 1] == basis.EQUALS), 2])
        if column.symbols and column.name in query.values and len(codes) and point[column.start] not in codes:
            known = [column.symbols.parsed[int(code)] for code in codes]
            similarities = np.asarray(measure.compare(query.values[column.name], known))
            if similarities.max() > 0.5:
                point[column.start] = codes[similarities.argmax()]
    return point


def _appraise(memory: Memory, query: Query, note: Floats, fitted: Trend, out: Floats) -> None:
    note[at.GOAL] = query.goal.number
    if query.profile:
        # From the values, since a symbol that only this profile has sent may have no code.
        note[at.OWNER], note[at.OWN_SITUATION] = owner_of(query.profile), short_hash(_canonical(query.values))
    rows.appraise(
        out,
        note,
        _familiar(query, fitted) if query.case_base.columns.compared else query.point,
        query.candidates,
        fitted.terms,
        fitted.blocks,
        fitted.fits,
        memory.goals.data,
        memory.totals.data,
        memory.index(),
        memory.cells.data,
        query.case_base.settings.reward_range,
        _TREND_BONUS,
        _LOCAL_BONUS,
        _RECURRING,
        query.explained or not query.frozen,
    )


def note_choice(query: Query, estimates: Estimates, chosen: int, private: bool) -> bytes:
    """What the teacher will need to know of this decision."""
    note, out = estimates.workings
    stored = estimates.new and not (query.frozen or query.case_base.is_full(query.goal))
    new_row = query.goal.situations.size if stored else -1
    rows.complete_note(note, out, query.candidates, chosen, new_row, private)
    return note.tobytes()  # type: ignore[no-any-return]
