"""Growing, shrinking and connecting masks."""

import numpy as np
from numpy.typing import NDArray

from softvox.space.parts import Parts

MAX_RADIUS = 11  # twice its square still fits a byte


def squared_distance(mask: NDArray, reach: int) -> NDArray:
    """Squared distances to the mask in voxels, as bytes; exact up to `reach`², and larger beyond.

    For short reaches these few byte-wide passes are far quicker than a full distance transform.
    """
    if reach > MAX_RADIUS:
        raise ValueError(f"a reach of {reach} voxels would overflow")
    # With a border, every step along any axis is one shift of the flat array.
    padded = np.full(np.add(mask.shape, [0, *[reach] * (mask.ndim - 1)]), MAX_RADIUS**2 + 1, np.uint8)
    distance, target = padded[tuple(map(slice, mask.shape))], padded.ravel()
    np.multiply((~mask).view(np.uint8), np.uint8(MAX_RADIUS**2 + 1), out=distance)
    moved = np.empty_like(target)
    for stride, side in zip(padded.strides, mask.shape, strict=True):
        moved[:] = target
        for step in range(1, min(reach + 1, side)):
            moved += np.uint8(2 * step - 1)
            np.minimum(target[step * stride :], moved[: -step * stride], out=target[step * stride :])
            np.minimum(target[: -step * stride], moved[step * stride :], out=target[: -step * stride])
    return distance


def dilate(mask: NDArray, radius: float) -> NDArray:
    """Grow by a ball of `radius` voxels."""
    return squared_distance(mask, int(radius)) <= int(radius**2)


def erode(mask: NDArray, radius: float) -> NDArray:
    return ~dilate(~mask, radius)


def peel(mask: NDArray) -> NDArray:
    """Without its outermost voxels, also where it ends at the grid's edge, which `erode` leaves."""
    return erode(np.pad(mask, 1), 1)[(slice(1, -1),) * mask.ndim]


def large_parts(mask: NDArray, share: float = 1.0) -> NDArray:
    """The connected parts that have at least `share` of the largest one's size."""
    parts = Parts(mask)
    return parts.image(parts.sizes >= max(share * parts.sizes.max(), 1))


def fill_holes(mask: NDArray) -> NDArray:
    parts = Parts(np.pad(~mask, 1, constant_values=True))
    return parts.image(np.arange(parts.count + 1) != 1)[(slice(1, -1),) * mask.ndim]


def number_parts(voxels: NDArray) -> NDArray:
    """For (3, n) voxels, each one's part, from 0. Voxels that touch, even at a corner, share one."""
    if not voxels.size:
        return np.zeros(0, int)
    within = tuple(voxels - voxels.min(axis=1, keepdims=True))
    mask = np.zeros(np.ptp(voxels, axis=1) + 1, bool)
    mask[within] = True
    return Parts(mask, corners=True).numbers()[within] - 1
