"""Reading an image at a mesh's vertices, and along lines through them."""

import numpy as np
from numpy.typing import NDArray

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


def profiles(image: Scan, points: NDArray, directions: NDArray, offsets: NDArray) -> NDArray:
    """A row for each offset along the directions. The image's affine only scales."""
    result = np.empty((len(offsets), len(points)), np.float32)
    scale = tuple((1 / image.spacing).astype(np.float32))
    _read_lines(image.data, scale, (points, directions), np.asarray(offsets, np.float32), result)
    return result


def values_at(image: Scan, points: NDArray) -> NDArray:
    return profiles(image, points, points, np.zeros(1))[0]
