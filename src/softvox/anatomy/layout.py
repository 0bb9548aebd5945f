"""What the networks see and say. Training and inference both build on this."""

import numpy as np
from numpy.typing import NDArray

OUTSIDE, FLUID, LESION, MASS = 0, 24, 77, 99
LEFT = (2, 3, 4, 5, 7, 8, 10, 11, 12, 13, 17, 18, 26, 28)
RIGHT = (41, 42, 43, 44, 46, 47, 49, 50, 51, 52, 53, 54, 58, 60)
# The clustering layer tells these apart. A structure's side is a separate output, so both sides teach it.
KINDS = (OUTSIDE, FLUID, 14, 15, 16, LESION, MASS, *LEFT)
CORTEX = 3
LOBE_COUNT = 6
CENTERS_PER_KIND = 2

# The labeller's grid, in MNI space. The template is a tenth larger than most heads, so a voxel is near 1 mm.
GRID_SHAPE = (160, 192, 160)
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


def head_level(image: NDArray) -> float:
    """The mean of all that is brighter than air, which the finder's input is scaled by."""
    sample = image[::2, ::2, ::2]
    bright = sample[sample > 0.1 * np.quantile(sample, 0.999)]
    return float(bright.mean(dtype=np.float64)) if bright.size else 1.0


def place_features(corner: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Sixteen waves that tell the labeller where it is, for each 4×4×4 block of a part of its grid."""
    features = np.empty((*(side // 4 for side in shape), 16), np.float32)
    for axis in range(3):
        voxels = corner[axis] + np.arange(1.5, shape[axis], 4) - (GRID_SHAPE[axis] - 1) / 2
        u = voxels * GRID_VOXEL / PLACE_UNIT
        waves = [u, *(wave(turns * np.pi * u) for turns in (1, 2) for wave in (np.sin, np.cos))]
        if axis == 2:
            features[..., 10:15] = np.stack(waves, -1)
        elif axis == 1:
            features[..., 5:10] = np.stack(waves, -1)[:, None]
        else:
            features[..., [0, 1, 2, 3, 4, 15]] = np.stack([*waves, np.abs(u)], -1)[:, None, None]
    return features
