"""What a column's cells mean: numbers in either decimal style, truths, or symbols."""

import math
import re
from collections.abc import Collection, Iterable

import numpy as np

from casemate_server import progress
from casemate_server.casebase.features import Floats
from casemate_server.names import FORMULA_STARTS, quoted
from casemate_server.retrieval.measures import whole
from casemate_server.tables import results
from casemate_server.tables.sheets import Cell, RowFault, Sheet

_NOTHING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
# What a spreadsheet shows for a formula that failed.
_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!)|#{3,}|Err:\d{3}")
# As an input method for Chinese or Japanese types them.
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％", "0123456789.,-+%")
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
# Lines that each hold a number as programs write it, or nothing.
_PLAIN = re.compile(r"(?:(?:-?+(?:[1-9]\d{0,99}+|0)(?:\.\d++)?+(?:[eE][-+]?\d\d?+)?+|nan)\n)*+", re.ASCII)
# A point that cannot be one between thousands.
_DECIMAL_POINT = re.compile(r"\.(?!\d{3}(?!\d))|^-?(?:0|\d{4,})\.", re.MULTILINE)
_BLANKS = {spelling: "nan" for word in _NOTHING for spelling in (word, word.upper(), word.title(), "NaN")}


def _number(cell: Cell, decimal: str) -> float | None:
    if not isinstance(cell, str):
        return cell
    found = _STYLES[decimal].fullmatch(cell.translate(_FULL_WIDTH))
    if found is None:
        return None
    negative, sign, inner, digits, group, part, power, percent = found.groups("")
    value = float(f"{digits.replace(group, '')}.{part}0e{int(power[1:6] or 0) - 2 * bool(percent)}")
    if not math.isfinite(value):
        return None
    return whole(-value if negative or inner or sign in ("-", "−") else value)


def _plain(cells: list[Cell], decimal: str) -> tuple[Floats, str] | None:
    """The quick way, for a column that leaves no doubt: its numbers, and its decimal mark if it has one."""
    lines = "\n".join(map(str, map(_BLANKS.get, cells, cells))) + "\n"  # type: ignore[arg-type]
    marks = "".join(mark for mark in _STYLES if mark in lines)
    lines = lines.replace(",", ".")
    if len(marks) > 1 or not _PLAIN.fullmatch(lines) or lines.count("\n") > len(cells):
        return None
    if marks and (marks != decimal if decimal else not _DECIMAL_POINT.search(lines)):
        return None
    # A workbook's own numbers say nothing of how its text is written.
    return np.array(lines.split(), float) + 0.0, marks * (set(map(type, cells)) == {str})


def text(cell: Cell) -> str:
    written = str(cell)
    return written[1:] if written[:1] == "'" and written[1:].startswith(FORMULA_STARTS) else written


def is_blank(cell: Cell) -> bool:
    return str(cell).lower() in _NOTHING


def refuse_errors(sheet: Sheet, name: str, distinct: Iterable[Cell]) -> None:
    for cell in distinct:
        if isinstance(cell, str) and _ERROR.fullmatch(cell):
            line = sheet.lines[sheet.cells(name).index(cell)]
            raise RowFault(
                line, f"{name} holds the spreadsheet's error {cell}; correct it, or empty the cell"
            )


class Reader:
    """Reads a sheet's columns. One decimal mark holds for all, so a clear column settles an unclear one."""

    def __init__(self, sheet: Sheet, names: Collection[str], decimal: str = "") -> None:
        self._sheet = sheet
        self._plain: dict[str, Floats] = {}
        # For the other columns, by decimal mark, what each distinct cell is as a number.
        self._readings: dict[str, dict[str, dict[Cell, float | None]]] = {}
        with progress.step("Reading the columns", len(names)) as advance:
            clear = set()
            for position, name in enumerate(names):
                advance(position)
                clear.add(self._read(name, decimal))
        clear.discard("")
        self._decimal = decimal or (clear.pop() if len(clear) == 1 else "")

    def _read(self, name: str, decimal: str) -> str:
        """The decimal mark, if this column shows it."""
        cells = self._sheet.cells(name)
        if plain := _plain(cells, decimal):
            self._plain[name], mark = plain
            return mark
        distinct = [cell for cell in dict.fromkeys(cells) if not is_blank(cell)]
        refuse_errors(self._sheet, name, distinct)
        self._readings[name] = readings = {
            mark: {cell: _number(cell, mark) for cell in distinct} for mark in decimal or _STYLES
        }
        complete = [mark for mark, numbers in readings.items() if None not in numbers.values()]
        return complete[0] if len(complete) == 1 else ""

    def truths(self, name: str) -> list[bool | None] | None:
        """None if the column holds anything else."""
        cells = [] if name in self._plain else self._sheet.cells(name)
        words = {cell: str(cell).lower() for cell in set(cells)}
        if not any(word in _TRUTHS for word in words.values()):
            return None
        if not all(word in _TRUTHS or word in _NOTHING for word in words.values()):
            return None
        return [_TRUTHS.get(words[cell]) for cell in cells]

    def rewards(self, name: str) -> Floats | None:
        """As `numbers`, where words such as win and loss count too."""
        readings = self._readings.get(name, {}).values()
        for cell in next(iter(readings), ()):
            if all(numbers[cell] is None for numbers in readings):
                if (word := str(cell).casefold()) not in results.WORDS:
                    advice = f"correct it, or give --symbol or --ignore {quoted(name)}"
                    cause = f"{name} holds numbers or win, loss and draw, but here {quoted(cell)}; {advice}"
                    raise RowFault(self._line(name, cell), cause)
                for numbers in readings:
                    numbers[cell] = results.WORDS[word]
        return self.numbers(name, required=True)

    def numbers(self, name: str, required: bool = False) -> Floats | None:
        """With NaN for an empty cell. None if the column holds symbols."""
        if name in self._plain:
            return self._plain[name]
        cells, readings = self._sheet.cells(name), self._readings[name]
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
        return np.array([numbers.get(cell) for cell in cells], float)

    def _line(self, name: str, cell: Cell) -> int:
        return self._sheet.lines[self._sheet.cells(name).index(cell)]
