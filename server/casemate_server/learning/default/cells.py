"""How far single situations differ from the regression, by empirical Bayes (Efron and Morris, 1975)."""

from typing import NamedTuple

import numpy as np

from casemate_server.learning.protocol import Floats, Ints

_ROUNDS = 3


class Variances(NamedTuple):
    # Of the outcomes of one cell; of the cells of one situation; and of situations.
    noise: float
    cell: float
    situation: float


class Cells(NamedTuple):
    """A cell is one plan in one situation."""

    # By row.
    of_row: Ints
    weight: Floats
    # By cell.
    situation: Ints
    plan: Ints
    counts: Floats

    def means(self, by_row: Floats) -> Floats:
        return np.bincount(self.of_row, self.weight * by_row) / self.counts

    def variances(self, errors: Floats) -> Variances:
        """A nested analysis of variance, by the method of moments."""
        means, once = self.means(errors), np.minimum(self.weight, 1)
        total = float(once @ errors**2 / once.sum()) + 1e-12
        repeats = np.maximum(np.bincount(self.of_row, once) - 1, 0).sum()
        noise = float(once @ (errors - means[self.of_row]) ** 2 + total / 2) / (repeats + 1)
        own = common = total / 4
        for _ in range(_ROUNDS):
            precision = 1 / (own + noise / self.counts)
            # Each cell is predicted by the other cells of its situation.
            others = np.bincount(self.situation, precision)[self.situation] - precision
            rest = np.bincount(self.situation, precision * means)[self.situation] - precision * means
            doubt = 1 / (others + 1 / common)
            excess = (means - rest * doubt) ** 2 - noise / self.counts - doubt
            own = float(np.average(excess, weights=(1 / precision + doubt) ** -2))
            common = float((precision * means) @ rest + 1 / total) / float(precision @ others + 4 / total**2)
            own, common = max(own, 1e-3 * total), max(common, 1e-3 * total)
        return Variances(noise, own, common)

    def shrunken(self, errors: Floats, least_count: float) -> tuple[Floats, Variances]:
        """What is particular to each cell. The regression counts as `least_count` outcomes or more."""
        noise, own, common = self.variances(errors)
        own = min(own, noise / least_count)
        means, precision = self.means(errors), 1 / (own + noise / self.counts)
        sums, information = (np.bincount(self.situation, each) for each in (precision * means, precision))
        shifts = sums / (information + 1 / common)
        return own * precision * (means - shifts[self.situation]), Variances(noise, own, common)


def find_cells(situation: Ints, plan: Ints, weight: Floats) -> Cells:
    width = plan.max() + 1
    keys, of_row = np.unique(situation * width + plan, return_inverse=True)
    return Cells(of_row, weight, keys // width, keys % width, np.bincount(of_row, weight).astype(np.float64))
