"""Moving a mesh's vertices while its triangles stay even, and clear of one another."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.surfaces.crossings import crossing_triangles
from softvox.jit import kernel
from softvox.space.mesh import Mesh, Neighbors, smooth
from softvox.space.vectors import plus, row, set_row, times

_FEW_CROSSINGS = 1e-4  # of the triangles
_SMOOTHINGS, _RETREATS = 3, 6


@kernel(fastmath=True, _nrt=False)
def _shift(points: NDArray, directions: NDArray, lengths: NDArray, result: NDArray) -> None:
    for vertex in range(len(points)):
        set_row(result, vertex, plus(row(points, vertex), times(row(directions, vertex), lengths[vertex])))


def shifted(points: NDArray, directions: NDArray, lengths: NDArray) -> NDArray:
    result = np.empty_like(points)
    _shift(points, directions, lengths, result)
    return result


def dots(first: NDArray, second: NDArray) -> NDArray:
    return first[:, 0] * second[:, 0] + first[:, 1] * second[:, 1] + first[:, 2] * second[:, 2]


def relaxed(
    points: NDArray, normals: NDArray, around: Neighbors, spread: NDArray, stiffness: float, shrink: float = 0
) -> NDArray:
    """Draw each vertex towards its neighbors' mean: along the surface by `spread`, across by `stiffness`.

    Of a bend that its neighbors have too, only the share `shrink` is flattened. Without spread, it stays put.
    """
    pull = smooth(points, around, 1, 1) - points
    bend = dots(pull, normals)
    across = stiffness * (bend - (1 - shrink) * smooth(bend, around, 1, 1)) * (spread > 0)
    return shifted(shifted(points, pull, spread), normals, across - spread * bend)


@kernel(fastmath=True, _nrt=False)
def _smooth_some(points: NDArray, chosen: NDArray, starts: NDArray, indices: NDArray, rounds: int) -> None:
    for _ in range(rounds):
        for vertex in chosen:
            total = row(points, vertex)
            for at in range(starts[vertex], starts[vertex + 1]):
                total = plus(total, row(points, indices[at]))
            set_row(points, vertex, times(total, 1 / (starts[vertex + 1] - starts[vertex] + 1)))


def untangled(
    mesh: Mesh, start: NDArray, around: Neighbors, constrain: Callable[[NDArray, NDArray], None] | None = None
) -> Mesh:
    """Smoothed where its triangles cross. Where they still do, it is taken back towards its sound `start`.

    `constrain(points, moved)` may put back those that must not go where they were moved.
    """
    points, moved = mesh.vertices.copy(), None
    for attempt in range(_SMOOTHINGS + _RETREATS):
        crossing = crossing_triangles(Mesh(points, mesh.triangles), moved)
        if crossing.mean() < _FEW_CROSSINGS:
            break
        marks = np.zeros(len(points), np.float32)
        marks[mesh.triangles[crossing]] = 1
        if attempt < _SMOOTHINGS:
            moved = np.flatnonzero(smooth(marks, around, min(attempt, 1)))
            _smooth_some(points, moved, around.starts, around.indices, 2 + attempt)
        else:
            shares = np.minimum(2 * smooth(marks, around, attempt), 1)
            moved = np.flatnonzero(shares)
            points[moved] += shares[moved, None] * (start[moved] - points[moved])
        if constrain:
            constrain(points, moved)
    return Mesh(points, mesh.triangles)
