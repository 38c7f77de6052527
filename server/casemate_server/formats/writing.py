"""Writes a case base file, with each feature, step and case on a line of its own."""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec

from casemate.errors import AlreadyExists, InvalidArgument
from casemate_server import progress

# Text that every YAML reader takes as it stands, without quotes.
_BARE = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z_$][A-Za-z0-9_$.-]*")
# A longer section is not for reading, and is written as JSON, which is far quicker both ways.
_READABLE_BYTES = 256 << 10
_END: Any = object()
_encode = msgspec.json.Encoder().encode


@dataclass
class InPieces:
    """A long mapping in an experience, as short ones that are made while it is written."""

    pieces: Iterable[dict[str, Any]]


def write(path: Path, document: Mapping[str, Any], replace: bool = False) -> None:
    """JSON if the name ends in .json, else YAML. A file with other content stays, unless `replace`."""
    with replacing(path) as file:
        dump(file, document, as_json=path.suffix.lower() == ".json")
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


def _inline(value: Any) -> str:
    # JSON is YAML too.
    return msgspec.json.format(_encode(value), indent=0).decode()


def _flow(value: Any) -> str:
    if isinstance(value, msgspec.Raw):
        return _flow(msgspec.json.decode(value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return value if isinstance(value, str) and _BARE.fullmatch(value) else _inline(value)


def _plan(name: str, plan: Any) -> str:
    if not plan.get("steps"):
        return f"{_flow(name)}: {_flow(plan)}"
    lines = [f"{key}: {_flow(value)}" for key, value in plan.items() if key != "steps"]
    lines += ["steps:", *(f"  - {_flow(step)}" for step in plan["steps"])]
    return "\n    ".join([f"{_flow(name)}:", *lines])


def _lines(key: str, value: Iterable[Any], as_json: bool) -> Iterator[str]:
    """One for each entry of a section."""
    entries = iter(value.items() if isinstance(value, dict) else value)
    first, size = [], 0
    while not as_json and size <= _READABLE_BYTES and (entry := next(entries, _END)) is not _END:
        first.append(entry)
        # A plan's steps are for reading, however many there are.
        size += 25 if key == "plans" else len(_encode(entry))
    line = _inline if as_json or size > _READABLE_BYTES else _flow
    entries = chain(first, entries)
    if not isinstance(value, dict):
        return ("- " * (not as_json) + line(entry) for entry in entries)
    if key == "plans" and line is _flow:
        return (_plan(name, plan) for name, plan in entries)
    return (f"{line(name)}: {line(entry)}" for name, entry in entries)


def _compact(value: Any, depth: int = 4) -> Iterator[str]:
    """JSON on one line, for what only programs read. It comes in pieces, so that other threads get turns."""
    members: Iterable[Iterable[str]]
    if isinstance(value, dict) and depth and len(value) < 10:
        members = (chain([f"{_inline(key)}:"], _compact(each, depth - 1)) for key, each in value.items())
    elif isinstance(value, InPieces | list):
        pieces = progress.batches(value, 250) if isinstance(value, list) else value.pieces
        members = ([_encode(each)[1:-1].decode()] for each in pieces)
    else:
        yield _encode(value).decode()
        return
    opening, closing = "[]" if isinstance(value, list) else "{}"
    yield opening
    for position, member in enumerate(members):
        yield from chain([","] * bool(position), member)
    yield closing


def _section(key: str, value: Any, as_json: bool) -> Iterator[str]:
    yield f"{_inline(key) if as_json else key}:"
    if isinstance(value, str) or not isinstance(value, Iterable):
        yield f" {_inline(value) if as_json else _flow(value)}"
        return
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    first, between = (f" {opening}\n  ", ",\n  ") if as_json else ("\n  ", "\n  ")
    count = 0
    if key == "experience":
        for count, entry in enumerate(value, 1):
            yield between if count > 1 else first
            yield from chain(["- "] * (not as_json), _compact(entry))
    else:
        with progress.step(f"Writing the {key}", len(value) if isinstance(value, Sized) else None) as advance:
            for lines in progress.batches(_lines(key, value, as_json), 250):
                yield (between if count else first) + between.join(lines)
                advance(count := count + len(lines))
    yield f"\n{closing}" * as_json if count else f" {opening}{closing}"


def dump(file: IO[bytes], document: Mapping[str, Any], as_json: bool = False) -> None:
    """A list may be any iterable, so that a long one is never all in memory, and a value may be `Raw`."""
    file.write(b"{\n" * as_json)
    for position, (key, value) in enumerate(document.items()):
        file.write((b",\n" if as_json else b"\n") * bool(position))
        file.writelines(piece.encode() for piece in _section(key, value, as_json))
    file.write(b"\n}\n" if as_json else b"\n")
