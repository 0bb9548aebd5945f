"""Dates and ages as people type them, each as the span of years that it may mean."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from dateutil import parser

_DAYS_A_YEAR = 365.25
DAY = 1 / _DAYS_A_YEAR
_YEARS_PER = {
    **dict.fromkeys(("y", "yr", "year"), 1.0),
    **dict.fromkeys(("m", "mo", "mon", "mth", "month"), 1 / 12),
    **dict.fromkeys(("w", "wk", "week"), 7 * DAY),
    **dict.fromkeys(("d", "day"), DAY),
}
_NUMBER = r"(\d+(?:[.,]\d+)?(?:e[+-]?\d{1,2})?)"
_AGE = re.compile(rf"(>=?|≥)?\s*{_NUMBER}(?:\s*[-–]\s*{_NUMBER})?\s*(\+)?\s*([a-z]*)", re.IGNORECASE)
_OLDEST = 125  # a greater age is a code for a missing one
_FIELDS = re.compile(r"(\d+)[-./]\s?(\d+)[-./]\s?(\d+)")
_ORDERS = ("ymd", "mdy", "dmy")


class Span(NamedTuple):
    """In years. The ends differ where a cell states only a range, or can be read in two ways."""

    low: float
    high: float

    @property
    def is_exact(self) -> bool:
        return self.low == self.high

    @property
    def middle(self) -> float:
        """Of "89+", 89."""
        return self.low if math.isinf(self.high) else (self.low + self.high) / 2

    def plus(self, years: float) -> "Span":
        return Span(self.low + years, self.high + years)

    def worded(self, unit: float) -> str:
        low, high = (f"{round(end / unit, 2):g}" for end in self)
        return low if self.is_exact else f"{low}+" if math.isinf(self.high) else f"{low}-{high}"


def years_per(unit: str) -> float | None:
    """Of such as "mo", "Months" or "in years"."""
    known = (_YEARS_PER.get(word.removesuffix("s")) for word in re.findall("[a-z]+", unit.lower()))
    return next(filter(None, known), None)


def read_age(cell: str, unit: float | None) -> Span | None:
    """Such as 71, 71,5, 89+, 20-25 or 18 months. A bare number counts in `unit`s of a year."""
    if not (found := _AGE.fullmatch(cell)):
        return None
    over, first, last, plus, word = found.groups()
    if not (unit := years_per(word) if word else unit):
        return None
    low, high = (float(end.replace(",", ".")) * unit for end in (first, last or first))
    return Span(low, math.inf if over or plus else high) if low <= high <= _OLDEST else None


def _readings(cell: str) -> dict[str, datetime]:
    """The whole date that the cell is in each order of year, month and day that fits it."""
    with suppress(ValueError):
        return dict.fromkeys(_ORDERS, datetime.fromisoformat(cell).replace(tzinfo=None))
    found, fields = {}, _FIELDS.match(cell)
    is_year_first = bool(re.match(r"\d{4}", cell))
    for order in ("ymd",) if is_year_first else _ORDERS if fields else ("mdy", "dmy"):
        with suppress(ValueError, OverflowError):
            # dateutil fills what is lacking from a default, and leaves an order that does not fit.
            date, again = (
                parser.parse(
                    cell, default=default, ignoretz=True, yearfirst=order[0] == "y", dayfirst=order[0] == "d"
                )
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
            stated = [int(fields[order.index(part) + 1]) for part in "md"] if fields else None
            if date == again and stated in (None, [date.month, date.day]):
                found[order] = date
    return dict.fromkeys(_ORDERS, found["ymd"]) if is_year_first and found else found


def read_dates(cells: Sequence[str]) -> list[Span | None]:
    """One file's column, in which a 15/01/2020 settles what 01/02/2020 means."""
    readings = list(map(_readings, cells))
    shared = set(_ORDERS).intersection(*(each for each in readings if each and len(each) < len(_ORDERS)))

    def span(dates: dict[str, datetime]) -> Span | None:
        meant = [dates[order] for order in shared & dates.keys() or dates]
        years = [(date - datetime.min).total_seconds() / 86400 / _DAYS_A_YEAR for date in meant]
        return Span(min(years), max(years)) if years else None

    return list(map(span, readings))
