"""Finding the triangles of a mesh that pass through one another."""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Mesh, neighbors, vertex_normals
from softvox.space.morphology import dilate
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
def _find_folds(points: NDArray, normals: NDArray, around: tuple, is_folded: NDArray) -> None:
    """Triangles that face their vertex's way, and go around it once, cannot cross one another."""
    starts, indices, following = around
    for vertex in range(len(points)):
        here, normal = row(points, vertex), row(normals, vertex)
        side, turns, is_backwards = cross(normal, minus(row(points, indices[starts[vertex]]), here)), 0, False
        for at in range(starts[vertex], starts[vertex + 1]):
            a, b = minus(row(points, indices[at]), here), minus(row(points, following[at]), here)
            is_backwards |= dot(cross(a, b), normal) <= 0
            turns += (dot(a, side) > 0) != (dot(b, side) > 0)
        is_folded[vertex] = is_backwards | (turns > 2)


@kernel(fastmath=True, _nrt=False)
def _find_boxes(points: NDArray, triangles: NDArray, boxes: NDArray) -> None:
    for triangle in range(len(triangles)):
        a, b, c = row(triangles, triangle)
        for axis in range(3):
            p, q, r = points[a, axis], points[b, axis], points[c, axis]
            boxes[triangle, axis], boxes[triangle, axis + 3] = min(p, q, r), max(p, q, r)


@kernel(_nrt=False)
def _enter(spans: NDArray, strides: tuple, ends: NDArray, members: NDArray) -> None:
    """List each triangle in the cells that its box touches, or only count it if there is no room for that.

    An entry's three low bits say along which axes the box starts in that cell.
    """
    for triangle in range(len(spans)):
        i0, j0, k0 = row(spans, triangle)
        for i in range(i0, spans[triangle, 3] + 1):
            for j in range(j0, spans[triangle, 4] + 1):
                for k in range(k0, spans[triangle, 5] + 1):
                    cell = np.uint32(i * strides[0] + j * strides[1] + k)
                    if len(members):
                        members[ends[cell]] = 8 * triangle + 4 * (i == i0) + 2 * (j == j0) + (k == k0)
                    ends[cell] += np.uint32(1)


@kernel(_nrt=False)
def _test_cells(mesh: tuple, boxes: NDArray, cells: tuple, work: tuple, is_crossing: NDArray) -> None:
    (points, triangles, flat_corners), (starts, ends, members), (near, keys, is_close) = mesh, cells, work
    for cell in range(len(starts)):
        own = members[starts[cell] : ends[cell]]
        for n in range(len(own)):
            for side in range(6):
                near[side, n] = boxes[own[n] >> 3, side]
            a, b, c = row(flat_corners, own[n] >> 3)
            keys[0, n], keys[1, n], keys[2, n], keys[3, n], count = a, b, c, own[n], 0
            for m in range(n):  # two boxes are compared in the first cell that they share
                is_close[count] = m
                count += (keys[3, m] | keys[3, n]) & 7 == 7
            for m in is_close[:count]:
                is_apart = False
                for axis in range(3):
                    is_apart |= (near[axis, m] > near[axis + 3, n]) | (near[axis + 3, m] < near[axis, n])
                    is_apart |= (keys[axis, m] == a) | (keys[axis, m] == b) | (keys[axis, m] == c)
                if is_apart:
                    continue
                first, second = row(triangles, own[n] >> 3), row(triangles, own[m] >> 3)
                if _pierces(points, first, second) or _pierces(points, second, first):
                    is_crossing[own[n] >> 3] = is_crossing[own[m] >> 3] = True


def _crossing_among(points: NDArray, triangles: NDArray, is_folded: NDArray) -> NDArray:
    boxes = np.empty((len(triangles), 6), np.float32)
    _find_boxes(points, triangles, boxes)
    spans = (boxes * np.float32(1 / _CELL)).astype(np.int32)
    rows, columns, depth = (int(spans[:, side].max()) + 1 for side in (3, 4, 5))
    counts = np.zeros(rows * columns * depth, np.uint32)
    _enter(spans, (columns * depth, depth), counts, np.empty(0, np.int32))
    ends = counts.cumsum(dtype=np.uint32)
    starts, members = ends - counts, np.empty(ends[-1], np.int32)
    _enter(spans, (columns * depth, depth), starts.copy(), members)
    # Triangles that share a folded vertex must be tested, so there each gets a number of its own.
    flat_corners = np.where(
        is_folded[triangles], ~np.arange(len(triangles), dtype=np.int32)[:, None], triangles
    )
    most, is_crossing = int(counts.max()), np.zeros(len(triangles), bool)
    work = np.empty((6, most), np.float32), np.empty((4, most), np.int32), np.empty(most, np.uint32)
    cells = starts[counts > 1], ends[counts > 1], members
    _test_cells((points, triangles, flat_corners), boxes, cells, work, is_crossing)
    return is_crossing


def crossing_triangles(mesh: Mesh, near: NDArray | None = None) -> NDArray:
    """Which triangles pass through another. To save time, only within about 2 mm of the vertices `near`."""
    points = mesh.vertices - [mesh.vertices[:, axis].min() for axis in range(3)]
    tested = np.arange(len(mesh.triangles))
    if near is not None:
        cells = tuple((points.T * np.float32(1 / _CELL)).astype(np.int32))
        is_near = np.zeros([index.max() + 1 for index in cells], bool)
        is_near[tuple(index[near] for index in cells)] = True
        tested = np.flatnonzero(dilate(is_near, 1.5)[cells][mesh.triangles[:, 0]])
    is_crossing = np.zeros(len(mesh.triangles), bool)
    if len(tested):
        is_folded = np.empty(len(points), bool)
        _find_folds(points, vertex_normals(mesh), tuple(neighbors(mesh)), is_folded)
        is_crossing[tested] = _crossing_among(points, mesh.triangles.take(tested, axis=0), is_folded)
    return is_crossing
