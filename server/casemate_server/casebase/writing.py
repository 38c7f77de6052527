"""Writes a case base file, with each feature, step and case on a line of its own."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from casemate.errors import AlreadyExists

# Text that every YAML reader takes as it stands, without quotes.
_BARE = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)$)[A-Za-z_$][A-Za-z0-9_$.-]*")
# A longer section is not for reading, and is written as JSON.
_READABLE_ENTRIES = 10_000


def write(path: Path, document: Mapping[str, Any], replace: bool = False) -> None:
    """JSON if the name ends in .json, else YAML. A file with other content stays, unless `replace`."""
    content = text(document, as_json=path.suffix.lower() == ".json").encode()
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


def _flow(value: Any) -> str:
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


def text(document: Mapping[str, Any], as_json: bool = False) -> str:
    sections = []
    for key, value in document.items():
        heading = _inline(key) if as_json else key
        if not value or not isinstance(value, dict | list):
            sections.append(f"{heading}: {_inline(value) if as_json else _flow(value)}")
            continue
        line = _inline if as_json or len(value) > _READABLE_ENTRIES else _flow
        if isinstance(value, list):
            brackets, lines = "[]", [("" if as_json else "- ") + line(entry) for entry in value]
        elif key == "plans" and line is _flow:
            brackets, lines = "{}", [_plan(name, plan) for name, plan in value.items()]
        else:
            brackets, lines = "{}", [f"{line(name)}: {line(entry)}" for name, entry in value.items()]
        if as_json:
            sections.append(f"{heading}: {brackets[0]}\n  " + ",\n  ".join(lines) + f"\n{brackets[1]}")
        else:
            sections.append(f"{heading}:\n  " + "\n  ".join(lines))
    return "{\n" + ",\n".join(sections) + "\n}\n" if as_json else "\n".join(sections) + "\n"
