"""Numbers as people write them: decimal commas, grouped thousands, percent signs, units and gaps."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from softvox.errors import InputError, Option
from softvox.io.table.read import Table

_GAPS = {"", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "nd", "n.d.", "--", *"?.-–—"}
_GAPS |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # a spreadsheet's errors
_WRAPPED = re.compile(
    r"'?(?P<open>\()?(?P<sign>[+-]?)(?P<before>[$€£¥]?) ?"
    r"(?P<body>[+-]?[\d.,].{0,400}?) ?(?P<after>[$€£¥%]?)(?(open)\))"
)
_BODY = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group} '’])(\d{{2,3}}\2)*\d{{3}})([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_USUAL = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")
_BARE = {mark: re.compile(rf"[0-9eE{mark}+-]*") for mark in ".,"}
_WITH_UNIT = re.compile(
    r"(?P<number>[^A-Za-z]*\d)(?P<space> ?)(?P<unit>(?![eE][+-]?\d)(?:[^\W\d_]|°).{0,20})"
)
_UNIT = re.compile(
    r"[mgshydlLY]|(?i:[mcdµμunk][mlgs]|cc|[mc]m\^?[23²³]|mmhg|bpm|k?hz|°[cf]|lbs?|(year|yr|month|mo|week|day|min)s?"
    r"|\w{1,4}/\w{1,4})"
)
_LOOK_ALIKES = str.maketrans("−–－\xa0\u202f\u2009．，", "---   .,")


class NumericColumn(NamedTuple):
    values: np.ndarray  # NaN in the gaps
    decimal: str


@lru_cache(maxsize=1 << 16)
def _parse(cell: str, mark: str) -> tuple[float, str] | None:
    """The value and unit sign of a cell, if it is a number when `mark` is the decimal mark."""
    cell = cell.translate(_LOOK_ALIKES)
    parts = _WRAPPED.fullmatch(f"-{cell[:-1]}" if cell.endswith("-") else cell)  # as accounts write it
    if not parts or not _BODY[mark].fullmatch(parts["body"]):
        return None
    try:
        value = float(parts["sign"] + re.sub(rf"[^\d{mark}eE+-]", "", parts["body"]).replace(",", "."))
    except ValueError:
        return None
    return (
        (-value if parts["open"] else value, parts["before"] + parts["after"])
        if math.isfinite(value)
        else None
    )


def is_gap(cell: str) -> bool:
    return cell.lower() in _GAPS


def is_number(cell: str) -> bool:
    return bool(_USUAL.fullmatch(cell) or _parse(cell, ".") or _parse(cell, ","))


def has_units_row(table: Table) -> bool:
    """Whether the first row holds no number, but a word such as mL above columns of numbers."""
    first, below = table.rows[0], table.rows[1:200]
    if len(below) < 3 or any(map(is_number, first)):
        return False
    above = [
        cell
        for i, cell in enumerate(first)
        if not is_gap(cell) and _mostly_numbers([row[i] for row in below])
    ]
    return len(above) > 1 or any(_UNIT.fullmatch(cell.strip("()[]")) or cell == "%" for cell in above)


def numeric_columns(
    table: Table, indices: Sequence[int], decimal: str | None = None
) -> dict[int, NumericColumn]:
    """Those of the columns in which at least half of the filled cells are numbers. The rest must be gaps."""
    cells, plain, shown = {}, {}, {}
    for i in indices:
        column = list(map(itemgetter(i), table.rows))
        if (values := _all_plain(column, ".")) is not None and not np.isnan(values).all():
            cells[i], plain[i], shown[i] = column, values, _mark_shown(column, 1)  # no cell can gainsay it
        elif _mostly_numbers(column := _without_unit(column)):
            cells[i], shown[i] = column, _mark_shown(column, 200)
    marks = set(shown.values()) - {None}
    shared = marks.pop() if len(marks) == 1 else None
    found = {}
    for i, column in cells.items():
        mark = decimal or shown[i] or _assumed_mark(table, i, column, shared)
        values = plain[i] if i in plain and mark == "." else _values(table, i, column, mark)
        found[i] = NumericColumn(values, mark)
    return found


def _sample(column: list[str]) -> list[str]:
    for step in (len(column) // 5000 + 1, 1):  # all of it only if it is nearly empty
        if len(filled := [cell for cell in column[::step] if cell.lower() not in _GAPS]) >= 200:
            break
    return filled[:: len(filled) // 1000 + 1]


def _split_unit(cell: str) -> re.Match[str] | None:
    parts = _WITH_UNIT.fullmatch(cell.translate(_LOOK_ALIKES)) if len(cell) < 60 else None
    return parts if parts and is_number(parts["number"]) else None


def _unit_key(unit: str) -> str:
    return re.sub(r"(?<=\w{2})s$", "", unit.casefold().rstrip("."))


def _without_unit(column: list[str]) -> list[str]:
    """Take the commonest unit off the cells. Any in another unit are then refused, as words among numbers."""
    sample = _sample(column)
    split = [
        parts for cell in sample if not cell[-1].isdecimal() or "m" in cell if (parts := _split_unit(cell))
    ]
    if not split:
        return column
    units = Counter(_unit_key(parts["unit"]) for parts in split)
    is_known = 2 * sum(bool(_UNIT.fullmatch(parts["unit"].rstrip("."))) for parts in split) > len(split)
    # An unknown word is a unit if all cells share it. Without a space, it is part of a code such as 12A.
    is_shared = len(units) == 1 and 2 * len(split) > len(sample) and all(parts["space"] for parts in split)
    if not (is_known or is_shared) or (len(units) == 1 and 2 * len(split) < len(sample)):
        return column
    unit = units.most_common(1)[0][0]
    return [
        parts["number"] if (parts := _split_unit(cell)) and _unit_key(parts["unit"]) == unit else cell
        for cell in column
    ]


def _mostly_numbers(column: list[str]) -> bool:
    sample = _sample(column)
    return bool(sample) and 2 * sum(map(is_number, sample)) >= len(sample)


def _mark_shown(column: list[str], voters: int) -> str | None:
    """The decimal mark of most of the first cells that can be read in only one way."""
    marked = (cell for cell in column if "." in cell or "," in cell)
    readings = ([mark for mark in ".," if _parse(cell, mark)] for cell in marked)
    votes = Counter(islice((marks[0] for marks in readings if len(marks) == 1), voters))
    return votes.most_common(1)[0][0] if votes else None


def _assumed_mark(table: Table, index: int, column: list[str], shared: str | None) -> str:
    """The mark of a column that has only whole numbers, or cells such as 1,234 that read both ways."""
    rows = (row for row, cell in enumerate(column) if ("." in cell or "," in cell) and is_number(cell))
    if (row := next(rows, None)) is None:
        return "."
    # A workbook's stored numbers come with a point, so there one column's typed commas settle nothing.
    if shared and not (table.delimiter is None and shared == "," and "." in column[row]):
        return shared
    usual = "," if table.delimiter == ";" else "."
    if not shared and usual in column[row]:
        return usual
    raise InputError(
        f"{_name_cell(table, index, row)} holds {column[row]!r}, which could be thousands or a decimal",
        ("give the decimal mark with ", Option("decimal", "."), " or ", Option("decimal", ",")),
        parameter="decimal",
    )


def _all_plain(column: list[str], mark: str) -> np.ndarray | None:
    """The values of a column that has only bare numbers and gaps, as nearly every large one does."""
    if not _BARE[mark].fullmatch("".join(column)):
        column = ["" if is_gap(cell) else cell for cell in column]
        if not _BARE[mark].fullmatch("".join(column)):
            return None
    with suppress(ValueError):
        if mark == "," or "" in column:
            column = [cell.replace(",", ".") or "nan" for cell in column]
        values = np.fromiter(map(float, column), float, len(column))
        return None if np.isinf(values).any() else values
    return None


def _values(table: Table, index: int, column: list[str], mark: str) -> np.ndarray:
    if (plain := _all_plain(column, mark)) is not None:
        return plain
    values, first_unit = np.full(len(column), np.nan), None
    for row, cell in enumerate(column):
        if cell.replace(mark, "", 1).removeprefix("-").isdecimal() and len(cell) < 300:
            parsed: tuple[float, str] | None = _plain(cell)
        elif cell.lower() in _GAPS:
            continue
        else:
            parsed = _parse(cell, mark)
        if parsed is None:
            expected = f"a number with the decimal mark {mark!r}" if is_number(cell) else "a number"
            expected += " in the unit of the others" if _split_unit(cell) else ""
            raise InputError(
                f"expected {expected} in {_name_cell(table, index, row)}, got {cell[:40]!r}",
                ("correct or empty the cell, or leave out the column with ", Option("ignore")),
            )
        values[row], unit = parsed
        if values[row] and first_unit is None:
            first_unit = unit, cell
        if values[row] and first_unit and unit != first_unit[0]:
            raise InputError(
                f"{_name_cell(table, index, row)} holds {cell!r}, but an earlier row has {first_unit[1]!r}",
                "write the whole column in one unit",
            )
    return values


def _plain(cell: str) -> tuple[float, str] | None:
    try:
        return float(cell.replace(",", ".")), ""
    except ValueError:
        return None


def _name_cell(table: Table, index: int, row: int) -> str:
    return f"row {table.row_numbers[row]}, column {table.columns[index]!r}"
