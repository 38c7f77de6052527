"""Users' names and values in messages and spreadsheets."""

import difflib
import hashlib
from collections.abc import Iterable

import msgspec

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LISTED = 8


def quoted(value: object) -> str:
    """A user's value, short enough for an error message."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Names the fault and the nearest known name, or else the first few."""
    names = sorted(known)
    folded = {each.casefold(): each for each in names}
    message = f"unknown {kind} {quoted(name)}"
    if nearest := difflib.get_close_matches(str(name)[:256].casefold(), folded, n=1):
        return f"{message}; did you mean {quoted(folded[nearest[0]])}?"
    listed = ", ".join(names[:_LISTED]) + (", ..." if len(names) > _LISTED else "")
    return f"{message}; known: {listed or 'none'}"


def key_of(episode: str, name: str) -> str:
    """A key for something that is named within an episode. No two pairs share one."""
    return f"{len(episode)}:{episode}{name}"


def digest(content: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.blake2b(msgspec.json.encode(content), digest_size=6).hexdigest()
