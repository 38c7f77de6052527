"""JSON as plain values. A key that is given twice is refused, where the standard parser keeps the last."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from casemate_server.names import quoted

# Takes the items of a document's `cases` as they are read, and gives what is to stand for the list.
Collect = Callable[[Iterator[Any]], Any]

_MARK = re.compile(r"[ \t\n\r]*([,:\[\]{}]?)[ \t\n\r]*").match


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{quoted(key)} is given twice")
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def parse(text: str, **options: Any) -> Any:
    """Raises ValueError. The options are those of `json.loads`."""
    return (
        json.loads(text, object_pairs_hook=_without_repeats, **options) if options else _DECODER.decode(text)
    )


def cause(error: json.JSONDecodeError) -> str:
    """The parser's message, or a plainer one for what people often type."""
    before, here = error.doc[max(0, error.pos - 200) : error.pos].rstrip()[-1:], error.doc[error.pos :][:1]
    if here and here in "/#":
        return "JSON has no comments"
    if before == "," and here and here in "]}":
        return f"JSON allows no comma before {here}"
    return error.msg.removesuffix(" at") + f", but found {here!a}" * (
        not here.isascii() or here in ("'", "`")
    )


def parse_document(text: str, collect: Collect, advance: Callable[[float], None]) -> Any:
    """As `parse`, but its cases are never all in memory. `advance` is told how much of the text is read."""
    walk = _Walk(text)
    if not walk.opens("{"):
        return parse(text)
    pairs = []
    for _ in walk.members("}"):
        if not text.startswith('"', walk.position):
            raise walk.fault("Expecting property name enclosed in double quotes")
        key = walk.value()
        if not walk.opens(":"):
            raise walk.fault("Expecting ':' delimiter")
        pairs.append(
            (key, collect(walk.items(advance)) if key == "cases" and walk.opens("[") else walk.value())
        )
    if walk.position < len(text):
        raise walk.fault("Extra data")
    return _without_repeats(pairs)


class _Walk:
    """Steps over the punctuation of the outer levels, and leaves each value to the standard parser."""

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0

    def opens(self, mark: str) -> bool:
        """Steps over this mark, if it is next."""
        found = _MARK(self.text, self.position)
        assert found
        self.position = found.end() if found[1] == mark else found.start(1)
        return found[1] == mark

    def value(self) -> Any:
        value, self.position = _DECODER.raw_decode(self.text, self.position)
        return value

    def members(self, closing: str) -> Iterator[None]:
        """Yields before each member of a list or a mapping."""
        if self.opens(closing):
            return
        yield
        while self.opens(","):
            yield
        if not self.opens(closing):
            raise self.fault("Expecting ',' delimiter")

    def items(self, advance: Callable[[float], None]) -> Iterator[Any]:
        for _ in self.members("]"):
            yield self.value()
            advance(self.position)

    def fault(self, cause: str) -> json.JSONDecodeError:
        return json.JSONDecodeError(cause, self.text, self.position)
