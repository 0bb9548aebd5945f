"""Laying a hierarchy on the sphere, from the tetrahedron up, without ever flipping a triangle.

A vertex is put back, and later moved, only where all of its triangles face outwards.
"""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import neighbors
from softvox.space.sphere import RADIUS
from softvox.space.sphere.distortion import (
    NO_PULLS,
    THINNEST,
    Rest,
    make_room,
    move_vertex,
    on_sphere,
    relax,
    rest_of,
    single,
    squared_distance,
    worst_shape,
)
from softvox.space.sphere.hierarchy import Level, Removals, collapsed
from softvox.space.vectors import cross, dot, minus, plus, row, set_row, times, unit


@kernel(fastmath=True, _nrt=False)
def _put_back(
    places: NDArray, log: Removals, following: NDArray, rest: Rest, no_pulls: NDArray, missing: int
) -> int:
    """Undo the first `missing` removals, last first, until room runs short. Returns how many are left."""
    for turn in range(missing - 1, -1, -1):
        first, end = log.starts[turn], log.starts[turn + 1]
        ring = log.rings[first:end]
        onto = row(places, ring[0])
        mean = times(onto, 0)
        for at in range(first, end):
            mean = plus(mean, times(row(places, log.rings[at]), log.shares[at]))
            following[at] = log.rings[at + 1 if at + 1 < end else first]
        best = on_sphere(mean)
        shape, steps = worst_shape(best, places, ring), 1
        if shape < 0.03:
            # The vertex that it fell onto sees the whole ring, so just inside that corner there is room.
            after, before = minus(row(places, ring[1]), onto), minus(onto, row(places, ring[len(ring) - 1]))
            inwards = unit(plus(unit(cross(onto, after)), unit(cross(onto, before))))
            reach, steps = math.sqrt(max(dot(after, after), dot(before, before))), 4
            for _ in range(48):
                reach *= single(0.7)
                there = on_sphere(plus(onto, times(inwards, reach)))
                found = worst_shape(there, places, ring)
                if found > shape:
                    best, shape = there, found
                elif shape > THINNEST and 0 < found < 0.3 * shape:
                    break
        is_cramped = shape < 200 * THINNEST or squared_distance(best, onto) < (1e-4 * RADIUS) ** 2
        if shape <= THINNEST or (is_cramped and turn < missing - 1):
            return turn + 1
        set_row(places, log.removed[turn], best)
        for _ in range(steps):
            move_vertex(
                places, log.removed[turn], log.rings, following, first, end, rest, no_pulls, single(1)
            )
    return 0


def _refined(coarser: NDArray, level: Level, rest: Rest) -> NDArray:
    """A level's places, from those of the next coarser one."""
    places = np.zeros_like(level.points)
    if level.removals is None:
        a, b, c = 0, level.around.indices[0], level.around.following[0]
        corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) * RADIUS / math.sqrt(3)
        places[[a, b, c, 6 - b - c]] = corners
        return places
    places[level.removals.kept] = coarser
    following, missing, tries = np.empty_like(level.removals.rings), len(level.removals.removed), 0
    while left := _put_back(places, level.removals, following, rest, NO_PULLS, missing):
        missing, tries = left, tries + 1 if left == missing else 0
        if tries == 50:
            raise ArithmeticError("a part of the surface is too long and thin to lay on a sphere")
        around = neighbors(collapsed(level.mesh, level.removals, missing))
        # Where the true shapes leave no room, equal triangles do.
        aim = (
            rest_of(level._replace(points=np.zeros_like(places), areas=np.ones_like(level.areas)))
            if tries
            else rest
        )
        make_room(places, around, aim, np.diff(around.starts) > 0)
    return places


def embedded(levels: list[Level], start: NDArray | None = None, work: int = 40_000) -> NDArray:
    """The first level's places on the sphere, from the last one's, or from nothing if that is a tetrahedron.

    Each level is swept until about `work` vertices have moved, and at least once.
    """
    places = _refined(np.empty(0), levels[-1], rest_of(levels[-1])) if start is None else start
    for level in levels[-2::-1]:
        rest = rest_of(level)
        places = _refined(places, level, rest)
        relax(places, level, rest, min(max(work // len(places), 1), 100))
    return places


def turned_to_match(
    places: NDArray, points: NDArray, other_places: NDArray, other_points: NDArray
) -> NDArray:
    """The places, rotated so that the points' three axes run over the sphere as the other points' do."""

    def axes(places: NDArray, points: NDArray) -> NDArray:
        left, _, right = np.linalg.svd(
            np.einsum("vi,vj->ij", places, points - points.mean(axis=0), dtype=float)
        )
        left[:, 2] *= np.sign(np.linalg.det(left @ right))  # a mirror would flip every triangle
        return left @ right

    turn = axes(other_places, other_points) @ axes(places, points).T
    return np.einsum("ij,vj->vi", turn, places).astype(np.float32, order="C")
