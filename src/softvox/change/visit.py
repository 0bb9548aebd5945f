"""One of the two scans, as the comparison sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import EXCLUDED, GM, WM
from softvox.anatomy.layout import centered_grid
from softvox.anatomy.result import Anatomy
from softvox.segment.brain.subject import Brain
from softvox.segment.stages import Segmentation
from softvox.segment.tissue.tissues import Tissues, as_fraction
from softvox.space.morphology import dilate, peel
from softvox.space.scan import Scan

_DRAWN_FLUID, _DRAWN_GRAY = 0.25, 0.65  # a T1's levels
_AROUND_MM = 20
_BONE = 3  # voxels around the mask


@dataclass(frozen=True, eq=False)
class Visit:
    """Its arrays fill the brain's window."""

    segmentation: Segmentation
    scan: Scan  # all of it, with any skull
    is_drawn: bool  # the other scan has another contrast, so pictures drawn from the tissues are compared

    @property
    def brain(self) -> Brain:
        return self.segmentation.brain

    @property
    def tissues(self) -> Tissues:
        return self.segmentation.tissues

    @property
    def affine(self) -> NDArray:
        return self.brain.scan.affine

    @property
    def anatomy(self) -> Anatomy:
        return self.brain.anatomy

    @property
    def has_skull(self) -> bool:
        return self.brain.has_skull and not self.is_drawn

    @property
    def gray(self) -> float:
        return _DRAWN_GRAY if self.is_drawn else float(np.divide(*self.tissues.model.means[1:]))

    @cached_property
    def image(self) -> NDArray:
        """With white matter at about 1. Its bias stays, since two fitted fields differ more than the true."""
        brain, parts = self.brain, self.tissues.parts
        if self.is_drawn:
            drawn = np.float32(_DRAWN_FLUID) * parts["CSF"] + np.float32(_DRAWN_GRAY) * parts["GM"]
            return as_fraction(drawn + parts["WM"])
        return brain.scan.data / np.float32(self.tissues.model.means[2])

    @property
    def bias(self) -> NDArray:
        return np.ones_like(self.image) if self.is_drawn else self.tissues.model.gain

    @cached_property
    def usable(self) -> NDArray:
        """A stripped scan's outermost voxels show its mask more than its brain."""
        # Bone may be as dark as 0, and so is the padding beyond a cut.
        near = (
            self.brain.mask if self.brain.is_partial or not self.has_skull else dilate(self.brain.mask, _BONE)
        )
        usable = ((self.image > 0) | near) & (self.tissues.labels != EXCLUDED.number)
        return usable if self.has_skull else peel(usable)

    @property
    def is_tissue(self) -> NDArray:
        return (self.tissues.labels == GM.number) | (self.tissues.labels == WM.number)

    def head(self) -> Scan:
        """The scan around its skull, with no 0 in it: bone may be that dark, and is data all the same."""
        margins, whole = np.ceil(_AROUND_MM / self.scan.spacing).astype(int), self.scan
        box = [
            slice(max(part.start - margin, 0), part.stop + margin)
            for part, margin in zip(self.brain.window.box, margins, strict=True)
        ]
        data = np.nan_to_num(
            whole.data[tuple(box)].T.astype(np.float32, order="C"), copy=False, posinf=0, neginf=0
        )
        data[data == 0] = 1e-6 * data.max()
        corner = centered_grid((1, 1, 1), 1, np.array([part.start for part in box]))
        return Scan(data, (whole.affine @ corner)[:, [2, 1, 0, 3]])

    def region(self, numbers: tuple[int, ...]) -> NDArray:
        return np.isin(np.arange(256), numbers).take(self.segmentation.regions.labels)
