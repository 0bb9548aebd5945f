"""A field that leads out from the white matter, and dies away where two banks of a sulcus meet."""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel

_FAR = np.float32(30)


@kernel(fastmath=True, _nrt=False)
def _advance(around: tuple, own: NDArray, slowness: NDArray, result: NDArray) -> None:
    """One upwind step of the eikonal equation, at every voxel at once."""
    i0, i1, j0, j1, k0, k1 = around
    for n in range(len(own)):
        x, y, z, cost = min(i0[n], i1[n]), min(j0[n], j1[n]), min(k0[n], k1[n]), slowness[n]
        a = min(x, y, z)
        b, c = max(min(x, y), min(max(x, y), z)) - a, max(x, y, z) - a
        b = min(b, cost)
        two = (b + math.sqrt(np.float32(2) * cost * cost - b * b)) * np.float32(0.5)
        c = min(c, two)
        three = (
            b + c + math.sqrt(np.float32(3) * cost * cost - b * b - c * c - (b - c) * (b - c))
        ) * np.float32(1 / 3)
        result[n] = min(own[n], a + three) if own[n] > 0 else own[n]


def arrival(start: NDArray, slowness: NDArray, rounds: int) -> NDArray:
    plane, line = start.shape[1] * start.shape[2], start.shape[2]
    times, spare = start.flatten(), start.flatten()
    inner = slice(plane, -plane)
    for _ in range(rounds):
        around = tuple(times[plane + step :] for step in (-plane, plane, -line, line, -1, 1))
        _advance(around, times[inner], slowness.ravel()[inner], spare[inner])
        times, spare = spare, times
    return times.reshape(start.shape)
