"""Reading a guide's images at a mesh's vertices, and along lines through them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softvox.jit import kernel
from softvox.space.interpolate import interpolate
from softvox.space.scan import Scan
from softvox.space.vectors import plus, row, times


@kernel(fastmath=True, _nrt=False)
def _read_lines(data: NDArray, scale: tuple, lines: tuple, offsets: NDArray, result: NDArray) -> None:
    for vertex in range(result.shape[1]):
        point, direction = row(lines[0], vertex), row(lines[1], vertex)
        for n in range(len(offsets)):
            i, j, k = plus(point, times(direction, offsets[n]))
            result[n, vertex] = interpolate(data, i * scale[0], j * scale[1], k * scale[2], 0.0)


def profiles(image: Scan | NDArray, points: NDArray, directions: NDArray, offsets: ArrayLike) -> NDArray:
    """A row for each offset along the directions. A bare array has voxels of 1 mm."""
    data, spacing = (image.data, image.spacing) if isinstance(image, Scan) else (image, np.ones(3))
    steps = np.asarray(offsets, np.float32)
    result = np.empty((len(steps), len(points)), np.float32)
    _read_lines(data, tuple((1 / spacing).astype(np.float32)), (points, directions), steps, result)
    return result


def values_at(image: Scan | NDArray, points: NDArray) -> NDArray:
    return profiles(image, points, points, [0])[0]


def ramp(values: NDArray, start: float, end: float) -> NDArray:
    """From nearly 0 at `start` to 1 at `end`. It is never quite 0, so that it can weigh a mean."""
    return np.clip((values - start) / (end - start), 1e-3, 1)


def plateau(shades: NDArray, plausible: NDArray, least_fall: float) -> NDArray:
    """Each profile's intensity where it falls least. `plausible` weighs the steps between its rows."""
    weights = plausible / (np.maximum(shades[:-1] - shades[1:], 0) ** 2 + least_fall**2)
    return (weights * between_rows(shades)).sum(axis=0) / weights.sum(axis=0)


def between_rows(shades: NDArray) -> NDArray:
    return (shades[:-1] + shades[1:]) / 2
