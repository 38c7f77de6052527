"""Dynamic programming over exact situations.

A cell is one plan in one situation. Its value is the mean of what followed it, shrunk towards the
regression by as much as cells have been seen to differ from the regression (empirical Bayes; Efron and
Morris, 1975). A second value is optimistic about cells with few outcomes, as in R-max (Brafman and
Tennenholtz, 2002), as far as the regression has failed to predict the values of situations.
"""

from dataclasses import dataclass

import numpy as np

from casemate_server.learning.default.compiled import compiled
from casemate_server.learning.protocol import Floats, Ints

# The last axis of `Table.cells`. OFFERED is 1 or 0. PENDING counts the tries that have no outcome yet.
PRIOR, OFFERED, COUNT, PENDING, RESIDUAL, VALUE, OPTIMISTIC = range(7)
# The columns of `Table.outcomes`, and of `Table.links`.
WEIGHT, REWARD, DISCOUNT = range(3)
PLAN, FOLLOWING, EARLIER = range(3)
# The places in `Table.parameters`.
PRIOR_COUNT, GUIDE, CEILING, LASTS, LOW, HIGH, DOUBT = range(7)


@dataclass(frozen=True)
class TableConfig:
    most_cells: int = 400_000
    # The table is left out when less than this share of the decisions met a situation again.
    least_repeats: float = 0.05
    most_sweeps: int = 40
    # How many outcomes the optimism counts as, where chance decides what follows.
    optimism_lasts: float = 1.0
    # The optimism grows by this share of the largest reward for each outcome that the mean cell has.
    optimism_growth: float = 0.1
    # Between fits, a sweep is due whenever the outcomes have grown by this share.
    sweep_growth: float = 0.01
    threshold: float = 0.5
    least_count: float = 8.0
    least_length: float = 4.0
    least_trust: float = 0.02
    good_enough: float = 0.2
    tt: float = 3.0
    capacity: float = 1.0
    power: float = 6.0
    guide: float = 0.5
    residual: float = 1.0


def situation_keys(points: Floats, columns: Ints) -> list[bytes]:
    if not len(columns):
        return [b""] * len(points)
    # Adding 0 makes the two zeros one.
    used = points.take(columns, axis=1) + 0.0
    return [used.tobytes()] if len(used) == 1 else used.view(f"V{8 * len(columns)}")[:, 0].tolist()


