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
    distance = (~mask).view(np.uint8) * np.uint8(MAX_RADIUS**2 + 1)
    for axis in range(mask.ndim):
        source = np.moveaxis(distance.copy(), axis, 0)
        target = np.moveaxis(distance, axis, 0)
        for step in range(1, min(reach + 1, len(source))):
            moved = source + np.uint8(step * step)
            np.minimum(target[step:], moved[:-step], out=target[step:])
            np.minimum(target[:-step], moved[step:], out=target[:-step])
    return distance


def dilate(mask: NDArray, radius: float) -> NDArray:
    """Grow by a ball of `radius` voxels."""
    return squared_distance(mask, int(radius)) <= int(radius**2)


def erode(mask: NDArray, radius: float) -> NDArray:
    return ~dilate(~mask, radius)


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
