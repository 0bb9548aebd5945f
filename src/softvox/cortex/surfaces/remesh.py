"""Fewer and better-shaped triangles, by collapsing short edges and flipping those across from wide angles.

The mesh is a corner table: corner `c` belongs to triangle `c // 3`, lies at vertex `at[c]`, and faces corner
`opposite[c]` over an edge. A removed triangle's corners lie at -1.
"""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Mesh
from softvox.space.vectors import cross, dot, minus, plus, row, set_row, times, unit

_LEAST_FLATNESS = 0.5  # the cosine between two triangles' normals, for their edge to be flipped


@kernel(forceinline=True, _nrt=False)
def _next(corner: int) -> int:
    return corner - 2 if np.uint32(corner) % np.uint32(3) == 2 else corner + 1


@kernel(forceinline=True, _nrt=False)
def _previous(corner: int) -> int:
    return corner + 2 if np.uint32(corner) % np.uint32(3) == 0 else corner - 1


@kernel(forceinline=True, _nrt=False)
def _swing(opposite: NDArray, corner: int) -> int:
    """The next corner at the same vertex."""
    return _next(opposite[_next(corner)])


@kernel(_nrt=False)
def _pair_corners(at: NDArray, last: NDArray, earlier: NDArray, opposite: NDArray) -> None:
    for corner in range(len(at)):
        start, end = at[_next(corner)], at[_previous(corner)]
        other = last[end]
        while other >= 0 and at[_previous(other)] != start:
            other = earlier[other]
        if other >= 0:
            opposite[corner], opposite[other] = other, corner
        else:
            earlier[corner], last[start] = last[start], corner


@kernel(_nrt=False)
def _is_joined(at: NDArray, opposite: NDArray, corner: int, vertex: int) -> bool:
    other = corner
    while at[_next(other)] != vertex:
        other = _swing(opposite, other)
        if other == corner:
            return False
    return True


@kernel(fastmath=True, _nrt=False)
def _collapse(points: NDArray, at: NDArray, opposite: NDArray, shortest: float, is_moved: NDArray) -> None:
    for corner in range(len(at)):
        facing, first, second = opposite[corner], _next(corner), _previous(corner)
        kept, lost = at[first], at[second]
        if kept <= lost or is_moved[kept] or is_moved[lost]:
            continue
        edge = minus(row(points, lost), row(points, kept))
        if dot(edge, edge) >= shortest * shortest:
            continue
        # Ends that share a third neighbor would pinch the surface. A tetrahedron cannot shrink either.
        other, shared, count = second, 0, 0
        while count == 0 or other != second:
            shared += _is_joined(at, opposite, first, at[_next(other)])
            other, count = _swing(opposite, other), count + 1
        if shared != 2 or at[opposite[first]] == at[opposite[second]]:
            continue
        for _ in range(count):
            at[other], other = kept, _swing(opposite, other)
        set_row(points, kept, plus(row(points, kept), times(edge, 0.5)))
        is_moved[kept] = True
        for gone in (corner, np.int64(facing)):
            left, right = opposite[_next(gone)], opposite[_previous(gone)]
            opposite[left], opposite[right] = right, left
            at[gone] = at[_next(gone)] = at[_previous(gone)] = -1


@kernel(fastmath=True, _nrt=False)
def _flip(points: NDArray, at: NDArray, opposite: NDArray) -> None:
    for corner in range(len(at)):
        facing = opposite[corner]
        if at[corner] < 0 or facing < corner:
            continue
        apex, other = row(points, at[corner]), row(points, at[facing])
        first, second = row(points, at[_next(corner)]), row(points, at[_previous(corner)])
        a, b, c, d = minus(first, apex), minus(second, apex), minus(second, other), minus(first, other)
        if min(dot(a, b), dot(c, d)) >= 0 or dot(unit(a), unit(b)) + dot(unit(c), unit(d)) > -1e-3:
            continue
        across = minus(other, apex)
        if dot(unit(cross(a, across)), unit(cross(across, b))) < _LEAST_FLATNESS:
            continue
        if _is_joined(at, opposite, corner, at[facing]):
            continue
        left, right = opposite[_next(corner)], opposite[_next(facing)]
        at[_previous(corner)], at[_previous(facing)] = at[facing], at[corner]
        for one, two in ((corner, right), (np.int64(facing), left)):
            opposite[one], opposite[two] = two, one
        opposite[_next(corner)], opposite[_next(facing)] = _next(facing), _next(corner)


def remeshed(mesh: Mesh, shortest: float) -> Mesh:
    """Of the same topology, with few edges under `shortest`."""
    points, at = mesh.vertices.copy(), mesh.triangles.flatten()
    opposite = np.empty_like(at)
    _pair_corners(at, np.full(len(points), -1, np.int32), np.empty_like(at), opposite)
    for share in (0.6, 0.9, 1.0):
        _collapse(points, at, opposite, np.float32(share * shortest), np.zeros(len(points), bool))
        _flip(points, at, opposite)
    at = at[at >= 0]
    last_use = np.full(len(points), -1, np.int32)
    last_use[at] = np.arange(len(at))
    kept, numbers = at[last_use[at] == np.arange(len(at))], np.empty(len(points), np.int32)
    numbers[kept] = np.arange(len(kept))
    return Mesh(points[kept], numbers[at].reshape(-1, 3))
