"""A field that leads out from the white matter, and dies away where two banks of a sulcus meet.

It is the gradient of a front's time of arrival. The front is slow in fluid, so that two banks meet in the
darkest part of a sulcus even if one is thicker.
"""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.blur import blur
from softvox.space.vectors import Vector, plus, row, set_row, times

_NEVER = np.float32(30)  # in the time that a millimeter of gray matter takes
_DELAY_IN_FLUID = 3
_ROUNDS = 10  # each carries the front over 0.6 mm at least


@kernel(fastmath=True, _nrt=False)
def _advance(beside: tuple, own: NDArray, slowness: NDArray, result: NDArray) -> None:
    """One upwind step of the eikonal equation, at every voxel at once."""
    i0, i1, j0, j1, k0, k1 = beside
    for n in range(len(own)):
        x, y, z, cost = min(i0[n], i1[n]), min(j0[n], j1[n]), min(k0[n], k1[n]), slowness[n]
        first = min(x, y, z)
        b = min(max(min(x, y), min(max(x, y), z)) - first, cost)
        by_two = (b + math.sqrt(np.float32(2) * cost * cost - b * b)) * np.float32(0.5)
        c = min(max(x, y, z) - first, by_two)
        root = math.sqrt(np.float32(3) * cost * cost - b * b - c * c - (b - c) * (b - c))
        result[n] = min(own[n], first + (b + c + root) * np.float32(1 / 3))


def arrival_times(solid: NDArray, slowness: NDArray) -> NDArray:
    plane, line = solid.shape[1] * solid.shape[2], solid.shape[2]
    current = ~solid.ravel() * _NEVER
    spare, inner = current.copy(), slice(plane, -plane)
    for _ in range(_ROUNDS):
        beside = tuple(current[plane + step :] for step in (-plane, plane, -line, line, -1, 1))
        _advance(beside, current[inner], slowness.ravel()[inner], spare[inner])
        current, spare = spare, current
    return current.reshape(solid.shape)


@kernel(fastmath=True, _nrt=False)
def _differentiate(values: NDArray, scales: NDArray, plane: int, line: int, field: NDArray) -> None:
    for n in range(plane, len(values) - plane):
        steps = (
            values[n + plane] - values[n - plane],
            values[n + line] - values[n - line],
            values[n + 1] - values[n - 1],
        )
        set_row(field, n, times(steps, scales[n]))


def outward_field(solid: NDArray, shade: NDArray) -> NDArray:
    """A vector at each voxel, about 1 long in open cortex. `shade` is 0 in fluid and 1 in gray matter."""
    slowness = np.maximum(1 + _DELAY_IN_FLUID * (1 - shade), 0.5)
    # Times go on falling inside the solid, where some vertices start.
    arrival = blur(arrival_times(solid, slowness) - blur(solid, 1) - _NEVER, 0.7)
    field, scales = np.zeros((solid.size, 3), np.float32), 0.5 / np.maximum(blur(slowness, 0.7), 0.5)
    _differentiate(arrival.ravel(), scales.ravel(), solid.shape[1] * solid.shape[2], solid.shape[2], field)
    return field.reshape(*solid.shape, 3)


@kernel(fastmath=True, forceinline=True, _nrt=False)
def _between(a: Vector, b: Vector, share: float) -> Vector:
    return plus(times(a, np.float32(1) - share), times(b, share))


@kernel(fastmath=True, _nrt=False)
def _read_vectors(field: NDArray, shape: tuple, points: NDArray, result: NDArray) -> None:
    line, plane = shape[2], shape[1] * shape[2]
    for vertex in range(len(points)):
        x, y, z = row(points, vertex)
        x, y, z = (
            min(max(x, 0), shape[0] - 1.01),
            min(max(y, 0), shape[1] - 1.01),
            min(max(z, 0), shape[2] - 1.01),
        )
        u, v, w, at = x - int(x), y - int(y), z - int(z), int(x) * plane + int(y) * line + int(z)
        a = _between(row(field, at), row(field, at + 1), w)
        b = _between(row(field, at + line), row(field, at + line + 1), w)
        c = _between(row(field, at + plane), row(field, at + plane + 1), w)
        d = _between(row(field, at + plane + line), row(field, at + plane + line + 1), w)
        set_row(result, vertex, _between(_between(a, b, v), _between(c, d, v), u))


def vectors_at(field: NDArray, points: NDArray) -> NDArray:
    result = np.empty_like(points)
    _read_vectors(field.reshape(-1, 3), field.shape[:3], points, result)
    return result
