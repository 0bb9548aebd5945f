"""All that the group level knows of each scan, and of each change."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from softvox.anatomy.labels import LOBES, OUTER_FLUID, REGIONS, VENTRICLES, numbers_of, structure_of
from softvox.api.study.visits import Pair
from softvox.io.bids.dataset import BidsScan
from softvox.io.bids.derivatives import Record
from softvox.io.bids.protocol import Protocol
from softvox.segment.brain.coverage import WHOLE_REGION

TISSUES = ("GM", "WM", "CSF", "brain", "mask", "ICV")


def _names(numbers: Sequence[int]) -> list[str]:
    return [region.name for region in REGIONS if region.number in numbers]


# Each measure beyond the tissues, with the regions that it sums. One region has a tissue's name.
PARTS = {"hippocampus": _names(numbers_of("Hippocampus")), "ventricles": _names(VENTRICLES)} | {
    "Outer-CSF" if label == OUTER_FLUID else label.name: [label.name] for label in (*REGIONS, *LOBES)
}
_SIDES_JOINED = {  # as a scan with no orientation has them
    name: sorted({structure_of(region) for region in REGIONS if region.name in PARTS[name]})
    for name in ("hippocampus", "ventricles")
}


@dataclass(eq=False)
class Entry:
    scan: BidsScan
    record: Record
    cells: dict[str, str]  # its participant's and its session's
    age: float | None
    protocol: Protocol | None  # None without results
    mark: str
    doubts: list[str] = field(default_factory=list)
    is_best: bool = False  # of its visit

    @cached_property
    def milliliters(self) -> dict[str, float]:
        """Without the regions that the field of view cuts."""
        regions = {
            name: ml
            for name, ml in self.record.regions.items()
            if self.record.coverage.get(name, 1) >= WHOLE_REGION
        }
        return self.record.volumes | {
            name: sum(map(regions.__getitem__, parts))
            for name, parts in (*PARTS.items(), *_SIDES_JOINED.items())
            if all(map(regions.__contains__, parts))
        }

    @cached_property
    def percents(self) -> dict[str, float]:
        """Of the ICV."""
        icv = self.record.volumes.get("ICV")
        return {name: 100 * ml / icv for name, ml in self.milliliters.items()} if icv else {}

    @property
    def lesions_from(self) -> str | None:
        if "WMH" not in self.record.volumes:
            return None
        return "FLAIR" if self.record.lesions else self.scan.suffix


@dataclass(frozen=True)
class ChangeEntry:
    pair: Pair
    record: Record
    later: Entry

    def percent(self, name: str) -> float | None:
        return self.record.changes[name][2] if name in self.record.changes else None

    def uncertainty(self, name: str) -> float | None:
        return self.record.changes[name][3] if name in self.record.changes else None

    def rate(self, name: str) -> float | None:
        """Percent a year."""
        percent = self.percent(name)
        return percent / self.pair.years if percent is not None and self.pair.years else None
