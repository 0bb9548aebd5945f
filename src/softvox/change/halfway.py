"""The space halfway between two visits. Both scans are treated alike, so swapping them mirrors every step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.layout import centered_grid
from softvox.change.distortion import Distortion, fit_distortion
from softvox.change.visit import Visit
from softvox.errors import InputError
from softvox.space.morphology import dilate, erode
from softvox.space.resample import resample
from softvox.space.scan import Scan, bounding_box
from softvox.space.symmetric import Stage, follow_patches, refine
from softvox.space.transform import Transform, nearest_rotation
from softvox.space.warp import CHANNELS, Warp

HALFWAY, EARLIER, LATER = "halfway", "earlier", "later"  # frames
# Of the scans' voxels, and no whole number, so that interpolation blurs every part of both alike.
_VOXEL = 1.13
_SURVEY_MM, _SURVEY_SHAPE = 2.3, (96, 112, 96)
_STAGES, _PATCH_BLUR_MM = (Stage(3.0, 5), Stage(1.2, 2)), 1.0
_BRAIN_CELLS = 1.5  # within the skull's inside
_SKULL_CELLS = 2.2  # of its shell, which ends short of the soft scalp
_LEAST_SKULL = 0.4  # of that shell, seen in both scans
_BEND_STEP = 6  # voxels
LEAST_SHARED_ML = 50


class NothingSharedError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "expected two scans that show the same part of a brain, but these share almost none",
            "give two whole scans of one head",
        )


@dataclass(frozen=True, eq=False)
class Halfway:
    """Its millimeters start at the brain's middle, and run along the template's axes."""

    to_scans: Sequence[Transform]  # to each scan's millimeters; they lay the two brains on each other
    sizes: NDArray  # the true volume, at each visit, of a unit volume here, on average over the brain
    skull_ratio: float | None  # how much larger the later header makes the brain, going by the skull
    distortion: Distortion
    shape: tuple[int, ...]
    affine: NDArray

    @property
    def voxel(self) -> float:
        return float(self.affine[0, 0])

    @property
    def later_affine(self) -> NDArray:
        """Places this grid on the later scan."""
        return self.to_scans[1].affine_in(LATER, self.affine)

    @cached_property
    def bends(self) -> Warp:
        """What the distortion adds to the later scan's places. None of it is known without a skull."""
        shape, affine = (
            tuple(side // _BEND_STEP + 2 for side in self.shape),
            self.affine @ np.diag([_BEND_STEP] * 3 + [1]),
        )
        moves = np.zeros((*shape, CHANNELS), np.float32)
        if self.skull_ratio:
            moves[..., :3] = self.distortion.moves(
                np.moveaxis(np.indices(shape), 0, -1) * affine[0, 0] + affine[:3, 3]
            )
        return Warp(moves, affine, HALFWAY, HALFWAY)

    def part(self, box: Sequence[slice]) -> "Halfway":
        corner = centered_grid((1, 1, 1), 1, np.array([each.start for each in box]))
        return replace(self, shape=tuple(each.stop - each.start for each in box), affine=self.affine @ corner)

    def at_true_sizes(self) -> "Halfway":
        """The same grid, on which a brain that has shrunk looks smaller."""
        shrinks = [Transform(HALFWAY, HALFWAY, np.diag([size ** (-1 / 3)] * 3 + [1])) for size in self.sizes]
        return replace(self, to_scans=[each @ by for each, by in zip(self.to_scans, shrinks, strict=True)])

    def read(self, scans: Sequence[Scan], warps: Sequence[Warp] = (), outside: float = 0) -> list[NDArray]:
        """An image of each visit, on this grid."""
        placed = [
            Scan(scan.data, to_scan.affine_in(HALFWAY, scan.affine))
            for scan, to_scan in zip(scans, self.to_scans, strict=True)
        ]
        if not warps:
            return [resample(scan, self.shape, self.affine, outside) for scan in placed]
        return [warp.pull(scan, self.shape, self.affine) for warp, scan in zip(warps, placed, strict=True)]


def _upright(visit: Visit, frame: str) -> Transform:
    """The rigid part of the networks' pose, about the brain's middle."""
    to_scan, matrix = visit.anatomy.pose.to_template.inverse(), np.eye(4)
    matrix[:3] = np.c_[
        nearest_rotation(to_scan.matrix[:3, :3]), to_scan.apply(np.array(visit.anatomy.layout.grid_center))
    ]
    return Transform(HALFWAY, frame, matrix)


def _volume_ratios(transforms: Sequence[Transform]) -> NDArray:
    return np.array([each.volume_ratio for each in transforms])


def find_halfway(visits: Sequence[Visit]) -> Halfway:
    to_scans = list(map(_upright, visits, (EARLIER, LATER)))
    survey = centered_grid(_SURVEY_SHAPE, _SURVEY_MM, np.zeros(3))

    def insides() -> list[NDArray]:
        return [
            resample(visit.anatomy.inside, _SURVEY_SHAPE, to_scan.affine_in(to_scan.target, survey)) > 0.5
            for visit, to_scan in zip(visits, to_scans, strict=True)
        ]

    both = Scan(np.logical_and(*insides()), survey)
    if np.count_nonzero(both.data) * both.voxel_ml < LEAST_SHARED_ML:
        raise NothingSharedError
    images = [Scan(visit.image, visit.affine) for visit in visits]
    to_scans = refine(images, to_scans, both, _STAGES)
    either, sizes, ratio = np.logical_or(*insides()), _volume_ratios(to_scans), None
    regions = [Scan(erode(either, _BRAIN_CELLS), survey)]
    if all(visit.has_skull for visit in visits):
        images = [visit.head() for visit in visits]
        # Clear of the brain's edge, which larger voxels spread further.
        clear = min(max(1, *(np.cbrt(1000 * visit.scan.voxel_ml) for visit in visits)), 3)
        regions.append(Scan(dilate(either, clear + _SKULL_CELLS) & ~dilate(either, clear), survey))
    (brain, _), *shell = follow_patches(images, to_scans, regions, _PATCH_BLUR_MM)
    skull = next((patches for patches, seen in shell if seen > _LEAST_SKULL), None)
    distortion = fit_distortion(brain, skull, regions[0].world_points(regions[0].data)[::37])
    if skull:
        ratio = float(sizes[1] / sizes[0] * np.exp(distortion.swelling))
        sizes = np.exp(np.array([0.5, -0.5]) * distortion.swelling)
    voxel = _VOXEL * max(1.0, *(float(visit.scan.spacing.min()) for visit in visits))
    box = np.array([(part.start - 2, part.stop + 1) for part in bounding_box(either)])
    low, high = Scan(either, survey).to_world(box.T)
    shape = tuple(int(side) for side in (high - low) / voxel + 1)
    return Halfway(to_scans, sizes, ratio, distortion, shape, centered_grid(shape, voxel, (low + high) / 2))
