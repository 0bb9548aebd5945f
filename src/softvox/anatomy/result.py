"""What the networks found in one scan, and how to read it on any grid."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.appearance import Appearance
from softvox.anatomy.finder import Pose
from softvox.anatomy.labeller import CERTAIN, DISTANCE_STEP, KEPT, Votes
from softvox.anatomy.labels import MASS_OR_CAVITY, TISSUE_REGIONS
from softvox.anatomy.layout import CELL_TO_VOXELS, OUTSIDE, Layout
from softvox.anatomy.posteriors import Reader, lobes_of, plane_voxels
from softvox.space.morphology import dilate, erode
from softvox.space.resample import resample
from softvox.space.scan import LabelImage, Scan
from softvox.threads import thread_map

_SULCUS_RADIUS = 4  # in cells
_SPECK_RADIUS = 2  # in cells: what is thinner than twice this is no part of the skull's inside


@dataclass(frozen=True)
class Anatomy:
    """Labels and probabilities, held on a grid of about 1 mm on which the brain lies straight.

    Attributes
    ----------
    pose : the brain's place, size and turn.
    affine : from that grid's voxels to the scan's millimeters.
    contrasts : the probability that the scan is a "t1", a "flair", a "dwi" and so on.
    pixel_mm : the shortest side of the scan's voxels.
    layout : the networks' labels, grid and limits.
    """

    pose: Pose
    affine: NDArray
    contrasts: dict[str, float]
    pixel_mm: float
    layout: Layout
    votes: Votes

    @cached_property
    def appearance(self) -> Appearance:
        return Appearance.of(self.contrasts, self.pose.size, self.pixel_mm)

    def reader(self, affine: NDArray) -> Reader:
        """Gives the likeliest regions of any voxels of a grid."""
        return Reader(self.votes, np.linalg.solve(self.affine, affine))

    def labels(self, shape: tuple[int, ...], affine: NDArray) -> tuple[LabelImage, LabelImage]:
        """The regions and the lobes on a grid, such as the scan's own. `labels.py` names their numbers."""
        read, near = self.reader(affine), resample(self.inside, shape, affine) > 0
        regions, lobes = np.zeros((2, *shape), np.uint8)

        def label_plane(j: int) -> None:
            found = read(plane_voxels(near, j))
            regions[:, j][near[:, j]] = best = found.best
            lobes[:, j][near[:, j]] = lobes_of(best, found.lobes)

        thread_map(label_plane, range(shape[1]))
        return LabelImage(regions, affine), LabelImage(lobes, affine)

    @cached_property
    def cells(self) -> LabelImage:
        """The regions at half the resolution."""
        return LabelImage(self.votes.numbers[::2, ::2, ::2, 0].copy(), self.affine @ np.diag([2, 2, 2, 1]))

    @cached_property
    def inside(self) -> Scan:
        """How far each cell lies within the skull, from 0 to 1: smoothed, and without specks."""
        count = (self.votes.numbers[..., 0] != OUTSIDE).view(np.uint8)
        count = count[::2] + count[1::2]
        count = count[:, ::2] + count[:, 1::2]
        count = count[..., ::2] + count[..., 1::2]
        # A black sulcus looks like a stripped scan's blank, but what lies between two gyri is inside.
        tissue = np.isin(np.arange(256), TISSUE_REGIONS)[self.cells.data]
        count[erode(dilate(tissue, _SULCUS_RADIUS), _SULCUS_RADIUS + 1)] = 8
        share = (count * dilate(erode(count >= 4, _SPECK_RADIUS), _SPECK_RADIUS + 1.5)).astype(np.uint16)
        for axis in range(3):
            share = 2 * share + np.roll(share, 1, axis) + np.roll(share, -1, axis)
        return Scan(share / np.float32(8 * 4**3), self.affine @ CELL_TO_VOXELS)

    def probability(self, numbers: Iterable[int]) -> Scan:
        """The probability that each voxel belongs to any of these regions."""
        wanted = np.isin(np.arange(256), list(numbers))
        if wanted[OUTSIDE]:
            raise ValueError("0 is not a region")
        probabilities = self.votes.probabilities[..., :KEPT] * wanted[self.votes.numbers[..., :KEPT]]
        return Scan(probabilities.sum(-1, dtype=np.float32) / CERTAIN, self.affine)

    def unfamiliarity(self) -> Scan:
        """How far each voxel's features lie from the nearest center of the clustering layer."""
        return Scan(self.votes.probabilities[..., KEPT] * np.float32(DISTANCE_STEP), self.affine)

    @cached_property
    def strangeness(self) -> float:
        """The mean unfamiliarity within the skull."""
        steps = self.votes.probabilities[::2, ::2, ::2, KEPT][self.cells.data != OUTSIDE]
        return float(steps.mean()) * DISTANCE_STEP if steps.size else np.inf

    @property
    def confidence(self) -> float:
        """The mean probability of the likeliest region, within gray and white matter."""
        numbers, probabilities = (
            each[::4, ::4, ::4, 0] for each in (self.votes.numbers, self.votes.probabilities)
        )
        probabilities = probabilities[np.isin(numbers, TISSUE_REGIONS)]
        return float(probabilities.mean()) / CERTAIN if probabilities.size else 0.0

    @property
    def mass_ml(self) -> float:
        """What the networks take for a mass or cavity. `segment` draws and measures a large one."""
        voxel_ml = Scan(self.votes.numbers, self.affine).voxel_ml
        return float(self.votes.totals[MASS_OR_CAVITY.number] * voxel_ml / CERTAIN)
