"""What the networks see and say. Training and inference both build on this."""

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy import labels

OUTSIDE, CORTEX = 0, 3
FLUID, LESION, MASS = (
    labels.OUTER_FLUID.number,
    labels.WHITE_MATTER_LESION.number,
    labels.MASS_OR_CAVITY.number,
)
LEFT = tuple(region.number for region in labels.LEFT_REGIONS)
RIGHT = tuple(region.number for region in labels.RIGHT_REGIONS)
# The clustering layer tells these apart. A structure's side is a separate output, so both sides teach it.
KINDS = (OUTSIDE, *(region.number for region in labels.MIDLINE_REGIONS), *LEFT)
NUMBER_OF = np.array([KINDS, KINDS[: -len(RIGHT)] + RIGHT], np.uint8)  # by side and kind
LOBE_COUNT = len(labels.LOBES) // 2
CENTERS_PER_KIND = 2
EMBEDDED = 16  # the features that the centers have

# The labeller's grid, in MNI space. The template is a tenth larger than most heads, so a voxel is near 1 mm.
GRID_SHAPE = (160, 192, 160)
CELL_SHAPE = tuple(side // 2 for side in GRID_SHAPE)
GRID_VOXEL = 1.1
GRID_CENTER = np.array([0.0, -17.0, 7.0])
FINDER_VOXEL = 3.0
PLACE_UNIT = 80.0  # millimeters of MNI space to one unit of the networks' coordinates

TYPICAL_LEVEL = 0.6  # an image is scaled so that its head, or its brain once that is known, has this mean
BRIGHTEST = 2.5


def centered_grid(shape: tuple[int, ...], voxel: float, center: NDArray) -> NDArray:
    """The affine of an upright grid."""
    affine = np.diag([voxel, voxel, voxel, 1.0])
    affine[:3, 3] = center - voxel * (np.array(shape) - 1) / 2
    return affine


CELL_TO_VOXELS = centered_grid((1, 1, 1), 2, np.full(3, 0.5))  # a cell lies amid its eight voxels


def head_level(image: NDArray) -> float:
    """The mean of all that is brighter than air, which the finder's input is scaled by."""
    sample = image[::2, ::2, ::2]
    bright = sample[sample > 0.1 * np.quantile(sample, 0.999)]
    return float(bright.mean(dtype=np.float64)) if bright.size else 1.0


def place_features(corner: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Sixteen waves that tell the labeller where it is, for each 4×4×4 block of a part of its grid."""
    voxels = (corner[axis] + np.arange(1.5, shape[axis], 4) - (GRID_SHAPE[axis] - 1) / 2 for axis in range(3))
    x, y, z = np.meshgrid(*(each * GRID_VOXEL / PLACE_UNIT for each in voxels), indexing="ij", sparse=True)
    waves = []
    for u in (x, y, z):
        waves += [u, *(wave(turns * np.pi * u) for turns in (1, 2) for wave in (np.sin, np.cos))]
    return np.stack(np.broadcast_arrays(*waves, np.abs(x)), -1, dtype=np.float32)
