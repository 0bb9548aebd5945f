"""Reading between voxels, for use within kernels."""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel


@kernel(fastmath=True, forceinline=True, _nrt=False)
def bracket(position: float, length: int) -> tuple[np.uint32, np.uint32, np.float32]:
    """The voxels on either side of a position, and the weight of the second."""
    clamped = max(np.float32(position), np.float32(0))
    lower = min(max(int(np.int32(clamped)), 0), length - 1)
    return np.uint32(lower), np.uint32(min(lower + 1, length - 1)), clamped - np.float32(lower)


@kernel(fastmath=True, forceinline=True, _nrt=False)
def interpolate(data: NDArray, i: float, j: float, k: float, outside: float) -> np.float32:
    """The trilinear value at a voxel position. A voxel reaches half a step beyond its center."""
    rows, columns, depth = data.shape
    if (min(i, j, k) < -0.5) | (i > rows - 0.5) | (j > columns - 0.5) | (k > depth - 0.5):
        return np.float32(outside)
    (i0, i1, u), (j0, j1, v), (k0, k1, w) = bracket(i, rows), bracket(j, columns), bracket(k, depth)
    a = data[i0, j0, k0] + w * (data[i0, j0, k1] - data[i0, j0, k0])
    b = data[i0, j1, k0] + w * (data[i0, j1, k1] - data[i0, j1, k0])
    c = data[i1, j0, k0] + w * (data[i1, j0, k1] - data[i1, j0, k0])
    d = data[i1, j1, k0] + w * (data[i1, j1, k1] - data[i1, j1, k0])
    near, far = a + v * (b - a), c + v * (d - c)
    return near + u * (far - near)
