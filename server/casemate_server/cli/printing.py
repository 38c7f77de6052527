"""Users' values as text for a terminal or a spreadsheet."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer

from casemate_server.names import FORMULA_STARTS


def shown(value: Any) -> str:
    """Players type some symbols, so control characters must not reach the terminal."""
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)


def pairs(values: Mapping[str, Any]) -> str:
    return " ".join(shown(f"{name}={shown(value)}") for name, value in values.items())


def counted(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("ch") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def table(titles: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """One whole line a row, for grep and less. A title that starts with > aligns its column right."""
    # Rich's tables wrap, and take seconds over 10,000 rows.
    from rich.cells import cell_len

    padded = []
    for title, *cells in zip(titles, *([shown(cell) for cell in row] for row in rows), strict=True):
        align, cells = str.rjust if title.startswith(">") else str.ljust, [title.removeprefix(">"), *cells]
        widths = [cell_len(cell) for cell in cells]
        most = max(widths)
        padded.append(
            [align(cell, most + len(cell) - width) for cell, width in zip(cells, widths, strict=True)]
        )
    header, *lines = ("  ".join(row).rstrip() for row in zip(*padded, strict=True))
    return "\n".join([typer.style(header, bold=True), *lines])


def write_csv(rows: Iterable[Sequence[Any]]) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return f"'{value}" if value.startswith(FORMULA_STARTS) else value
        return json.dumps(value, ensure_ascii=False) if isinstance(value, list | bool) else value

    sys.stdout.flush()
    # UTF-8 whatever the console's code page, so that no name is mangled.
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        csv.writer(output).writerows([cell(value) for value in row] for row in rows)
