"""The cortex's parcels: what a scan's record keeps of them, and each atlas across a whole study."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from softvox.io.bids.record import Parcels
from softvox.segment.brain.coverage import WHOLE_REGION
from softvox.study.entries import Entry

if TYPE_CHECKING:
    from softvox.cortex.table import Row


def parcels_from(rows: Mapping[str, "Row"], no_thickness: str) -> Parcels:
    """As with a region that is cut, nothing is given of a parcel that is not whole."""
    cut, lacking = {name for name, row in rows.items() if row.coverage < WHOLE_REGION}, defaultdict(list)
    for name, row in rows.items():
        if row.note != no_thickness:
            lacking[row.note].append(name)
        elif name in cut:
            lacking["cut off or beside a mass"].append(name)
    notes = [no_thickness, *(f"{note}: {', '.join(names)}" for note, names in lacking.items())]

    def column(field: str, decimals: int) -> list[float | None]:
        values = (math.nan if name in cut else getattr(row, field) for name, row in rows.items())
        return [None if math.isnan(value) else round(value, decimals) for value in values]

    return Parcels(
        list(rows),
        column("thickness_mm", 3),
        column("area_mm2", 1),
        column("volume_ml", 3),
        " ".join(f"{note[0].upper()}{note[1:]}." for note in notes if note),
    )


class StudyAtlas:
    """One atlas's parcels in the scans that have them."""

    def __init__(self, title: str, prefix: str, found: Mapping[Entry, Parcels]) -> None:
        self.title, self.prefix = title, prefix  # the prefix begins its columns' names
        self.names = list(dict.fromkeys(name for parcels in found.values() for name in parcels.names))
        place_of = {name: place for place, name in enumerate(self.names)}
        self._rows = {entry: row for row, entry in enumerate(found)}
        self._values = np.full((len(found) + 1, 3, len(self.names)), np.nan)  # the last is of any other scan
        for values, parcels in zip(self._values, found.values(), strict=False):
            places = [place_of[name] for name in parcels.names]
            values[:, places] = parcels.thickness_mm, parcels.area_mm2, parcels.volume_ml

    def thickness(self, entry: Entry) -> NDArray:
        """Like the next two, it has a value or NaN for each of `names`."""
        return self._values[self._rows.get(entry, -1), 0]

    def area(self, entry: Entry) -> NDArray:
        return self._values[self._rows.get(entry, -1), 1]

    def volume(self, entry: Entry) -> NDArray:
        return self._values[self._rows.get(entry, -1), 2]


def atlases_of(entries: Sequence[Entry]) -> list[StudyAtlas]:
    """Desikan-Killiany and then the user's, or none if no scan was run with the cortex.

    Two of the user's never share a column, though their parcels may share names.
    """
    if not any(entry.is_run_with_cortex for entry in entries):
        return []
    users: dict[tuple[str, ...], dict[Entry, Parcels]] = defaultdict(dict)
    for entry in entries:
        if entry.record.measurements.atlas.names:
            users[tuple(entry.record.provenance.atlas)][entry] = entry.record.measurements.atlas
    found = [
        StudyAtlas("Desikan-Killiany", "", {entry: entry.record.measurements.cortex for entry in entries})
    ]
    for number, parcels in enumerate(users.values(), 1):
        mark = str(number) if len(users) > 1 else ""
        found.append(StudyAtlas(f"Your atlas {mark}".strip(), f"atlas{mark}_", parcels))
    return found
