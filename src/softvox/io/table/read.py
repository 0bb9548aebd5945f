"""Reading CSV, TSV and workbooks as rows of text."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import charset_normalizer

from softvox.errors import InputError
from softvox.io.table import workbook
from softvox.io.table.limits import MAX_BYTES, MAX_CELLS, NoRowsError, check_size

_DELIMITERS = [",", ";", "\t", "|"]
_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Table:
    """Every row has one stripped cell for each column. A column without a name is called `column N`."""

    columns: list[str]
    rows: list[tuple[str, ...]]  # a million lists would keep the garbage collector busy
    row_numbers: list[int]  # as a spreadsheet or an editor shows them
    delimiter: str | None  # None for a workbook
    notes: list[str]  # what was passed over, for the user to see
    hidden: frozenset[int] = frozenset()  # the columns that a workbook does not show
    formulas: dict[int, list[int]] = field(default_factory=dict)  # by column, the rows with no stored value


def check_table_file(path: Path) -> None:
    if not path.is_file():
        found = "a folder" if path.is_dir() else "nothing"
        raise InputError(f"expected a CSV, TSV or xlsx file at {path}, found {found}", "check the path")
    check_size(path, path.stat().st_size, MAX_BYTES, "bytes")


def read_table(path: str | Path, *, header: bool = True, sheet: str | None = None) -> Table:
    """Read a table, dropping a title above its header, and rows and unnamed columns that are wholly empty."""
    path = Path(path)
    check_table_file(path)
    notes: list[str] = []
    hidden: set[int] = set()
    formulas: workbook.Formulas = {}
    records: Iterable[tuple[int, list[str]]]
    if path.suffix.lower() in workbook.SUFFIXES:
        grid, hidden, formulas, notes = workbook.read_sheet(path, sheet)
        delimiter, records = None, enumerate(grid, 1)
    elif sheet is not None:
        raise InputError(
            f"expected a workbook, since a sheet is named, but {path} is a text file", parameter="sheet"
        )
    else:
        delimiter, records = _text_records(path, notes)
    numbers, rows = [], []
    for number, record in records:
        if any(cells := tuple(map(str.strip, record))):
            numbers.append(number)
            rows.append(cells)
    start = _count_title_rows(rows)
    if len(rows) <= start + header:
        raise NoRowsError(f"expected a header and rows of data in {path}, found no data")
    if start:
        notes.append(f"dropped the title above row {numbers[start]}")
    names = rows[start] if header else ("",) * Counter(map(len, rows)).most_common(1)[0][0]
    numbers, rows = numbers[start + header :], rows[start + header :]
    check_size(path, len(rows) * len(names), MAX_CELLS, "cells")
    for place, (number, row) in enumerate(zip(numbers, rows, strict=True)):
        if len(row) != len(names):
            if any(row[len(names) :]):
                raise InputError(
                    f"expected {len(names)} cells in row {number} of {path}, got {len(row)}",
                    f"put quotes around any cell that holds {delimiter!r}",
                )
            rows[place] = row[: len(names)] + ("",) * (len(names) - len(row))
    kept = [i for i, name in enumerate(names) if name or any(row[i] for row in rows)]
    if len(kept) < len(names):
        rows = [tuple(row[i] for i in kept) for row in rows]
    columns, places = (
        [names[i] or f"column {i + 1}" for i in kept],
        {old: new for new, old in enumerate(kept)},
    )
    unworked: dict[int, list[int]] = {}
    for row_index, column in formulas:
        if row_index + 1 >= numbers[0]:
            unworked.setdefault(places[column], []).append(row_index + 1)
    hidden_places = frozenset(places[i] for i in hidden if i in places)
    return Table(columns, rows, numbers, delimiter, notes, hidden_places, unworked)


def _count_title_rows(rows: list[tuple[str, ...]]) -> int:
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


def _decode(path: Path, notes: list[str]) -> str:
    # The first of these encodings that fits. Judging by letter frequencies is switched off, since a table has
    # too few letters: it took Western names for Czech or Korean, and short UTF-8 for Chinese.
    found = charset_normalizer.from_bytes(
        path.read_bytes(),
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        language_threshold=1,
        preemptive_behaviour=False,
    ).best()
    if found is None or "\0" in str(found):
        raise InputError(
            f"expected UTF-8, UTF-16 or Windows-1252 text, but {path} is none of these",
            "save it as CSV UTF-8 or .xlsx",
        )
    if found.encoding == "cp1252":
        notes.append("read the text as Windows-1252; if letters come out wrong, save it as CSV UTF-8")
    return str(found)


def _text_records(path: Path, notes: list[str]) -> tuple[str, Iterable[tuple[int, list[str]]]]:
    text = _decode(path, notes)
    delimiter = _delimiter(text)
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # a quarter of StringIO's memory
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)

    def records() -> Iterator[tuple[int, list[str]]]:
        line = 1
        try:
            for record in reader:
                yield line, record
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"cannot read row {line} of {path} ({error})", "check its quotes") from None

    return delimiter, islice(records(), 1 if re.match(r"sep=.\s", text) else 0, None)


def _delimiter(text: str) -> str:
    if stated := re.match(r"sep=(.)\s", text):  # Excel's convention
        return stated[1]
    lines = [line[:2000] for line in text[:200_000].splitlines() if line.strip()][:40]
    # Nobody types a tab into a cell, let alone into every row.
    is_padding = re.search(r"[,;|]\t|\t[,;|]", "".join(lines[-1:]))
    if (
        len(lines) > 1
        and not is_padding
        and all("\t" in line.strip() for line in lines[len(lines) // 2 - 1 :])
    ):
        return "\t"
    # A delimiter occurs in the header too. That rules out decimal commas, which occur only below it.
    candidates = [mark for mark in _DELIMITERS if mark in "".join(lines)]
    worded = [line for line in lines if re.search(r"[^\W\deE]", line)] or lines
    candidates = [mark for mark in candidates if any(mark in line for line in worded)] or [
        mark for mark in _DELIMITERS if mark not in candidates
    ][:1]
    if len(candidates) > 1:
        import clevercsv  # slow to import, and most tables have one candidate

        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=candidates)
        if dialect and dialect.delimiter:
            return dialect.delimiter
    return candidates[0] if candidates else ","
