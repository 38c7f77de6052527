"""Reading one player in one goal: what they will do next, and whether they are reading us."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.players import experts
from casemate_server.learning.players.keys import Index, grown
from casemate_server.learning.players.maximin import maximin
from casemate_server.learning.protocol import Flags, Floats, Ints


@dataclass(frozen=True)
class ReadingConfig:
    """A memory is the factor by which the past counts for less at each move.

    Scores are in units of half the range of the payoffs.
    """

    # How many recent moves the contexts hold.
    depths: tuple[int, ...] = (1, 2, 3, 5, 9, 20)
    # The long and the short memory of a context's counts.
    count_memories: tuple[float, float] = (0.995, 0.8)
    # (memory, learning rate) of each Hedge, and of each logistic mixer.
    hedges: tuple[tuple[float, float], ...] = ((0.85, 1.5), (0.995, 0.4))
    mixers: tuple[tuple[float, float], ...] = ((1.0, 0.02), (0.995, 0.06), (0.95, 0.2))
    # The share of its weight that Fixed Share spreads at each move.
    switching: float = 0.01
    # (memory, learning rate) of the Hedge over those forecasts.
    selection: tuple[float, float] = (0.99, 0.3)
    # The memory of what reading has won over the maximin strategy. The share of maximin play rises from 0
    # to 1 as that falls from the first of these shortfalls to the second.
    lead_memory: float = 0.99
    shortfalls: tuple[float, float] = (2.0, 10.0)


_PREDICT = np.array([[0, -1, 1]])


class Forecast(NamedTuple):
    # The probabilities of the actions, by the mixers that have predicted best.
    expected: Floats
    # The same, by those whose answers have won most. These are sharper than the truth.
    to_answer: Floats
    # How far the player has been exploiting our answers, from 0 to 1.
    exploited: float


class _State(NamedTuple):
    # By Hedge or mixer, level and tendency.
    scores: Floats
    weights: Floats
    shares: Floats
    # By forecast: what its answers have won, and its log likelihood. Last, the lead over maximin.
    winnings: Floats
    likelihoods: Floats
    # (memory, learning rate) by forecast, then for the selection, then for the lead.
    rates: Floats
    # Room for the latest prediction.
    votes: Ints
    inputs: Floats
    confidence: Floats
    forecasts: Floats


class _Offer(NamedTuple):
    """What follows from the payoffs, given the plans on offer. Winnings are over those of maximin."""

    offered: Flags
    # By plan and action, the winnings. A plan that is not on offer loses heavily.
    payoffs: Floats
    # By action taken and by vote, the winnings of our answer to that vote. The last vote is for no action.
    gains: Floats
    # By vote, the action that does best against our answer to it.
    outguess: Ints


@concurrent
def _analyse(payoffs: Floats, offered: Flags, offer: _Offer) -> None:
    plans, actions = payoffs.shape
    changed = False
    for plan in range(plans):
        changed |= offered[plan] != offer.offered[plan]
        offer.offered[plan] = offered[plan]
    if not changed:
        return
    strategy = maximin(payoffs, offered)
    for action in range(actions):
        safe = 0.0
        for plan in range(plans):
            safe += strategy[plan] * payoffs[plan, action]
        for plan in range(plans):
            offer.payoffs[plan, action] = payoffs[plan, action] - safe if offered[plan] else -9.0
    for vote in range(actions):
        answer = worst = 0
        for plan in range(plans):
            if offer.payoffs[plan, vote] > offer.payoffs[answer, vote]:
                answer = plan
        for action in range(actions):
            offer.gains[action, vote] = offer.payoffs[answer, action]
            if payoffs[answer, action] < payoffs[answer, worst]:
                worst = action
        offer.outguess[vote] = worst


@concurrent
def _predict(state: _State, cells: Floats, found: Ints, outguess: Ints) -> None:
    """The last forecast is the others' mean, weighted by their winnings."""
    votes, inputs, confidence, forecasts = state.votes, state.inputs, state.confidence, state.forecasts
    last = len(forecasts) - 1
    experts.consult(cells, found, outguess, votes, inputs, confidence)
    experts.forecast_all(
        state.scores, state.rates[1], state.weights, state.shares, votes, inputs, confidence, forecasts[:last]
    )
    best, total = -1e30, 0.0
    for mixer in range(last):
        best = max(best, state.winnings[mixer])
    for mixer in range(last):
        weight = np.exp(state.rates[1, last] * (state.winnings[mixer] - best))
        for action in range(len(inputs)):
            mean = forecasts[last, action] * total + weight * forecasts[mixer, action]
            forecasts[last, action] = mean / (total + weight + 1e-300)
        total += weight


@concurrent
def _answer(payoffs: Floats, forecast: Floats, taken: int) -> float:
    """What the best answer to a forecast wins against the action taken. Equal answers share."""
    best, won, answers = -1e30, 0.0, 1
    for plan in range(len(payoffs)):
        value = 0.0
        for action in range(payoffs.shape[1]):
            value += payoffs[plan, action] * forecast[action]
        if value > best + 1e-9:
            best, won, answers = value, payoffs[plan, taken], 1
        elif value > best - 1e-9:
            won, answers = won + payoffs[plan, taken], answers + 1
    return won / answers


