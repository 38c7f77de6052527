"""YAML 1.2 as plain values, built from libyaml's events.

The ready-made loaders either keep the last of two equal keys in silence, or take a second for
2,000 cases; and none bounds what aliases expand to.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from casemate_server import limits
from casemate_server.names import quoted

_WORDS: dict[str, Any] = {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False), ("~", None), ("", None))
    for spelling in (word, word.capitalize(), word.upper())
}
# A leading zero marks a code such as 007, which stays text.
_NUMBER = re.compile(
    r"(?P<int>[-+]?(0|[1-9][0-9]{0,300}))"
    r"|(?P<float>[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?)"
    r"|(?P<special>[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))"
)


def _scalar(text: str) -> Any:
    number = _NUMBER.fullmatch(text)
    if number is None:
        return _WORDS.get(text, text)
    if number.lastgroup == "int":
        return int(text)
    return float(text if number.lastgroup == "float" else text.replace(".", ""))


def _fault(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0
        self.aliased = 0

    def value(self, event: Any, depth: int) -> Any:
        kind, first = type(event), self.values
        if kind is yaml.AliasEvent:
            return self.alias(event)
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise _fault(event, f"tags such as {quoted(event.tag)} are not supported")
        self.values += 1
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.tag else _scalar(event.value)
        elif depth >= limits.NESTING:
            raise _fault(event, f"nested more than {limits.NESTING} deep")
        elif kind is yaml.MappingStartEvent:
            value = self.mapping(depth + 1)
        else:
            value = []
            while type(item := next(self.events)) is not yaml.SequenceEndEvent:
                value.append(self.value(item, depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - first
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise _fault(event, f"*{event.anchor} names no finished anchor")
        value, size = self.anchors[event.anchor]
        self.values += size
        self.aliased += size
        if self.aliased > limits.ALIASED_VALUES:
            raise _fault(event, f"aliases expand to more than {limits.ALIASED_VALUES:,} values")
        return value

    def mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merges = False
        while type(key := next(self.events)) is not yaml.MappingEndEvent:
            if type(key) is not yaml.ScalarEvent:
                raise _fault(key, "a key must be plain text")
            if key.value in mapping:
                raise _fault(key, f"{quoted(key.value)} is given twice")
            mapping[key.value] = self.value(next(self.events), depth)
            # In quotes it is a key like any other.
            merges |= key.value == "<<" and not key.style
        if merges:
            merged = mapping.pop("<<")
            for other in merged if isinstance(merged, list) else [merged]:
                if not isinstance(other, dict):
                    raise _fault(key, "<< merges mappings only")
                mapping = other | mapping
        return mapping


def parse(text: str) -> Any:
    """The one document in `text`, with every key as text. Raises `yaml.YAMLError`."""
    builder = _Builder(yaml.parse(text, yaml.CSafeLoader))
    document = None
    for event in builder.events:
        if isinstance(event, yaml.NodeEvent):
            value = builder.value(event, 0)
            if document is not None and value is not None:
                raise _fault(event, "a second document starts here; a file holds one")
            document = document if value is None else value
    return document


def line_of(text: str, place: Sequence[str | int]) -> int | None:
    """The line of the value at `place`, or of the nearest one that holds it."""
    try:
        node = next(yaml.compose_all(text, yaml.CSafeLoader), None)
    except yaml.YAMLError:  # JSON allows a few things that YAML does not.
        return None
    line = None
    for part in place:
        if isinstance(node, yaml.MappingNode):
            children = {key.value: (key, value) for key, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = {index: (item, item) for index, item in enumerate(node.value)}
        else:
            break
        if part not in children:
            break
        start, node = children[part]
        line = start.start_mark.line + 1
    return line
