"""A mesh at ever fewer vertices, by edge collapses that keep its topology, down to a tetrahedron."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Mesh, Neighbors, euler_number, neighbors, vertex_areas
from softvox.space.vectors import dot, minus, row

_THINNING = 2.5  # each level has about this many times the vertices of the next


class Removals(NamedTuple):
    """How one level became the next. All numbers are the finer level's."""

    kept: NDArray
    removed: NDArray  # in the order in which they went
    starts: NDArray  # of each one's part of the next two
    rings: NDArray  # its neighbors as it went, counterclockwise from the one that it fell onto
    shares: NDArray  # what each of those took of its area


class Level(NamedTuple):
    points: NDArray  # the centers of the patches that its vertices stand for
    areas: NDArray  # of those patches
    around: Neighbors
    removals: Removals | None  # None for the tetrahedron
    slack: NDArray  # 1, or how many times its area a patch should fill, since it spans a hole

    @property
    def firmness(self) -> NDArray:
        """What each vertex's distortion and values weigh: little, where it only spans a hole."""
        return 1 / self.slack**2

    @property
    def mesh(self) -> Mesh:
        starts, b, c = self.around
        a = np.arange(len(self.points), dtype=np.uint32).repeat(np.diff(starts))
        once = np.flatnonzero((a < b) & (a < c))
        return Mesh(self.points, np.column_stack([a[once], b[once], c[once]]).astype(np.int32))


@kernel(_nrt=False)
def _order_rings(around: Neighbors, rings: NDArray, sizes: NDArray) -> bool:
    """List each vertex's neighbors counterclockwise. False unless they form one loop."""
    for vertex in range(len(sizes)):
        first, end = around.starts[vertex], around.starts[vertex + 1]
        sizes[vertex] = end - first
        if sizes[vertex] < 3:
            return False
        neighbor = around.indices[first]
        for place in range(sizes[vertex]):
            rings[vertex, place] = neighbor
            matches = following = 0
            for at in range(first, end):
                matches += around.indices[at] == neighbor
                following += (around.indices[at] == neighbor) * around.following[at]
            neighbor = following
            if matches != 1 or (neighbor == around.indices[first]) != (place == sizes[vertex] - 1):
                return False
    return True


@kernel(fastmath=True, forceinline=True, _nrt=False)
def _best_collapse(vertex: int, points: NDArray, rings: NDArray, sizes: NDArray, marks: NDArray) -> int:
    """The place in its ring of a near neighbor with few edges, of those that it can fall onto; or -1."""
    size, here = sizes[vertex], row(points, vertex)
    for place in range(size):
        marks[rings[vertex, place]] = 1
    best, lowest = -1, np.inf
    for place in range(size):
        onto = rings[vertex, place]
        edge, edges = minus(row(points, onto), here), sizes[onto] + size - 4
        cost = (dot(edge, edge) + 1e-6) * max(edges, 6) ** 3
        if cost < lowest and edges <= rings.shape[1]:
            shared = 0
            for at in range(sizes[onto]):
                shared += marks[rings[onto, at]]
            if shared == 2:  # a third shared neighbor would pinch the surface
                best, lowest = place, cost
    for place in range(size):
        marks[rings[vertex, place]] = 0
    return best


@kernel(forceinline=True, _nrt=False)
def _collapse(vertex: int, ring: NDArray, rings: NDArray, sizes: NDArray) -> None:
    """Merge the vertex into the first of its ring."""
    size = len(ring)
    for place in range(size):
        neighbor, at = ring[place], 0
        while rings[neighbor, at] != vertex:
            at += 1
        if 1 < place < size - 1:
            rings[neighbor, at] = ring[0]
            continue
        gained = size - 3 if place == 0 else 0
        if gained == 0:
            for later in range(at + 1, sizes[neighbor]):
                rings[neighbor, later - 1] = rings[neighbor, later]
        else:
            for later in range(sizes[neighbor] - 1, at, -1):
                rings[neighbor, later + gained - 1] = rings[neighbor, later]
            for new in range(gained):
                rings[neighbor, at + new] = ring[2 + new]
        sizes[neighbor] += gained - 1
    sizes[vertex] = 0


@kernel(fastmath=True, _nrt=False)
def _thin(
    points: NDArray,
    areas: NDArray,
    rings: NDArray,
    sizes: NDArray,
    marks: NDArray,
    least: float,
    log: Removals,
) -> int:
    """Remove the vertices of smallest area, and leave each one's to its neighbors. Returns how many went."""
    count, limit = 0, 0.35 * least
    while (limit < least or count == 0) and limit < 1e9 * least:
        for vertex in range(len(points)):
            if sizes[vertex] == 0 or areas[vertex] > limit or len(points) - count == 4:
                continue
            onto = _best_collapse(vertex, points, rings, sizes, marks)
            if onto < 0:
                continue
            size, first, total = sizes[vertex], log.starts[count], 0.0
            for place in range(size):
                neighbor = rings[vertex, onto + place - (size if onto + place >= size else 0)]
                edge = minus(row(points, neighbor), row(points, vertex))
                log.rings[first + place] = neighbor
                log.shares[first + place] = 1 / math.sqrt(dot(edge, edge) + np.float32(0.01 * least))
                total += log.shares[first + place]
            for at in range(first, first + size):
                log.shares[at] /= total
                areas[log.rings[at]] += log.shares[at] * areas[vertex]
            _collapse(vertex, log.rings[first : first + size], rings, sizes)
            log.removed[count], log.starts[count + 1] = vertex, first + size
            count += 1
        limit *= 1.25
    return count


