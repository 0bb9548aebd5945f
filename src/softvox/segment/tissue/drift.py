"""How a tissue's level wanders across the brain once the bias field is out, as with myelin and age."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.segment.intensity.denoise import robust_spread
from softvox.segment.intensity.sample import Sample
from softvox.space.scan import Scan

_CELL_MM, _SIGMA_MM = 6.0, 15.0  # in a brain of the template's size
_SPARSE = 0.1  # where samples are this share of their usual density, the drift counts half


def drift_field(sample: Sample, affine: NDArray, size: float, members: NDArray, residuals: NDArray) -> Scan:
    """The robust local mean of the `residuals` of the sample's `members`, on a coarse grid."""
    steps = _CELL_MM * size / np.linalg.norm(affine[:3, :3], axis=0)
    shape = tuple((np.array(sample.shape) / steps).astype(int) + 2)
    cells = np.ravel_multi_index(tuple((sample.voxels[:, members] / steps[:, None] + 0.5).astype(int)), shape)
    residuals = residuals[members]
    weights = 1 / (1 + (residuals / (2 * robust_spread(residuals) + 1e-30)) ** 2) ** 2
    sums = np.array([np.bincount(cells, each, np.prod(shape)) for each in (weights * residuals, weights)])
    sums = sums.reshape(2, *shape)
    for length in shape:
        gaps = np.subtract.outer(np.arange(length), np.arange(length)) * (_CELL_MM / _SIGMA_MM)
        sums = np.einsum("sijk,il->sjkl", sums, np.exp(-0.5 * gaps**2))
    total, mass = sums
    drift = total / (mass + _SPARSE * np.average(mass, weights=mass))
    return Scan(np.ascontiguousarray(drift, np.float32), affine @ np.diag([*steps, 1]))


@kernel(fastmath=True, _nrt=False)
def _along_rows(rows: NDArray, voxels: NDArray, step: float, values: NDArray) -> None:
    for n in range(len(values)):
        row, place = rows[np.uint32(voxels[0, n])], np.float32(voxels[2, n]) * step
        cell = np.uint32(place)
        values[n] = row[cell] + (place - np.float32(cell)) * (row[cell + np.uint32(1)] - row[cell])


def drift_in_plane(field: Scan, mask: Scan) -> Callable[[int, NDArray], NDArray]:
    """Reads a field at the voxels of plane j. The two grids are parallel, so it goes axis by axis."""
    steps, rows = (mask.spacing / field.spacing).astype(np.float32), field.data
    for axis in (0, 1):  # which leaves them swapped
        shares, cells = np.modf(np.arange(mask.data.shape[axis], dtype=np.float32) * steps[axis])
        low, high = (np.moveaxis(rows, axis, 0)[cells.astype(int) + end] for end in (0, 1))
        rows = np.ascontiguousarray(low + shares[:, None, None] * (high - low))

    def read(j: int, voxels: NDArray) -> NDArray:
        values = np.empty(voxels.shape[1], np.float32)
        _along_rows(rows[j], voxels, steps[2], values)
        return values

    return read
