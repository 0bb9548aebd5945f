"""The space halfway between two visits. Both scans are treated alike, so swapping them mirrors every step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.layout import centered_grid
from softvox.change.visit import Visit
from softvox.errors import InputError
from softvox.space.morphology import dilate
from softvox.space.resample import resample
from softvox.space.scan import Scan, bounding_box
from softvox.space.symmetric import Stage, refine
from softvox.space.transform import Transform, nearest_rotation
from softvox.space.warp import Warp

HALFWAY, EARLIER, LATER = "halfway", "earlier", "later"  # frames
# Of the scans' voxels, and no whole number, so that interpolation blurs every part of both alike.
_VOXEL = 1.13
_SURVEY_MM, _SURVEY_SHAPE = 2.3, (96, 112, 96)
_BRAIN_STAGES, _SKULL_STAGES = (Stage(3.0, 5), Stage(1.2, 2)), (Stage(1.0, 4),)
_SKULL_CELLS = 1.5, 6  # from the skull's inside: beyond what moves with the brain, and to about the skin
_ABOVE_MM = -25  # from the brain's middle; below lie the eyes, jaw and neck
_LEAST_SKULL = 0.4  # of that shell, seen in both scans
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
    sizes: NDArray  # the true volume, at each visit, of a unit volume here
    skull_ratio: float | None  # the skull's later volume over its earlier one, as the headers have it
    skull_uncertainty: float  # of that ratio's logarithm
    shape: tuple[int, ...]
    affine: NDArray

    @property
    def voxel(self) -> float:
        return float(self.affine[0, 0])

    @property
    def later_affine(self) -> NDArray:
        """Places this grid on the later scan."""
        return self.to_scans[1].affine_in(LATER, self.affine)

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
    to_scans, _ = refine([Scan(visit.image, visit.affine) for visit in visits], to_scans, both, _BRAIN_STAGES)
    either, sizes, ratio, uncertainty = np.logical_or(*insides()), _volume_ratios(to_scans), None, 0.0
    if all(visit.has_skull for visit in visits):
        shell = dilate(either, _SKULL_CELLS[1]) & ~dilate(either, _SKULL_CELLS[0])
        shell[..., : round(_SURVEY_SHAPE[2] / 2 + _ABOVE_MM / _SURVEY_MM)] = False
        skulls, step = refine(
            [visit.head() for visit in visits], to_scans, Scan(shell, survey), _SKULL_STAGES
        )
        if step.seen > _LEAST_SKULL:
            scales = _volume_ratios(skulls)
            sizes, ratio, uncertainty = sizes / scales, float(scales[1] / scales[0]), step.uncertainty
    voxel = _VOXEL * max(1.0, *(float(visit.scan.spacing.min()) for visit in visits))
    box = np.array([(part.start - 2, part.stop + 1) for part in bounding_box(either)])
    low, high = Scan(either, survey).to_world(box.T)
    shape = tuple(int(side) for side in (high - low) / voxel + 1)
    return Halfway(to_scans, sizes, ratio, uncertainty, shape, centered_grid(shape, voxel, (low + high) / 2))
