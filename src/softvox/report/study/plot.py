"""The data behind the study's plot, which its page draws."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_MOST_GROUPS = 40
_MOST_CODES = 6  # a column of more numbers than these is a measurement
_PREFERRED = ("group", "diagnosis", "cohort", "site")


class Measure(NamedTuple):
    name: str
    kind: str  # "Volumes" are in milliliters, and can be shown in percent of the one named ICV
    values: Sequence[float | None]  # one for each scan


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


def rounded(measure: Measure) -> dict[str, Any]:
    return measure._replace(values=[value and round(value, 3) for value in measure.values])._asdict()
