"""Writes a case base file, with each feature, step and case on a line of its own."""

import filecmp
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
import yaml

from casemate.errors import AlreadyExists, InvalidArgument
from casemate_server import progress
from casemate_server.formats.comments import Comment, inserted
from casemate_server.formats.yaml_text import UNREADABLE

# A file with more than this besides its plans is written as JSON. That is YAML too, and far quicker.
_READABLE_BYTES = 1 << 20
# Entries for one call of the encoder, during which no other thread runs.
_AT_ONCE = 250
# Values that lie deeper in a document are encoded whole.
_DEPTH_IN_PIECES = 6
_UNREADABLE = re.compile(UNREADABLE)
_encode = msgspec.json.Encoder(enc_hook=lambda array: array.tolist()).encode


@dataclass
class InPieces:
    """A long mapping in an experience, as short ones that are made while it is written."""

    pieces: Iterable[dict[str, Any]]


def write(
    path: Path,
    document: Mapping[str, Any],
    replace: bool = False,
    comments: Sequence[Comment] = (),
    always_yaml: bool = False,
) -> None:
    """JSON if the name ends in .json, else as `dump` has it. Other content stays, unless `replace`."""
    with replacing(path) as file:
        dump(file, document, path.suffix.lower() == ".json", comments, always_yaml)
        file.flush()
        if not replace and path.exists() and not filecmp.cmp(path, file.name, shallow=False):
            refuse_existing(path)


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise AlreadyExists(
            f"{path} exists already, and was left as it is; name another file, or give --force"
        )


def refuse_input(path: Path, inputs: Iterable[Path], what: str) -> None:
    """No option lets a command write over what it reads."""
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InvalidArgument(f"{path} is {what}; name another file")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A reader never sees half the file, and a failure or a full disk leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def dump(
    file: IO[bytes],
    document: Mapping[str, Any],
    as_json: bool = False,
    comments: Sequence[Comment] = (),
    always_yaml: bool = False,
) -> None:
    """YAML with the `comments`, but a large file is JSON without them, unless `always_yaml`.

    A list may be an array or any iterable, which is never all in memory, and a value may be `Raw`.
    """
    pieces, head = _json(dict(document)), bytearray()
    if not as_json:
        most = math.inf if always_yaml else _READABLE_BYTES + len(_encode(document.get("plans")))
        while len(head) <= most and (piece := next(pieces, None)) is not None:
            head += piece
        if len(head) <= most:
            file.write(inserted(comments, _yaml(msgspec.json.decode(head))).encode())
            return
    file.writelines(map(_escaped, chain([bytes(head)], pieces, [b"\n"])))


def _escaped(piece: bytes) -> bytes:
    """So that every YAML reader takes the JSON as it is meant."""
    if piece.isascii() and b"\x7f" not in piece:
        return piece
    return _UNREADABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", piece.decode()).encode()


def _json(value: Any, depth: int = 0) -> Iterator[bytes]:
    """In short pieces, with a line for each section and for each of its entries."""
    if isinstance(value, InPieces | dict):
        opening, closing = b"{", b"}"
    elif isinstance(value, Iterable) and not isinstance(value, str):
        opening, closing = b"[", b"]"
    else:
        yield _encode(value)
        return
    new_line = b"\n" + b"  " * depth if depth < 2 else b""
    yield opening
    for position, member in enumerate(_members(value, depth + 1, b"," + new_line)):
        yield b"," * bool(position) + new_line
        yield from member
    yield new_line[:1] + closing


def _members(value: Any, depth: int, separator: bytes) -> Iterator[Iterable[bytes]]:
    """The entries of a short list or mapping one by one, since each may be long. Of a long one, in runs."""
    if isinstance(value, InPieces):
        yield from ([_encode(piece)[1:-1]] for piece in value.pieces if piece)
        return
    keyed = isinstance(value, dict)
    entries = iter(value.items() if keyed else value.tolist() if isinstance(value, np.ndarray) else value)
    first = list(islice(entries, _AT_ONCE))
    if len(first) < _AT_ONCE and depth < _DEPTH_IN_PIECES:
        for entry in first:
            yield (
                chain([_encode(str(entry[0])), b": "], _json(entry[1], depth))
                if keyed
                else _json(entry, depth)
            )
        return
    with progress.step("Writing", len(value) if isinstance(value, Sized) else None) as advance:
        for number, run in enumerate(progress.batches(chain(first, entries), _AT_ONCE)):
            advance(number * _AT_ONCE)
            if separator == b",":
                yield [_encode(dict(run) if keyed else run)[1:-1]]
            else:
                yield [
                    separator.join(_encode(dict([each]))[1:-1] if keyed else _encode(each) for each in run)
                ]


class _Dumper(yaml.CSafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Quotes keep text such as 1e3 from YAML 1.2's numbers, and escapes keep what is not printable.
        plain = data.isprintable() and data[:1] not in "+-.0123456789"
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if plain else '"')

    def serialize(self, node: yaml.Node) -> None:
        """Opens out the sections, and the plans that have steps. All else stays on one line."""
        blocks = [node]
        for name, section in node.value:
            blocks.append(section)
            for _, plan in section.value if name.value == "plans" else ():
                blocks += [
                    each for key, steps in plan.value if key.value == "steps" for each in (plan, steps)
                ]
        for block in blocks:
            if isinstance(block, yaml.CollectionNode):
                block.flow_style = False
        super().serialize(node)


_Dumper.add_representer(str, _Dumper.represent_str)


def _yaml(document: dict[str, Any]) -> str:
    return yaml.dump(
        document, None, _Dumper, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 30
    )
