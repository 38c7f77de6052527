"""What a column's cells mean: numbers in either decimal style, truths, or symbols."""

import math
import re
from collections.abc import Iterable

from casemate_server.names import FORMULA_STARTS, quoted
from casemate_server.retrieval.measures import whole
from casemate_server.tables.sheets import Cell, RowFault, Sheet

_NOTHING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
# With at least this share of numbers, any other cell is more likely a slip than a symbol.
_MOSTLY = 0.8


def _style(point: str, group: str) -> re.Pattern[str]:
    digits = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?P<group>[{group} '’])\d{{3}}(?:(?P=group)\d{{3}})*"
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+−])?(?:[$€£¥] ?)?(?P<inner>-)?(?=[{point}]?\d)(?P<whole>{digits})?"
        rf"(?:[{point}](?P<part>\d*))?(?P<power>[eE][-+]?\d+)?(?: ?[$€£¥]| ?(?P<percent>%))?(?(open)\))",
        re.ASCII,
    )


_STYLES = {".": _style(".", ","), ",": _style(",", ".")}


def _number(cell: Cell, decimal: str) -> float | None:
    if not isinstance(cell, str):
        return cell
    found = _STYLES[decimal].fullmatch(cell)
    if found is None:
        return None
    negative, sign, inner, digits, group, part, power, percent = found.groups("")
    value = float(f"{digits.replace(group, '')}.{part}0e{int(power[1:6] or 0) - 2 * bool(percent)}")
    if not math.isfinite(value):
        return None
    return whole(-value if negative or inner or sign in ("-", "−") else value)


def text(cell: Cell) -> str:
    written = str(cell)
    return written[1:] if written[:1] == "'" and written[1:].startswith(FORMULA_STARTS) else written


class Reader:
    """Reads a sheet's columns. One decimal mark holds for all, so a clear column settles an unclear one."""

    def __init__(self, sheet: Sheet, names: Iterable[str], decimal: str = "") -> None:
        self._sheet = sheet
        # By column and decimal mark, what each distinct cell is as a number.
        self._readings: dict[str, dict[str, dict[Cell, float | None]]] = {}
        clear = set()
        for name in names:
            cells = [cell for cell in dict.fromkeys(sheet.columns[name]) if str(cell).lower() not in _NOTHING]
            self._readings[name] = readings = _read(cells, decimal)
            complete = [mark for mark, numbers in readings.items() if None not in numbers.values()]
            if len(complete) == 1 and len(readings) > 1:
                clear.update(complete)
        self._decimal = decimal or (clear.pop() if len(clear) == 1 else "")

    def numbers(self, name: str, required: bool = False) -> list[float | None] | None:
        """None if the column holds symbols."""
        cells, readings = self._sheet.columns[name], self._readings[name]
        unread = {
            mark: sum(numbers.get(cell, 0) is None for cell in cells) for mark, numbers in readings.items()
        }
        marks = [mark for mark in readings if unread[mark] == min(unread.values())]
        numbers = readings[self._decimal if self._decimal in marks else marks[0]]
        if unread[marks[0]]:
            filled = sum(cell in numbers for cell in cells)
            stray = next(cell for cell, number in numbers.items() if number is None)
            if not required and (unread[marks[0]] > round((1 - _MOSTLY) * filled) or str(stray).isdigit()):
                return None
            advice = "" if required else f"; correct it, or give --symbol {quoted(name)}"
            raise RowFault(self._line(name, stray), f"{name} holds numbers, but here {quoted(stray)}{advice}")
        if len(marks) > 1 and not self._decimal:
            for cell, point in readings["."].items():
                # Between commas, a point is a decimal point.
                if point != readings[","][cell] and not (self._sheet.delimiter == "," and "." in str(cell)):
                    raise RowFault(
                        self._line(name, cell),
                        f"{name} is {quoted(cell)}, which may be {point} or {readings[','][cell]};"
                        " give --decimal . or --decimal ,",
                    )
        return [numbers.get(cell) for cell in cells]

    def _line(self, name: str, cell: Cell) -> int:
        return self._sheet.lines[self._sheet.columns[name].index(cell)]


def _read(cells: list[Cell], decimal: str) -> dict[str, dict[Cell, float | None]]:
    if decimal:
        return {decimal: {cell: _number(cell, decimal) for cell in cells}}
    # Most columns are plain numbers, and the first cell that only a point explains settles them.
    point = {cell: _number(cell, ".") for cell in cells}
    if None not in point.values():
        for cell in cells:
            if _number(cell, ",") is None:
                return {".": point, ",": {cell: None}}
    return {".": point, ",": {cell: _number(cell, ",") for cell in cells}}


def truths(cells: list[Cell]) -> list[bool | None] | None:
    """None if the column holds anything else."""
    words = {cell: str(cell).lower() for cell in set(cells)}
    if not any(word in _TRUTHS for word in words.values()):
        return None
    if not all(word in _TRUTHS or word in _NOTHING for word in words.values()):
        return None
    return [_TRUTHS.get(words[cell]) for cell in cells]
