"""A study's small tables, as rows of text."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from softvox.errors import InputError

_OWN_COLUMNS = ("participant_id", "session_id", "acq_time", "filename")
_NO_NUMBER = ("na", "nan")  # as R and pandas write a gap; elsewhere they may be a site or a name
_NUMBER = re.compile(r"[+-]?[\d.,]*\d(e[+-]?\d+)?\+?", re.IGNORECASE)
_MOST_NAMED = 5

Cells = dict[str, str]  # by column; a missing value is ""


def some_of(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:_MOST_NAMED]) + (", …" if len(listed) > _MOST_NAMED else "")


def naming(warning: str, names: Sequence[str]) -> list[str]:
    """The warning with a count and some of the names, if there are any."""
    return [f"{warning} ({len(names)}): {some_of(names)}."] if names else []


def plain(name: str) -> str:
    """A column's name as BIDS would spell it."""
    return re.sub(r"[\s_-]+", "_", name.lower())


def _without_gaps(cells: Iterable[str], is_own: bool) -> list[str]:
    column = ["" if cell.lower() == "n/a" else cell for cell in cells]
    values = [cell for cell in column if cell and cell.lower() not in _NO_NUMBER]
    if is_own or (values and all(map(_NUMBER.fullmatch, values))):
        return ["" if cell.lower() in _NO_NUMBER else cell for cell in column]
    return column


def read_rows(path: Path, own: tuple[str, ...] = _OWN_COLUMNS) -> list[Cells]:
    """The `own` columns are those that softvox reads, and are found however they are spelled."""
    from softvox.io.table.read import read_table

    table = read_table(path)
    names = [plain(name) if plain(name) in own else name for name in table.columns]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"expected one column of each name in {path}, but {repeated[0]} is repeated")
    columns = [
        _without_gaps(cells, name in own)
        for name, cells in zip(names, zip(*table.rows, strict=True), strict=True)
    ]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
