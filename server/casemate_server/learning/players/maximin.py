"""The mixed strategy that guarantees the most in a matrix game."""

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.protocol import Flags, Floats, Ints

_TOLERANCE = 1e-9


@concurrent
def _simplex(tableau: Floats, basis: Ints) -> None:
    """Pivots a condensed tableau to its optimum, by Bland's rule. `basis` labels rows, then columns."""
    rows, columns = tableau.shape[0] - 1, tableau.shape[1] - 1
    for _ in range(50 * (rows + columns)):
        column = row = -1
        for j in range(columns):
            if tableau[rows, j] < -_TOLERANCE and (column < 0 or basis[rows + j] < basis[rows + column]):
                column = j
        if column < 0:
            return
        least = np.inf
        for i in range(rows):
            if tableau[i, column] > _TOLERANCE:
                ratio = tableau[i, columns] / tableau[i, column]
                if ratio < least - _TOLERANCE or (ratio < least + _TOLERANCE and basis[i] < basis[row]):
                    row, least = i, ratio
        pivot = tableau[row, column]
        for i in range(rows + 1):
            if i != row:
                factor = tableau[i, column] / pivot
                for j in range(columns + 1):
                    tableau[i, j] -= factor * tableau[row, j]
                tableau[i, column] = -factor
        for j in range(columns + 1):
            tableau[row, j] /= pivot
        tableau[row, column] = 1 / pivot
        basis[row], basis[rows + column] = basis[rows + column], basis[row]


@concurrent
def maximin(payoffs: Floats, offered: Flags) -> Floats:
    """The probabilities of the rows on offer, by the linear program of Dantzig (1951), "A proof of the
    equivalence of the programming problem and the game problem".
    """
    rows, columns = payoffs.shape
    low, high = np.inf, -np.inf
    for value in payoffs.flat:
        low, high = min(low, value), max(high, value)
    # A row that is not on offer is all 0, and so never binds.
    tableau, basis = np.zeros((rows + 1, columns + 1)), np.zeros(rows + columns, np.int64)
    for i in range(rows + 1):
        tableau[i, columns] = 1.0
        for j in range(columns):
            basis[i], basis[rows + j] = i, rows + j
            if i == rows:
                tableau[i, j] = -1.0
            elif offered[i]:
                tableau[i, j] = 1 + (payoffs[i, j] - low) / max(high - low, 1e-300)
    _simplex(tableau, basis)
    probabilities, total = np.zeros(rows), 0.0
    for j in range(columns):
        if basis[rows + j] < rows and tableau[rows, j] > 0:
            probabilities[basis[rows + j]] = tableau[rows, j]
            total += tableau[rows, j]
    for i in range(rows):
        probabilities[i] /= total
    return probabilities
