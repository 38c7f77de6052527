"""A binding's `where`: a condition on the attributes of a listed object, which have no declared types."""

from collections.abc import Collection, Mapping
from typing import Any

from casemate_server.casebase.features import Values
from casemate_server.definition import logic
from casemate_server.definition.conditions import BOUNDS, check_bounds
from casemate_server.definition.templates import reference
from casemate_server.definition.validation import at
from casemate_server.names import quoted


class AttributeComparison(logic.Written):
    """An attribute against a value, a list of values, or bounds."""

    def __init__(self, key: str, wanted: Any) -> None:
        super().__init__(key, wanted)
        # Any other mapping is a value, such as a position.
        self.bounded = (
            isinstance(wanted, dict)
            and not wanted.keys().isdisjoint(BOUNDS)
            and not any(isinstance(each, dict | list) for each in wanted.values())
        )

    def holds(self, values: Values) -> bool:
        value, wanted = values.get(self.key), self.wanted
        if value == wanted:
            return True
        if self.bounded:
            return is_number(value) and all(BOUNDS[bound](value, limit) for bound, limit in wanted.items())
        return isinstance(wanted, list) and value in wanted


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def member_filter(where: Mapping[str, Any], attributes: Collection[str] = ()) -> logic.Formula:
    """A key that is named like a connective is an attribute if members have it, or no condition follows."""
    plain = {key for key, wanted in where.items() if not _has_conditions(wanted)}
    return logic.AllOf(logic.parse(*clause, {*attributes, *plain}, _leaf) for clause in where.items())


def _has_conditions(written: Any) -> bool:
    return any(isinstance(each, dict) for each in (written if isinstance(written, list) else [written]))


def _leaf(key: str, wanted: Any) -> AttributeComparison:
    leaf = AttributeComparison(key, wanted)
    if leaf.bounded:
        check_bounds(wanted)
        for bound, limit in wanted.items():
            if not (is_number(limit) or reference(limit)):
                with at(bound):
                    raise ValueError(f"expected a number, but found {quoted(limit)}")
    return leaf
