"""What a pair of networks sees and says. It is stored with their weights."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

OUTSIDE = 0  # the number of all that is not within the skull


def centered_grid(shape: tuple[int, ...], voxel: float, center: NDArray | tuple[float, ...]) -> NDArray:
    """The affine of an upright grid."""
    affine = np.diag([voxel, voxel, voxel, 1.0])
    affine[:3, 3] = np.array(center) - voxel * (np.array(shape) - 1) / 2
    return affine


CELL_TO_VOXELS = centered_grid((1, 1, 1), 2, np.full(3, 0.5))  # a cell lies amid its eight voxels


@dataclass(frozen=True)
class Layout:
    # Each kind of structure's number on either side. A side is a separate output, so both teach a kind.
    left: tuple[int, ...]
    right: tuple[int, ...]
    centers_per_kind: int
    lobes: tuple[int, ...]  # the left ones' numbers
    contrasts: tuple[str, ...]  # what the whole scan can be
    is_folded: bool  # whether the labeller reads the right half as a mirrored left one

    grid_shape: tuple[int, ...]  # the labeller's, in MNI space
    grid_voxel: float
    grid_center: tuple[float, ...]
    finder_voxel: float
    place_unit: float  # millimeters of MNI space to one unit of the networks' coordinates
    typical_level: float  # an image is scaled to this mean in its head, or in its brain once that is known
    brightest: float

    # Beyond these, what was labelled is no brain.
    greatest_strangeness: float = inf
    least_likeness: float = 0.0

    @property
    def grid(self) -> NDArray:
        return centered_grid(self.grid_shape, self.grid_voxel, self.grid_center)

    @property
    def cell_shape(self) -> tuple[int, ...]:
        return tuple(side // 2 for side in self.grid_shape)

    @property
    def cell_grid(self) -> NDArray:
        return self.grid @ CELL_TO_VOXELS

    def place_features(self, corner: NDArray, shape: tuple[int, ...]) -> NDArray:
        """Sixteen waves that tell the labeller where it is, for each 4×4×4 block of a part of its grid."""
        x, y, z = np.meshgrid(
            *(
                (start + np.arange(1.5, side, 4) - (whole - 1) / 2) * self.grid_voxel / self.place_unit
                for start, side, whole in zip(corner, shape, self.grid_shape, strict=True)
            ),
            indexing="ij",
            sparse=True,
        )
        waves = []
        for u in (-np.abs(x) if self.is_folded else x, y, z):
            waves += [u, *(wave(turns * np.pi * u) for turns in (1, 2) for wave in (np.sin, np.cos))]
        return np.stack(np.broadcast_arrays(*waves, np.abs(x)), -1, dtype=np.float32)


def head_level(image: NDArray) -> float:
    """The mean of all that is brighter than air, which the finder's input is scaled by."""
    sample = image[::2, ::2, ::2]
    bright = sample[sample > 0.1 * np.quantile(sample, 0.999)]
    return float(bright.mean(dtype=np.float64)) if bright.size else 1.0
