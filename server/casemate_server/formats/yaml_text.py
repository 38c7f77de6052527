"""YAML 1.2 as plain values, built from libyaml's events.

The ready-made loaders keep the last of two equal keys in silence, or read the code 007 as a number;
none bounds what aliases expand to, or gives a long list piece by piece.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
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
# Items of a list that are JSON, a line each, as a large case base is written.
_JSON_LINES = re.compile(r'^( *- )\{".*\n(?:\1\{".*\n){0,999}', re.MULTILINE)
_JSON_LINES_FROM = 64 << 10
_STAND_IN = "!json-lines"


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
    def __init__(self, text: str, collect: json_text.Collect, advance: Callable[[float], None]) -> None:
        self.next_event = yaml.CSafeLoader(text).get_event
        self.collect, self.advance = collect, advance
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.values = 0
        self.aliased = 0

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
            yield from self.item(event, depth)

    def item(self, event: Any, depth: int) -> list[Any]:
        self.advance(event.start_mark.index)
        return [self.value(event, depth)]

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


class _Skipping(_Builder):
    """Leaves lines that are JSON to the JSON parser, which is ten times as quick. libyaml gets a stand-in."""

    def __init__(self, text: str, collect: json_text.Collect, advance: Callable[[float], None]) -> None:
        self.skipped: dict[str, re.Match[str]] = {}
        super().__init__(_JSON_LINES.sub(self.stand_in, text), collect, lambda done: None)
        self.advance_to = advance

    def stand_in(self, lines: re.Match[str]) -> str:
        self.skipped[name := str(lines.start())] = lines
        return f'{lines[1]}{_STAND_IN} "{name}"\n'

    def item(self, event: Any, depth: int) -> list[Any]:
        if getattr(event, "tag", None) != _STAND_IN:
            return super().item(event, depth)
        lines = self.skipped.pop(event.value)
        self.advance_to(lines.start())
        each = lines[0][len(lines[1]) :].split(f"\n{lines[1]}")
        self.values += sum(map(len, each)) // 8
        with suppress(ValueError):
            # To YAML, NaN is a word.
            if len(items := json_text.parse(f"[{','.join(each)}]", parse_constant=str)) == len(each):
                return items  # type: ignore[no-any-return]
        return _Builder(lines[0], list, self.advance).document()  # type: ignore[no-any-return]


def parse(
    text: str, collect: json_text.Collect = list, advance: Callable[[float], None] = lambda done: None
) -> Any:
    """The one document in `text`, with every key as text. Raises `yaml.YAMLError`.

    `collect` takes the items of its `cases`, and `advance` is told how much of the text is read.
    """
    if len(text) >= _JSON_LINES_FROM and _STAND_IN not in text and _JSON_LINES.search(text):
        # After a fault, or if such lines were inside a long text, the full reading decides.
        with suppress(yaml.YAMLError):
            builder = _Skipping(text, collect, advance)
            document = builder.document()
            if not builder.skipped:
                return document
    return _Builder(text, collect, advance).document()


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
