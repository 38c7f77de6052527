"""Writes a case base file, with each feature, plan and case on a line of its own."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from casemate.errors import AlreadyExists


def write(path: Path, document: Mapping[str, Any], replace: bool = False) -> None:
    """JSON if the name ends in .json, else YAML. A file with other content stays, unless `replace`."""
    content = _text(document, as_json=path.suffix.lower() == ".json").encode()
    if not replace and path.exists() and path.read_bytes() != content:
        refuse_existing(path)
    with replacing(path) as file:
        file.write(content)


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise AlreadyExists(
            f"{path} exists already, and was left as it is; name another file, or give --force"
        )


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
    # JSON is YAML too, and far quicker to write.
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def _text(document: Mapping[str, Any], as_json: bool) -> str:
    sections = []
    for key, value in document.items():
        heading = _inline(key) if as_json else key
        if not value or not isinstance(value, dict | list):
            sections.append(f"{heading}: {_inline(value)}")
            continue
        if isinstance(value, dict):
            brackets, lines = "{}", [f"{_inline(name)}: {_inline(entry)}" for name, entry in value.items()]
        else:
            brackets, lines = "[]", [("" if as_json else "- ") + _inline(entry) for entry in value]
        if as_json:
            sections.append(f"{heading}: {brackets[0]}\n  " + ",\n  ".join(lines) + f"\n{brackets[1]}")
        else:
            sections.append(f"{heading}:\n  " + "\n  ".join(lines))
    return "{\n" + ",\n".join(sections) + "\n}\n" if as_json else "\n".join(sections) + "\n"