@kernel(_nrt=False)
def _renumber(rings: NDArray, kept: NDArray, numbers: NDArray, around: Neighbors, new_rings: NDArray) -> None:
    for vertex in range(len(kept)):
        first = np.int64(around.starts[vertex])
        size = around.starts[vertex + 1] - first
        for place in range(size):
            neighbor = numbers[rings[kept[vertex], place]]
            new_rings[vertex, place] = around.indices[first + place] = neighbor
            around.following[first + (place or size) - 1] = neighbor


@kernel(fastmath=True, _nrt=False)
def _hand_on(amounts: NDArray, log: Removals) -> None:
    for turn in range(len(log.removed)):
        for at in range(log.starts[turn], log.starts[turn + 1]):
            for column in range(amounts.shape[1]):
                amounts[log.rings[at], column] += log.shares[at] * amounts[log.removed[turn], column]


@kernel(fastmath=True, _nrt=False)
def _fill_in(values: NDArray, log: Removals) -> None:
    for turn in range(len(log.removed) - 1, -1, -1):
        for at in range(log.starts[turn], log.starts[turn + 1]):
            for column in range(values.shape[1]):
                values[log.removed[turn], column] += log.shares[at] * values[log.rings[at], column]


def _pooled_once(values: NDArray, areas: NDArray, removals: Removals, coarser_areas: NDArray) -> NDArray:
    amounts = np.multiply(values, areas[:, None], dtype=np.float32, order="C")
    _hand_on(amounts, removals)
    return amounts.take(removals.kept, axis=0) / coarser_areas[:, None]


def pooled(values: NDArray, levels: list[Level]) -> NDArray:
    """Rows of values on the first of these levels, as means over the patches of the last."""
    for level, coarser in pairwise(levels):
        if level.removals:
            values = _pooled_once(values, level.areas, level.removals, coarser.areas)
    return values


def interpolated(values: NDArray, levels: list[Level]) -> NDArray:
    """Rows of values on the last of these levels, on the first."""
    for level in levels[-2::-1]:
        if level.removals:
            coarse, values = values, np.zeros((len(level.points), values.shape[1]), np.float32)
            values[level.removals.kept] = coarse
            _fill_in(values, level.removals)
    return values


def _ring_table(around: Neighbors) -> NDArray:
    """With room for any vertex of five edges or fewer to go, of which a sphere always has one."""
    sizes = np.diff(around.starts)
    return np.empty((len(sizes), max(int(sizes.max()) + 1, 12)), np.uint32)


def _levels(points: NDArray, areas: NDArray, around: Neighbors) -> Iterator[Level]:
    rings, sizes = _ring_table(around), np.empty(len(points), np.int32)
    if not _order_rings(around, rings, sizes):
        raise ValueError("expected a closed surface, with one loop of triangles around each vertex")
    total = float(areas.sum(dtype=float))
    # The same sizes for every mesh, so that one level means one spacing.
    aim = 4 * _THINNING ** math.floor(math.log(len(points) / 8, _THINNING))
    while len(points) > 4:
        grown, (removed, kept), starts = (
            areas.copy(),
            np.empty((2, len(points)), np.uint32),
            np.zeros(len(points), np.uint32),
        )
        log = Removals(
            kept, removed, starts, np.empty(rings.size, np.uint32), np.empty(rings.size, np.float32)
        )
        count = _thin(points, grown, rings, sizes, np.zeros(len(points), np.uint8), 0.8 * total / aim, log)
        if count == 0:
            raise ValueError("expected one surface with a sphere's topology")
        kept, end = np.flatnonzero(sizes).astype(np.uint32), starts[count]
        log = Removals(kept, removed[:count], starts[: count + 1], log.rings[:end], log.shares[:end])
        yield Level(points, areas, around, log, np.ones_like(areas))
        numbers, sizes = np.cumsum(sizes > 0, dtype=np.uint32) - 1, sizes[kept]
        starts = np.append(0, sizes.cumsum()).astype(np.uint32)
        around = Neighbors(starts, *np.empty((2, starts[-1]), np.uint32))
        finer_rings, rings = rings, _ring_table(around)
        _renumber(finer_rings, kept, numbers, around, rings)
        points, areas = _pooled_once(points, areas, log, grown[kept]), grown[kept]
        aim /= _THINNING
    yield Level(points, areas, around, None, np.ones_like(areas))


def hierarchy(mesh: Mesh) -> list[Level]:
    """From the mesh itself to a tetrahedron. Within a level, the vertices stand for about equal areas."""
    if euler_number(mesh) != 2:
        raise ValueError(f"expected a sphere's topology, got the Euler number {euler_number(mesh)}")
    areas = vertex_areas(mesh)
    return list(_levels(mesh.vertices, areas + np.float32(0.01) * areas.mean(), neighbors(mesh)))


def slackened(levels: list[Level], slack: NDArray) -> list[Level]:
    """With that `slack` on the first level."""
    result = [levels[0]._replace(slack=slack.astype(np.float32))]
    for level in levels[1:]:
        result.append(level._replace(slack=pooled(result[-1].slack[:, None], [result[-1], level])[:, 0]))
    return result


def nearest_level(levels: list[Level], count: int) -> int:
    """The index of the one with about so many vertices."""
    return int(np.argmin([abs(math.log(len(level.points) / count)) for level in levels]))


def collapsed(mesh: Mesh, removals: Removals, count: int) -> Mesh:
    """A level's mesh after its first `count` removals. Those vertices keep their numbers, in no triangle."""
    onto = np.arange(len(mesh.vertices), dtype=np.int32)
    onto[removals.removed[:count]] = removals.rings[removals.starts[:count]]
    while not np.array_equal(further := onto[onto], onto):
        onto = further
    a, b, c = (triangles := onto[mesh.triangles]).T
    return Mesh(mesh.vertices, triangles[(a != b) & (b != c) & (c != a)])
