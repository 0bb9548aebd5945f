"""What sessions' labels tell of their order."""

import re
from typing import NamedTuple

from softvox.io.bids.times import read_dates, years_per

_SCREENING, _BASELINE, _FOLLOW_UP = range(3)
_STAGES = {
    _SCREENING: re.compile(r"sc|scmri|scr|screen.*"),
    _BASELINE: re.compile(r"bl|test|(base|before|init|pre).*"),
    _FOLLOW_UP: re.compile(r"fu|retest|(follow|after|post).*"),
}
# The words before a number that counts visits, and not sites or scanners.
_COUNTER = re.compile(r"|v|vis|visit|t|tp|time|timepoint|wave|s|ses|session|scan|mri?")
_COUNTED = re.compile(r"([a-z]*)(\d+)([a-z]*)")
_MOST_DIGITS = 4  # a longer number is a date or an identifier


class Label(NamedTuple):
    stage: int | None  # None if the label does not tell
    scale: str  # two labels' `place`s can be compared if they are on one scale
    place: float


def in_counting_order(text: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", text.lower())]


def _stage(word: str) -> int | None:
    return next((stage for stage, words in _STAGES.items() if words.fullmatch(word)), None)


def read_label(session: str) -> Label:
    text = session.removeprefix("ses-").lower()
    if not (found := _COUNTED.fullmatch(text)):
        return Label(_stage(text), "", 0)
    before, digits, after = found.groups()
    stage = _stage(before)
    if unit := years_per(after) or years_per(before + after):
        if stage == _BASELINE:  # pre6mo counts backwards
            return Label(stage, "time before", -unit * int(digits))
        return Label(_FOLLOW_UP if stage is None else stage, "time", unit * int(digits))
    if len(digits) <= _MOST_DIGITS and not after and (stage is not None or _COUNTER.fullmatch(before)):
        return Label(stage, f"{before}#", int(digits))
    date = read_dates([digits])[0] if len(digits) == len("YYYYMMDD") and digits[:2] in ("19", "20") else None
    return Label(stage, "date", date.low) if date else Label(stage, "", 0)


def likely_order(session: str) -> tuple[object, ...]:
    """A key that agrees with `is_before`, and puts the labels that tell nothing in counting order."""
    stage, scale, place = read_label(session)
    return _FOLLOW_UP if stage is None else stage, scale, place, in_counting_order(session)


def is_before(session: str, other: str) -> bool:
    """Whether the labels say so, as pre and post, 1 and 2, or 6mo and 2yr do, and a and b do not."""
    first, second = read_label(session), read_label(other)
    if first.stage is not None and second.stage is not None and first.stage != second.stage:
        return first.stage < second.stage
    return bool(first.scale) and first.scale == second.scale and first.place < second.place