class Table:
    """Situation 0 is the end of a match, or one that the table does not hold."""

    # The table's share in a value; the noise within a cell; and the variance of cells about the regression.
    trust, noise, variance = 0.0, 1.0, 0.0

    def __init__(
        self,
        columns: Ints,
        numbers: dict[tuple[int, bytes], int],
        width: int,
        outcomes: int,
        config: TableConfig,
    ) -> None:
        self.config, self.columns, self.numbers, self.size, self.swept = config, columns, numbers, 0, 0
        room = len(numbers) + min(len(numbers) + 64, 4096)
        self.cells = np.zeros((min(room, max(config.most_cells // width, len(numbers) + 1)), width, 7))
        # By situation: its value and its optimistic value; and its latest outcome.
        self.values, self.latest = np.zeros((len(self.cells), 2)), np.full(len(self.cells), -1)
        self.outcomes, self.links = np.zeros((outcomes + 4096, 3)), np.zeros((outcomes + 4096, 3), np.int64)
        self.parameters = np.zeros(7)

    def find(self, goal: int, points: Floats) -> Ints:
        return np.array(
            [self.numbers.get((goal, key), 0) for key in situation_keys(points, self.columns)], np.int64
        )

    def add_situation(self, goal: int, point: Floats, priors: Floats) -> int:
        """Its number, or 0 if the table is full."""
        number = len(self.numbers) + 1
        if number == len(self.cells):
            return 0
        self.numbers[goal, situation_keys(point[None], self.columns)[0]] = number
        self.cells[number, : len(priors), PRIOR] = priors
        self.values[number] = self.parameters[HIGH]
        return number

    def settle(self, situation: int, plan: int) -> None:
        """One try is no longer waiting for its outcome."""
        self.cells[situation, plan, PENDING] = max(self.cells[situation, plan, PENDING] - 1, 0)

    def add_outcome(self, situation: int, plan: int, reward: float, discount: float, following: int) -> None:
        self.settle(situation, plan)
        if self.size < len(self.links):
            self.outcomes[self.size] = 1.0, reward, discount
            self.links[self.size] = plan, following, self.latest[situation]
            self.latest[situation], self.size = self.size, self.size + 1
        if self.size > self.swept * (1 + self.config.sweep_growth):
            self.sweep(2)

    def back_up(self, situations: Ints, sweeps: int = 1) -> None:
        _back_up(
            situations,
            sweeps,
            self.cells,
            self.values,
            self.latest,
            self.outcomes,
            self.links,
            self.parameters,
        )

    def sweep(self, sweeps: int) -> None:
        self.swept = self.size
        self.back_up(np.arange(len(self.numbers), 0, -1), sweeps)


@compiled
def _back_up(
    situations: Ints,
    sweeps: int,
    table: Floats,
    values: Floats,
    latest: Ints,
    outcomes: Floats,
    links: Ints,
    parameters: Floats,
) -> None:
    """Gauss-Seidel value iteration, until the values have settled."""
    prior_count, ceiling, lasts = parameters[PRIOR_COUNT], parameters[CEILING], parameters[LASTS]
    low, high, width = parameters[LOW], parameters[HIGH], table.shape[1]
    for sweep in range(sweeps):
        moved = 0.0
        for at in range(len(situations)):
            situation = situations[len(situations) - 1 - at if sweep % 2 else at]
            for plan in range(width):
                table[situation, plan, COUNT] = table[situation, plan, VALUE] = table[
                    situation, plan, OPTIMISTIC
                ] = 0.0
            outcome = latest[situation]
            while outcome >= 0:
                plan, following, weight = (
                    links[outcome, PLAN],
                    links[outcome, FOLLOWING],
                    outcomes[outcome, WEIGHT],
                )
                paid = outcomes[outcome, REWARD]
                table[situation, plan, COUNT] += weight
                table[situation, plan, VALUE] += weight * (
                    paid + outcomes[outcome, DISCOUNT] * values[following, 0]
                )
                table[situation, plan, OPTIMISTIC] += weight * (
                    paid + outcomes[outcome, DISCOUNT] * values[following, 1]
                )
                outcome = links[outcome, EARLIER]
            best = optimistic = expected = -np.inf
            for plan in range(width):
                if table[situation, plan, OFFERED]:
                    expected = max(expected, table[situation, plan, PRIOR])
            for plan in range(width):
                count, prior = table[situation, plan, COUNT], table[situation, plan, PRIOR]
                gain = (
                    (table[situation, plan, OPTIMISTIC] - table[situation, plan, VALUE]) / count if count else 0.0
                )
                value = (table[situation, plan, VALUE] + prior_count * prior) / (count + prior_count)
                unknown = lasts / (count + table[situation, plan, PENDING] + lasts)
                ideal = prior + parameters[DOUBT] * (ceiling - prior + parameters[GUIDE] * (prior - expected))
                table[situation, plan, VALUE] = value
                table[situation, plan, OPTIMISTIC] = unknown * ideal + (1 - unknown) * (value + gain)
                if table[situation, plan, OFFERED]:
                    best, optimistic = max(best, value), max(optimistic, table[situation, plan, OPTIMISTIC])
            best, optimistic = min(max(best, low), high), min(max(optimistic, low), max(ceiling, high))
            moved = max(moved, abs(best - values[situation, 0]), abs(optimistic - values[situation, 1]))
            values[situation, 0], values[situation, 1] = best, optimistic
        if moved < 1e-4 * (ceiling - low):
            break
