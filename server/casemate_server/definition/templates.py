"""Conditions in which `$name` stands for an argument or a feature's value."""

from collections.abc import Callable, Collection, Iterator, Mapping
from string import Template
from typing import Any

from casemate_server.definition.conditions import Condition
from casemate_server.definition.features import Feature
from casemate_server.definition.validation import at
from casemate_server.names import quoted, unknown

Lookup = Callable[[str], Any]


def reference(written: Any) -> str | None:
    """The name in a value that is exactly `$name`. `$$` stands for a dollar sign."""
    if isinstance(written, str) and written.startswith("$") and not written.startswith("$$"):
        return written[1:].removeprefix("{").removesuffix("}")
    return None


def references(written: Any) -> Iterator[str]:
    """The names that a value refers to, at any depth."""
    if isinstance(written, dict | list):
        for each in written.values() if isinstance(written, dict) else written:
            yield from references(each)
    elif (name := reference(written)) is not None:
        yield name


def fill(written: Any, lookup: Lookup) -> Any:
    """A value with its references replaced."""
    if isinstance(written, dict):
        return {key: fill(each, lookup) for key, each in written.items()}
    if isinstance(written, list):
        return [fill(each, lookup) for each in written]
    if (name := reference(written)) is not None:
        return lookup(name)
    return written[1:] if isinstance(written, str) and written.startswith("$$") else written


def key_references(key: str) -> list[str]:
    """The names in a key such as `own_$unit`."""
    return Template(key).get_identifiers() if "$" in key else []


def fill_key(key: str, lookup: Lookup) -> str:
    """The feature that a key names."""
    if "$" not in key:
        return key
    return Template(key).safe_substitute({name: lookup(name) for name in key_references(key)})


def check_names(used: Collection[str], known: Collection[str]) -> None:
    for name in used:
        if name not in known:
            raise ValueError(f"{quoted('$' + name)} is an {unknown('argument or feature', name, known)}")


def check(
    written: Mapping[str, Any],
    features: Mapping[str, Feature],
    known: Collection[str] | None,
    fixed: Mapping[str, Any] | None = None,
) -> None:
    """Checks all that can be before play. `known` holds the names in scope, `fixed` the settled values."""
    fixed = fixed or {}
    for key, wanted in written.items():
        in_key, in_value = key_references(key), list(references(wanted))
        if known is not None:
            with at(key):
                check_names(in_key + in_value, known)
        if all(name in fixed for name in in_key):
            name = fill_key(key, fixed.get)
            if name not in features or all(each in fixed for each in in_value):
                Condition({name: fill(wanted, fixed.get)}, features)
            elif isinstance(wanted, dict):
                settled = {limit: value for limit, value in wanted.items() if not reference(value)}
                Condition({name: settled}, features)
        for limit in wanted.keys() - {"min", "max"} if isinstance(wanted, dict) else ():
            with at(key, limit):
                raise ValueError(unknown("key", limit, ("min", "max")))
