"""Deciding which of a table's columns are measurements."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from softvox.errors import InputError, Option
from softvox.io.table.numbers import is_number, numeric_columns
from softvox.io.table.read import Table

_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?id|id[ _.-].*)|.*[a-z](ID|Id)")
_ROW_NUMBER = re.compile(r"(?i)index|no\.?|nr\.?|#|unnamed: 0|column 1")
_DATE = re.compile(r"(?i)(.*[ _.-])?(date|datum|dob|timestamp)([ _.-].*)?")
_DAY_NUMBER = re.compile(r"(\d{5,}(\.\d+)?)?")  # a spreadsheet's day count, 20240131, or a gap
_EARLIER_RESULT = re.compile(r"(cluster|membership_\d+)(\.\d+)?")
_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average):?")


@dataclass(frozen=True)
class Features:
    """`values` has a row for each of the table's rows, NaN in the gaps, and a column for each of `names`."""

    table: Table  # with decimal points in these columns, whatever the file had
    names: list[str]
    values: np.ndarray
    carried: list[tuple[str, str]]  # every other column, and why it is not a feature

    @property
    def gappiest(self) -> str:
        return self.names[np.isnan(self.values).sum(axis=0).argmax()]


def check_header(table: Table) -> None:
    """Refuse a first row that looks like data, since taking it for names would lose it without a sign."""
    below = table.rows[:50]
    names = [name for i, name in enumerate(table.columns) if any(is_number(row[i]) for row in below)]
    numbers = [name for name in names if is_number(name)]
    counting = len(numbers) > 1 and numbers == [str(i) for i in range(len(numbers))]  # as pandas names them
    unnamed = sum(name.startswith("column ") for name in names)
    if numbers and len(numbers) + unnamed == len(names) and not counting:
        raise InputError(
            f"expected column names in the first row, got numbers such as {numbers[0]}",
            (
                "pass ",
                Option("header", False),
                " if that row is data, or ",
                Option("header", True),
                " if they are names",
            ),
            parameter="header",
        )


def select_features(table: Table, ignore: Collection[str] = (), decimal: str | None = None) -> Features:
    """The numeric columns that vary, apart from identifiers, dates, an earlier result and `ignore`."""
    reasons = dict.fromkeys(_find_columns(table, ignore), "ignored")
    for i, name in enumerate(table.columns):
        if _EARLIER_RESULT.fullmatch(name) and ("membership_1" in table.columns or name == "cluster"):
            reasons.setdefault(i, "an earlier result")
        elif _is_identifier(table, i):
            reasons.setdefault(i, "an identifier")
        elif _DATE.fullmatch(name) and all(_DAY_NUMBER.fullmatch(row[i]) for row in table.rows[:20]):
            reasons.setdefault(i, "a date")
    table, summaries = _find_summary_rows(table)
    measured = replace(table, rows=table.rows[: len(table.rows) - summaries])
    numeric = numeric_columns(measured, [i for i in range(len(table.columns)) if i not in reasons], decimal)
    for i in range(len(table.columns)):
        if i not in numeric:
            reasons.setdefault(i, "text" if any(row[i] for row in table.rows) else "empty")
        elif np.nanmin(numeric[i].values) == np.nanmax(numeric[i].values):
            reasons[i] = "constant"
    carried = [(table.columns[i], reasons[i]) for i in sorted(reasons)]
    used = [i for i in numeric if i not in reasons]
    if not used:
        found = ", ".join(f"{name[:40]!r} ({reason})" for name, reason in carried[:10])
        raise InputError(f"expected a numeric column that varies, found only {found}")
    values = np.full((len(table.rows), len(used)), np.nan)
    values[: len(measured.rows)] = np.column_stack([numeric[i].values for i in used])
    if commas := [i for i in numeric if numeric[i].decimal == ","]:
        table = replace(table, rows=[_with_decimal_points(row, commas) for row in table.rows])
    return Features(table, [table.columns[i] for i in used], values, carried)


def _find_columns(table: Table, names: Collection[str]) -> list[int]:
    found = []
    for name in names:
        matches = [i for i, column in enumerate(table.columns) if column == name] or [
            i for i, column in enumerate(table.columns) if column.casefold() == name.strip().casefold()
        ]
        if not matches and "," in name:
            matches = _find_columns(table, name.split(","))
        if not matches:
            raise InputError(
                f"there is no column {name!r} to ignore",
                f"the columns are {', '.join(table.columns[:30])}",
                parameter="ignore",
            )
        found += matches
    return found


def _is_identifier(table: Table, index: int) -> bool:
    """Whole numbers under a name such as `patient_id`, or the unnamed row numbers that R and pandas write."""
    name = table.columns[index]
    if _ROW_NUMBER.fullmatch(name):  # or a measurement, such as an index or nitric oxide
        cells = [row[index] for row in table.rows if is_number(row[index])]
        unique = all(map(str.isdecimal, cells)) and 0 < len(set(cells)) == len(cells)
        return unique and (table.columns[1:2] != ["column 2"] or cells[:3] in (list("012"), list("123")))
    return bool(_IDENTIFIER.fullmatch(name)) and not any(
        is_number(row[index]) and not row[index].removesuffix(".0").isdecimal() for row in table.rows[:1000]
    )


def _find_summary_rows(table: Table) -> tuple[Table, int]:
    """How many of the last rows are totals or means, and the table with a note on them."""
    count = 0
    for row in table.rows[:0:-1]:
        if not any(map(_SUMMARY.fullmatch, row)):
            break
        count += 1
    # The word is an ordinary category, such as an "average" rating, if rows above have it too.
    if (
        not count
        or any(any(map(_SUMMARY.fullmatch, row)) for row in table.rows[:-count][-1000:])
        or count > 3
    ):
        return table, 0
    note = f"left the summary from row {table.row_numbers[-count]} on unassigned"
    return replace(table, notes=[*table.notes, note]), count


def _with_decimal_points(row: list[str], columns: list[int]) -> list[str]:
    changed = row.copy()
    for i in columns:
        if is_number(row[i]):
            changed[i] = row[i].replace(".", "").replace(",", ".")
    return changed
