"""A player's moves, which are the decisions whose reports said what the player did, and a reader of them."""

from collections import deque
from itertools import islice

import numpy as np

from casemate_server.casebase.cases import Goal
from casemate_server.learning.players import contexts
from casemate_server.learning.players.contexts import ACTION, MATCH
from casemate_server.learning.players.habits import Habits, Observed
from casemate_server.learning.players.keys import NO_ACTION, OTHER, grown
from casemate_server.learning.players.population import GoalPopulation, positions_in
from casemate_server.learning.players.reading import Forecast, Reader
from casemate_server.learning.players.returns import Bits, returns_of
from casemate_server.learning.players.sampling import offered_plans
from casemate_server.learning.players.window import Window
from casemate_server.learning.protocol import Flags, Floats, Ints

# Columns of the table of moves, after those of `contexts`. A move is no test of a prediction if another
# agent has just reported the same turn, which was not known when it was chosen.
_GOAL, _SLOT, _TEST = range(5, 8)


class Moves:
    """The moves of all goals, since a habit may follow any of them."""

    def __init__(self, window: Window) -> None:
        self.window, self.count, self._done = window, 0, 0
        self.table: Ints = np.zeros((0, 8), np.int64)
        self.levels: Ints = np.zeros((0, window.source.binning.columns + 1), np.int64)
        self.offers: Bits = np.zeros((0, window.source.log.offers.data.shape[1]), np.uint8)
        # By goal, its actions in the order in which they first came. By branch, its latest move.
        self.actions: dict[int, dict[int, None]] = {}
        self._latest: dict[int, int] = {}
        # The match and step of the latest move, and its branch.
        self._turn, self._branch = (0, 0), 0
        self.private = False

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + self.levels.nbytes + self.offers.nbytes

    def advance(self) -> None:
        if self._done == len(self.window.decisions):
            return
        batch, self._done = self.window.since(self._done), len(self.window.decisions)
        rows, levels, offers, _ = batch.where(batch.rows["opponent_action"] != NO_ACTION)
        if not len(rows):
            return
        moves, first = [], self.count
        columns = (
            rows[name].tolist() for name in ("goal", "plan", "opponent_action", "match", "branch", "step")
        )
        for goal, slot, action, match, branch, step in zip(*columns, strict=True):
            test = (match, step) != self._turn or branch == self._branch
            moves.append((goal << 20 | slot, action, *self.place(match, branch, step), goal, slot, test))
            self.actions.setdefault(goal, {})[action] = None
            self._latest[branch], self._turn, self._branch = self.count, (match, step), branch
            self.count += 1
        self.table, self.levels, self.offers = (
            grown(each, self.count) for each in (self.table, self.levels, self.offers)
        )
        new = slice(first, self.count)
        self.table[new], self.levels[new], self.offers[new] = moves, levels, offers
        self.private |= bool(rows["private"].any())

    def place(self, match: int, branch: int, step: int) -> tuple[int, int, int]:
        """The PREVIOUS, STEP and MATCH of the next move in a branch."""
        return (self._latest[branch], step, match) if branch in self._latest else (self.count - 1, 0, match)

    def of(self, goal: Goal, done: int = 0) -> Ints:
        return done + np.flatnonzero(self.table[done : self.count, _GOAL] == goal.number)


