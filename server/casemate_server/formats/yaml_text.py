"""YAML 1.2 as plain values, built from libyaml's events.

The ready-made loaders keep the last of two equal keys in silence, or read the code 007 as a number;
none bounds what aliases expand to, or gives a long list piece by piece.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import yaml

from casemate_server import limits
from casemate_server.formats import json_text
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
# Text in YAML 1.2 and JSON, which libyaml (YAML 1.1) refuses or takes for the end of a line.
UNREADABLE = "[\x7f-\x9f\u2028\u2029\ufffe\uffff]"
_ESCAPED_PAIR = r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_MASKED = re.compile(f"{UNREADABLE}|{_ESCAPED_PAIR}")
_PRIVATE_USE = re.compile(r"[\U00100000-\U0010ffff]|\\U(0010[0-9a-fA-F]{4})")


def _scalar(text: str) -> Any:
    number = _NUMBER.fullmatch(text)
    if number is None:
        return _WORDS.get(text, text)
    if number.lastgroup == "int":
        return int(text)
    return float(text if number.lastgroup == "float" else text.replace(".", ""))


def _fault(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def masked(text: str) -> tuple[str, dict[int, str]]:
    """The text with an unused character in place of each that libyaml misreads, and what each stands for."""
    found = set(_MASKED.findall(text))
    if not found:
        return text, {}
    used = {int(each[1], 16) if each[1] else ord(each[0]) for each in _PRIVATE_USE.finditer(text)}
    masks = dict(zip(found, (code for code in count(0x100000) if code not in used), strict=False))
    return _MASKED.sub(lambda each: chr(masks[each[0]]), text), {code: each for each, code in masks.items()}


class _Builder:
    def __init__(self, text: str, collect: json_text.Collect, advance: Callable[[float], None]) -> None:
        text, self.masks = masked(text)
        self.quoted_masks = {code: json.loads(f'"{each}"') for code, each in self.masks.items()}
        self.parsed_event = yaml.CSafeLoader(text).get_event
        self.next_event: Callable[[], Any] = self.unmasked_event if self.masks else self.parsed_event
        self.collect, self.advance = collect, advance
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0
        self.aliased = 0

    def unmasked_event(self) -> Any:
        event: Any = self.parsed_event()
        if type(event) is yaml.ScalarEvent:
            event.value = event.value.translate(self.quoted_masks if event.style == '"' else self.masks)
        return event

    def document(self) -> Any:
        document = None
        while (event := self.next_event()) is not None:
            if isinstance(event, yaml.NodeEvent):
                value = self.value(event, 0)
                if document is not None and value is not None:
                    raise _fault(event, "a second document starts here; a file holds one")
                document = document if value is None else value
        return document

    def value(self, event: Any, depth: int, collect: json_text.Collect = list) -> Any:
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
            value = (list if event.anchor else collect)(self.items(depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - first
        return value

    def items(self, depth: int) -> Iterator[Any]:
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            self.advance(event.start_mark.index)
            yield self.value(event, depth)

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
        while type(key := self.next_event()) is not yaml.MappingEndEvent:
            if type(key) is not yaml.ScalarEvent:
                raise _fault(key, "a key must be plain text")
            if key.value in mapping:
                raise _fault(key, f"{quoted(key.value)} is given twice")
            collect = self.collect if depth == 1 and key.value == "cases" else list
            mapping[key.value] = self.value(self.next_event(), depth, collect)
            # In quotes it is a key like any other.
            merges |= key.value == "<<" and not key.style
        if merges:
            merged = mapping.pop("<<")
            for other in merged if isinstance(merged, list) else [merged]:
                if not isinstance(other, dict):
                    raise _fault(key, "<< merges mappings only")
                mapping = other | mapping
        return mapping


def parse(
    text: str, collect: json_text.Collect = list, advance: Callable[[float], None] = lambda done: None
) -> Any:
    """The one document in `text`, with every key as text. Raises `yaml.YAMLError`.

    `collect` takes the items of its `cases`, and `advance` is told how much of the text is read.
    """
    return _Builder(text, collect, advance).document()


def line_of(text: str, place: Sequence[str | int]) -> int | None:
    """The line of the value at `place`, or of the nearest one that holds it."""
    try:
        node = next(yaml.compose_all(masked(text)[0], yaml.CSafeLoader), None)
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