@concurrent
def _judge(state: _State, gains: Floats, payoffs: Floats, taken: int, steps: Floats) -> float:
    """Scores the latest prediction, and returns the log likelihood of its best logistic mixer so far."""
    memories, hedges, last = state.rates[0], len(state.scores), len(state.forecasts) - 1
    best, likelihood = -1e30, 0.0
    for mixer in range(last + 1):
        forecast, memory = state.forecasts[mixer], memories[last + (mixer == last)]
        state.winnings[mixer] = memory * state.winnings[mixer] + _answer(payoffs, forecast, taken)
        if mixer < hedges:
            experts.reward_experts(state.scores[mixer], memories[mixer], state.votes, gains[taken])
        elif mixer < last:
            own = mixer - hedges
            if state.likelihoods[own] > best:
                best, likelihood = state.likelihoods[own], np.log(forecast[taken])
            state.likelihoods[own] = memory * state.likelihoods[own] + np.log(forecast[taken])
            if mixer == last - 1:
                experts.share(state.shares, state.rates[1, mixer], state.inputs, taken)
                continue
            for action in range(len(steps)):
                steps[action] = state.rates[1, mixer] * ((action == taken) - forecast[action])
            experts.descend(
                state.weights[own], memories[mixer], steps, state.votes, state.inputs, state.confidence
            )
    return likelihood


@concurrent
def _replay(
    state: _State,
    offer: _Offer,
    payoffs: Floats,
    cells: Floats,
    found: Ints,
    moves: Ints,
    offered: Flags,
    answers: Floats,
    memories: Floats,
) -> Floats:
    """A move is (plan, action, whether it tests the prediction). With action -1 it is only predicted."""
    steps, likelihoods = np.zeros(answers.shape[1] + 1), np.zeros(len(moves))
    for row in range(len(moves)):
        plan, taken, test = moves[row, 0], moves[row, 1], moves[row, 2]
        if test:
            _analyse(payoffs, offered[row], offer)
            _predict(state, cells, found[row], offer.outguess)
        if taken >= 0:
            if test:
                likelihoods[row] = _judge(state, offer.gains, offer.payoffs, taken, steps)
            experts.count(cells, found[row], memories, taken, answers[plan])
    return likelihoods


class Reader:
    """Its state follows from the payoffs and from the moves that it has learned, however they were batched.

    `payoffs` are by plan and action, from -1 to 1.
    """

    def __init__(self, config: ReadingConfig, payoffs: Floats, contexts: int) -> None:
        self.config, self.payoffs = config, payoffs
        actions, width = payoffs.shape[1], contexts * experts.TENDENCIES
        rates = np.array(
            [*config.hedges, *config.mixers, (1, config.switching), config.selection, (config.lead_memory, 0)]
        ).T.copy()
        forecasts = len(config.hedges) + len(config.mixers) + 2
        self._state = _State(
            scores=np.zeros((len(config.hedges), experts.LEVELS, width)),
            weights=np.zeros((len(config.mixers), experts.LEVELS + 1, width)),
            shares=np.full(width // 2, 2 / width),
            winnings=np.zeros(forecasts),
            likelihoods=np.zeros(len(config.mixers) + 1),
            rates=rates,
            votes=np.zeros((experts.LEVELS, width), np.int64),
            inputs=np.zeros((actions, width)),
            confidence=np.zeros(width),
            forecasts=np.zeros((forecasts, actions + 1)),
        )
        self._answers = (payoffs.mean(axis=1, keepdims=True) - payoffs) / 2
        self._memories = np.array(config.count_memories)
        self._index = Index()
        self._cells: Floats = np.zeros((1, experts.TENDENCIES, actions + 1), np.float32)
        self._offer = _Offer(
            np.zeros(len(payoffs), np.bool_),
            np.zeros(payoffs.shape),
            np.zeros((actions, actions + 1)),
            np.full(actions + 1, actions),
        )

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self._cells, self._index, *self._state, *self._offer))

    def _run(self, found: Ints, moves: Ints, offered: Flags) -> Floats:
        return _replay(
            self._state,
            self._offer,
            self.payoffs,
            self._cells,
            found,
            moves,
            offered,
            self._answers,
            self._memories,
        )

    def learn(self, keys: Ints, plans: Ints, actions: Ints, offered: Flags, tests: Flags) -> Floats:
        """Learns moves, given their context keys. Returns the log likelihood that it had given each action.

        A move that is no test is only counted, and has 0.
        """
        found = self._index.add(keys)
        self._cells = grown(self._cells, self._index.size)
        return self._run(found, np.array([plans, actions, tests]).T.copy(), offered)

    def forecast(self, keys: Ints, offered: Flags) -> Forecast:
        """Takes one row of each."""
        state, (first, full) = self._state, self.config.shortfalls
        self._run(self._index.find(keys), _PREDICT, offered)
        best = len(state.scores) + state.likelihoods.argmax()
        exploited = min(max((-state.winnings.item(-1) - first) / (full - first), 0.0), 1.0)
        return Forecast(state.forecasts[best, :-1].copy(), state.forecasts[-1, :-1].copy(), exploited)
