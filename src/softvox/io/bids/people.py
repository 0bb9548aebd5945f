"""An age and a sex as people type them, read only where they can mean one thing."""

import re
from collections.abc import Mapping

from softvox.io.bids.times import Span

_WIDEST_YEARS = 5
_SEXES = {
    **dict.fromkeys(("f", "female", "woman"), "f"),
    **dict.fromkeys(("m", "male", "man"), "m"),
    **dict.fromkeys(("", "o", "other"), None),
}


def age_fault(age: Span | None) -> str:
    """Why it cannot place a person on a curve, if so."""
    if age is None:
        return "is no age in years"
    return "" if age.high - age.low <= _WIDEST_YEARS else f"does not give the age to {_WIDEST_YEARS} years"


def read_sex(cell: str, levels: object = None) -> str | None:
    """ "f", "m" or None. A code such as 2 raises KeyError, unless the column's `Levels` explain it."""
    cell = re.sub(r"\.0$", "", cell.strip())
    meaning = levels.get(cell) if isinstance(levels, Mapping) else None
    meaning = meaning.get("Description") if isinstance(meaning, Mapping) else meaning
    word = str(meaning).strip().lower()
    return _SEXES[word if meaning and word in _SEXES else cell.lower()]
