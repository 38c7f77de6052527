"""What each language must supply, besides `min`, `max`, `abs`, `len`, `float` and `int`, which truncates."""

from collections.abc import Mapping
from math import sqrt

__all__ = ["Index", "Text", "character", "divide", "find", "length", "sqrt"]

Text = str
Index = Mapping[str, int]


def divide(dividend: int, divisor: int) -> int:
    """Rounds towards zero."""
    return int(dividend / divisor)


def find(index: Index, text: str) -> int:
    return index.get(text, -1)


def length(text: str) -> int:
    """Languages agree on this, and on `character`, only for ASCII."""
    return len(text)


def character(text: str, position: int) -> int:
    return ord(text[position])
