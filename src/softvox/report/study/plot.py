"""The data behind the study's plot, which its page draws."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

_MOST_GROUPS = 40
_MOST_CODES = 6  # a column of more numbers than these is a measurement
_PREFERRED = ("group", "diagnosis", "cohort", "site")


class Curves(TypedDict):
    ages: list[float]
    lines: list[list[float]]  # at a z of −2, 0 and 2
    source: str


class Measure(NamedTuple):
    name: str
    kind: str  # its heading in the list
    values: Sequence[float | None] | NDArray  # one for each scan; None or NaN if it has none
    unit: str = ""  # those in "mL" can be shown in percent of the one named ICV
    curves: Curves | None = None
    notes: Sequence[str] = ()  # if any, one for each scan: "estimate", "lower bound", "stand-in" or ""


def groupings(labels: Sequence[Mapping[str, str]]) -> list[dict[str, Any]]:
    """The columns that scans can be colored by, with the likeliest first."""
    found: list[dict[str, Any]] = []
    for name in dict.fromkeys(name for row in labels for name in row):
        cells = [row.get(name) or "n/a" for row in labels]
        levels = sorted(set(cells))
        numbers = sum(level.lstrip("-").replace(".", "", 1).isdecimal() for level in levels)
        if (
            len(levels) <= _MOST_GROUPS
            and numbers <= _MOST_CODES + _MOST_GROUPS * (name.lower() in _PREFERRED)
            and name.lower() != "age"
        ):
            places = {level: place for place, level in enumerate(levels)}
            found.append({"name": name, "levels": levels, "of": [places[cell] for cell in cells]})
    order = [*_PREFERRED, "protocol"]
    return sorted(
        found,
        key=lambda each: order.index(each["name"].lower()) if each["name"].lower() in order else len(order),
    )


def packed(measure: Measure) -> dict[str, Any]:
    """Two bytes a value keep a large study's page small. They count `step`s, and the least means none."""
    values, limits = np.asarray(measure.values, float), np.iinfo(np.int16)
    is_known = np.isfinite(values)
    step = 10.0 ** math.ceil(math.log10(np.max(np.abs(values[is_known]) / limits.max, initial=1e-3)))
    counts = np.where(is_known, np.rint(values / step), limits.min).astype("<i2")
    return measure._asdict() | {
        "values": base64.b64encode(counts.tobytes()).decode(),
        "step": step,
        "notes": "".join(note[:1] or " " for note in measure.notes).rstrip(),  # by their initials
    }
