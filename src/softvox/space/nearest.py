"""The nearest of many points to each voxel of a mask that they lie in or near."""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.vectors import row


@kernel(fastmath=True, forceinline=True, _nrt=False)
def _offer(
    index: int,
    points: NDArray,
    spacing: NDArray,
    i: int,
    j: int,
    k: int,
    slot: int,
    gaps: NDArray,
    found: NDArray,
) -> None:
    x, y, z = row(points, index)
    gap = ((x - i) * spacing[0]) ** 2 + ((y - j) * spacing[1]) ** 2 + ((z - k) * spacing[2]) ** 2
    if gap < gaps[slot]:
        gaps[slot], found[slot] = gap, index


@kernel(fastmath=True, _nrt=False)
def _offer_to_corners(
    slots: NDArray, spacing: NDArray, points: NDArray, gaps: NDArray, found: NDArray
) -> None:
    for index in range(len(points)):
        x, y, z = math.floor(points[index, 0]), math.floor(points[index, 1]), math.floor(points[index, 2])
        for i in range(max(x, 0), min(x + 2, slots.shape[0])):
            for j in range(max(y, 0), min(y + 2, slots.shape[1])):
                for k in range(max(z, 0), min(z + 2, slots.shape[2])):
                    if slots[i, j, k]:
                        _offer(index, points, spacing, i, j, k, slots[i, j, k], gaps, found)


@kernel(fastmath=True, _nrt=False)
def _hand_on(
    slots: NDArray,
    spacing: NDArray,
    points: NDArray,
    gaps: NDArray,
    found: NDArray,
    voxels: NDArray,
    is_last: bool,
) -> None:
    """Each of these voxels tries its neighbors' points; and at last every point, if it still has none."""
    for voxel in range(len(voxels)):
        i, j, k = row(voxels, voxel)
        for a in range(max(i - 1, 0), min(i + 2, slots.shape[0])):
            for b in range(max(j - 1, 0), min(j + 2, slots.shape[1])):
                for c in range(max(k - 1, 0), min(k + 2, slots.shape[2])):
                    if found[slots[a, b, c]] >= 0:
                        _offer(found[slots[a, b, c]], points, spacing, i, j, k, slots[i, j, k], gaps, found)
        if is_last and found[slots[i, j, k]] < 0:
            for index in range(0, len(points), 1 + len(points) // 20_000):
                _offer(index, points, spacing, i, j, k, slots[i, j, k], gaps, found)


def nearest_points(mask: NDArray, spacing: NDArray, points: NDArray) -> NDArray:
    """For each true voxel, in C's order, the index of a point. The points are float32 voxel indices.

    It is the nearest for a voxel within one step of a point, and nearly so for the rest.
    """
    places = np.flatnonzero(mask)
    slots = np.zeros(mask.shape, np.uint32)  # into the next two; 0 outside the mask
    slots.ravel()[places] = np.arange(1, len(places) + 1)
    gaps, found = np.full(len(places) + 1, 1e30, np.float32), np.full(len(places) + 1, -1, np.int32)
    state = slots, spacing.astype(float), points, gaps, found
    _offer_to_corners(*state)
    far = np.column_stack(np.unravel_index(places[gaps[1:] > spacing.min() ** 2], mask.shape))
    for voxels, is_last in ((far, False), (far[::-1].copy(), False), (far, True)):
        _hand_on(*state, voxels, is_last)
    return found[1:]
