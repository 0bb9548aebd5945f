"""A set of norms, and the scans that it holds for."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from softvox.norms.curves import Norm

VOLUME, THICKNESS, AREA = "volume_ml", "thickness_mm", "area_mm2"
Key = tuple[str, str]  # a region's or a parcel's name, and one of those measures


def nominal_voxel(sides_mm: Iterable[float]) -> tuple[float, ...]:
    """In ascending order, to a tenth of a millimeter."""
    return tuple(round(side, 1) for side in sorted(sides_mm))


class Acquisition(NamedTuple):
    """Scans that agree in all of this are comparable."""

    contrast: str
    voxel: tuple[float, ...]  # a `nominal_voxel`
    has_skull: bool
    networks: str  # the weights that measured it
    scanner: str = ""
    is_enhanced: bool = False

    def __str__(self) -> str:
        voxel = "×".join(f"{side:g}" for side in self.voxel) + " mm"
        kinds = "whole head" if self.has_skull else "stripped", "contrast-enhanced" * self.is_enhanced
        return ", ".join(filter(None, [self.contrast.upper(), voxel, self.scanner, *kinds]))


class Reference(NamedTuple):
    norms: Mapping[Key, Norm]
    acquisition: Acquisition  # of the controls, or of the scans that calibrated the bundled curves
    controls: int = 0  # none in the bundled one

    def __str__(self) -> str:
        return (
            f"{self.controls} controls ({self.acquisition})"
            if self.controls
            else "the rough bundled reference"
        )

    def objection(self, scan: Acquisition) -> str:
        """Why it cannot score such a scan at all, if so."""
        if scan.networks != self.acquisition.networks:
            return f"other network weights measured {self}"
        if not self.controls and (scan.contrast != "t1" or scan.is_enhanced):
            return "the bundled reference is for plain T1 scans; others need controls"
        return ""
