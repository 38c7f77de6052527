"""Reads the YAML and JSON files that users write."""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import yaml

from casemate.errors import InvalidArgument, NotFound, ResourceExhausted
from casemate_server import heap, limits, progress
from casemate_server.definition.case_list import CaseList
from casemate_server.definition.definition import Definition, define
from casemate_server.definition.validation import Fault
from casemate_server.formats import encodings, json_text, yaml_text
from casemate_server.names import unknown

T = TypeVar("T")

# Finding a fault's line takes a second, slower parse.
_LINES_UP_TO = 4 << 20
# Where YAML needs a plain one: in an indent, or after a key, a dash or a comma.
_NO_BREAK_SPACE = re.compile(r"(^ *|[-:,])\xa0")
_JSON_OBJECT = re.compile(r'\s*\{\s*"')


def load(source: str | os.PathLike[str] | Mapping[str, Any]) -> Definition:
    """A checked case base, from a file or from the same content as a dict."""
    if isinstance(source, Mapping):
        return define(dict(source))
    path = Path(source)
    return read(path, lambda document: define(document, name=path.stem), CaseList.of)


def bundled(name: str) -> Path:
    """The file of a case base that ships with Casemate."""
    package = Path(__file__).parents[1]
    # A wheel holds the folder inside the package, a checkout at its top.
    folder = package / "casebases" if (package / "casebases").is_dir() else package.parents[1] / "casebases"
    path = folder / f"{name}.yaml"
    if not path.is_file():
        raise NotFound(unknown("bundled case base", name, (each.stem for each in folder.glob("*.yaml"))))
    return path


def read(path: Path, check: Callable[[Any], T], collect: json_text.Collect = list) -> T:
    """Parses a file and checks its content. A fault gains the file's name and the line.

    `collect` is given the file's `cases` one by one, and what it returns stands for them.
    """
    with progress.step(f"Reading {path.name}"):
        return parse(path, read_text(path), check, collect)


@heap.uncollected()
def parse(path: Path, text: str, check: Callable[[Any], T], collect: json_text.Collect = list) -> T:
    """As `read`, for a file whose text is at hand."""
    try:
        with progress.step("Parsing", len(text)) as advance:
            document = _parse(path, text, collect, advance)
        return check(document)
    except Fault as fault:
        line = yaml_text.line_of(text, fault.place) if fault.place and len(text) <= _LINES_UP_TO else None
        raise InvalidArgument(f"{path}{f':{line}' if line else ''}: {fault}") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text. `encoding` is the command's --encoding, or None if it has no such option."""
    try:
        with path.open("rb") as file:
            return text_of(path, file, encoding)
    except OSError as error:
        raise InvalidArgument(f"{path}: {error.strerror}") from None


def text_of(path: Path, file: IO[bytes], encoding: str | None = None) -> str:
    """As `read_text`, for a file that is open."""
    if os.fstat(file.fileno()).st_size > limits.FILE_BYTES:
        raise ResourceExhausted(f"{path}: larger than the limit of {limits.FILE_BYTES >> 30} GiB")
    try:
        return encodings.decode(file.read(), encoding or "")
    except encodings.UnknownEncoding as error:
        option = "" if encoding is None else f", or give --encoding {error.likely or 'NAME'}"
        raise InvalidArgument(f"{path}: {error}; save it as UTF-8{option}") from None


def _plainer(cause: str, lines: list[str], column: int) -> str:
    """The parser's message, or what people often paste in. `lines` end with that of the fault."""
    if "\t" in lines[-1][: column + 1]:
        return "YAML is indented with spaces, and this line has a tab"
    for number, line in enumerate(lines, 1):
        if line.startswith("```"):
            return f"line {number} is a Markdown code fence; delete it"
        if _NO_BREAK_SPACE.search(line):
            return f"{cause}; line {number} has a no-break space, which YAML takes for text"
    return cause


def _parse(path: Path, text: str, collect: json_text.Collect, advance: Callable[[float], None]) -> Any:
    try:
        if path.suffix.lower() == ".json":
            return json_text.parse_document(text, collect, advance)
        if _JSON_OBJECT.match(text):
            # A large file is written as JSON under any name. Once edited, it may be YAML only.
            with suppress(ValueError):
                return json_text.parse_document(text, collect, advance)
        return yaml_text.parse(text, collect, advance)
    except Fault:
        raise
    except json.JSONDecodeError as error:
        raise InvalidArgument(f"{path}:{error.lineno}:{error.colno}: {json_text.cause(error)}") from None
    except yaml.MarkedYAMLError as error:
        mark, opened = error.problem_mark, error.context_mark
        assert mark is not None
        cause = f"{error.problem} ({error.context} from line {opened.line + 1})" if opened else error.problem
        cause = _plainer(str(cause), [*text.split("\n", mark.line + 1), ""][: mark.line + 1], mark.column)
        raise InvalidArgument(f"{path}:{mark.line + 1}:{mark.column + 1}: {cause}") from None
    except RecursionError:
        raise InvalidArgument(f"{path}: nested more than {limits.NESTING} deep") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InvalidArgument(f"{path}: {str(error).splitlines()[0]}") from None
