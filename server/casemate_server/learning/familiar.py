"""A model knows only the symbols that it was fitted on. A similar one stands in for any other."""

import numpy as np

from casemate_server.casebase.columns import Columns
from casemate_server.casebase.features import Floats, Values

_LEAST_SIMILARITY = 0.5
# Of a feature's values, only so many of the commonest may stand in.
_STAND_INS = 256


class Familiar:
    def __init__(self, columns: Columns, points: Floats) -> None:
        """`points` are those of the fit. Only features with a measure of their own have similar symbols."""
        self._columns = []
        for column, measure in columns.compared:
            if column.symbols and (codes := points[points[:, column.start] >= 0, column.start]).size:
                known, first, counts = np.unique(codes, return_index=True, return_counts=True)
                commonest = known[np.lexsort((first, -counts))[:_STAND_INS]].astype(int).tolist()
                self._columns.append((column, column.symbols.parsed, measure, set(known.tolist()), commonest))

    def __call__(self, points: Floats, values: Values | None = None) -> Floats:
        """`values` has the symbols that have no code."""
        points = points.copy() if self._columns else points
        for column, parsed, measure, known, commonest in self._columns:
            codes = points[:, column.start]
            for code in set(codes[~np.isnan(codes)].tolist()) - known:
                if (value := parsed[int(code)] if code >= 0 else (values or {}).get(column.name)) is not None:
                    similarities = np.asarray(measure.compare(value, [parsed[each] for each in commonest]))
                    if similarities.max() >= _LEAST_SIMILARITY:
                        codes[codes == code] = commonest[similarities.argmax()]
        return points
