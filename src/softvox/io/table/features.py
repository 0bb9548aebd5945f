"""Deciding which of a table's columns, rows and cells are measurements."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from softvox.errors import InputError, Option
from softvox.io.table.faulty_cells import find_codes, find_slips
from softvox.io.table.identifiers import named_reason, valued_reason
from softvox.io.table.numbers import NumericColumn, has_units_row, is_number, numeric_columns
from softvox.io.table.read import Table
from softvox.io.table.summaries import labelled_tail, summary_rows

_EARLIER_RESULT = re.compile(r"(cluster|membership_\d+)(\.\d+)?")
_MAX_LISTED = 5  # rows in a note


@dataclass(frozen=True)
class Features:
    """`values` has a row for each of the table's rows, NaN in the gaps, and a column for each of `names`."""

    table: Table  # without hidden columns, and with decimal points whatever the file had
    names: list[str]
    values: np.ndarray
    carried: list[tuple[str, str]]  # every other column, and why it is not a feature
    summaries: list[int]  # the rows that sum up others, which are NaN throughout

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


def select_features(
    table: Table,
    ignore: Collection[str] = (),
    decimal: str | None = None,
    *,
    columns: Collection[str] = (),
    as_is: bool = False,
) -> Features:
    """The `columns` or, without them, those that hold measurements, apart from `ignore`.

    Unless taken `as_is`, missing-value codes, slips and unlabelled summary rows become gaps.
    The table's notes say what was set aside.
    """
    if has_units_row(table):
        note = f"dropped row {table.row_numbers[0]}, which holds units or labels and no number"
        table = replace(
            table, rows=table.rows[1:], row_numbers=table.row_numbers[1:], notes=[*table.notes, note]
        )
    named = set(_find_columns(table, columns, "columns"))
    ignored = set(_find_columns(table, ignore, "ignore"))
    hidden = table.hidden - named
    reasons = dict.fromkeys(hidden, "hidden") | dict.fromkeys(ignored - hidden, "ignored")
    end = len(table.rows) - labelled_tail(table)
    body = replace(table, rows=table.rows[:end], row_numbers=table.row_numbers[:end])
    for i in range(len(table.columns)):
        if i not in reasons and i not in named and (reason := "not named" if named else _reason(body, i)):
            reasons[i] = reason
    _check_formulas(body, reasons)
    numeric = numeric_columns(body, [i for i in range(len(table.columns)) if i not in reasons], decimal)
    commas = [i for i in numeric if numeric[i].decimal == ","]
    if missing := sorted(named - ignored - set(numeric)):
        name, found = table.columns[missing[0]], _unfit(body, missing[0])
        raise InputError(
            f"expected numbers in the column {name!r}, but it is {found}",
            ("leave it out of ", Option("columns")),
            parameter="columns",
        )
    for i in range(len(table.columns)):
        if i not in numeric:
            reasons.setdefault(i, _unfit(body, i))

    # A total can hide that a column only counts the rows, and such a column can hide a total.
    reasons |= {} if named else _valued_reasons(numeric, reasons)
    inner = [] if as_is else summary_rows(body, {i: numeric[i] for i in numeric if i not in reasons})
    for column in numeric.values():
        column.values[inner] = np.nan
    reasons |= _valued_reasons(numeric, reasons) if inner and not named else {}
    summaries = [*inner, *range(len(body.rows), len(table.rows))]

    notes = [f"left the summary in {_name_rows(table, summaries)} unassigned"] if summaries else []
    for i in [i for i in numeric if i not in reasons]:
        notes += [] if as_is else _empty_faulty_cells(body, i, numeric[i].values)
        if not np.fmin.reduce(numeric[i].values) < np.fmax.reduce(numeric[i].values):
            reasons[i] = "constant"
    if hidden:
        names = ", ".join(repr(table.columns[i]) for i in sorted(hidden))
        notes.append(f"left out what the workbook hides: the column{'s' * (len(hidden) > 1)} {names}")
    carried = [(table.columns[i], reasons[i]) for i in sorted(reasons) if i not in hidden]
    used = [i for i in numeric if i not in reasons]
    if not used:
        found = ", ".join(f"{table.columns[i][:40]!r} ({reasons[i]})" for i in sorted(reasons)[:10])
        raise InputError(
            f"expected a numeric column that varies, found only {found}",
            "" if named else ("name any measurement among them with ", Option("columns")),
        )
    values = np.full((len(table.rows), len(used)), np.nan)
    values[: len(body.rows)] = np.column_stack([numeric[i].values for i in used])
    shown = _for_output(table, commas, hidden, notes)
    return Features(shown, [table.columns[i] for i in used], values, carried, summaries)


