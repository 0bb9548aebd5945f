"""Columns of numbers that measure nothing: identifiers and dates, told by their names and by their values."""

import datetime
import math
import re
from collections.abc import Sequence

import numpy as np

from softvox.io.table.numbers import is_gap, is_number

_WHO = "subject|subj|sub|patient|pat|pt|participant|person|case|record|sample|study|scan|image|visit|session"
_IDENTIFIER = re.compile(
    r"(?i:(.* )?(u?id|identifier|mrn|accession|zip|zipcode|postcode|postal code|phone)|(id|mrn) .*"
    rf"|([refipsu]|usubj|{_WHO})u?id|({_WHO}|accession|hospital|serial|nhs) ?(no|nr|num|number|code|#) ?)"
    r"|.*[a-z](ID|Id)"
)
_PERSON = re.compile(r"(?i)subject|subj|sub|patient|participant|person|case|record|sample")
_ROW_NUMBER = re.compile(r"(?i)index|no\.?|nr\.?|#|unnamed: 0|column 1")
_DATE_NAME = re.compile(
    r"(?i)(.* )?(date|fecha).*|.*((?<!candi)date|datum|timestamp|\b(dob|dt))\d*( .*)?"
    r"|((birth|scan|exam|visit) ?)?day|born|scanned|visit"
)
_DIGIT_DATES = {  # by length; a spreadsheet drops a leading zero
    6: ["%Y%m", "%y%m%d"],
    8: ["%Y%m%d", "%d%m%Y", "%m%d%Y"],
    12: ["%Y%m%d%H%M"],
    14: ["%Y%m%d%H%M%S"],
}
_SERIAL_DAYS = (32_874, 54_789)  # 1990 to 2050, as a spreadsheet counts days
_SAMPLE = 1000
_CHANCE = 1e-3  # a pattern that measurements show less often than this is no measurement's


def named_reason(name: str, cells: Sequence[str], is_headless: bool) -> str | None:
    """What the name, or the way the cells are written, gives away. Cells need not all be numbers."""
    words = re.sub(r"[\s_.-]+", " ", name)
    numbers = [cell for cell in cells[:_SAMPLE] if is_number(cell)]
    digits = [cell.removesuffix(".0") for cell in numbers]
    is_whole = all(re.fullmatch(r"-?\d+|[1-9]\d{0,2}([ ,.]\d{3})+", cell) for cell in digits)
    if is_whole and (_IDENTIFIER.fullmatch(words) or (_PERSON.fullmatch(words) and len(set(digits)) > 2)):
        return "an identifier"
    if not digits:
        return None
    if _DATE_NAME.fullmatch(words) and _mostly([bool(re.match(r"\d{5}", cell)) for cell in digits]):
        return "a date"
    if _are_dates(digits):
        return "a date"
    if not all(map(str.isdecimal, digits)):
        return None
    is_padded = len({*map(len, digits)}) == 1 and len(digits[0]) > 2 and min(digits)[0] == "0"
    is_row_number = _ROW_NUMBER.fullmatch(name) and len(set(digits)) == len(digits)  # else nitric oxide, say
    if is_row_number and is_headless:
        is_row_number = [cell for cell in cells[:3] if not is_gap(cell)] in (list("012"), list("123"))
    return "an identifier" if is_padded or is_row_number else None


def _mostly(answers: list[bool]) -> bool:
    """A column may hold a few missing-value codes or slips as well."""
    return sum(answers) >= 0.9 * len(answers)


def _are_dates(digits: list[str]) -> bool:
    """Dates without separators. One six-digit number in 27 is a date, so those take more rows to tell."""
    length = sorted(map(len, digits))[len(digits) // 2]
    length += length == 7
    return len(set(digits)) >= (8 if length == 6 else 2) and any(
        _mostly([_is_date(cell.zfill(length), form) for cell in digits[:100]])
        for form in _DIGIT_DATES.get(length, [])
    )


def _is_date(cell: str, form: str) -> bool:
    if not cell.isdecimal():
        return False
    try:
        date = datetime.datetime.strptime(cell, form)
    except ValueError:
        return False
    return 1900 <= date.year <= 2100 and date.strftime(form) == cell


def valued_reason(column: np.ndarray, others: Sequence[np.ndarray]) -> str | None:
    """What the values alone give away, beside the table's `others` numeric columns."""
    values = column[~np.isnan(column)]
    if len(values) < 8 or not _are_whole(values):
        return None
    distinct, counts = np.unique(values, return_counts=True)
    if _are_working_days(distinct):
        return "a date"
    if _is_counter(distinct, counts):
        return "a date" if distinct[0] > 1600 and distinct[-1] < 2100 else "an identifier"
    if len(distinct) < 0.98 * len(values) or len(values) < 20:
        return None
    # A count in a small unit is as unique. But it follows other columns, or has others of its kind beside it.
    is_drawn = distinct[-1] >= 1e4 and _is_even(distinct)
    is_issued = bool((np.diff(values) > 0).all())
    if (is_drawn or is_issued) and others and not any(_is_akin(column, other) for other in others):
        return "an identifier"
    return None


def _are_whole(values: np.ndarray) -> bool:
    return bool(((values == np.round(values)) & (values >= 0)).all())


def _are_working_days(distinct: np.ndarray) -> bool:
    """A spreadsheet's day counts, of which next to none is a Saturday or Sunday."""
    is_recent = _SERIAL_DAYS[0] <= distinct[0] and distinct[-1] <= _SERIAL_DAYS[1]
    return bool(is_recent and len(distinct) >= 30 and np.mean(distinct % 7 < 2) < 0.03)


def _is_counter(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Numbers too crowded to have missed each other by chance, each on one row, or on one for each visit."""
    span, count = distinct[-1] - distinct[0] + 1, len(distinct)
    if np.mean(counts == np.median(counts)) < 0.98 or (counts.min() > 1 and count < 20) or counts.max() > 10:
        return False
    all_differ = np.log1p(-np.arange(count) / span).sum()  # the birthday problem
    return bool(all_differ < math.log(_CHANCE) * (1 if counts.max() == counts.min() else 4))


def _is_even(distinct: np.ndarray) -> bool:
    """Spread flat over their range, by Kolmogorov's test at 1%, and far likelier so than as a bell."""
    places = (distinct - distinct[0]) / np.ptp(distinct)
    distance = np.abs(places - np.linspace(0, 1, len(places))).max()
    evidence = len(places) * math.log(math.sqrt(2 * math.pi * math.e) * places.std())  # in log likelihood
    return bool(distance < 1.63 / math.sqrt(len(places)) and evidence > -math.log(_CHANCE))


def _is_akin(column: np.ndarray, other: np.ndarray) -> bool:
    both = ~np.isnan(column + other)
    a, b = column[both], other[both]
    if len(b) < 3 or not np.ptp(b):
        return False
    if _are_whole(b) and len(np.unique(b)) > 0.9 * len(b) and 0.1 < b.max() / a.max() < 10:
        return True
    ranks = [np.searchsorted(np.sort(values), values) for values in (a, b)]
    return bool(abs(np.corrcoef(ranks)[0, 1]) > 3.3 / math.sqrt(len(b)))
