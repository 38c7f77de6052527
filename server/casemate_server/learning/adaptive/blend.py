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
# Where one try settles a question, trying is cheap, and the bonus of the corrections grows by this share.
_BOLDNESS = 1.5
_NO_TREND = trend.blank(0.0)


class Blend:
    """Reads what the `adaptive` reviser has learned."""

    def estimate(self, query: Query) -> Estimates:
        case_base, goal = query.case_base, query.goal
        memory = memory_of(case_base)
        # The nearest situations are found among each plan's nearest cases.
        neighbours = query.search(max(2, min(at.NEIGHBOURS, 2 * at.NEIGHBOURS // len(goal.plan_ids))))
        threshold = case_base.settings.retain_below
        if threshold:
            threshold = 1 - (1 - threshold) * _RADIUS[memory.goals.data.item(goal.number, at.METHOD)]
        new = query.is_new(neighbours, threshold)
        note = rows.begin_note(
            query.point, memory.kinds, neighbours.cases, neighbours.similarity, case_base.places.data
        )
        out = np.zeros((rows.ROWS, len(query.candidates)))
        advise(memory, query, neighbours, out)
        _appraise(memory, query, note, memory.trend(goal.number), out)
        value, similarity = out[rows.VALUE], neighbours.similarity[query.candidates, 0]
        # A new case starts from what all have taught.
        start = value - out[rows.OWN]
        evidence, uncertainty, optimism = out[rows.EVIDENCE], out[rows.UNCERTAINTY], out[rows.OPTIMISM]
        return Estimates(
            value, evidence, uncertainty, similarity, neighbours, new, start, optimism, (note, out)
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


def _determinism(memory: Memory, query: Query) -> float:
    """From 0 to 1: how far play has shown that one situation and plan always give one result."""
    read, goal = memory.goals.data.item, query.goal.number
    prior: float = read(goal, at.PRIOR + (at.PLAYER_SAME if query.profile else at.SAME))
    return max(0.0, 1 - prior) if read(goal, at.KEPT) >= 100 else 0.0


def _appraise(memory: Memory, query: Query, note: Floats, fitted: Trend, out: Floats) -> None:
    note[at.GOAL] = query.goal.number
    if query.profile:
        # From the values, since a symbol that only this profile has sent may have no code.
        note[at.OWNER], note[at.OWN_SITUATION] = owner_of(query.profile), short_hash(_canonical(query.values))
    # Half of the highest reward so far, and at least the middle of the range.
    satisfying = max(memory.totals.data.item(0, at.HIGHEST), sum(query.case_base.settings.reward_range)) / 2
    rows.appraise(
        out,
        note,
        _familiar(query, fitted) if query.case_base.columns.compared else query.point,
        query.candidates,
        fitted.terms,
        fitted.blocks,
        fitted.fits,
        memory.goals.data,
        memory.index(),
        memory.cells.data,
        memory.scale,
        satisfying,
        _TREND_BONUS,
        _LOCAL_BONUS * (1 + _BOLDNESS * _determinism(memory, query)),
        query.explained or not query.frozen,
    )


def note_choice(query: Query, estimates: Estimates, chosen: int, private: bool) -> bytes:
    """What the teacher will need to know of this decision."""
    note, out = estimates.workings
    stored = estimates.new and not (query.frozen or query.case_base.is_full(query.goal))
    new_row = query.goal.situations.size if stored else -1
    rows.complete_note(note, out, query.candidates, chosen, new_row, private)
    return note.tobytes()  # type: ignore[no-any-return]