def _find_columns(table: Table, names: Collection[str], parameter: str) -> list[int]:
    found = []
    for name in names:
        matches = [i for i, column in enumerate(table.columns) if column == name] or [
            i for i, column in enumerate(table.columns) if column.casefold() == name.strip().casefold()
        ]
        if not matches and "," in name:
            matches = _find_columns(table, name.split(","), parameter)
        if not matches:
            raise InputError(
                f"there is no column {name!r} to {'ignore' if parameter == 'ignore' else 'use'}",
                f"the columns are {', '.join(table.columns[:30])}",
                parameter=parameter,
            )
        found += matches
    return found


def _reason(table: Table, index: int) -> str | None:
    name = table.columns[index]
    if _EARLIER_RESULT.fullmatch(name) and ("membership_1" in table.columns or name == "cluster"):
        return "an earlier result"
    return named_reason(name, [row[index] for row in table.rows[:1000]], table.columns[1:2] == ["column 2"])


def _valued_reasons(numeric: dict[int, NumericColumn], known: Collection[int]) -> dict[int, str]:
    left, found = {i: column.values for i, column in numeric.items() if i not in known}, {}
    for i in list(left):
        if reason := valued_reason(left[i], [values for j, values in left.items() if j != i]):
            found[i] = reason
            del left[i]
    return found


def _unfit(table: Table, index: int) -> str:
    return "text" if any(row[index] for row in table.rows) else "empty"


def _check_formulas(table: Table, unused: Collection[int]) -> None:
    for i, numbers in table.formulas.items():
        if i not in unused and min(numbers) <= table.row_numbers[-1]:
            raise InputError(
                f"row {min(numbers)}, column {table.columns[i]!r} holds a formula with no stored value",
                (
                    "open and save the workbook in a spreadsheet, or leave out the column with ",
                    Option("ignore"),
                ),
            )


def _empty_faulty_cells(table: Table, index: int, values: np.ndarray) -> list[str]:
    """Turn codes and slips into gaps, and say where they were."""
    notes, name = [], table.columns[index]
    for code in find_codes(values):
        rows = np.flatnonzero(values == code).tolist()
        values[rows] = np.nan
        notes.append(f"took {code:.12g} in column {name!r} for a missing value, in {_name_rows(table, rows)}")
    if rows := np.flatnonzero(find_slips(values)).tolist():
        values[rows] = np.nan
        cells = ", ".join(table.rows[row][index] for row in rows[:_MAX_LISTED])
        notes.append(
            f"set aside {cells} in {_name_rows(table, rows)}, column {name!r}, as a slip: "
            f"the rest lie from {np.nanmin(values):g} to {np.nanmax(values):g}"
        )
    return notes


def _name_rows(table: Table, rows: Sequence[int]) -> str:
    listed = ", ".join(str(table.row_numbers[row]) for row in rows[:_MAX_LISTED])
    more = f" and {len(rows) - _MAX_LISTED} more" if len(rows) > _MAX_LISTED else ""
    return f"row{'s' * (len(rows) > 1)} {listed}{more}"


def _for_output(table: Table, commas: list[int], hidden: Collection[int], notes: list[str]) -> Table:
    rows = [_with_decimal_points(row, commas) for row in table.rows] if commas else table.rows
    shown = [i for i in range(len(table.columns)) if i not in hidden]
    rows = [tuple(row[i] for i in shown) for row in rows] if hidden else rows
    return Table(
        [table.columns[i] for i in shown], rows, table.row_numbers, table.delimiter, table.notes + notes
    )


def _with_decimal_points(row: tuple[str, ...], columns: list[int]) -> tuple[str, ...]:
    changed = list(row)
    for i in columns:
        if is_number(row[i]):
            changed[i] = row[i].replace(".", "").replace(",", ".")
    return tuple(changed)
