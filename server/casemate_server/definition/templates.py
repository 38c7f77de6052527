"""Conditions in which `$name` stands for an argument or a feature's value."""

from collections.abc import Callable, Collection, Iterator, Mapping
from string import Template
from typing import Any

from casemate_server.definition import logic
from casemate_server.definition.conditions import Comparison, check_bounds, measure_of
from casemate_server.definition.features import Feature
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


def nested_key_references(written: Any) -> Iterator[str]:
    """The names in a condition's keys, at any depth."""
    if isinstance(written, dict):
        for key, each in written.items():
            yield from key_references(key)
            yield from nested_key_references(each)
    elif isinstance(written, list):
        for each in written:
            yield from nested_key_references(each)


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

    def leaf(key: str, wanted: Any) -> logic.Formula:
        in_key, in_value = key_references(key), list(references(wanted))
        if known is not None:
            check_names(in_key + in_value, known)
        if all(name in fixed for name in in_key):
            measure = measure_of(name := fill_key(key, fixed.get), features)
            if all(each in fixed for each in in_value):
                Comparison(name, measure, fill(wanted, fixed.get))
            elif isinstance(wanted, dict):
                check_bounds(wanted, measure)
                settled = {bound: value for bound, value in wanted.items() if not reference(value)}
                Comparison(name, measure, fill(settled, fixed.get))
        elif isinstance(wanted, dict):
            check_bounds(wanted)
        return logic.Written(key, wanted)

    for clause in written.items():
        logic.parse(*clause, features, leaf)
