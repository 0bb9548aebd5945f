"""Rows that sum up other rows, told by their labels and by their values."""

import math
import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from softvox.io.table.numbers import NumericColumn
from softvox.io.table.read import Table

_MAX_BLOCK = 10  # rows of statistics below a table
_MAX_INNER = 2000  # rows within a table that are checked
_TOTAL = r"(sub|sous)?[ -]?totale?s?|sum|summe|somme|gesamt|totaal"
_PLAIN = rf"{_TOTAL}|mean|average|avg|median|mittelwert|moyenne|overall|st(an)?d(ard)?[. ]*dev(iation)?"
# These are also names, states and answers, so they count only beside a plain word or with the right values.
_DOUBTFUL = r"sd|std|sem?|var(iance)?|min(imum)?|max(imum)?|range|iqr|n|count|all|\d\d%"
_LABEL = re.compile(
    rf"(?i)(grand |group |overall )?((?P<plain>{_PLAIN})|{_DOUBTFUL})\.?"
    r"( ?[(\[:,±/=].*| (of|for|all|n ?=).*)?"
)
_TOTAL_WORD = re.compile(rf"(?i)\b({_TOTAL}|mean|average)\b")


def labelled_tail(table: Table) -> int:
    """How many of the last rows are labelled as statistics. Their cells need not be numbers."""
    labels = []
    for row in table.rows[:0:-1][:_MAX_BLOCK]:
        found = [(i, match) for i, cell in enumerate(row) if (match := _LABEL.fullmatch(cell))]
        if not found:
            break
        labels.append(found)
    for count in range(len(labels), 0, -1):
        for i, match in labels[count - 1]:
            # The word is an ordinary category, such as an "average" rating, if rows above have it too.
            above = {row[i].casefold() for row in table.rows[:-count][-1000:]}
            is_ordinary = match.string.casefold() in above
            if match["plain"] and not is_ordinary:
                return count
    return 0


def summary_rows(table: Table, columns: Mapping[int, NumericColumn]) -> list[int]:
    """The rows whose values are statistics of the others: a block at the end, subtotals, or a first row."""
    if not columns:
        return []
    rows = _Rows(table, columns)
    end = len(table.rows)
    found = next(
        (
            list(range(start, end))
            for start in range(max(4, end - _MAX_BLOCK), end)
            if rows.sum_up(range(start, end), np.arange(start))
        ),
        [],
    )
    end -= len(found)
    if end > 4 and rows.sum_up(range(1), np.arange(1, end)):
        return [0, *found]
    inner: list[int] = []
    for row in rows.suspects(end):
        group = np.arange(inner[-1] + 1 if inner else 0, row)
        if (len(group) > 1 and rows.sum_up(range(row, row + 1), group)) or (
            inner and rows.sum_up(range(row, row + 1), np.setdiff1d(np.arange(row), inner))
        ):
            inner.append(row)
    return inner + found


class _Rows:
    def __init__(self, table: Table, columns: Mapping[int, NumericColumn]) -> None:
        self.table, self.columns = table, columns
        self.values = np.column_stack([column.values for column in columns.values()])
        self.others = [i for i in range(len(table.columns)) if i not in columns]

    def is_labelled(self, row: int) -> bool:
        cells = [self.table.rows[row][i] for i in self.others]
        return any(_LABEL.fullmatch(cell) or _TOTAL_WORD.search(cell) for cell in cells)

    def suspects(self, end: int) -> list[int]:
        """Rows with a label of a total or mean, or far larger than is usual in every column."""
        sizes = np.abs(self.values[:end])
        usual = np.nanmedian(np.abs(self.values), axis=0)
        rows = set(np.flatnonzero(~(sizes < 2.5 * usual).any(axis=1))[:_MAX_INNER].tolist())
        for i in self.others:
            cells = Counter(row[i] for row in self.table.rows)
            labels = {cell for cell, count in cells.items() if 3 * count <= end and _TOTAL_WORD.search(cell)}
            if labels:
                rows.update([row for row in range(end) if self.table.rows[row][i] in labels][:_MAX_INNER])
        return sorted(rows)

    def sum_up(self, block: range, body: np.ndarray) -> bool:
        """Whether all rows of the block are statistics of the body, more closely than chance would bring."""
        overall = 1.0
        for row in block:
            chance = self._chance(row, body)
            if chance > 0.05:
                return False
            overall *= chance
        return overall < 1e-3

    def _chance(self, row: int, body: np.ndarray) -> float:
        """How often an ordinary row would fit the body's statistics as well as this one does."""
        is_labelled = self.is_labelled(row)
        chance = 0.02 if is_labelled else 1.0
        for i, column in self.columns.items():
            value = column.values[row]
            if math.isnan(value):
                continue
            values = column.values[body]
            values = values[~np.isnan(values)]
            if len(values) < 2:
                continue
            decimals = re.search(rf"[{column.decimal}](\d+)", self.table.rows[row][i])
            rounding = 0.5 * 10.0 ** -(len(decimals[1]) if decimals else 0) + 1e-9 * abs(value)
            if abs(value - values.sum()) <= rounding and abs(value) > 1.25 * np.abs(values).max():
                chance *= min(1, 2 * rounding / abs(value)) * (0.02 if len(values) > 4 else 1)
            elif not any(abs(value - each) <= rounding for each in _statistics(values, is_labelled)):
                return 1.0
            elif (share := (np.sum(np.abs(values - value) <= rounding) + 1) / len(values)) < 0.05:
                chance *= share  # a coarse scale, on which many rows equal the mean, is no evidence
        return chance


def _statistics(values: np.ndarray, is_labelled: bool) -> list[float]:
    deviation = values.std(ddof=1)
    found = [values.sum(), values.mean(), values.std(), deviation]
    if is_labelled:
        found += [*np.quantile(values, [0, 0.25, 0.5, 0.75, 1]), np.ptp(values), len(values)]
        found += [deviation**2, deviation / math.sqrt(len(values))]
    return found
