"""How a scan was made, from its name, its voxels and its JSON sidecars."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from softvox.io.bids.dataset import BidsScan, entities_of
from softvox.io.bids.derivatives import Record
from softvox.io.json_files import read_json

_NO_AGENT = ("", "no", "none", "n/a", "pre", "false")


class Protocol(NamedTuple):
    suffix: str
    voxel: str
    scanner: str
    has_skull: bool
    is_enhanced: bool

    def __str__(self) -> str:
        kinds = "whole head" if self.has_skull else "stripped", "contrast-enhanced" * self.is_enhanced
        return ", ".join(filter(None, [self.suffix, self.voxel, self.scanner, *kinds]))


def is_enhanced(scan: BidsScan) -> bool:
    """So far as its name tells."""
    return entities_of(Path(scan.name).name).get("ce", "").lower() not in _NO_AGENT


class Protocols:
    def __init__(self, dataset: Path) -> None:
        self._dataset, self._shared = dataset, cache(lambda name: read_json(dataset / name))

    def of(self, scan: BidsScan, record: Record) -> Protocol:
        fields = self._shared(f"{scan.suffix}.json") | read_json(
            self._dataset / f"{scan.name.partition('.')[0]}.json"
        )
        agents = (str(fields.get(f"ContrastBolus{name}") or "").lower() for name in ("Ingredient", "Agent"))
        field = fields.get("MagneticFieldStrength")
        scanner = (
            f"{field:.2g} T" if isinstance(field, int | float) else "",
            fields.get("ManufacturersModelName"),
        )
        return Protocol(
            scan.suffix,
            "×".join(f"{round(side, 1):g}" for side in sorted(record.voxel)) + " mm" * bool(record.voxel),
            " ".join(map(str, filter(None, scanner))),
            record.has_skull,
            is_enhanced(scan) or any(agent not in _NO_AGENT for agent in agents),
        )
