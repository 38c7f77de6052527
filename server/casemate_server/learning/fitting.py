"""Keeps a model in step with the log.

The model at a tick is the fit that the schedule names, and then the cheap updates for every later
event. That depends on the definition and the log alone, so it is never stored: after an edit, a
restart or an undo it is simply made again.
"""

import logging
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from casemate_server.casebase.cases import CaseBase
from casemate_server.learning import schedule
from casemate_server.learning.familiar import Familiar
from casemate_server.learning.players.sampling import Population
from casemate_server.learning.protocol import Ints, Learner, Model, Step
from casemate_server.learning.sample import Archive, Snapshot
from casemate_server.log.log import Log, up_to
from casemate_server.log.records import LoggedDecision, LoggedMatch
from casemate_server.log.weights import Weights

logger = logging.getLogger(__name__)

# How many of a branch's last steps `Model.finish` is given.
_LAST_STEPS = 32
# A fit that is ready early takes in so many ticks at each call, so that none waits for them all.
_TICKS_AT_ONCE = 8
_REMEMBERED_STEPS = 4_096

_blas = cache(ThreadpoolController)
# The limits that fits under way have set, the earliest first.
_limits: list[Any] = []
_limiting = threading.Lock()


@contextmanager
def _single_threaded() -> Iterator[None]:
    """BLAS's own threads would take the game's cores, and their number would change the last digits."""
    with _limiting:
        _limits.append(_blas().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limiting:
            _limits.pop().restore_original_limits()


class Steps:
    """Reads logged decisions as a model takes them."""

    def __init__(self, case_base: CaseBase, log: Log, weights: Weights) -> None:
        self._case_base, self.log, self._weights = case_base, log, weights
        # Each decision is read again as the predecessor of the next, and when its match ends.
        self._read: OrderedDict[int, tuple[LoggedDecision, Step | None]] = OrderedDict()
        self._offers: dict[tuple[int, bytes], Ints] = {}

    def at(self, position: int) -> tuple[LoggedDecision, Step | None]:
        """The row, and its step unless it no longer counts in full."""
        if position not in self._read:
            if len(self._read) > _REMEMBERED_STEPS:
                self._read.popitem(last=False)
            decision = self.log.decisions[position]
            counts = decision.shared and self._weights.in_full(decision)
            self._read[position] = decision, self._step(position, decision) if counts else None
        return self._read[position]

    def _step(self, position: int, decision: LoggedDecision) -> Step:
        case_base = self._case_base
        goal, bits = case_base.numbered_goals[decision.goal], self.log.offers.data[position]
        plan, key = goal.plan_numbers.item(decision.plan), (decision.goal, bits.tobytes())
        if key not in self._offers:
            if len(self._offers) > _REMEMBERED_STEPS:
                self._offers.clear()
            self._offers[key] = np.flatnonzero(np.unpackbits(bits, bitorder="little")[goal.offered])
        return Step(
            goal.position,
            plan,
            case_base.with_defaults(self.log.points.data[position]),
            np.array([plan]) if decision.among_options else self._offers[key],
            decision.reward,
            case_base.settings.discount ** (decision.steps_under or 1),
        )

    def of_branches(self, match: LoggedMatch) -> list[list[Step]]:
        """Each branch's last steps, back to one that no longer counts."""
        branches: dict[int, list[Step | None]] = {}
        serial = match.last_decision
        while serial and (position := self.log.decisions.position(serial)) >= 0:
            decision, step = self.at(position)
            serial = decision.previous_in_match
            if decision.shared:
                branches.setdefault(decision.branch, []).append(step)
        ends = ([*steps[:_LAST_STEPS], None] for _, steps in sorted(branches.items()))
        return [list(filter(None, reversed(steps[: steps.index(None)]))) for steps in ends if steps[0]]


class Follower:
    """A fitted model, and how far it has read the log since."""

    def __init__(self, model: Model, population: Population, familiar: Familiar, cut: int) -> None:
        self.model, self.population, self.familiar = model, population, familiar
        self.cut = self.tick = cut
        self._positions: tuple[int, int] | None = None

    def advance(self, steps: Steps, tick: int) -> None:
        log = steps.log
        decision, match = self._positions or (
            up_to(log.decisions.rows, self.tick),
            up_to(log.matches.rows, self.tick),
        )
        decisions, matches = len(log.decisions), len(log.matches)
        while self.tick < tick:
            row, step = steps.at(decision) if decision < decisions else (None, None)
            ended = log.matches[match] if match < matches else None
            if row and row.tick <= tick and not (ended and ended.tick < row.tick):
                decision, self.tick = decision + 1, row.tick if row.shared else self.tick
                if step:
                    before = log.decisions.position(row.previous_in_branch) if row.previous_in_branch else -1
                    self.model.observe(step, steps.at(before)[1] if before >= 0 else None)
            elif ended and ended.tick <= tick:
                match, self.tick = match + 1, ended.tick if ended.shared else self.tick
                for branch in steps.of_branches(ended) if ended.shared else ():
                    self.model.finish(branch, ended.final_reward, ended.truncated)
            else:
                break
        self.tick = tick
        self._positions = decision, match


class Fit(threading.Thread):
    """`run` it for the model now, or `start` it to have the model later."""

    def __init__(
        self, learner: Learner, snapshot: Snapshot, population: Population, cut: int, archive: Archive | None
    ) -> None:
        super().__init__(name="casemate-fit")
        self._learner, self._snapshot, self._population = learner, snapshot, population
        self.cut, self.archive = cut, archive
        self.follower: Follower | None = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            with _single_threaded():
                if self.archive is None or self.archive.boundary != self._snapshot.boundary:
                    self.archive = self._snapshot.archive()
                play = self._snapshot.play(self.archive)
                model = self._population.attach(self._learner.fit(play), fit_now=self.cut > schedule.SMALL)
                familiar = Familiar(self._snapshot.case_base.columns, play.points)
                self.follower = Follower(model, self._population, familiar, self.cut)
        except Exception as error:
            self.error = error


class Fitting:
    def __init__(self, learner: Learner, case_base: CaseBase, log: Log) -> None:
        self._learner, self._case_base, self._log = learner, case_base, log
        self._stretch = schedule.stretch_of(case_base.definition)
        self.invalidate()

    def invalidate(self) -> None:
        """After any change but an append to the log."""
        self._current: Follower | None = None
        self._pending: Fit | None = None
        self._archive: Archive | None = None
        self._steps: Steps | None = None
        self._outdated: Follower | None = None
        vars(self).pop("_weights", None)

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self._case_base, self._log)

    def _fit(self, cut: int) -> Fit:
        source = self._case_base, self._log, self._weights, cut
        return Fit(self._learner, Snapshot(*source), Population(*source), cut, self._archive)

    @property
    def latest(self) -> Follower | None:
        return self._current or self._outdated

    def refit(self, tick: int, outdated: Follower | None) -> Fit | None:
        """Makes the model again on a worker, if it must be. Calls may use the `outdated` meanwhile."""
        if self._current is None and self._pending is None:
            self._pending, self._outdated = self._fit(schedule.cut_in_effect(tick, self._stretch)), outdated
            self._pending.start()
        return None if self._current else self._pending

    def at(self, tick: int) -> Follower:
        """As of a tick, or of a later one that it has been asked for."""
        current = self._current
        if current and current.tick >= tick:
            return current
        if self._outdated and self._pending and self._pending.is_alive():
            return self._outdated
        steps = self._steps = self._steps or Steps(self._case_base, self._log, self._weights)
        cut, latest = schedule.cut_in_effect(tick, self._stretch), schedule.latest_cut(tick, self._stretch)
        if current is None or current.cut != cut:
            current = self._current = self._take_effect(cut)
            self._outdated = None
        current.advance(steps, tick)
        if latest != cut and not (self._pending and self._pending.cut == latest):
            self._pending = self._fit(latest)
            self._pending.start()
        elif self._pending and (ready := self._pending.follower):
            ready.advance(steps, min(tick, ready.tick + _TICKS_AT_ONCE))
        return current

    def _take_effect(self, cut: int) -> Follower:
        """Play waits here if it has outrun the worker, or after a start or an edit of plans or features."""
        fit, self._pending = self._pending, None
        if fit:
            fit.join()
        if not (fit and fit.cut == cut and (fit.follower or fit.error)):
            fit = self._fit(cut)
            fit.run()
        self._archive = fit.archive
        if fit.follower:
            return fit.follower
        assert fit.error is not None
        if self._current is None:
            raise fit.error
        logger.error("A fit failed, so the model before it stays until the next", exc_info=fit.error)
        self._current.cut = cut
        return self._current
