"""A model file's content as sparse matrices, and its solution as a case base."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from casemate_server import limits
from casemate_server.definition.validation import Fault, at, check_encodes
from casemate_server.learning.chains import Chain
from casemate_server.learning.dynamic_programming import DecisionProcess, Solution, Vector
from casemate_server.names import quoted, unknown

# For each probability in a sum. It lets 0.333333 pass for a third, and not 0.33.
SUM_TOLERANCE = 1e-6
MAX_REWARD = 1e100


def parse(document: Any, default_name: str) -> DecisionProcess | Chain:
    """Checks a model. A fault names the state and the action."""
    check_encodes(document)
    with at():
        if isinstance(document, dict):
            _check_keys(document, ("name", "goal", "discount", "states", "chain", "damping"))
        if not isinstance(document, dict) or ("states" in document) == ("chain" in document):
            raise ValueError("a model has either `states` (a decision process) or `chain` (a Markov chain)")
        if "chain" in document:
            if "discount" in document:
                raise Fault(("discount",), "a chain has no rewards to discount; did you mean 'damping'?")
            return _chain(document["chain"], _share(document.get("damping", 1), "damping"))
        if "damping" in document:
            raise Fault(("damping",), "only a chain has it; did you mean 'discount'?")
        if "discount" not in document:
            raise Fault(("discount",), "this is required: 1 for a game that ends, or less, such as 0.9")
        name, goal = _name(document.get("name") or default_name), _name(document.get("goal") or "Act")
        return _process(name, goal, document["states"], _share(document["discount"], "discount"))


class _Transitions:
    """Gathers a sparse matrix of probabilities, a row at a time."""

    def __init__(self, table: Any, key: str) -> None:
        if not isinstance(table, dict) or not table:
            raise Fault((key,), "expected a mapping from each state's name to where it leads")
        self.numbers = {_name(state): number for number, state in enumerate(table)}
        self._starts = [0]
        self._columns: list[int] = []
        self._probabilities: list[float] = []

    def add(self, targets: Any, weight: float = 1.0) -> None:
        """One state, a list of equally likely states, or states with their probabilities."""
        if isinstance(targets, dict):
            pairs = [(state, _share(share, "probability")) for state, share in targets.items()]
            if weight != 1:  # Otherwise the row's own sum tells.
                _check_sum([share for _, share in pairs])
        elif isinstance(targets, list):
            pairs = [(state, 1 / len(targets)) for state in targets]
        else:
            pairs = [(targets, 1.0)]
        for state, share in pairs:
            number = self.numbers.get(_name(state))
            if number is None:
                raise ValueError(unknown("state", _name(state), self.numbers))
            self._columns.append(number)
            self._probabilities.append(weight * share)

    def end_row(self, may_be_empty: bool = False) -> None:
        row = self._probabilities[self._starts[-1] :]
        if row or not may_be_empty:
            _check_sum(row)
        self._starts.append(len(self._columns))

    def matrix(self) -> sparse.csr_array:
        shape = (len(self._starts) - 1, len(self.numbers))
        matrix = sparse.csr_array((self._probabilities, self._columns, self._starts), shape, dtype=float)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        # Whatever a row is short of 1 would act as a discount.
        matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
        return matrix


def _chain(table: Any, damping: float) -> Chain:
    transitions = _Transitions(table, "chain")
    for state, targets in table.items():
        try:
            transitions.add([] if targets is None else targets)
            transitions.end_row(may_be_empty=True)
        except ValueError as error:
            raise Fault(("chain", state), str(error)) from None
    return Chain(list(transitions.numbers), transitions.matrix(), damping)


def _process(name: str, goal: str, table: Any, discount: float) -> DecisionProcess:
    transitions = _Transitions(table, "states")
    sources, action_of, rewards = [], [], []
    largest = 0.0
    for number, (state, actions) in enumerate(table.items()):
        place: tuple[Any, ...] = ()
        try:
            if actions is None or actions == []:
                continue
            if not isinstance(actions, dict):
                raise ValueError("expected its actions, or {} for a terminal state")
            for action, effect in actions.items():
                place = (action,)
                expected = 0.0
                for targets, probability, reward in _outcomes(effect):
                    transitions.add(targets, probability)
                    expected += probability * reward
                    largest = max(largest, abs(reward))
                transitions.end_row()
                sources.append(number)
                action_of.append(_name(action))
                rewards.append(expected)
        except ValueError as error:
            raise Fault(("states", state, *place), str(error)) from None
    matrix, state_of, expected_rewards = transitions.matrix(), np.array(sources, np.intp), np.array(rewards)
    kept = np.arange(len(sources))
    if discount == 1:
        # Textbooks write an end as a state that only leads back to itself, for nothing.
        stays = (np.diff(matrix.indptr) == 1) & (matrix.indices[matrix.indptr[:-1]] == state_of)
        kept = kept[np.isin(state_of, state_of[~stays | (expected_rewards != 0)])]
    if not len(kept):
        raise Fault(("states",), "every state is terminal")
    if len(set(action_of)) > limits.PLANS:
        raise Fault(("states",), f"more than the limit of {limits.PLANS:,} differently named actions")
    return DecisionProcess(
        name=name,
        goal=goal,
        states=list(transitions.numbers),
        state_of=state_of[kept],
        action_of=[action_of[case] for case in kept],
        transitions=matrix[kept],
        rewards=expected_rewards[kept],
        largest_reward=largest,
        discount=discount,
    )


def _outcomes(effect: Any) -> Iterator[tuple[Any, float, float]]:
    """An action's outcomes, each as (where it leads, probability, reward)."""
    for outcome in effect if isinstance(effect, list) else [effect]:
        if not isinstance(outcome, dict) or "to" not in outcome:
            raise ValueError(
                f"expected {{to: STATE, reward: NUMBER}} or a list of those, got {quoted(outcome)}"
            )
        _check_keys(outcome, ("to", "probability", "reward"))
        reward = _number(outcome.get("reward", 0), "reward")
        yield outcome["to"], _share(outcome.get("probability", 1), "probability"), reward


