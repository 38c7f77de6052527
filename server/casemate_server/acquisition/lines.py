"""The trace format: JSON Lines, with one moment of a match on each line."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NotRequired

from pydantic import JsonValue, TypeAdapter, with_config
from typing_extensions import TypedDict

from casemate.errors import InvalidArgument
from casemate_server.definition.validation import STRICT, Fault, Name, check_encodes, validate
from casemate_server.formats import files, json_text
from casemate_server.formats.spelling import Spelling
from casemate_server.names import quoted


@with_config(STRICT)
class Annotation(TypedDict):
    goal: Name
    args: NotRequired[dict[str, JsonValue] | None]


@with_config(STRICT)
class Action(TypedDict):
    action: Name
    args: NotRequired[dict[str, JsonValue] | None]
    bind: NotRequired[dict[str, JsonValue] | None]
    goals: NotRequired[list[Annotation] | None]


@with_config(STRICT)
class Line(TypedDict):
    time: float
    match: NotRequired[Name | None]
    situation: NotRequired[dict[str, Any] | None]
    actions: NotRequired[list[Action] | None]
    goals: NotRequired[list[Annotation] | None]
    result: NotRequired[float | None]


@dataclass(frozen=True)
class Trace:
    """Recorded play. Its text is fetched when its turn comes, so that only one is in memory."""

    name: str
    text: Callable[[], str]

    @classmethod
    def file(cls, path: Path, encoding: str = "") -> "Trace":
        return cls(str(path), partial(files.read_text, path, encoding))

    def lines(self, spelling: Spelling) -> Iterator[tuple[int, float, Line]]:
        """Each line that is not blank, after its number and the share of the text read so far."""
        text = self.text()
        read = 0
        for number, written in enumerate(io.StringIO(text, newline=None), 1):
            read += len(written)
            # Files that were joined end to end have byte order marks in the middle.
            if content := written.removeprefix("\ufeff").strip():
                with self.at(number):
                    line = _parse(content, spelling)
                yield number, read / len(text), line

    @contextmanager
    def at(self, number: int) -> Iterator[None]:
        """Gives a file and a line to the faults raised inside."""
        try:
            yield
        except (InvalidArgument, ValueError) as error:
            raise InvalidArgument(f"{self.name}:{number}: {error}") from None


@cache
def _adapter() -> TypeAdapter[Line]:
    return TypeAdapter(Line)


def _parse(content: str, spelling: Spelling) -> Line:
    try:
        line = spelling.applied(json_text.parse(content))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    except json.JSONDecodeError as error:
        cause = f"{json_text.cause(error)} at column {error.colno}"
        raise ValueError(f"{cause}; each line must be one whole JSON object") from None
    if not isinstance(line, dict):
        raise Fault((), f"a line is a JSON object with `time`, but found {quoted(line)}")
    check_encodes(line)
    if isinstance(actions := line.get("actions"), list):
        line["actions"] = actions = [{"action": each} if isinstance(each, str) else each for each in actions]
    for holder in (line, *(actions if isinstance(actions, list) else ())):
        if isinstance(holder, dict) and (goals := holder.get("goals")):
            listed = goals if isinstance(goals, list) else [goals]
            holder["goals"] = [{"goal": each} if isinstance(each, str) else each for each in listed]
    return validate(_adapter(), line)
