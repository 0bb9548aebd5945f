"""Reading CSV, TSV and workbooks as rows of text."""

import csv
import datetime
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import clevercsv
import python_calamine

from softvox.errors import InputError

MAX_BYTES = 1 << 30
MAX_CELLS = 100_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITERS = [",", ";", "\t", "|"]
_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Table:
    """Every row has one stripped cell for each column. A column without a name is called `column N`."""

    columns: list[str]
    rows: list[list[str]]
    row_numbers: list[int]  # as a spreadsheet or an editor shows them
    delimiter: str | None  # None for a workbook
    notes: list[str]  # what was passed over, for the user to see


def read_table(path: str | Path, *, header: bool = True, sheet: str | None = None) -> Table:
    """Read a table, dropping a title above its header, and rows and unnamed columns that are wholly empty."""
    path = Path(path)
    if not path.is_file():
        found = "a folder" if path.is_dir() else "nothing"
        raise InputError(f"expected a CSV, TSV or xlsx file at {path}, found {found}", "check the path")
    _check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
    notes: list[str] = []
    if path.suffix.lower() in _WORKBOOKS:
        delimiter, records = None, _workbook_records(path, sheet, notes)
    elif sheet is not None:
        raise InputError(
            f"expected a workbook, since a sheet is named, but {path} is a text file", parameter="sheet"
        )
    else:
        delimiter, records = _text_records(path)
    numbers, rows = [], []
    for number, record in records:
        if any(cells := [cell.strip() for cell in record]):
            numbers.append(number)
            rows.append(cells)
    start = _count_title_rows(rows)
    if len(rows) <= start + header:
        raise InputError(f"expected a header and rows of data in {path}, found no data")
    if start:
        notes.append(f"dropped the title above row {numbers[start]}")
    names = rows[start] if header else [""] * Counter(map(len, rows)).most_common(1)[0][0]
    numbers, rows = numbers[start + header :], rows[start + header :]
    _check_size(path, len(rows) * len(names), MAX_CELLS, "cells")
    for number, row in zip(numbers, rows, strict=True):
        if len(row) != len(names):
            if any(row[len(names) :]):
                raise InputError(
                    f"expected {len(names)} cells in row {number} of {path}, got {len(row)}",
                    f"put quotes around any cell that holds {delimiter!r}",
                )
            row[:] = row[: len(names)] + [""] * (len(names) - len(row))
    kept = [i for i, name in enumerate(names) if name or any(row[i] for row in rows)]
    if len(kept) < len(names):
        rows = [[row[i] for i in kept] for row in rows]
    return Table([names[i] or f"column {i + 1}" for i in kept], rows, numbers, delimiter, notes)


def _check_size(path: Path, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"expected a table of at most {limit:,} {unit}, but {path} has {size:,}", "split it")


def _count_title_rows(rows: list[list[str]]) -> int:
    """A title row fills fewer columns than the table does, and has a row of names somewhere below it."""
    head = rows[:200]
    filled = [sum(map(bool, row)) for row in head]
    if not head:
        return 0
    width = sorted(filled)[len(filled) * 3 // 4]
    worded = [not any(map(_NUMBER.fullmatch, row)) for row in head]
    for i, row in enumerate(head[:-1]):
        if filled[i] >= width or (filled[i] == width - 1 and not row[0] and row[-1]):  # an unnamed index
            return i
        if filled[i] > 1 and (worded[i] or 2 * filled[i] > width):
            # Names with gaps, unless a fuller row of names comes before the numbers do.
            full = next((j for j in range(i, len(head)) if filled[j] >= width), i)
            if not worded[full] or (all(worded[full:]) and 2 * filled[i] > width):
                return i
    return 0


def _text_records(path: Path) -> tuple[str, list[tuple[int, list[str]]]]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"expected UTF-8 text, but line {line} of {path} is not", "save it as CSV UTF-8 or .xlsx"
        ) from None
    if "\0" in text:
        raise InputError(f"expected UTF-8 text, but {path} holds NUL bytes", "save it as CSV UTF-8 or .xlsx")
    delimiter = _delimiter(text)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    records, line = [], 1
    try:
        for record in reader:
            records.append((line, record))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"cannot read row {line} of {path} ({error})", "check its quotes") from None
    return delimiter, records[1:] if re.match(r"sep=.\s", text) else records


def _delimiter(text: str) -> str:
    if stated := re.match(r"sep=(.)\s", text):  # Excel's convention
        return stated[1]
    lines = [line[:2000] for line in text[:200_000].splitlines() if line.strip()][:40]
    # A delimiter occurs in the header too. That rules out decimal commas, which occur only below it.
    candidates = [mark for mark in _DELIMITERS if mark in "".join(lines)]
    worded = [line for line in lines if re.search(r"[^\W\deE]", line)] or lines
    candidates = [mark for mark in candidates if any(mark in line for line in worded)] or [
        mark for mark in _DELIMITERS if mark not in candidates
    ][:1]
    if len(candidates) > 1:
        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=candidates)
        if dialect and dialect.delimiter:
            return dialect.delimiter
    return candidates[0] if candidates else ","


def _workbook_records(path: Path, sheet: str | None, notes: list[str]) -> Iterable[tuple[int, list[str]]]:
    try:
        _check_workbook_size(path)
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            visible = python_calamine.SheetVisibleEnum.Visible
            names = [entry.name for entry in book.sheets_metadata if entry.visible == visible]
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(
                    f"{path} has no sheet {sheet!r}", f"its sheets are {', '.join(names)}", parameter="sheet"
                )
            wanted = [sheet] if sheet else names
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
            sheets = [found for found in sheets if found.height > 1 and found.width]
            if not sheets:
                return []
            chosen = max(sheets, key=lambda found: found.height * found.width)
            if len(sheets) > 1:
                notes.append(f"read the sheet {chosen.name!r}, the largest of {len(sheets)}")
            rows = chosen.to_python(skip_empty_area=False)
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"cannot read the workbook {path} ({error})", "save it again as .xlsx or CSV"
        ) from None
    return ((number, [_cell_text(cell) for cell in row]) for number, row in enumerate(rows, 1))


def _check_workbook_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far from the table can exhaust memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(entry.file_size for entry in archive.infolist()), 4 * MAX_BYTES, "bytes")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
                if corner:
                    columns = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                    _check_size(path, columns * int(corner[2]), MAX_CELLS, "cells")


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
