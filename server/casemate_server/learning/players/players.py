"""What the planner asks about players. It follows from the definition and the log, and is only cached."""

from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning import schedule
from casemate_server.learning.decisions import Listener
from casemate_server.learning.players.config import DEFAULT, PlayersConfig
from casemate_server.learning.players.corrections import CorrectionConfig
from casemate_server.learning.players.difficulty import give_ground
from casemate_server.learning.players.keys import EXACT, OTHER
from casemate_server.learning.players.maximin import maximin
from casemate_server.learning.players.player import Personal, Player
from casemate_server.learning.players.reading import Forecast
from casemate_server.learning.players.sampling import Population
from casemate_server.learning.players.standing import Standings
from casemate_server.learning.players.starts import Starts, starting_corrections
from casemate_server.learning.players.window import Source, Window
from casemate_server.learning.protocol import Floats, Ints
from casemate_server.log.log import Log
from casemate_server.log.records import Profile
from casemate_server.retrieval.estimators import Estimates, Query

_UNREAD = Forecast(np.ones(1), np.ones(1), 0.0)
# A profile that has not played yet.
_NEW = Profile(-1)


class Advice(NamedTuple):
    """What reading the player adds to the estimates."""

    # The codes of the actions, and their probabilities.
    actions: Ints
    expected: Floats
    # By candidate, its value against the forecast that is to be answered, with no bonus for exploring.
    answers: Floats
    # The share of play that is to follow the maximin strategy, and that strategy, by candidate.
    exploited: float
    strategy: Floats | None


class Frozen(NamedTuple):
    """How frozen play sees a player, for some candidates."""

    personal: Personal
    actions: Ints
    # By candidate and action.
    expected: Floats


