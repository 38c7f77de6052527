"""Text as it is meant, without the differences that nobody can see in a table or an editor."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from casemate_server.names import quoted

# Marks of direction and order, soft hyphens, zero-width spaces and padding. Joiners stay: they spell words.
_INVISIBLE = dict.fromkeys(map(ord, "\0\x1a\xad\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufeff"))


def tidy(text: str) -> str:
    """With composed accents (NFC), no invisible marks, no outer spaces, and one plain space between words."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def loosely(name: str) -> str:
    """Equal for names that are probably one, but may be meant as two: Rush, rush, "rush." and Ｒush."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".,;")


def lookalikes(texts: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs that differ, but only in what `tidy` removes."""
    firsts: dict[str, str] = {}
    return [
        (first, text)
        for text in dict.fromkeys(texts)
        if (first := firsts.setdefault(tidy(text), text)) != text
    ]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(each)


class Spelling:
    """Spells each text as a document of `known` values does, and tidies any that it lacks."""

    def __init__(self, known: Any = None) -> None:
        self._spelt = {text: text for text in _texts(known)}
        self._known = {tidy(text): text for text in sorted(self._spelt)}

    def applied(self, value: Any) -> Any:
        """A JSON value with all its keys and texts spelt so."""
        if isinstance(value, str):
            if value not in self._spelt:
                self._spelt[value] = self._known.get(tidied := tidy(value), tidied or value)
            return self._spelt[value]
        if isinstance(value, list):
            return list(map(self.applied, value))
        if not isinstance(value, dict):
            return value
        spelt = {self.applied(key): self.applied(each) for key, each in value.items()}
        if len(spelt) < len(value):
            raise ValueError(f"{quoted(lookalikes(value)[0][0])} is given twice")
        return spelt

    def changes(self) -> list[tuple[str, str]]:
        """Each text that was spelt otherwise, and how."""
        return [(given, spelt) for given, spelt in self._spelt.items() if given != spelt]
