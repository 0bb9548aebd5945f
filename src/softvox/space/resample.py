"""Reading a scan or a label image on another grid."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.interpolate import interpolate
from softvox.space.label_vote import vote
from softvox.space.scan import LabelImage, Scan
from softvox.threads import share_out, thread_map


@kernel(fastmath=True, _nrt=False)
def _resample_planes(
    data: NDArray, to_source: NDArray, first: int, end: int, outside: float, result: NDArray
) -> None:
    """Planes across the middle axis, which stay in the cache even if the other two axes are swapped."""
    for line in range(first * len(result), end * len(result)):
        j, i = divmod(line, len(result))
        a = to_source[0, 0] * i + to_source[0, 1] * j + to_source[0, 3]
        b = to_source[1, 0] * i + to_source[1, 1] * j + to_source[1, 3]
        c = to_source[2, 0] * i + to_source[2, 1] * j + to_source[2, 3]
        for k in range(result.shape[2]):
            result[i, j, k] = interpolate(
                data, a + to_source[0, 2] * k, b + to_source[1, 2] * k, c + to_source[2, 2] * k, outside
            )


def _resample_labels(image: LabelImage, shape: tuple[int, ...], affine: NDArray, outside: int) -> NDArray:
    if image.data.shape == tuple(shape) and np.allclose(image.affine, affine, atol=1e-3):
        return image.data
    if image.data.dtype == bool:  # a vote between two labels needs only one of them interpolated
        return resample(Scan(image.data, image.affine), shape, affine, outside) >= 0.5
    return vote(image, shape, affine, outside)


def resample(scan: Scan, shape: tuple[int, ...], affine: NDArray, outside: float = 0.0) -> NDArray:
    """The scan's values at the voxels of the grid given by `shape` and `affine`: trilinear, as float32.

    A `LabelImage` keeps its data type. Each voxel gets the label with the most weight there, or the higher
    one of a tie. On its own grid, its array comes back uncopied.
    """
    if isinstance(scan, LabelImage):
        return _resample_labels(scan, shape, affine, int(outside))
    data = np.ascontiguousarray(scan.data, np.float32)
    to_source = np.linalg.solve(scan.affine, affine)
    result = np.empty(shape, np.float32)

    def fill(parts: Iterator[slice]) -> None:
        for part in parts:
            _resample_planes(data, to_source, part.start, part.stop, float(outside), result)

    share_out(fill, shape[1])
    return result


@kernel(fastmath=True, _nrt=False)
def _resample_voxels(data: NDArray, m: NDArray, voxels: NDArray, result: NDArray) -> None:
    for n in range(len(result)):
        i, j, k = np.float32(voxels[0, n]), np.float32(voxels[1, n]), np.float32(voxels[2, n])
        a = m[0, 0] * i + m[0, 1] * j + m[0, 2] * k + m[0, 3]
        b = m[1, 0] * i + m[1, 1] * j + m[1, 2] * k + m[1, 3]
        result[n] = interpolate(data, a, b, m[2, 0] * i + m[2, 1] * j + m[2, 2] * k + m[2, 3], 0.0)


def resample_points(scan: Scan, voxels: NDArray, affine: NDArray) -> NDArray:
    """A float32 scan's values at (3, n) voxels of the grid that `affine` places."""
    result = np.empty(voxels.shape[1], np.float32)
    to_source = np.linalg.solve(scan.affine, affine).astype(np.float32)
    _resample_voxels(scan.data, to_source, np.ascontiguousarray(voxels), result)
    return result


@kernel(_nrt=False)
def _sharpen_plane(data: NDArray, i: int, gain: float, plane: NDArray) -> None:
    below, here, above = data[max(i - 1, 0)], data[i], data[min(i + 1, len(data) - 1)]
    for j in range(plane.shape[0]):
        left, line, right = here[max(j - 1, 0)], here[j], here[min(j + 1, len(here) - 1)]
        for k in range(len(line)):
            around = below[j, k] + above[j, k] + left[k] + right[k]
            plane[j, k] = line[k] + gain * (np.float32(6) * line[k] - around)
        for k in range(len(line) - 1):
            plane[j, k] -= gain * line[k + 1]
        for k in range(len(line) - 1):
            plane[j, k + 1] -= gain * line[k]
        plane[j, 0] -= gain * line[0]
        plane[j, -1] -= gain * line[-1]


def sharpen(data: NDArray) -> NDArray:
    """Undo the mean blur of trilinear resampling between grids of like spacing: a variance of 1/6 voxel²."""
    result = np.empty_like(data)
    thread_map(lambda i: _sharpen_plane(data, i, np.float32(1 / 12), result[i]), range(len(data)))
    return result


def thinned(image: LabelImage, millimeters: float) -> LabelImage:
    """A view of every few voxels, as far apart as they can be within that distance."""
    steps = np.maximum(millimeters // image.spacing, 1).astype(int)
    return LabelImage(image.data[:: steps[0], :: steps[1], :: steps[2]], image.affine @ np.diag([*steps, 1]))


def coarsen(scan: Scan, millimeters: float) -> Scan:
    """The means of blocks of voxels about that wide."""
    if isinstance(scan, LabelImage):
        raise TypeError("labels have no mean; resample them onto the coarser grid")
    steps = np.clip(np.round(millimeters / scan.spacing).astype(int), 1, scan.data.shape)
    data = scan.data
    for axis, step in enumerate(steps):
        lines, end = np.moveaxis(data, axis, 0), data.shape[axis] // step * step
        total = lines[0:end:step].astype(np.float32)
        for offset in range(1, step):
            total += lines[offset:end:step]
        data = np.moveaxis(total, 0, axis)
    to_fine = np.diag([*steps, 1.0])
    to_fine[:3, 3] = (steps - 1) / 2
    return Scan(np.ascontiguousarray(data / np.float32(steps.prod())), scan.affine @ to_fine)
