"""Where points lie on an evenly triangulated sphere, such as a subdivided icosahedron."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Neighbors
from softvox.space.vectors import cross, dot, minus, row, set_row, times


class Globe(NamedTuple):
    """A sphere's mesh with no obtuse triangle, so that a point's triangle touches its nearest vertex."""

    vertices: NDArray
    around: Neighbors


class Located(NamedTuple):
    corners: NDArray  # of each point's triangle, counterclockwise from the nearest
    weights: NDArray  # barycentric


@kernel(fastmath=True, _nrt=False)
def _locate(globe: Globe, points: NDArray, found: Located, has_guesses: bool) -> None:
    vertices, around, nearest = globe.vertices, globe.around, np.uint32(0)
    for index in range(len(points)):
        point = row(points, index)
        nearest = found.corners[index, 0] if has_guesses else nearest
        offset = minus(point, row(vertices, nearest))
        gap, before = dot(offset, offset), np.float32(np.inf)
        while gap < before:
            before = gap
            for at in range(around.starts[nearest], around.starts[nearest + 1]):
                away = minus(point, row(vertices, around.indices[at]))
                if dot(away, away) < gap:
                    gap, nearest, offset = dot(away, away), around.indices[at], away
        a, most_inside = row(vertices, nearest), np.float32(-np.inf)
        turned = cross(point, offset)
        for at in range(around.starts[nearest], around.starts[nearest + 1]):
            to_b, to_c = (
                minus(row(vertices, around.indices[at]), a),
                minus(row(vertices, around.following[at]), a),
            )
            b, c = dot(turned, to_c), -dot(turned, to_b)
            if min(b, c) > most_inside:
                most_inside, whole = min(b, c), dot(cross(to_b, to_c), point)
                set_row(found.corners, index, (nearest, around.indices[at], around.following[at]))
                set_row(found.weights, index, times((whole - b - c, b, c), np.float32(1) / whole))


def locate(globe: Globe, points: NDArray, earlier: Located | None = None) -> Located:
    """The points lie on the globe. `earlier`, from before they moved a little, is updated in place."""
    found = earlier or Located(np.empty(points.shape, np.uint32), np.empty(points.shape, np.float32))
    _locate(globe, points, found, earlier is not None)
    return found


def values_at(values: NDArray, located: Located) -> NDArray:
    """The globe's values, at those points."""
    return np.einsum("pk,pk...->p...", located.weights, values.take(located.corners, axis=0))
