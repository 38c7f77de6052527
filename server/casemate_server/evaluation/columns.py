"""Columns for regressions."""

import numpy as np

from casemate_server.learning.protocol import Flags, Floats
from casemate_server.log.joining import Rows

# So many of a symbol's commonest values get a column.
VALUES = 24
# In a regression, each column that describes the situation needs so many rows.
ROWS_PER_COLUMN = 12


def indicators(values: Rows) -> Floats:
    """A column for each of the commonest values."""
    distinct, counts = np.unique(values, return_counts=True)
    return (values[:, None] == distinct[np.argsort(-counts, kind="stable")[:VALUES]]).astype(float)  # type: ignore[no-any-return]


def standardised(columns: Floats) -> Floats:
    """Without those that are constant."""
    spread = columns.std(axis=0)
    varied: Flags = spread > 1e-9 * np.abs(columns).max(axis=0, initial=0)
    return (columns[:, varied] - columns[:, varied].mean(axis=0)) / spread[varied]  # type: ignore[no-any-return]


def principal(columns: Floats) -> Floats:
    """The principal components of the standardised columns: orthonormal, with the most variance first."""
    columns = standardised(columns)
    variances, directions = np.linalg.eigh(columns.T @ columns)
    kept = np.flatnonzero(variances > 1e-9 * variances.max(initial=0))[::-1]
    return columns @ (directions[:, kept] / np.sqrt(variances[kept]))  # type: ignore[no-any-return]


def basis(*columns: Floats) -> Floats:
    """Orthonormal columns that span these and a constant."""
    count = len(columns[0])
    return np.column_stack([np.full(count, count**-0.5), principal(np.column_stack(columns))])
