"""Which points lie inside a closed mesh, by counting its triangles above and below each."""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Mesh
from softvox.space.vectors import minus, row


@kernel(_nrt=False)
def _turn(a: tuple, b: tuple) -> float:
    """Its sign says on which side of an edge a ray passes. On the edge, its two triangles still disagree."""
    turn = np.float64(a[0]) * b[1] - np.float64(a[1]) * b[0]
    return turn if turn else 1e-30 * np.float64(a[1] - b[1] if a[1] != b[1] else b[0] - a[0])


@kernel(_nrt=False)
def _wind(mesh: tuple, points: NDArray, starts: NDArray, width: int, windings: NDArray) -> None:
    """The points are sorted into columns of 1 mm², which begin at `starts`."""
    vertices, triangles = mesh
    for triangle in range(len(triangles)):
        first, second, third = row(triangles, triangle)
        a, b, c = row(vertices, first), row(vertices, second), row(vertices, third)
        low, high = int(min(a[1], b[1], c[1])), int(max(a[1], b[1], c[1])) + 1
        for i in range(int(min(a[0], b[0], c[0])), int(max(a[0], b[0], c[0])) + 1):
            for n in range(starts[i * width + low], starts[i * width + high]):
                p, q, r = minus(a, row(points, n)), minus(b, row(points, n)), minus(c, row(points, n))
                u, v, w = _turn(q, r), _turn(r, p), _turn(p, q)
                if u * v > 0 and v * w > 0 and (u * p[2] + v * q[2] + w * r[2]) * u > 0:
                    windings[n] += 1 if u > 0 else -1


def is_inside(points: NDArray, mesh: Mesh) -> NDArray:
    corner = [mesh.vertices[:, axis].min() - 1 for axis in range(3)]
    vertices, points = mesh.vertices - corner, (points - corner).astype(np.float32)
    rows, width = (int(vertices[:, axis].max()) + 2 for axis in range(2))
    columns = points[:, 0].clip(0, rows - 1).astype(int) * width + points[:, 1].clip(0, width - 1).astype(int)
    order, windings = np.argsort(columns), np.zeros(len(points), np.int32)
    starts = np.r_[0, np.bincount(columns, minlength=rows * width).cumsum()]
    _wind((vertices, mesh.triangles), points[order], starts, width, windings)
    found = np.empty(len(points), bool)
    found[order] = windings > 0
    return found
