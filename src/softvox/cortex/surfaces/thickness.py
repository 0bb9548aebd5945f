"""What lies between a white and a pial mesh with the same triangles: each vertex's thickness and volume."""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Mesh, Neighbors
from softvox.space.vectors import Vector, cross, dot, minus, plus, row, times

THICKEST = 5.0  # mm, as in FreeSurfer


@kernel(fastmath=True, forceinline=True, _nrt=False)
def _squared_distance(point: Vector, a: Vector, b: Vector) -> float:
    """To the triangle of `a`, `b` and the origin; or to its edge along `a`, if the foot lies outside it."""
    normal = cross(a, b)
    size = dot(normal, normal)
    u, v = dot(cross(point, b), normal), dot(cross(a, point), normal)
    if min(u, v) > 0 and u + v < size:
        return dot(point, normal) ** 2 / size
    gap = minus(point, times(a, min(max(dot(point, a) / (dot(a, a) + 1e-12), 0), 1)))
    return dot(gap, gap)


@kernel(fastmath=True, _nrt=False)
def _find_distances(points: NDArray, surface: NDArray, around: tuple, result: NDArray) -> None:
    """Walking down from a point's own vertex keeps to its bank of a sulcus, which a search would not."""
    starts, indices, following = around
    for vertex in range(len(points)):
        point, nearest = row(points, vertex), np.uint32(vertex)
        gap = minus(point, row(surface, vertex))
        least = dot(gap, gap)
        while True:
            center = nearest
            for at in range(starts[center], starts[center + 1]):
                gap = minus(point, row(surface, indices[at]))
                if dot(gap, gap) < least:
                    least, nearest = dot(gap, gap), indices[at]
            if nearest == center:
                break
        origin = row(surface, nearest)
        for at in range(starts[nearest], starts[nearest + 1]):
            a, b = minus(row(surface, indices[at]), origin), minus(row(surface, following[at]), origin)
            least = min(least, _squared_distance(minus(point, origin), a, b))
        result[vertex] = math.sqrt(least)


def thickness(white: Mesh, pial: Mesh, around: Neighbors) -> NDArray:
    """The mean of the distances from each surface to the other (Fischl and Dale, 2000)."""
    distances = np.empty((2, len(white.vertices)), np.float32)
    _find_distances(white.vertices, pial.vertices, tuple(around), distances[0])
    _find_distances(pial.vertices, white.vertices, tuple(around), distances[1])
    return np.minimum(distances, THICKEST).mean(axis=0)


@kernel(fastmath=True, _nrt=False)
def _add_up_prisms(white: NDArray, pial: NDArray, triangles: NDArray, volumes: NDArray) -> None:
    for triangle in range(len(triangles)):
        a, b, c = row(triangles, triangle)
        u, v = minus(row(white, b), row(white, a)), minus(row(white, c), row(white, a))
        p, q = minus(row(pial, b), row(pial, a)), minus(row(pial, c), row(pial, a))
        # The section's area is quadratic in the depth, so Simpson's rule is exact.
        section = plus(plus(cross(u, v), cross(p, q)), cross(plus(u, p), plus(v, q)))
        for corner in (a, b, c):
            volumes[corner] += dot(section, minus(row(pial, corner), row(white, corner))) / 36


def vertex_volumes(white: Mesh, pial: Mesh) -> NDArray:
    """In mm³. They sum to the pial surface's volume less the white one's."""
    volumes = np.zeros(len(white.vertices), np.float32)
    _add_up_prisms(white.vertices, pial.vertices, white.triangles, volumes)
    return volumes
