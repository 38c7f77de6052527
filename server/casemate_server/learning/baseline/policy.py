"""The baseline policy. It follows from the definition and the log, and is only cached.

The learner's policy proposes a plan. If that is not the recommended one, it is let through with the
probability that its likely cost allows. Each such draw is logged, and is a randomised trial of departing.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning import schedule
from casemate_server.learning.baseline.config import DEFAULT, BaselineConfig
from casemate_server.learning.baseline.conservative import ADVANTAGE, CHANCE, DOUBT, GAIN, judge
from casemate_server.learning.baseline.track_record import Recent, TrackRecord, departures, track_record
from casemate_server.learning.baseline.watching import Clone, Logged, clone
from casemate_server.learning.decisions import Trial
from casemate_server.learning.players.returns import Rows
from casemate_server.learning.protocol import Flags, Floats, Ints
from casemate_server.log.log import Log, shared_decisions, shared_matches, up_to
from casemate_server.log.records import Recommender
from casemate_server.log.weights import Weights
from casemate_server.retrieval.estimators import Estimates, Query


class Suggestion(NamedTuple):
    recommender: Recommender
    position: int
    # By candidate, from 0 to 1: how far it is as good as recommended.
    support: Floats


class Recommendation(msgspec.Struct, gc=False):
    """A candidate to start from, and the terms on which each of the others may replace it."""

    recommender: Recommender
    position: int
    value: float
    # What `conservative.judge` gave.
    judged: Floats
    support: Floats
    # By candidate, the probability that a proposal of it is let through.
    chances: Floats

    def safe(self) -> Flags:
        """By candidate, whether frozen play may take it."""
        shown: Flags = (self.judged[GAIN] > 0) & (self.judged[ADVANTAGE] > 0)
        return shown | (self.support > 0.5)

    def trial(self, proposal: int, vetoed: bool) -> Trial:
        if proposal == self.position:
            return Trial(self.recommender, self.value)
        doubt, gain = self.judged.item(DOUBT, proposal), self.judged.item(GAIN, proposal)
        return Trial(self.recommender, self.value, doubt, gain, self.chances.item(proposal), vetoed)


class Baselines:
    def __init__(self, case_base: CaseBase, log: Log, infers: bool, config: BaselineConfig = DEFAULT) -> None:
        """If it `infers`, a long run of forced decisions counts as watched play."""
        self._config, self._case_base, self._log, self._infers = config, case_base, log, infers
        self._clear()

    def invalidate(self) -> None:
        """After any change but an append to the log."""
        self._clear()
        self._case_base.state.undo.append((self._clear,))

    def _clear(self) -> None:
        self._move_to(-1)
        # By goal, the latest. It outlives a cut that brings no more watched decisions.
        self._clones: dict[int, Clone] = {}
        vars(self).pop("_weights", None)

    def _move_to(self, cut: int) -> None:
        self._cut = cut
        # By goal, the serials of its watched decisions.
        self._watched: dict[int, Ints] = {}
        self._bounds: dict[int, Floats] = {}
        self._records: dict[tuple[int, Recommender], TrackRecord] = {}
        vars(self).pop("_recent", None)
        vars(self).pop("_logged", None)

    def recommend(
        self, query: Query, estimates: Estimates, baseline: int, among_options: bool
    ) -> Recommendation | None:
        """The game's `baseline`, unless that is -1; or what a watched AI would do; or the seeded cases'."""
        if (cut := schedule.latest_cut(self._log.ticks)) != self._cut:
            self._move_to(cut)
            # A call that has written nothing yet has only seen rows that will stay.
            if self._case_base.state.undo:
                self._case_base.state.undo.append((self._clear,))
        cloned = self._clone(query.goal)
        counts = cloned.counts(query.point, query.candidates) if cloned and not among_options else None
        if baseline >= 0:
            suggestion = Suggestion(Recommender.GAME, baseline, np.zeros(len(query.candidates)))
        elif counts is not None and (top := counts.max()):
            support = 1.0 * (counts >= self._config.cloning.least_ratio * top)
            suggestion = Suggestion(Recommender.WATCHED, int(counts.argmax()), support)
        elif estimates.resemblance and (seeded := self._seeded(query.goal, estimates.resemblance)):
            suggestion = seeded
        else:
            return None
        return self._judged(suggestion, query, estimates, 0.0 if counts is None else counts)

    def _seeded(self, goal: Goal, resembling: Callable[[], Floats | None]) -> Suggestion | None:
        config, played = self._config.seeded, self._logged.played[goal.number]
        if played >= config.fade[1] or (resemblance := resembling()) is None:
            return None
        # NaN is a plan with a seeded certainty, which its value already allows for.
        position = int(np.nanargmax(resemblance))
        gaps = np.nan_to_num(resemblance[position] - resemblance)
        support = np.maximum(1 - gaps / config.unlike, 0) if played else 1.0 * (gaps == 0)
        faded = max((played - config.fade[0]) / (config.fade[1] - config.fade[0]), 0.0)
        return Suggestion(Recommender.SEEDED, position, np.maximum(support, faded))

    def _judged(
        self, suggestion: Suggestion, query: Query, estimates: Estimates, watched: Floats | float
    ) -> Recommendation:
        """`watched` is how often each candidate was seen to be taken in such situations."""
        recommender, position, support = suggestion
        record, values = self._record(query.goal, recommender), np.array(estimates.value, np.float64)
        if recommender is Recommender.SEEDED and record.satisfying:
            record = record._replace(optimism=0.0, allowance=0.0)
        least, most = self._evidence_bounds(query.goal)[:, query.candidates]
        most[position], support[position] = np.inf, 1.0
        evidence = np.minimum(
            np.maximum(estimates.evidence, least * (estimates.evidence > 0)), most + watched
        )
        terms = record.half, record.caution, record.optimism, record.allowance
        judged = judge(values, evidence, position, *record.belief, *terms)
        chances = np.maximum(judged[CHANCE], support)
        return Recommendation(recommender, position, values.item(position), judged, support, chances)

    def _evidence_bounds(self, goal: Goal) -> Floats:
        """By slot, the least evidence and the most, from how often it was chosen when not recommended.

        How a plan did where it was recommended says little of elsewhere, whatever a model makes of it.
        """
        if goal.number not in self._bounds:
            rows = self._recent.rows[self._recent.rows["goal"] == goal.number]
            followed = np.isin(rows["serial"], self._watched[goal.number])
            followed |= (rows["recommender"] > 0) & ~departures(rows)
            free, led = (
                np.bincount(rows["plan"][each], minlength=len(goal.plan_ids))
                for each in (~followed, followed)
            )
            self._bounds[goal.number] = np.array(
                [self._config.generalised * free, np.where(led > 0, free, np.inf)]
            )
        return self._bounds[goal.number]

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self._case_base, self._log)

    def _span(self, rows: Rows, ticks: int) -> slice:
        return slice(up_to(rows, self._cut - ticks), up_to(rows, self._cut))

    @cached_property
    def _logged(self) -> Logged:
        span = self._span(self._log.decisions.rows, self._config.watched_ticks)
        return Logged(self._config.cloning, self._log, span, self._infers)

    def _clone(self, goal: Goal) -> Clone | None:
        if goal.number not in self._watched:
            config, log, known = self._config.cloning, self._log, self._clones.pop(goal.number, None)
            if len(positions := self._logged.watched(goal)):
                positions = positions[self._weights.of(log.decisions.rows[positions]) > 0]
            serials = self._watched[goal.number] = log.decisions.rows["serial"][positions]
            if known and np.array_equal(known.serials, serials[-config.rows :]):
                self._clones[goal.number] = known
            elif len(positions):
                self._clones[goal.number] = clone(
                    config, self._case_base, log, goal, positions[-config.rows :]
                )
        return self._clones.get(goal.number)

    @cached_property
    def _recent(self) -> Recent:
        rows, matches = (
            each[self._span(each, self._config.recent_ticks)]
            for each in (self._log.decisions.rows, self._log.matches.rows)
        )
        rows, matches = rows[shared_decisions(rows)], matches[shared_matches(matches)]
        return Recent(self._config, rows, matches, self._case_base.settings.discount)

    def _record(self, goal: Goal, recommender: Recommender) -> TrackRecord:
        if (key := (goal.number, recommender)) not in self._records:
            recent, rows = self._recent, self._recent.rows
            own = rows["goal"] == goal.number
            # A forced decision has a recommendation too, but it was the game that played.
            watched = np.isin(rows["serial"], self._watched[goal.number])
            recommended = own & (rows["recommender"] == recommender) & ~watched
            departed = recommended & departures(rows)
            followed = recommended & ~departed
            if recommender is Recommender.WATCHED:
                followed |= watched
            self._records[key] = track_record(
                self._config,
                recent.matches(own, followed, departed),
                rows[recommended],
                recent.surprises[recommended],
                self._weights.of(rows[recommended]),
                self._case_base.settings.reward_scale,
            )
        return self._records[key]
