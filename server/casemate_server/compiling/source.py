"""From a description to the text of its source file."""

from pathlib import Path

from casemate_server.compiling.description import Description
from casemate_server.compiling.lowering import in_comment, lower, word
from casemate_server.compiling.syntaxes import SYNTAXES

_ORIGIN = "`casemate compile` wrote this opponent, and will write over any edit."


def source(opponent: Description, language: str, name: str = "") -> str:
    """`name` is for the namespace, in place of the case base's."""
    header = [_ORIGIN, f"It plays the case base {in_comment(opponent.name)}, with no server."]
    return SYNTAXES[language]().file(lower(opponent), word(name or opponent.name), header)


def is_compiled(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _ORIGIN.encode() in file.read(200)
