"""One seat of an OpenSpiel game, against fixed opponents."""

import hashlib
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python import observation

from casemate import InvalidArgument
from casemate_games.adapters import tensors
from casemate_games.adapters.game import MOST_PLANS, Step, View

# From a state, the seat that is to move and a source of luck, to an action.
Opponent = Callable[[Any, int, random.Random], int]

_SAMPLED_DECISIONS = 1000
_MCTS_SIMULATIONS = 100


def random_opponent(state: Any, seat: int, chance: random.Random) -> int:
    return int(chance.choice(state.legal_actions(seat)))


def first_opponent(state: Any, seat: int, chance: random.Random) -> int:
    """Always the first legal action."""
    return int(state.legal_actions(seat)[0])


def mcts_opponent(state: Any, seat: int, chance: random.Random) -> int:
    """OpenSpiel's Monte Carlo tree search, with random rollouts."""
    game, seed = state.get_game(), chance.randrange(2**31)
    kind = game.get_type()
    if (kind.dynamics.name, kind.information.name) != ("SEQUENTIAL", "PERFECT_INFORMATION"):
        raise InvalidArgument("the mcts opponent needs a game of turns in which nothing is hidden")
    rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
    bot = pyspiel.MCTSBot(game, rollouts, 2 * game.max_utility(), _MCTS_SIMULATIONS, 100, False, seed, False)
    return int(bot.step(state))


OPPONENTS: dict[str, Opponent] = {"random": random_opponent, "first": first_opponent, "mcts": mcts_opponent}


def parameters_by_game() -> dict[str, dict[str, Any]]:
    """Every game's short name, with its parameters and their defaults."""
    return {kind.short_name: kind.parameter_specification for kind in pyspiel.registered_games()}


def load(name: str, **parameters: Any) -> Any:
    """`pyspiel.load_game`, with Casemate's errors. Parameters may also be in the name: `pig(winscore=50)`."""
    try:
        written = pyspiel.game_parameters_from_string(name)
        return pyspiel.load_game(written.pop("name"), written | parameters)
    # The library raises several kinds, some straight from C++.
    except Exception as error:
        raise InvalidArgument(f"OpenSpiel cannot load {name}: {str(error).strip()}") from error


def _name(game: Any, seat: int) -> str:
    """With what differs from the defaults, since each variant has a case base of its own."""
    kind, given = game.get_type(), game.get_parameters()
    changed = [
        f"{key}={given[key]}" for key in sorted(given) if given[key] != kind.parameter_specification.get(key)
    ]
    return " ".join([kind.short_name, *changed, *[f"seat={seat}"] * bool(seat)])