class Reading:
    """What is known of one player's moves in one goal."""

    def __init__(self, moves: Moves, goal: Goal, memory: float) -> None:
        self._moves, self._goal, self._memory = moves, goal, memory
        self._config = moves.window.source.config
        self._depths = np.array(self._config.reading.depths)
        self.actions: Ints = np.zeros(0, np.int64)
        # What the actions, the reader's payoffs and the fit of the habits were last made from.
        self._actions_for: object = None
        self._payoffs_for: object = None
        self._habits: tuple[object, Habits] | None = None
        self._reader: Reader | None = None
        # The moves that the reader has looked at, and how many were of this goal.
        self._done = self._learned = 0
        # The latest tests, and the log likelihood that the reader gave each.
        self._tests: deque[tuple[int, float]] = deque(maxlen=self._config.compared_moves)

    @property
    def nbytes(self) -> int:
        return self._reader.nbytes if self._reader else 0

    def update_actions(self, population: GoalPopulation) -> None:
        """The actions that are told apart: everyone's, and then the player's own while there is room."""
        own = self._moves.actions.get(self._goal.number, {})
        if self._actions_for == (population, len(own)):
            return
        self._actions_for, shared = (population, len(own)), set(population.actions.tolist())
        new, room = [action for action in own if action not in shared], self._config.actions - len(shared)
        actions = np.array(sorted({*shared, *islice(new, room), *[OTHER] * (len(new) > room)}), np.int64)
        if not np.array_equal(actions, self.actions):
            self.actions, self._reader, self._payoffs_for = actions, None, None

    def habits(self, population: GoalPopulation, levels: Ints) -> Floats:
        """By row and action, the probabilities that follow from the situation alone."""
        moves = self._moves
        if not len(own := moves.of(self._goal)):
            return population.habits(self.actions, levels)
        if not (self._habits and self._habits[0] == (population, moves.count)):
            taken = self.actions[positions_in(self.actions, moves.table[own, ACTION])]
            weights = np.power(self._memory, np.arange(len(own))[::-1], dtype=np.float64)
            observed = Observed(taken, moves.levels[own], moves.table[own, MATCH], weights)
            fit = Habits(self._config.additive, self.actions, observed, population.echoes, population.habits)
            self._habits = (population, moves.count), fit
        return self._habits[1].probabilities(self.actions, levels)

    def forecast(
        self, population: GoalPopulation, place: tuple[int, int, int], levels: Ints, offered: Flags
    ) -> Forecast:
        """Of the next move, for one row of levels and of plans on offer."""
        moves, reader = self._moves, self._current_reader(population)
        keys = contexts.context_keys(moves.table, np.array([(0, 0, *place)]), levels, self._depths)
        own = reader.forecast(keys, offered)
        if not (others := population.others(moves.window.player)):
            return own
        tests = np.array([move for move, _ in self._tests], np.int64)
        shared = population.habits(self.actions, np.vstack([moves.levels[tests], levels]))
        taken = positions_in(self.actions, moves.table[tests, ACTION])
        lead = sum(each for _, each in self._tests) - np.log(shared[np.arange(len(tests)), taken]).sum()
        odds = (self._learned / self._config.even_moves) ** 2 * np.exp(min(lead, 100.0)) / others
        expected, to_answer = ((odds * each + shared[-1]) / (odds + 1) for each in own[:2])
        return Forecast(expected, to_answer, own.exploited)

    def _current_reader(self, population: GoalPopulation) -> Reader:
        moves, window = self._moves, self._moves.window
        # A private player's own payoffs are looked at again whenever their decisions have grown by an eighth.
        count = len(window.decisions) * moves.private
        count -= count % (1 << max(count.bit_length() - 4, 0))
        if self._payoffs_for != (wanted := (population, count, len(window.ends) * moves.private)):
            self._payoffs_for, payoffs = wanted, self._payoffs(population, count)
            if not (self._reader and np.array_equal(payoffs, self._reader.payoffs)):
                width = contexts.count(self._depths, moves.levels.shape[1] - 1)
                self._reader, self._done, self._learned = Reader(self._config.reading, payoffs, width), 0, 0
                self._tests.clear()
        assert self._reader is not None
        if len(new := moves.of(self._goal, self._done)):
            table, offered = moves.table[new], offered_plans(moves.offers[new], self._goal)
            keys = contexts.context_keys(moves.table, table, moves.levels[new], self._depths)
            taken, tests = positions_in(self.actions, table[:, ACTION]), table[:, _TEST] > 0
            likelihoods = self._reader.learn(keys, table[:, _SLOT], taken, offered, tests)
            self._tests.extend(zip(new[tests].tolist(), likelihoods[tests].tolist(), strict=True))
        self._done, self._learned = moves.count, self._learned + len(new)
        return self._reader

    def _payoffs(self, population: GoalPopulation, count: int) -> Floats:
        """From -1 to 1, by plan and action, with what the private ones of the first so many decisions add."""
        payoffs, steps = population.table(self.actions), self._config.payoff_steps
        if count:
            payoffs = payoffs + self._private_payoffs(population, count, payoffs.shape)
        low, high = payoffs.min(), payoffs.max()
        return (
            np.round(((payoffs - low) / (high - low) * 2 - 1) * steps) / steps if high > low else 0 * payoffs
        )

    def _private_payoffs(self, population: GoalPopulation, count: int, shape: tuple[int, ...]) -> Floats:
        """The mean residual of each plan against each action."""
        window = self._moves.window
        batch = window.source.batch(np.array(window.decisions[:count], np.int64))
        matches = window.source.log.matches.take(np.array(window.ends, np.int64))
        matches = matches[matches["last_decision"] <= batch.rows["serial"][-1]]
        own, later, shares, _ = returns_of(batch.rows, matches, window.source.case_base.settings.discount)
        rows = batch.rows
        used = (
            batch.counts
            & rows["private"]
            & (rows["goal"] == self._goal.number)
            & (rows["opponent_action"] != 0)
        )
        plans, actions = rows["plan"][used].astype(np.int64), rows["opponent_action"][used]
        expected = population.expected(plans, actions, batch.levels[used])
        residuals = own[used] - expected[:, 0] + np.nan_to_num((later[used] - expected[:, 1]) * shares[used])
        cells, size = plans * shape[1] + positions_in(self.actions, actions), shape[0] * shape[1]
        means = np.bincount(cells, residuals, size) / (np.bincount(cells, minlength=size) + 0.5)
        return means.reshape(shape)
