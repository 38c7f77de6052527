"""Carries a YAML file's comments over to a rewritten file, each beside the entry that it was written for."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import yaml

from casemate_server.definition.validation import Place
from casemate_server.formats.yaml_text import masked


class Comment(NamedTuple):
    text: str
    # The entry that starts on its line or, if it has a line to itself, the next one.
    place: Place
    ends_line: bool


def _entries(text: str) -> Iterator[tuple[Place, int]]:
    """Each key and list item with its line, in the order of the text."""

    def inside(node: yaml.Node, place: Place, line: int) -> Iterator[tuple[Place, int]]:
        if isinstance(node, yaml.ScalarNode) or node in visited:
            return
        visited.add(node)
        for position, child in enumerate(node.value):
            first, value = child if isinstance(node, yaml.MappingNode) else (child, child)
            own = (*place, first.value if isinstance(node, yaml.MappingNode) else position)
            # An alias has the position of its anchor.
            line = max(line, first.start_mark.line)
            yield own, line
            yield from inside(value, own, line)

    visited: set[yaml.Node] = set()
    for root in yaml.compose_all(text, yaml.CSafeLoader):
        yield from inside(root, (), 0)


def _hashes(text: str) -> Iterator[tuple[int, int]]:
    """The line and column of each `#` that is outside every scalar, and so starts a comment."""
    # By line, the first column that lies after its scalars.
    free: dict[int, float] = {}
    for token in yaml.scan(text, yaml.CSafeLoader):
        if isinstance(token, yaml.ScalarToken):
            start, end = token.start_mark, token.end_mark
            assert start and end
            free |= dict.fromkeys(range(start.line, end.line), float("inf"))
            free[end.line] = end.column
    for number, line in enumerate(text.split("\n")):
        if (first := free.get(number, 0)) < len(line) and (column := line.find("#", int(first))) >= 0:
            yield number, column


def found_in(text: str) -> list[Comment]:
    if "#" not in text:
        return []
    text, comments = masked(text.replace("\r\n", "\n").replace("\r", "\n"))[0], []
    # JSON allows a few things that YAML does not, and has no comments.
    with suppress(yaml.YAMLError):
        lines, entries = text.split("\n"), sorted(_entries(text), key=lambda entry: entry[1])
        for number, column in _hashes(text):
            ends_line = bool(lines[number][:column].strip())
            position = bisect_left(entries, number, key=lambda entry: entry[1])
            if ends_line and (position == len(entries) or entries[position][1] > number):
                position = max(position - 1, 0)
            place = entries[position][0] if position < len(entries) else ()
            comments.append(Comment(lines[number][column:].rstrip(), place, ends_line))
    return comments


def inserted(comments: Sequence[Comment], text: str) -> str:
    """For text in which no scalar spans lines. The comments of an entry that has gone go to its parent."""
    if not comments:
        return text
    lines = text.split("\n")
    line_of = dict(_entries(text)) | {(): len(lines) - 1}
    by_line: dict[int, list[Comment]] = defaultdict(list)
    for comment in comments:
        place = comment.place
        while place not in line_of:
            place = place[:-1]
        by_line[line_of[place]].append(comment)
    for number, own in by_line.items():
        line = lines[number]
        if line and own[-1].ends_line:
            line += f"  {own.pop().text}"
        indent = line[: len(line) - len(line.lstrip())]
        lines[number] = "".join(f"{indent}{comment.text}\n" for comment in own) + line
    return "\n".join(lines)
