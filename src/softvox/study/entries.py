"""All that the group level knows of each scan, and of each change."""

from dataclasses import dataclass, field
from functools import cached_property

from softvox.anatomy.labels import LOBES, OUTER_FLUID, REGIONS, VENTRICLES, numbers_of, structure_of
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.protocol import Protocol
from softvox.io.bids.record import Record
from softvox.io.bids.times import Span
from softvox.segment.brain.coverage import WHOLE_REGION
from softvox.study.visits import Pair

TISSUES = ("GM", "WM", "CSF", "brain", "mask", "ICV")
SIDES = ("ctx-lh", "ctx-rh")
ESTIMATE, LOWER_BOUND, STAND_IN = "estimate", "lower bound", "stand-in"


# Each measure beyond the tissues: sums over both sides, and then single regions. One has a tissue's name.
_SUMS = {"hippocampus": numbers_of("Hippocampus"), "ventricles": VENTRICLES}
_SINGLES = {"Outer-CSF" if label == OUTER_FLUID else label.name: label.name for label in (*REGIONS, *LOBES)}
PARTS = (*_SUMS, *_SINGLES)


@dataclass(eq=False)
class Entry:
    scan: BidsScan
    record: Record
    cells: dict[str, str]  # its participant's and its session's
    age: float | None
    protocol: Protocol | None  # None without results
    mark: str
    cautions: list[str] = field(default_factory=list)
    is_best: bool = False  # of its visit
    age_span: Span | None = None  # what its `age` may be
    stands_in: str = ""  # for which scan of a better contrast, and why

    @cached_property
    def milliliters(self) -> dict[str, float]:
        """Without the regions that the field of view cuts."""
        found = self.record.measurements
        whole = {
            name: ml for name, ml in found.regions.items() if found.coverage.get(name, 1) >= WHOLE_REGION
        }
        parts = {part: whole[name] for part, name in _SINGLES.items() if name in whole}
        for part, numbers in _SUMS.items():
            # A scan with no orientation has each structure only with its sides joined.
            labels = [label for label in REGIONS if label.number in numbers]
            names = {label.name if label.name in found.regions else structure_of(label) for label in labels}
            if names <= whole.keys():
                parts[part] = sum(whole[name] for name in sorted(names))
        return found.volumes | parts

    @cached_property
    def percents(self) -> dict[str, float]:
        """Of the ICV."""
        icv = self.record.measurements.volumes.get("ICV")
        return {name: 100 * ml / icv for name, ml in self.milliliters.items()} if icv else {}

    @property
    def is_run_with_cortex(self) -> bool:
        return self.record.status == "done" and "cortex" in self.record.provenance.extras

    @cached_property
    def thickness(self) -> dict[str, float]:
        """Of each side's whole cortex and, as "mean", of both by their areas. Empty unless both have one."""
        found = self.record.measurements.cortex
        rows = zip(found.names[-2:], found.thickness_mm[-2:], found.area_mm2[-2:], strict=True)
        sides = {name: (mm, area) for name, mm, area in rows if mm and area}
        if tuple(sides) != SIDES:
            return {}
        mean = sum(mm * area for mm, area in sides.values()) / sum(area for _, area in sides.values())
        return {name: mm for name, (mm, _) in sides.items()} | {"mean": mean}

    @property
    def lesions_from(self) -> str | None:
        if "WMH" not in self.record.measurements.volumes:
            return None
        return "FLAIR" if self.record.measurements.lesions else self.scan.suffix

    @cached_property
    def notes(self) -> dict[str, str]:
        """On the volumes that are no plain measurements. They follow from what every release has recorded."""
        found, notes = self.record.measurements, dict[str, str]()
        if self.scan.contrast == "flair":
            notes |= dict.fromkeys(("GM", "CSF", "brain"), ESTIMATE)
        if found.is_partial:
            notes |= dict.fromkeys((*TISSUES, "WMH"), LOWER_BOUND)
        if found.is_partial or not found.has_skull:
            notes["ICV"] = ESTIMATE
        if not found.lesions:
            notes["WMH"] = LOWER_BOUND if self.scan.contrast == "t1" else ESTIMATE
        return {name: notes[name] for name in found.volumes if name in notes}


@dataclass(frozen=True)
class ChangeEntry:
    pair: Pair
    record: Record
    later: Entry
    stands_in: str = ""  # as of either scan

    def percent(self, name: str) -> float | None:
        return self.record.measurements.changes[name][2] if name in self.record.measurements.changes else None

    def uncertainty(self, name: str) -> float | None:
        return self.record.measurements.changes[name][3] if name in self.record.measurements.changes else None

    def rate(self, name: str) -> float | None:
        """Percent a year."""
        percent = self.percent(name)
        return percent / self.pair.years if percent is not None and self.pair.years else None
