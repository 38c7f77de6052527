"""Takes each goal's latest decisions from the log as it stood at a tick, and fits what players share."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace

from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning.players.config import DEFAULT, PlayersConfig
from casemate_server.learning.players.keys import Binning
from casemate_server.learning.players.population import GoalPopulation, Sample
from casemate_server.learning.players.returns import Bits, Returns, Rows, returns_of
from casemate_server.learning.protocol import Flags, Floats, Ints, Model, Scores, Step
from casemate_server.log.log import Log, shared_decisions, shared_matches, up_to
from casemate_server.log.weights import Weights


def offered_plans(bits: Bits, goal: Goal) -> Flags:
    """By row and slot, from the log's bits."""
    return np.unpackbits(bits, axis=1, count=len(goal.plan_ids), bitorder="little").view(np.bool_)


class Population:
    """Making one is quick, and a worker thread may fit it while play goes on."""

    def __init__(
        self, case_base: CaseBase, log: Log, weights: Weights, tick: int, config: PlayersConfig = DEFAULT
    ) -> None:
        self._config, self._case_base, self._weights = config, case_base, weights
        rows, matches, first = log.decisions.rows, log.matches.rows, tick - config.sample_ticks
        span = slice(up_to(rows, first), up_to(rows, tick))
        self._log = rows[span], log.points.data[span], log.offers.data[span]
        self._matches = matches[up_to(matches, first) : up_to(matches, tick)]
        self._has_profiles = bool(log.profiles)
        # By row, the value of its situation and the uncertainty of that.
        self._values: Floats = np.zeros((0, 2))
        self._goals: dict[int, GoalPopulation] = {}

    def attach(self, model: Model, fit_now: bool) -> Model:
        """Reads a freshly fitted model's values. Returns it, as it holds for a typical player."""
        rows, shared = self._log[0], self._shared
        acting, players = rows["opponent_action"][shared].any(), rows["player"][shared]
        if acting and not self._returns.branches.last.all():
            self._values = self._situation_values(model)
        if fit_now and (acting or self._has_profiles):
            for goal in self._case_base.goals.values():
                fitted = self.of(goal)
                _ = fitted.offsets, fitted.habits
        players = players[players != 0]
        return _Typical(model, self) if (players != players[:1]).any() else model

    @cached_property
    def _shared(self) -> Ints:
        return np.flatnonzero(shared_decisions(self._log[0]))

    @cached_property
    def _rows(self) -> Rows:
        return self._log[0].take(self._shared)

    @cached_property
    def _returns(self) -> Returns:
        matches = self._matches[shared_matches(self._matches)]
        return returns_of(self._rows, matches, self._case_base.settings.discount)

    @cached_property
    def _targets(self) -> Floats:
        own, later, share, _ = returns = self._returns
        # With no values to go by, each decision gets its share of the result.
        long_run = (
            returns.advantages(self._values[:, 0], self._config.trace_decay)
            if len(self._values)
            else later * share
        )
        return np.column_stack([own, later, long_run])

    @cached_property
    def _previous_plans(self) -> Ints:
        rows, branches = self._rows, self._returns.branches
        plans, previous = rows["goal"].astype(np.int64) << 20 | rows["plan"], np.full(len(rows), -1)
        previous[branches.order[1:]] = np.where(branches.last, -1, plans[branches.order])[:-1]
        return previous

    def _points(self, positions: Ints) -> Floats:
        return self._case_base.with_defaults(self._log[1][self._shared[positions]])

    def _situation_values(self, model: Model) -> Floats:
        """The value of the best plan that was on offer."""
        rows, values = self._rows, np.zeros((len(self._shared), 2))
        for goal in self._case_base.goals.values():
            if len(own := np.flatnonzero(rows["goal"] == goal.number)):
                offered = offered_plans(self._log[2][self._shared[own]], goal)[:, goal.offered]
                offered |= ~offered.any(axis=1, keepdims=True)
                scores = model.score(goal.position, self._points(own), np.arange(len(goal.offered)))
                best = np.arange(len(own)), np.where(offered, scores.value, -np.inf).argmax(axis=1)
                values[own] = np.column_stack([scores.value[best], scores.uncertainty[best]])
        return values

    def of(self, goal: Goal) -> GoalPopulation:
        if goal.number not in self._goals:
            own = np.flatnonzero(self._rows["goal"] == goal.number)[-self._config.sample :]
            rows, levels = self._rows[own], Binning.of(self._case_base).levels(self._points(own))
            values = self._values[own] if len(self._values) else np.zeros((len(own), 2))
            weights, shares = self._weights.of(rows), self._returns.share[own]
            targets, previous = self._targets[own], self._previous_plans[own]
            sample = Sample(rows, levels, targets, weights, shares, previous, *values.T)
            self._goals[goal.number] = GoalPopulation(
                self._config, sample, len(goal.plan_ids), self._case_base.settings.discount
            )
        return self._goals[goal.number]

    @cached_property
    def _goal_list(self) -> list[Goal]:
        return sorted(self._case_base.goals.values(), key=lambda goal: goal.position)

    def offsets(self, position: int, plans: Ints) -> Floats:
        goal = self._goal_list[position]
        return self.of(goal).offsets[goal.offered[plans]]


class _Typical:
    """A model whose values are means over players, where its own are means over decisions."""

    def __init__(self, model: Model, population: Population) -> None:
        self._model, self._population = model, population

    def score(self, goal: int, points: Floats, plans: Ints, seed: int | None = None) -> Scores:
        scores, offsets = self._model.score(goal, points, plans, seed), self._population.offsets(goal, plans)
        centre = None if scores.centre is None else scores.centre + offsets
        return replace(scores, value=scores.value + offsets, centre=centre)

    def observe(self, step: Step, previous: Step | None) -> None:
        self._model.observe(step, previous)

    def finish(self, steps: list[Step], final_reward: float, truncated: bool) -> None:
        self._model.finish(steps, final_reward, truncated)
