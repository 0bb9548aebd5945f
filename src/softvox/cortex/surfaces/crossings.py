"""Finding the triangles of a mesh that pass through one another."""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Mesh
from softvox.space.vectors import cross, dot, minus, row

_CELL = 2.0  # mm


@kernel(_nrt=False)
def _pierces(points: NDArray, edges: tuple, face: tuple) -> bool:
    """Whether an edge of one triangle passes through the other. An edge that ends at the other does not."""
    a, b, c = row(points, face[0]), row(points, face[1]), row(points, face[2])
    normal, (start, end, spare) = cross(minus(b, a), minus(c, a)), edges
    for _ in range(3):
        p, q = row(points, start), row(points, end)
        if dot(minus(p, a), normal) * dot(minus(q, a), normal) < 0 and start not in face and end not in face:
            ray, u, v, w = minus(q, p), minus(a, p), minus(b, p), minus(c, p)
            first, second, third = dot(ray, cross(u, v)), dot(ray, cross(v, w)), dot(ray, cross(w, u))
            if first * second > 0 and second * third > 0:
                return True
        start, end, spare = end, spare, start
    return False


@kernel(fastmath=True, _nrt=False)
def _find_boxes(points: NDArray, triangles: NDArray, boxes: NDArray) -> None:
    for triangle in range(len(triangles)):
        a, b, c = row(triangles, triangle)
        for axis in range(3):
            p, q, r = points[a, axis], points[b, axis], points[c, axis]
            boxes[triangle, axis], boxes[triangle, axis + 3] = min(p, q, r), max(p, q, r)


@kernel(_nrt=False)
def _enter(cells: NDArray, is_asked: NDArray, counts: NDArray, members: NDArray, is_counting: bool) -> None:
    """Count the triangles of each cell, or list them backwards from the cell's end."""
    for triangle in range(len(cells)):
        for i in range(cells[triangle, 0], cells[triangle, 3] + 1):
            for j in range(cells[triangle, 1], cells[triangle, 4] + 1):
                for k in range(cells[triangle, 2], cells[triangle, 5] + 1):
                    if is_counting:
                        counts[i, j, k] += 1
                        members[(i * counts.shape[1] + j) * counts.shape[2] + k] |= is_asked[triangle]
                    else:
                        counts[i, j, k] -= 1
                        members[counts[i, j, k]] = triangle


@kernel(_nrt=False)
def _test_cells(
    mesh: tuple, boxes: NDArray, spans: NDArray, members: NDArray, work: tuple, is_crossing: NDArray
) -> None:
    (points, triangles), (near, is_close) = mesh, work
    for cell in range(len(spans)):
        own = members[spans[cell, 0] : spans[cell, 1]]
        for n in range(len(own)):
            for side in range(6):
                near[side, n] = boxes[own[n], side]
        for n in range(1, len(own)):
            for m in range(n):
                is_close[m] = (
                    (near[0, m] <= near[3, n]) & (near[3, m] >= near[0, n])
                    & (near[1, m] <= near[4, n]) & (near[4, m] >= near[1, n])
                    & (near[2, m] <= near[5, n]) & (near[5, m] >= near[2, n])
                )  # fmt: skip
            count, first = 0, row(triangles, own[n])
            for m in range(n):
                is_close[count], count = m, count + is_close[m]
            for m in is_close[:count]:
                second = row(triangles, own[m])
                if _pierces(points, first, second) or _pierces(points, second, first):
                    is_crossing[own[n]] = is_crossing[own[m]] = True


def crossing_triangles(mesh: Mesh, among: NDArray | None = None) -> NDArray:
    """Which triangles pass through another. `among` marks the only ones that may; it just saves time."""
    points = mesh.vertices - mesh.vertices.min(axis=0)
    boxes = np.empty((len(mesh.triangles), 6), np.float32)
    _find_boxes(points, mesh.triangles, boxes)
    cells = (boxes * np.float32(1 / _CELL)).astype(np.int32)
    counts = np.zeros([int(cells[:, side].max()) + 1 for side in (3, 4, 5)], np.int32)
    is_asked = np.ones(len(boxes), bool) if among is None else among
    is_wanted = np.zeros(counts.size, np.int32)
    _enter(cells, is_asked, counts, is_wanted, True)
    ends = counts.cumsum(dtype=np.int32)
    starts, members = ends.copy(), np.empty(ends[-1], np.int32)
    _enter(cells, is_asked, starts.reshape(counts.shape), members, False)
    spans, most = np.c_[starts, ends][is_wanted > 0], int(counts.max())
    work, is_crossing = (
        (np.empty((6, most), np.float32), np.empty(most, np.int32)),
        np.zeros(len(boxes), bool),
    )
    _test_cells((points, mesh.triangles), boxes, spans, members, work, is_crossing)
    return is_crossing