def _check_keys(mapping: Mapping[Any, Any], known: tuple[str, ...]) -> None:
    for key in mapping:
        if key not in known:
            raise ValueError(unknown("key", key, known))


def _check_sum(probabilities: list[float]) -> None:
    if abs((total := math.fsum(probabilities)) - 1) > SUM_TOLERANCE * max(2, len(probabilities)):
        hint = " (write a third as 1/3)" if abs(total - 1) < 0.02 else ""
        raise ValueError(f"the probabilities sum to {total:.7g}, not 1{hint}")


def _name(value: Any) -> str:
    if type(value) is str and value:
        if len(value) > limits.NAME_LENGTH:
            raise ValueError(f"{quoted(value)} is longer than {limits.NAME_LENGTH} characters")
        return value
    if type(value) is int:
        return str(value)
    raise ValueError(f"{quoted(value)} is not a name: write a name as text, in quotes if need be")


def _number(value: Any, what: str) -> float:
    try:
        number = float(value if type(value) in (int, float) else _fraction(value))
    except (ValueError, ArithmeticError):
        number = math.nan
    if not abs(number) <= MAX_REWARD:
        raise ValueError(f"{what}: expected a number such as 0.25 or 1/4, got {quoted(value)}")
    return number


def _fraction(value: Any) -> float:
    numerator, slash, denominator = str(value).partition("/")
    return float(numerator) / (float(denominator) if slash else 1)


def _share(value: Any, what: str) -> float:
    share = _number(value, what)
    if not 0 <= share <= 1:
        raise ValueError(f"{what}: expected a number from 0 to 1, got {quoted(value)}")
    return share


def _ranked(process: DecisionProcess, solution: Solution) -> Vector:
    """The certainties, such that taking the highest always reaches an end.

    Undiscounted, a free move in a circle ties with the move that makes progress.
    It is put a billionth behind.
    """
    certainties, margin = solution.certainties, 1e-9 * (np.abs(solution.values).max() or 1)
    runner_up = solution.values[process.state_of] - margin
    tied = certainties > runner_up
    if process.discount < 1 or (process.rewards[tied] < 0).all():
        return certainties
    tied[solution.policy] = False
    return np.where(tied, runner_up, certainties)


def case_base(process: DecisionProcess, solution: Solution) -> dict[str, Any]:
    """A plan per action, and a case per state and action that holds its exact certainty."""
    states = [process.states[number] for number in process.state_of]
    offered: dict[str, list[str]] = {}
    for state, action in zip(states, process.action_of, strict=True):
        offered.setdefault(action, []).append(state)
    plans = {
        action: {"goal": process.goal, "steps": [{"action": action}]}
        | ({"requires": {"state": where}} if len(where) < len(process.live) else {})
        for action, where in offered.items()
    }
    largest = process.largest_reward or 1.0
    return {
        "name": process.name,
        "features": {"state": {"type": "symbol", "values": list(process.states)}},
        "plans": plans,
        # Exact certainties are a fixed point of Q-learning: play moves them only where the model is wrong.
        "learning": {
            "preset": "retaliate",
            "discount": process.discount,
            "learning_rate": 0.1,
            "exploration": 0,
            "initial_certainty": 0,
            "reward_range": [-largest, largest],
        },
        "cases": [
            {"plan": action, "situation": {"state": state}, "certainty": certainty}
            for state, action, certainty in zip(
                states, process.action_of, _ranked(process, solution).tolist(), strict=True
            )
        ],
    }