class Players(Listener):
    def __init__(
        self,
        case_base: CaseBase,
        log: Log,
        fitted: Callable[[], Population | None],
        config: PlayersConfig = DEFAULT,
    ) -> None:
        """`fitted` gives what players share, if the learner has that fitted along with its values."""
        self.config, self.case_base, self.log, self._fitted = config, case_base, log, fitted
        self.starts = starting_corrections(case_base.state)
        self._clear()

    def invalidate(self) -> None:
        """After any change but an append to the log."""
        self._clear()
        self._on_undo(self._clear)

    def _clear(self) -> None:
        # Under a learner that has no fits: the latest population, by its tick.
        self._populations: dict[int, Population] = {}
        # By name, from the longest unused on, each with its size when it was last looked at.
        self._cache: OrderedDict[str, tuple[Player, int]] = OrderedDict()
        self._bytes = 0
        self.standings = Standings(self.config.difficulty, self.log)
        # How many of the log's rows are known to have no action. -1: one has.
        self._without_actions = 0
        vars(self).pop("source", None)

    @cached_property
    def source(self) -> Source:
        return Source(self.config, self.case_base, self.log)

    def population(self) -> Population:
        if fitted := self._fitted():
            return fitted
        if (cut := schedule.cut_in_effect(self.log.ticks)) not in self._populations:
            self._populations = {
                cut: Population(self.case_base, self.log, self.source.weights, cut, self.config)
            }
            self._on_undo(self._populations.clear)
        return self._populations[cut]

    def plan_reset(self, case_base: CaseBase, goal: Goal, slot: int) -> None:
        for name, corrections in list(self.starts.items()):
            kept = [
                each for each in corrections if (each.goal, each.plan_id) != (goal.name, goal.plan_ids[slot])
            ]
            if len(kept) < len(corrections):
                self.starts.put(name, kept)

    def profile_deleted(self, case_base: CaseBase, profile: str) -> None:
        if profile in self.starts:
            self.starts.drop(profile)
        self.forget(profile)
        self._on_undo(self.forget, profile)

    def _any_actions(self) -> bool:
        if self._without_actions >= 0 and self.log.has_names:
            actions = self.log.decisions.rows["opponent_action"]
            # The last rows may yet be undone, and others take their places.
            self._on_undo(setattr, self, "_without_actions", self._without_actions)
            self._without_actions = -1 if actions[self._without_actions :].any() else len(actions)
        return self._without_actions < 0

    def _on_undo(self, *call: object) -> None:
        """A call that has written nothing yet has only seen rows that will stay."""
        if self.case_base.state.undo:
            self.case_base.state.undo.append(call)

    def forget(self, name: str) -> None:
        self._bytes -= self._cache.pop(name, (None, 0))[1]

    def player(self, name: str) -> Player:
        profile = self.log.profiles.get(name, _NEW) if name else None
        player = self._cache.get(name, (None, 0))[0]
        if not (player and player.window.advance(profile)):
            starts = Starts(self.source, self.starts[name]) if name in self.starts else None
            player = Player(Window(self.source), bool(name), starts)
            player.window.advance(profile)
            self._keep(name, player)
        self._on_undo(self.forget, name)
        return player

    def _keep(self, name: str, player: Player) -> None:
        self.forget(name)
        self._cache[name] = player, player.nbytes
        self._bytes += self._cache[name][1]
        while self._bytes > self.config.cache_bytes and len(self._cache) > 1:
            self.forget(next(iter(self._cache)))

    def frozen(self, name: str | None, goal: Goal, plans: Ints, points: Floats) -> Frozen:
        """For candidates, each a slot with its point. Frozen play has no recent moves to go by.

        With None for a name, it is for a player of whom nothing is known.
        """
        player = Player(Window(self.source), named=True) if name is None else self.player(name)
        population = self.population().of(goal)
        reading, levels = player.reading(goal, population), self.source.binning.levels(points)
        personal = player.personal(goal, population, reading, plans, levels)
        if name is not None:
            self._keep(name, player)
        if reading is None:
            return Frozen(personal, np.zeros(0, np.int64), np.ones((len(plans), 1)))
        return Frozen(personal, reading.actions, reading.habits(population, levels))

    def adjust(
        self, query: Query, estimates: Estimates, place: Callable[[], tuple[int, int, int]], draws: bool
    ) -> Advice | None:
        """Makes the estimates those for the query's player.

        `place` gives the decision's match, its branch and its step. A policy that `draws` chooses by the
        estimates' centres, and any other by their values.
        """
        if not (query.profile or self._any_actions()):
            return None
        goal, plans, player = query.goal, query.candidates, self.player(query.profile)
        population = self.population().of(goal)
        reading = player.reading(goal, population)
        if not (query.profile or reading):
            return None
        here, forecast = self.source.binning.levels(query.point[None]), _UNREAD
        levels = (
            here.repeat(len(plans), axis=0)
            if query.points is None
            else self.source.binning.levels(query.points)
        )
        personal = player.personal(goal, population, reading, plans, levels)
        if reading and query.frozen:
            habits = reading.habits(population, here)[0]
            forecast = Forecast(habits, habits, 0.0)
        elif reading:
            offered = np.zeros((1, len(goal.plan_ids)), np.bool_)
            offered[0, plans] = True
            forecast = reading.forecast(population, player.place(*place()), here, offered)
        self._keep(query.profile, player)
        shared = estimates.value
        _apply(personal, forecast, estimates, draws, self.config.corrections)
        if not reading:
            return None
        matrix, strategy = personal.kept * shared[:, None] + personal.payoffs, None
        if forecast.exploited:
            strategy = maximin(np.ascontiguousarray(matrix), np.ones(len(plans), np.bool_))
        return Advice(
            reading.actions, forecast.expected, matrix @ forecast.to_answer, forecast.exploited, strategy
        )

    def mix(
        self,
        query: Query,
        estimates: Estimates,
        advice: Advice | None,
        handicap: float,
        probabilities: Floats,
    ) -> Floats:
        """The probabilities of the candidates, from those that the policy gives them."""
        if advice and advice.strategy is not None:
            probabilities = probabilities + advice.exploited * (advice.strategy - probabilities)
        if handicap > 0:
            values = advice.answers if advice else estimates.value
            stakes = self.standings.stakes(query.profile)
            probabilities = give_ground(self.config.difficulty, probabilities, values, handicap, stakes)
        return probabilities

    def frozen_draw(self, query: Query) -> float:
        """From [0, 1). It depends on the situation alone, so that frozen play stays repeatable."""
        return (self.source.binning.levels(query.point[None]).item(0, EXACT) >> 11) % (1 << 53) / (1 << 53)

    def named(self, actions: Ints, probabilities: Floats) -> list[tuple[str, float]]:
        """The actions that have names, the likeliest first."""
        pairs = zip(actions.tolist(), probabilities.tolist(), strict=True)
        named = [(self.log.name(code), chance) for code, chance in pairs if code != OTHER]
        return sorted(named, key=lambda each: (-each[1], each[0]))


def _apply(
    personal: Personal, forecast: Forecast, estimates: Estimates, draws: bool, config: CorrectionConfig
) -> None:
    shared, evidence = estimates.value, estimates.evidence
    centre = shared if estimates.centre is None else estimates.centre
    spread = estimates.uncertainty if estimates.spread is None else estimates.spread
    # Private play never narrows the shared model's doubts, but it settles them for this player.
    doubt = (evidence + 1) / (evidence + 1 + personal.private_counts)
    error = np.sqrt(np.maximum(personal.variance, 0))
    payoffs = personal.variances @ forecast.to_answer**2
    centre = centre + (1 - doubt) * (shared - centre)
    # Known payoffs replace the optimism too, since they leave little to find out by trying each plan.
    centre += config.optimism * error
    estimates.centre = personal.kept * centre + personal.payoffs @ forecast.to_answer
    estimates.spread = np.sqrt(doubt * (personal.kept * spread) ** 2 + (config.spread * error) ** 2 + payoffs)
    estimates.value = personal.values(shared, forecast.expected if draws else forecast.to_answer)
    estimates.uncertainty = np.sqrt(doubt * estimates.uncertainty**2 + error**2 + payoffs)
    estimates.evidence = evidence + personal.private_counts
