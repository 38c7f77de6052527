"""A game's own values as plain ones: NumPy's, pandas', enums, sets and vectors."""

from collections.abc import Collection, Iterable, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import fields, is_dataclass
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any

from casemate.errors import InvalidArgument
from casemate.operations import Plain

_SCALARS = frozenset({float, int, str, bool, type(None)})
# By name, since the client does not import pandas.
_MISSING = ("NAType", "NaTType")


def plain(value: Any) -> Any:
    """A deep copy in built-in types. What has no such form is left for the receiver to refuse by name.

    An enum is its value if that is text or if the enum is itself a number, and otherwise its name.
    """
    if type(value) in _SCALARS:
        return value
    if isinstance(value, (list, tuple)):
        return [item if type(item) in _SCALARS else plain(item) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {
            key if type(key) is str else _key(key): item if type(item) in _SCALARS else plain(item)
            for key, item in value.items()
        }
    if isinstance(value, Enum):
        return value.value if isinstance(value, (int, float)) or isinstance(value.value, str) else value.name
    if type(value).__name__ in _MISSING:
        return None
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return plain(value.tolist())
    if isinstance(value, (Real, Decimal)):
        return float(value)
    if isinstance(value, AbstractSet):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, (str, bytes, bytearray)):
        return value
    if isinstance(value, Collection) or (hasattr(value, "__len__") and hasattr(value, "__getitem__")):
        return plain(list(value))
    return value


def _key(key: Any) -> Any:
    return key if isinstance(key, (tuple, frozenset)) else plain(key)


def record(field: str, value: Any) -> Plain:
    """Values by name, from a mapping, a pandas row, a named tuple or a dataclass."""
    if not isinstance(value, (dict, Mapping)):
        if hasattr(value, "isna") and getattr(value, "ndim", None) == 1:
            value = value.dropna().to_dict()  # pandas marks a missing number as NaN
        elif hasattr(value, "_asdict"):
            value = value._asdict()
        elif is_dataclass(value) and not isinstance(value, type):
            value = {each.name: getattr(value, each.name) for each in fields(value)}
        else:
            raise InvalidArgument(f"{field}: expected a mapping, got {value!r}")
    try:
        copy: Plain = plain(value)
    except RecursionError:
        raise InvalidArgument(f"{field}: values are nested too deeply") from None
    return copy


def name(field: str, value: Any) -> str:
    """An id as text. Games also number their units and name their moves with enums."""
    if type(value) is str:
        return value
    if isinstance(value, Enum) and not isinstance(value.value, str):
        return value.name
    simple = plain(value)
    if isinstance(simple, str) or type(simple) is int or type(simple).__name__ == "UUID":
        return str(simple)
    raise InvalidArgument(f"{field}: expected text or a whole number, got {value!r}")


def names(field: str, values: Any) -> list[str]:
    """Several ids, or one by itself."""
    if isinstance(values, (str, Enum)) or not isinstance(values, Iterable):
        return [name(field, values)]
    return [value if type(value) is str else name(field, value) for value in values]
