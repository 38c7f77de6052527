"""Finds the table in a CSV file or a workbook. Its header is the first row that names the plan column."""

import csv
import io
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import python_calamine

from casemate.errors import InvalidArgument
from casemate_server import progress
from casemate_server.formats import files
from casemate_server.formats.spelling import tidy
from casemate_server.names import quoted, unknown

# Text, or a number that a workbook holds as one.
Cell = str | float
Rows = Iterable[tuple[int, list[Cell]]]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
# Stands for a row whose quote is never closed. Under the wrong delimiter that is no fault.
_UNCLOSED = "\0"


@dataclass
class Sheet:
    # By name, pieces of the column as msgpack, which takes a sixth of the memory.
    columns: dict[str, list[bytes]]
    # Each row's line in the file.
    lines: Sequence[int]
    # Empty for a workbook.
    delimiter: str

    def cells(self, name: str) -> list[Cell]:
        return _unpacked(self.columns[name])


def _unpacked(pieces: list[bytes]) -> list[Cell]:
    return list(chain.from_iterable(map(msgspec.msgpack.decode, pieces)))


class RowFault(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line, self.cause = line, cause


def folded(name: str) -> str:
    return tidy(name.replace("_", " ")).casefold()


def read(path: Path, plan_column: str, sheet_name: str = "", encoding: str = "") -> Sheet:
    readings = _sheets(path, sheet_name) if path.suffix.lower() in _WORKBOOKS else _dialects(path, encoding)
    found, seen = [], set[str]()
    for label, rows in readings:
        remaining = iter(rows)
        for line, cells in islice(remaining, _ROWS_ABOVE_HEADER):
            names = [str(cell) for cell in cells]
            seen.update(filter(None, names))
            if folded(plan_column) in map(folded, names):
                found.append((sum(map(bool, names)), label, line, names, remaining))
                break
    if not found:
        whole = [name for name in seen if not any(mark in name for mark in _DELIMITERS)]
        raise InvalidArgument(
            f"{path}: {unknown('column', plan_column, whole or seen)} (--plan-column names the plans' column)"
        )
    if path.suffix.lower() in _WORKBOOKS and len(found) > 1:
        sheets = " and ".join(quoted(each[1]) for each in found)
        raise InvalidArgument(f"{path}: the sheets {sheets} each have a table; pick one with --sheet")
    _, label, line, names, remaining = max(found, key=lambda each: each[0])
    return Sheet(*_columns(line, names, remaining), "" if path.suffix.lower() in _WORKBOOKS else label)


def _dialects(path: Path, encoding: str) -> Iterable[tuple[str, Rows]]:
    # Files that were joined end to end have byte order marks in the middle, which would hide a quote.
    content = files.read_text(path, encoding).replace("\ufeff", "").replace("\xa0", " ").encode()
    return [(delimiter, _csv_rows(content, delimiter)) for delimiter in _DELIMITERS]


def _csv_rows(content: bytes, delimiter: str) -> Rows:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and any("\n" in cell and cell.count(delimiter) > 1 for cell in cells):
                # Each row that it swallowed would be lost in silence.
                yield line, [_UNCLOSED]
            # Most rows can have no more than spaces around a cell, and stripping is much quicker.
            plain = (row := "".join(cells)).isascii() and row.isprintable() and "  " not in row
            yield line, list(map(str.strip if plain else tidy, cells))
            line = reader.line_num + 1
    except csv.Error:
        yield line, [_UNCLOSED]


def _sheets(path: Path, wanted: str) -> Iterator[tuple[str, Rows]]:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as workbook:
            if wanted and wanted not in workbook.sheet_names:
                raise InvalidArgument(f"{path}: {unknown('sheet', wanted, workbook.sheet_names)}")
            for name in [wanted] if wanted else workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
                rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                # A cell that is merged down a column, as a goal often is, holds for each of its rows.
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
                yield name, enumerate(([_cell(value) for value in row] for row in rows), 1)
    except (python_calamine.CalamineError, OSError) as error:
        raise InvalidArgument(f"{path}: this workbook cannot be read: {error}") from None


def _cell(value: Any) -> Cell:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return int(value) if value == int(value) and abs(value) < 1 << 63 else value
    # An error reads as the text that the spreadsheet shows, and would write to CSV.
    return tidy(value.value if isinstance(value, python_calamine.CellError) else str(value))


def _records(names: list[str], rows: Rows, lines: "array[int]") -> Iterator[list[Cell]]:
    """The rows that hold something, each as wide as the header. Adds their lines to `lines`."""
    width = len(names)
    for line, cells in rows:
        if cells == [_UNCLOSED]:
            raise RowFault(line, "a quote is opened here and not closed")
        if cells.count("") == len(cells) or cells == names:
            continue
        if len(cells) > width and any(cell != "" for cell in cells[width:]):
            raise RowFault(
                line,
                f"{len(cells)} cells, but the header has {width}; put quotes around a cell with a separator",
            )
        lines.append(line)
        yield cells if len(cells) == width else cells[:width] + [""] * (width - len(cells))


def _columns(header_line: int, names: list[str], rows: Rows) -> tuple[dict[str, list[bytes]], Sequence[int]]:
    packed, lines = [list[bytes]() for _ in names], array("q")
    with progress.step("Reading the rows") as advance:
        for batch in progress.batches(_records(names, rows, lines)):
            for pieces, cells in zip(packed, zip(*batch, strict=True), strict=True):
                pieces.append(msgspec.msgpack.encode(cells))
            advance(len(lines))
    if not lines:
        raise RowFault(header_line, "there are no rows under this header")
    columns: dict[str, list[bytes]] = {}
    for position, (name, pieces) in enumerate(zip(names, packed, strict=True)):
        if name and folded(name) in map(folded, columns):
            raise RowFault(header_line, f"two columns are named {quoted(name)}")
        if name:
            columns[name] = pieces
            continue
        column = _unpacked(pieces)
        filled = next((row for row, cell in enumerate(column) if cell != ""), None)
        if filled is not None and not (position == 0 and _counts_rows(column)):
            raise RowFault(
                lines[filled], f"column {position + 1} holds {quoted(column[filled])}, but has no name"
            )
    return columns, lines


def _counts_rows(column: list[Cell]) -> bool:
    """pandas and R write each row's number in an unnamed first column."""
    return all(str(cell).isdigit() for cell in column) and len(set(column)) == len(column)
