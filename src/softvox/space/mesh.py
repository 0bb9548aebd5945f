"""A closed triangulated surface, and small functions over it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.vectors import cross, dot, minus, plus, row, set_row, times, unit


class Mesh(NamedTuple):
    vertices: NDArray  # (n, 3) float32, in millimeters
    triangles: NDArray  # (m, 3) int32, wound outwards


class Neighbors(NamedTuple):
    """Those of vertex `v` are `indices[starts[v] : starts[v + 1]]`, in no set order.

    Each place there stands for one triangle at `v`, whose corners run `v`, `indices[i]`, `following[i]`.
    """

    starts: NDArray
    indices: NDArray
    following: NDArray


@kernel(_nrt=False)
def _list_neighbors(triangles: NDArray, free: NDArray, indices: NDArray, following: NDArray) -> None:
    for triangle in range(len(triangles)):
        a, b, c = row(triangles, triangle)
        for _ in range(3):
            indices[free[a]], following[free[a]] = b, c
            free[a] += 1
            a, b, c = b, c, a


def neighbors(mesh: Mesh) -> Neighbors:
    starts = np.zeros(len(mesh.vertices) + 1, np.uint32)
    starts[1:] = np.bincount(mesh.triangles.ravel(), minlength=len(mesh.vertices)).cumsum()
    indices, following = np.empty((2, mesh.triangles.size), np.uint32)
    _list_neighbors(mesh.triangles, starts.copy(), indices, following)
    return Neighbors(starts, indices, following)


@kernel(fastmath=True, _nrt=False)
def _add_up_triangles(vertices: NDArray, triangles: NDArray, normals: NDArray, areas: NDArray) -> None:
    for triangle in range(len(triangles)):
        a, b, c = row(triangles, triangle)
        normal = cross(minus(row(vertices, b), row(vertices, a)), minus(row(vertices, c), row(vertices, a)))
        third = math.sqrt(dot(normal, normal)) * np.float32(1 / 6)
        for corner in (a, b, c):
            set_row(normals, corner, plus(row(normals, corner), normal))
            areas[np.uint32(corner)] += third
    for vertex in range(len(vertices)):
        set_row(normals, vertex, unit(row(normals, vertex)))


def _normals_and_areas(mesh: Mesh) -> tuple[NDArray, NDArray]:
    normals, areas = np.zeros_like(mesh.vertices), np.zeros(len(mesh.vertices), np.float32)
    _add_up_triangles(mesh.vertices, mesh.triangles, normals, areas)
    return normals, areas


def vertex_normals(mesh: Mesh) -> NDArray:
    """Of unit length, and pointing outwards. Each triangle weighs by its area."""
    return _normals_and_areas(mesh)[0]


def vertex_areas(mesh: Mesh) -> NDArray:
    """A third of each triangle at the vertex, so that they sum to the surface's area."""
    return _normals_and_areas(mesh)[1]


@kernel(fastmath=True, _nrt=False)
def _smooth_values(values: NDArray, starts: NDArray, indices: NDArray, rate: float, result: NDArray) -> None:
    for vertex in range(len(values)):
        total = np.float32(0)
        for at in range(starts[vertex], starts[vertex + 1]):
            total += values[indices[at]]
        mean = total / np.float32(starts[vertex + 1] - starts[vertex])
        result[vertex] = values[vertex] + rate * (mean - values[vertex])


@kernel(fastmath=True, _nrt=False)
def _smooth_points(points: NDArray, starts: NDArray, indices: NDArray, rate: float, result: NDArray) -> None:
    for vertex in range(len(points)):
        here = row(points, vertex)
        total = times(here, 0)
        for at in range(starts[vertex], starts[vertex + 1]):
            total = plus(total, row(points, indices[at]))
        share = rate / np.float32(starts[vertex + 1] - starts[vertex])
        set_row(result, vertex, plus(times(here, np.float32(1) - rate), times(total, share)))


def smooth(values: NDArray, around: Neighbors, rounds: int = 1, rate: float = 0.5) -> NDArray:
    """Move each vertex's value, or row of three, by `rate` towards its neighbors' mean, `rounds` times."""
    if values.shape[1:] not in ((), (3,)):
        raise ValueError(f"expected one or three values a vertex, got the shape {values.shape}")
    current = np.array(values, np.float32, order="C")
    spare, step = np.empty_like(current), _smooth_values if values.ndim == 1 else _smooth_points
    for _ in range(rounds):
        step(current, around.starts, around.indices, np.float32(rate), spare)
        current, spare = spare, current
    return current


def euler_number(mesh: Mesh) -> int:
    """2 for a sphere, and 2 less for each handle. On a closed surface, each edge has two triangles."""
    return len(mesh.vertices) - len(mesh.triangles) // 2


def transformed(mesh: Mesh, affine: NDArray) -> Mesh:
    """Still wound outwards, if the affine mirrors."""
    matrix, shift = affine[:3, :3].astype(np.float32), affine[:3, 3].astype(np.float32)
    vertices = np.einsum("vj,ij->vi", mesh.vertices, matrix) + shift  # BLAS's bits depend on its threads
    mirrors = np.linalg.det(affine[:3, :3]) < 0
    return Mesh(vertices, np.ascontiguousarray(mesh.triangles[:, ::-1]) if mirrors else mesh.triangles)
