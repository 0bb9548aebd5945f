"""Measuring noise, and smoothing it away without blurring edges."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.segment.intensity.sample import Sample
from softvox.threads import by_slabs, thread_map

MAD_TO_SIGMA = 1.4826
# Intensity differences, in units of noise, at which a neighbor stops counting.
_GUIDE_REACH = 20.0
_FINAL_REACH = 1.3
_WIDTH_GROWTH = 0.35  # the neighborhood is 1 mm wide at 1 mm, and grows with the voxel by this power


def robust_spread(values: NDArray) -> float:
    """The standard deviation, from the median distance to the median."""
    return MAD_TO_SIGMA * float(np.median(np.abs(values - np.median(values))))


def estimate_noise(data: NDArray, sample: Sample) -> float:
    """The noise's standard deviation, from second differences that cancel smooth anatomy."""
    taps = [np.array([1.0, -2.0, 1.0] if usable else [0.0, 1.0, 0.0]) for usable in sample.has_neighbors]
    weights = reduce(np.multiply.outer, taps).ravel()
    weights = (weights / np.linalg.norm(weights)).astype(np.float32)
    responses = np.einsum("n,nv->v", weights, sample.neighbors(data))[sample.is_inner]
    return MAD_TO_SIGMA * float(np.median(np.abs(responses)))


def neighbor_weights(spacing: NDArray) -> NDArray:
    """A 3×3×3 Gaussian in millimeters, so that thick slices do not mix."""
    sigma = spacing.min() ** _WIDTH_GROWTH
    taps = [np.exp(-0.5 * (np.array([1, 0, 1]) * step / sigma) ** 2) for step in spacing]
    return reduce(np.multiply.outer, taps).astype(np.float32)


@kernel(fastmath=True, _nrt=False)
def _filter_plane(
    data: NDArray, guide: NDArray, weights: NDArray, i: int, sums: NDArray, result: NDArray
) -> None:
    """One plane of a bilateral filter. `guide` is in units of the reach, and huge outside the mask."""
    total, mass = sums[0], sums[1]
    for j in range(1, data.shape[1] - 1):
        first, end = 1, data.shape[2] - 1
        while first < end and guide[i, j, first] > 1e11:
            first += 1
        while first < end and guide[i, j, end - 1] > 1e11:
            end -= 1
        count, center = end - first, guide[i, j, first:]
        for k in range(count):
            total[k] = mass[k] = 0
        for p in range(3):
            for q in range(3):
                values, guides = (
                    data[i + p - 1, j + q - 1, first - 1 :],
                    guide[i + p - 1, j + q - 1, first - 1 :],
                )
                side, middle = weights[p, q, 0], weights[p, q, 1]
                for k in range(count):
                    a = max(np.float32(1) - (guides[k] - center[k]) ** 2, np.float32(0))
                    b = max(np.float32(1) - (guides[k + 1] - center[k]) ** 2, np.float32(0))
                    c = max(np.float32(1) - (guides[k + 2] - center[k]) ** 2, np.float32(0))
                    a, b, c = a * a * side, b * b * middle, c * c * side
                    total[k] += a * values[k] + b * values[k + 1] + c * values[k + 2]
                    mass[k] += a + b + c
        row = result[i, j, first:]
        for k in range(count):
            row[k] = total[k] / mass[k]


def _scale_within(factor: float, source: NDArray, mask: NDArray, target: NDArray) -> None:
    np.multiply(source, np.float32(factor), out=target, where=mask)


def bilateral(data: NDArray, mask: NDArray, weights: NDArray, reaches: Sequence[float]) -> NDArray:
    """Average each voxel with its neighbors in the mask, less so as their values in a guide differ.

    Each reach is one pass over `data`. The first is guided by `data`, and the others by the last result.
    """
    shape, inner = tuple(side + 2 for side in data.shape), np.s_[1:-1, 1:-1, 1:-1]
    padded, guide, result = (np.zeros(shape, np.float32) for _ in range(3))
    by_slabs(lambda slab: slab.fill(1e12), guide)
    by_slabs(np.copyto, padded[inner], data)

    def filter_planes(planes: NDArray) -> None:
        sums = np.empty((2, padded.shape[2]), np.float32)
        for i in planes.tolist():
            _filter_plane(padded, guide, weights, i, sums, result)

    for number, reach in enumerate(reaches):
        by_slabs(partial(_scale_within, 1 / reach), result[inner] if number else data, mask, guide[inner])
        thread_map(filter_planes, np.array_split(np.arange(1, len(data) + 1), 16))
    # The guide's memory is at hand, and fresh pages cost more than the filter's arithmetic.
    smooth = guide.ravel()[: data.size].reshape(data.shape)
    by_slabs(np.multiply, result[inner], mask, smooth)
    return smooth


def denoise(data: NDArray, mask: NDArray, spacing: NDArray, noise: float) -> NDArray:
    """Smooth float32 `data` within the mask: a first pass finds each voxel's like neighbors for the second.

    Clustering the result equals clustering `data` with a spatial term, in which a voxel's distance
    to a center is the weighted mean of its neighbors' squared distances.
    """
    if noise <= 1e-6 * data.max():
        return data * mask
    return bilateral(data, mask, neighbor_weights(spacing), (_GUIDE_REACH * noise, _FINAL_REACH * noise))