class SpielGame:
    """Chance and the other seats move between the player's decisions.

    Args:
        game: A game, or its name.
        opponents: For the other seats in order, repeated if there are more seats.
        seat: The player's, from 0.
        view: In place of features made from the observation tensor. It is given the state.
    """

    def __init__(
        self,
        game: Any,
        opponents: Sequence[Opponent] = (random_opponent,),
        seat: int = 0,
        view: View | None = None,
    ) -> None:
        self.game = load(game) if isinstance(game, str) else game
        self._kind = self.game.get_type()
        self.name, self.seat = _name(self.game, seat), seat
        self.actions: int = self.game.num_distinct_actions()
        others = [each for each in range(self.game.num_players()) if each != seat]
        self._check(len(others), len(opponents))
        self._paid = 0.0
        self._pays_at_end = self._kind.reward_model.name == "TERMINAL"
        low, high = min(self.game.min_utility(), 0.0), max(self.game.max_utility(), 0.0)
        # A step can take the total from one bound to the other.
        self.reward_range = (low, high) if self._pays_at_end else (low - high, high - low)
        self._opponents: dict[int, Opponent] = dict.fromkeys(others, random_opponent)
        self.features, self.see = view or self._default_view()
        self._opponents = dict(zip(others, itertools.cycle(opponents)))

    def _check(self, others: int, opponents: int) -> None:
        seats = self.game.num_players()
        if self._kind.dynamics.name == "MEAN_FIELD":
            raise InvalidArgument(f"{self.name} is a mean-field game, which has a population and no seats")
        if not 0 <= self.seat < seats:
            raise InvalidArgument(f"{self.name} has no seat {self.seat}: its seats are 0 to {seats - 1}")
        if opponents > max(others, 1):
            raise InvalidArgument(f"{opponents} opponents were given, and {self.name} has room for {others}")
        if not 0 < self.actions <= MOST_PLANS:
            raise InvalidArgument(
                f"{self.name} has {self.actions:,} actions, and a case base has 1 to {MOST_PLANS:,} plans"
            )

    def _default_view(self) -> View:
        kind, seat = self._kind, self.seat
        if kind.provides_observation_tensor:
            observer = observation.make_observation(self.game)
        elif kind.provides_information_state_tensor:
            observer = observation.make_observation(self.game, observation.INFO_STATE_OBS_TYPE)
        elif kind.provides_observation_string:
            return _text_view(lambda state: state.observation_string(seat))
        elif kind.provides_information_state_string:
            return _text_view(lambda state: state.information_state_string(seat))
        else:
            raise InvalidArgument(f"{self.name} does not say what a player observes")

        def tensor(state: Any) -> Any:
            observer.set_from(state, seat)
            return observer.tensor

        samples = np.array([tensor(state).copy() for state in self._sample()])
        features, see = tensors.view_of({name: part.shape for name, part in observer.dict.items()}, samples)
        return View(features, lambda state: see(tensor(state)))

    def _sample(self) -> Iterator[Any]:
        """States from random play, with a fixed seed so that every run has the same case base."""
        self._chance, found = random.Random(0), 0
        for _ in range(_SAMPLED_DECISIONS):
            self.state = self.game.new_initial_state()
            while self._advance():
                yield self.state
                found += 1
                self._apply(random_opponent(self.state, self.seat, self._chance))
            if found >= _SAMPLED_DECISIONS:
                return
        if not found:
            raise InvalidArgument(f"seat {self.seat} of {self.name} never has a move")

    def _advance(self) -> bool:
        """Plays on until the player has a move. False: the match is over."""
        state = self.state
        while not state.is_terminal():
            if state.is_chance_node():
                outcomes, chances = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(self._chance.choices(outcomes, chances)[0])
            elif state.is_simultaneous_node():
                if state.legal_actions(self.seat):
                    return True
                self._apply(pyspiel.INVALID_ACTION)
            elif (mover := state.current_player()) == self.seat:
                return True
            else:
                state.apply_action(self._opponents[mover](state, mover, self._chance))
        return False

    def _apply(self, action: int) -> str | None:
        """Returns what the others did, if they moved at the same time."""
        state = self.state
        if not state.is_simultaneous_node():
            state.apply_action(action)
            return None
        moves = {
            seat: opponent(state, seat, self._chance)
            for seat, opponent in self._opponents.items()
            if state.legal_actions(seat)
        }
        everyone = moves | {self.seat: action}
        state.apply_actions(
            [everyone.get(seat, pyspiel.INVALID_ACTION) for seat in range(state.num_players())]
        )
        return ",".join(f"a{move}" for move in moves.values()) or None

    def _next(self, opponent_action: str | None) -> Step:
        goes_on = self._advance()
        total = 0.0 if goes_on and self._pays_at_end else self.state.returns()[self.seat]
        reward, self._paid = total - self._paid, total
        if not goes_on:
            return Step(None, None, reward, opponent_action=opponent_action)
        return Step(self.see(self.state), self.state.legal_actions(self.seat), reward, False, opponent_action)

    def reset(self, chance: random.Random) -> Step:
        self.state, self._chance = self.game.new_initial_state(), chance
        self._paid = 0.0
        return self._next(None)

    def step(self, action: int) -> Step:
        return self._next(self._apply(action))

    def draw(self) -> str:
        return str(self.state)


def _text_view(text: Callable[[Any], str]) -> View:
    # A digest, since a symbol's length is limited.
    def see(state: Any) -> dict[str, str]:
        return {"observation": hashlib.blake2b(text(state).encode(), digest_size=8).hexdigest()}

    return View({"observation": {"type": "symbol"}}, see)
