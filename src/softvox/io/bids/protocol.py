"""How a scan was made, from its name, its voxels and its JSON sidecars."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from softvox.io.bids.dataset import BidsScan, entities_of, suffix_of
from softvox.io.bids.record import Measurements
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


def _is_enhanced(fields: dict[str, Any], path: Path) -> bool:
    agents = [fields.get(f"ContrastBolus{name}") for name in ("Ingredient", "Agent")]
    agents.append(entities_of(path.name).get("ce"))
    return any(str(agent or "").lower() not in _NO_AGENT for agent in agents)


def _scanner(fields: dict[str, Any]) -> str:
    field = fields.get("MagneticFieldStrength")
    strength = f"{field:.2g} T" if isinstance(field, int | float) else ""
    return " ".join(map(str, filter(None, [strength, fields.get("ManufacturersModelName")])))


def scanner_beside(paths: Sequence[Path]) -> tuple[str, bool]:
    """Of a scan outside a study, by its own sidecar: the scanner, and whether it is contrast-enhanced."""
    if not paths:
        return "", False
    fields = read_json(paths[0].parent / (re.sub(r"(\.nii)?(\.gz|\.svx)?$", "", paths[0].name) + ".json"))
    return _scanner(fields), _is_enhanced(fields, paths[0])


class Protocols:
    def __init__(self, dataset: Path) -> None:
        self._dataset = dataset
        self._listing = cache(lambda folder: sorted((dataset / folder).glob("[!.]*.json")))
        self._fields = cache(self._inherited)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """A worker is sent it without what it has read."""
        return Protocols, (self._dataset,)

    def _inherited(self, scan: BidsScan) -> dict[str, Any]:
        """By BIDS's inheritance principle: every sidecar above it whose name fits, and the nearest last."""
        own, fields = entities_of(Path(scan.name).name).items(), dict[str, Any]()
        for folder in reversed(Path(scan.name).parents):
            fitting = [
                path
                for path in self._listing(folder)
                if suffix_of(path) == scan.suffix and entities_of(path.name).items() <= own
            ]
            for path in sorted(fitting, key=lambda path: len(entities_of(path.name))):
                fields |= read_json(path)
        return fields

    def is_enhanced(self, scan: BidsScan) -> bool:
        return _is_enhanced(self._fields(scan), Path(scan.name))

    def of(self, scan: BidsScan, found: Measurements) -> Protocol:
        return Protocol(
            scan.suffix,
            "×".join(f"{round(side, 1):g}" for side in sorted(found.voxel)) + " mm" * bool(found.voxel),
            _scanner(self._fields(scan)),
            found.has_skull,
            self.is_enhanced(scan),
        )
