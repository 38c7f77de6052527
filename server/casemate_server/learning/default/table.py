"""Dynamic programming over exact situations.

A cell is one plan in one situation. Its value is the mean of what followed it, with the regression's value
as a prior. A second value is optimistic about cells with few outcomes, as in R-max (Brafman and
Tennenholtz, 2002), as far as the regression has failed to predict the values of situations.
"""

from dataclasses import dataclass

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.protocol import Floats, Ints

# The last axis of `Table.cells`. OFFERED is 1 or 0. PENDING counts the tries that have no outcome yet,
# and OLDER the outcomes that are known only by their mean return.
PRIOR, OFFERED, COUNT, PENDING, RESIDUAL, VALUE, OPTIMISTIC, OLDER = range(8)
# The columns of `Table.outcomes`, and of `Table.links`.
WEIGHT, REWARD, DISCOUNT = range(3)
PLAN, FOLLOWING, EARLIER = range(3)
# The places in `Table.parameters`.
PRIOR_COUNT, GUIDE, CEILING, LASTS, LOW, HIGH, DOUBT = range(7)
# The values have settled when a sweep moves none by this share of their range.
_SETTLED = 1e-4


@dataclass(frozen=True)
class TableConfig:
    most_cells: int = 400_000
    most_sweeps: int = 40
    # Between fits, a sweep is due whenever the outcomes have grown by this share.
    sweep_growth: float = 0.01
    # The table is left out when less than this share of the decisions met a situation again.
    least_repeats: float = 0.05
    # In a cell, the regression counts as at least this many outcomes, times a branch's length squared.
    least_count: float = 2.0
    # The table is half optimistic where the regression misses this share of the values' variance. It is
    # half independent at that share times a tolerance: `chance_weight` times the root of the chance in the
    # game, up to `most_tolerance`.
    threshold: float = 0.5
    chance_weight: float = 12.0
    most_tolerance: float = 2.0
    # It is half trusted in branches of this many decisions. The power says how sharply all those turn.
    least_length: float = 4.0
    power: float = 6.0
    least_trust: float = 0.02
    # It is also half independent where the regression spends this many weights on each situation.
    memorising: float = 0.45
    # Unless the table is independent, its prior counts as this many outcomes. It is not fitted, since a
    # small error in each step's value hardly shows, and yet adds up over a match.
    prior_count: float = 3.0
    # How many outcomes the optimism counts as, where chance decides all that follows.
    optimism_lasts: float = 1.0
    # The optimism grows by this share of the largest reward for each outcome that the mean cell has.
    optimism_growth: float = 0.1
    # Where there is something to lose, optimism starts this share below the best return.
    good_enough: float = 0.2
    # The share of the regression's preference among untried plans that optimism keeps.
    guide: float = 0.5


def situation_keys(points: Floats, columns: Ints) -> list[bytes]:
    if not len(columns):
        return [b""] * len(points)
    # Adding 0 makes the two zeros one.
    used = points.take(columns, axis=1) + 0.0
    return [used.tobytes()] if len(used) == 1 else used.view(f"V{8 * len(columns)}")[:, 0].tolist()


class Table:
    """Situation 0 is the end of a match, or one that the table does not hold."""

    # The table's share in a value, and how far it does without the regression's prior and exploration.
    trust, independence = 0.0, 0.0
    # The noise within a cell, and the variance of cells about the regression.
    noise, variance = 1.0, 0.0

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
        self.cells = np.zeros((min(room, max(config.most_cells // width, len(numbers) + 1)), width, 8))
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


@concurrent
def _back_up(
    situations: Ints,
    sweeps: int,
    cells: Floats,
    values: Floats,
    latest: Ints,
    outcomes: Floats,
    links: Ints,
    parameters: Floats,
) -> None:
    """Gauss-Seidel value iteration, until the values have settled."""
    prior_count, ceiling, lasts = parameters[PRIOR_COUNT], parameters[CEILING], parameters[LASTS]
    low, high, width = parameters[LOW], parameters[HIGH], cells.shape[1]
    top = ceiling if ceiling > high else high
    for sweep in range(sweeps):
        moved = False
        for place in range(len(situations)):
            at, expected = situations[len(situations) - 1 - place if sweep % 2 else place], -np.inf
            for plan in range(width):
                cells[at, plan, COUNT] = cells[at, plan, VALUE] = cells[at, plan, OPTIMISTIC] = 0.0
                if cells[at, plan, OFFERED] and cells[at, plan, PRIOR] > expected:
                    expected = cells[at, plan, PRIOR]
            outcome = latest[at]
            while outcome >= 0:
                plan, following, weight = (
                    links[outcome, PLAN],
                    links[outcome, FOLLOWING],
                    outcomes[outcome, WEIGHT],
                )
                onward = weight * outcomes[outcome, DISCOUNT]
                cells[at, plan, COUNT] += weight
                cells[at, plan, VALUE] += weight * outcomes[outcome, REWARD] + onward * values[following, 0]
                cells[at, plan, OPTIMISTIC] += onward * (values[following, 1] - values[following, 0])
                outcome = links[outcome, EARLIER]
            best = optimistic = low
            for plan in range(width):
                count, prior = cells[at, plan, COUNT], cells[at, plan, PRIOR]
                value = cells[at, plan, VALUE] = (cells[at, plan, VALUE] + prior_count * prior) / (
                    count + prior_count
                )
                known = value + cells[at, plan, OPTIMISTIC] / (count + 1e-300)
                ideal = prior + parameters[DOUBT] * (ceiling - prior + parameters[GUIDE] * (prior - expected))
                known += (ideal - known) * lasts / (count + cells[at, plan, PENDING] + lasts)
                cells[at, plan, OPTIMISTIC] = known
                if cells[at, plan, OFFERED]:
                    best, optimistic = (
                        value if value > best else best,
                        known if known > optimistic else optimistic,
                    )
            best, optimistic = best if best < high else high, optimistic if optimistic < top else top
            moved |= abs(best - values[at, 0]) + abs(optimistic - values[at, 1]) > _SETTLED * (top - low)
            values[at, 0], values[at, 1] = best, optimistic
        if not moved:
            break
