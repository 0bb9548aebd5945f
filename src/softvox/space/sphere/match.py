"""Sliding a mesh over the sphere until its values match a globe's."""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.sphere import RADIUS
from softvox.space.sphere.distortion import relax, rest_of
from softvox.space.sphere.hierarchy import Level
from softvox.space.sphere.locate import Globe, Located, locate
from softvox.space.vectors import cross, dot, minus, plus, row, set_row, times


@kernel(fastmath=True, _nrt=False)
def _pull(
    vertices: NDArray,
    fixed: NDArray,
    located: Located,
    moving: NDArray,
    weights: NDArray,
    damping: float,
    pulls: NDArray,
) -> None:
    """Gauss-Newton's stiffness and force for the weighted squared differences."""
    for point in range(len(moving)):
        i, j, k = row(located.corners, point)
        to_j, to_k = minus(row(vertices, j), row(vertices, i)), minus(row(vertices, k), row(vertices, i))
        normal = cross(to_j, to_k)
        normal = times(normal, np.float32(1) / dot(normal, normal))
        slope_j, slope_k = cross(to_k, normal), cross(normal, to_j)
        force = x = y = z = times(normal, 0)
        misfit = np.float32(0)
        for column in range(moving.shape[1]):
            rise_j, rise_k = fixed[j, column] - fixed[i, column], fixed[k, column] - fixed[i, column]
            there = fixed[i, column] + located.weights[point, 1] * rise_j + located.weights[point, 2] * rise_k
            slope, gap = plus(times(slope_j, rise_j), times(slope_k, rise_k)), moving[point, column] - there
            weighted = times(slope, weights[point])
            force, misfit = plus(force, times(weighted, gap)), misfit + gap * gap
            x, y, z = (
                plus(x, times(weighted, slope[0])),
                plus(y, times(weighted, slope[1])),
                plus(z, times(weighted, slope[2])),
            )
        brake = misfit * weights[point] * damping  # as in demons: a large difference is far from linear
        set_row(pulls[point], 0, (x[0] + brake, x[1], x[2]))
        set_row(pulls[point], 1, (y[0], y[1] + brake, y[2]))
        set_row(pulls[point], 2, (z[0], z[1], z[2] + brake))
        set_row(pulls[point], 3, force)


def match(places: NDArray, level: Level, moving: NDArray, globe: Globe, fixed: NDArray, rounds: int) -> None:
    """Move `places` so as to lessen the sum of the distortion and the squared differences of the values."""
    rest, located, pulls = rest_of(level), None, np.empty((len(places), 4, 3), np.float32)
    weights = (
        level.areas * level.firmness * np.float32(4 * np.pi * RADIUS**2 / (level.areas * level.slack).sum())
    )
    damping = np.float32(len(places) / (200 * RADIUS**2))  # no step is much longer than two edges
    for _ in range(rounds):
        located = locate(globe, places, located)
        _pull(globe.vertices, fixed, located, moving, weights, damping, pulls)
        relax(places, level, rest, pulls=pulls)
