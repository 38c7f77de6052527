"""Checks listed cases against a definition, a column at a time, and gives each an id."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate_server import progress
from casemate_server.definition.case_list import CaseList, Series, case_id, mappings
from casemate_server.definition.features import Feature
from casemate_server.definition.validation import Fault
from casemate_server.names import quoted, unknown


def parsed(cases: CaseList, features: Mapping[str, Feature]) -> dict[str, Series]:
    """By feature, the values as its measure reads them. A default stands in where a case has none."""
    found = {}
    for name, feature in features.items():
        if name not in cases.situations and feature.default is None:
            continue
        series = cases.situations.get(name) or Series(np.full(len(cases), np.nan))
        default = np.nan if feature.default is None else feature.measure.parse(feature.default)
        if feature.type != "number" or series.distinct is not None:
            codes, distinct = series.coded()
            values = []
            for value in distinct:
                try:
                    values.append(feature.measure.parse(value))
                except (ValueError, Fault) as error:
                    position = int(np.argmax(codes == len(values)))
                    raise Fault(("cases", position, "situation", name), str(error)) from None
            missing = np.nan if feature.default is None else len(values)
            series = Series(np.where(codes < 0, missing, codes).astype(float), [*values, default])
        elif feature.default is not None:
            series = Series(np.nan_to_num(series.data, nan=default))
        found[name] = series
    return found


def checked(
    cases: CaseList, features: Mapping[str, Feature], plans: Mapping[str, Any], bound: float
) -> CaseList:
    """Each with an id, and with its features in the order of their declarations."""
    for position in np.flatnonzero(cases.by_plan(lambda plan: plan not in plans))[:1].tolist():
        [plan] = cases.plans.at(slice(position, position + 1)).values()
        raise Fault(("cases", position, "plan"), unknown("plan", plan, plans))
    for position in np.flatnonzero(abs(cases.certainties) > bound)[:1].tolist():
        raise Fault(("cases", position, "certainty"), f"it is past the bound of ±{bound:g}")
    for name, series in cases.situations.items():
        if name not in features:
            position = int(np.argmin(np.isnan(series.data)))
            raise Fault(("cases", position, "situation"), unknown("feature", name, features))
    in_order = {name: cases.situations[name] for name in features if name in cases.situations}
    return replace(cases, ids=_ids(cases, parsed(cases, features)), situations=in_order)


def _ids(cases: CaseList, values: Mapping[str, Series]) -> NDArray[Any]:
    ids, unnamed = cases.ids.copy(), np.flatnonzero(cases.ids == "")
    with progress.step("Naming the cases", len(unnamed)) as advance:
        for start in range(0, len(unnamed), 1_000):
            some = unnamed[start : start + 1_000]
            columns = {name: series.at(some).values(whole=False) for name, series in values.items()}
            ids[some] = list(map(case_id, cases.plans.at(some).values(), mappings(columns, len(some))))
            advance(start)
    return ids


def without_repeats(cases: CaseList, given_ids: NDArray[Any]) -> CaseList:
    """Raises a fault for two cases that have one id and differ."""
    first = cases.firsts()
    for position in np.flatnonzero(cases.differs_from(first))[:1].tolist():
        named = given_ids[position]
        same = f"the id {quoted(named)}" if named else "this plan and situation, with other values"
        raise Fault(("cases", position), f"an earlier case has {same}")
    kept = first == np.arange(len(cases))
    return cases if kept.all() else cases.at(kept)
