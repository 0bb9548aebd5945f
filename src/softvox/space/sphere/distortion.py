"""How distorted a mesh lies on the sphere, and moves that lessen it without flipping a triangle.

The measure is the symmetric Dirichlet energy, which grows without bound as a triangle flattens.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Neighbors, smooth
from softvox.space.sphere import RADIUS
from softvox.space.sphere.hierarchy import Level
from softvox.space.vectors import Vector, cross, dot, minus, plus, row, set_row, times, unit

single: Any = np.float32  # a plain literal would turn a kernel's sums into doubles
THINNEST = single(2e-6)  # area over squared sides; well above what single precision could flip
_CRUSHED = 300.0  # the strain of a triangle at a twelfth of its area
NO_PULLS = np.zeros((0, 4, 3), np.float32)
_inlined = kernel(fastmath=True, forceinline=True, _nrt=False)


class Rest(NamedTuple):
    """The triangles as they would be with no distortion."""

    points: NDArray  # give their shapes
    scales: NDArray  # of their areas, at each vertex
    firmness: NDArray


@_inlined
def squared_distance(a: Vector, b: Vector) -> float:
    return dot(minus(a, b), minus(a, b))


@_inlined
def _area(a: Vector, b: Vector, c: Vector) -> float:
    """As seen from the center: negative for a flipped triangle."""
    return dot(cross(minus(b, a), minus(c, a)), a) * single(0.5 / RADIUS)


@_inlined
def on_sphere(a: Vector) -> Vector:
    return times(unit(a), RADIUS)


@_inlined
def _rest_triangle(points: NDArray, a: int, b: int, c: int) -> tuple[float, float, float, float]:
    """The squares of the sides that face each corner, and the area; a little nearer to equilateral."""
    p, q, r = row(points, a), row(points, b), row(points, c)
    x, y, z = squared_distance(q, r), squared_distance(p, r), squared_distance(p, q)
    extra = single(0.05) * (x + y + z) + single(1e-4)
    x, y, z = x + extra, y + extra, z + extra
    return x, y, z, single(0.25) * math.sqrt(single(4) * x * y - (x + y - z) * (x + y - z))


@kernel(fastmath=True, _nrt=False)
def _rest_areas(points: NDArray, around: Neighbors, areas: NDArray) -> None:
    for vertex in range(len(points)):
        for at in range(around.starts[vertex], around.starts[vertex + 1]):
            b, c = around.indices[at], around.following[at]
            if vertex < b and vertex < c:
                third = _rest_triangle(points, vertex, b, c)[3] * single(1 / 3)
                for corner in (np.uint32(vertex), b, c):
                    areas[corner] += third


def rest_of(level: Level) -> Rest:
    """The level's own shapes, at the areas of the patches that it stands for, which fill the sphere."""
    areas = np.zeros_like(level.areas)
    _rest_areas(level.points, level.around, areas)
    wanted = level.areas * level.slack
    scales = smooth(wanted, level.around, 1, 0.85) / smooth(areas, level.around, 1, 0.85)
    return Rest(
        level.points, scales * single(4 * math.pi * RADIUS**2 / wanted.sum(dtype=float)), level.firmness
    )


@_inlined
def _faces_outwards(a: Vector, b: Vector, c: Vector) -> bool:
    return _area(a, b, c) > THINNEST * (
        squared_distance(a, b) + squared_distance(b, c) + squared_distance(c, a)
    )


@kernel(fastmath=True, forceinline=True, _nrt=False)
def move_vertex(
    places: NDArray,
    vertex: int,
    ring: NDArray,
    following: NDArray,
    first: int,
    end: int,
    rest: Rest,
    pulls: NDArray,
    rate: float,
) -> float:
    """One Newton step for one vertex. Returns the strain of its worst triangle, which is 4 at rest."""
    here = row(places, vertex)
    east = unit(cross(here, minus(row(places, ring[first]), here)))
    north = times(cross(here, east), 1 / RADIUS)
    force_e = force_n = stiff_ee = stiff_en = stiff_nn = strain = single(0)
    for at in range(first, end):
        b, c = ring[at], following[at]
        x, y, z, flat = _rest_triangle(rest.points, vertex, b, c)
        quarter = single(0.125) / flat
        weight_b, weight_c, weight_far = (x + y - z) * quarter, (x + z - y) * quarter, (y + z - x) * quarter
        to_b, to_c = minus(row(places, b), here), minus(row(places, c), here)
        stretch = (
            weight_b * dot(to_b, to_b)
            + weight_c * dot(to_c, to_c)
            + weight_far * squared_distance(to_b, to_c)
        )
        per_area = single(2 * RADIUS) / dot(cross(to_b, to_c), here)
        scale = (rest.scales[vertex] + rest.scales[b] + rest.scales[c]) * single(1 / 3)
        squeeze = (flat * scale * per_area) * (flat * scale * per_area)
        growth = times(cross(row(places, b), minus(to_c, to_b)), per_area * single(0.5 / RADIUS))
        grow_e, grow_n = dot(growth, east), dot(growth, north)
        strain = max(strain, stretch * per_area * (single(1) + squeeze))
        firmness = (rest.firmness[vertex] + rest.firmness[b] + rest.firmness[c]) * single(1 / 3)
        spring, barrier = firmness * (single(1) + squeeze), firmness * stretch * squeeze
        tension = plus(times(to_b, weight_b * spring), times(to_c, weight_c * spring))
        force_e += dot(tension, east) + barrier * grow_e
        force_n += dot(tension, north) + barrier * grow_n
        barrier *= single(3)
        stiff_ee += spring * (weight_b + weight_c) + barrier * grow_e * grow_e
        stiff_nn += spring * (weight_b + weight_c) + barrier * grow_n * grow_n
        stiff_en += barrier * grow_e * grow_n
    if len(pulls):
        pull = pulls[vertex]
        force_e += dot(row(pull, 3), east)
        force_n += dot(row(pull, 3), north)
        along = dot(row(pull, 0), east), dot(row(pull, 1), east), dot(row(pull, 2), east)
        stiff_ee += dot(along, east)
        stiff_en += dot(along, north)
        stiff_nn += dot((dot(row(pull, 0), north), dot(row(pull, 1), north), dot(row(pull, 2), north)), north)
    # Scaled first, since a thin triangle's stiffness would overflow when squared.
    per_trace = single(1) / (stiff_ee + stiff_nn)
    ee, en, nn = (
        stiff_ee * per_trace + single(1e-5),
        stiff_en * per_trace,
        stiff_nn * per_trace + single(1e-5),
    )
    share = rate * per_trace / (ee * nn - en * en)
    step = plus(
        times(east, (nn * force_e - en * force_n) * share),
        times(north, (ee * force_n - en * force_e) * share),
    )
    for _ in range(5):
        there, is_safe = on_sphere(plus(here, step)), True
        for at in range(first, end):
            q, r = row(places, ring[at]), row(places, following[at])
            is_safe &= _faces_outwards(there, q, r) & (_area(there, q, r) > single(0.4) * _area(here, q, r))
        if is_safe:
            set_row(places, vertex, there)
            break
        step = times(step, 0.5)
    return strain


@kernel(_nrt=False)
def _sweep(places: NDArray, around: Neighbors, rest: Rest, pulls: NDArray, is_due: NDArray) -> int:
    """Move the vertices that are due; those around crushed triangles stay so. Returns how many moved."""
    count = 0
    for vertex in range(len(places)):
        if is_due[vertex]:
            first, end = around.starts[vertex], around.starts[vertex + 1]
            strain = move_vertex(
                places,
                np.uint32(vertex),
                around.indices,
                around.following,
                first,
                end,
                rest,
                pulls,
                single(1.6),
            )
            is_due[vertex], count = strain > _CRUSHED, count + 1
            if is_due[vertex]:
                for at in range(first, end):
                    is_due[around.indices[at]] = True
    return count


@_inlined
def worst_shape(here: Vector, places: NDArray, ring: NDArray) -> float:
    """The least area over squared sides, of the triangles that a vertex would have here."""
    worst, b = single(1), row(places, ring[len(ring) - 1])
    for place in range(len(ring)):
        c = row(places, ring[place])
        worst = min(
            worst,
            _area(here, b, c)
            / (squared_distance(here, b) + squared_distance(b, c) + squared_distance(c, here)),
        )
        b = c
    return worst


def relax(places: NDArray, level: Level, rest: Rest, sweeps: int = 1, pulls: NDArray = NO_PULLS) -> None:
    """Lessen the distortion, in place.

    `pulls` are outer forces, for one sweep: for each vertex, a 3×3 stiffness, and then the force.
    """
    for _ in range(sweeps):
        is_due = np.ones(len(places), bool)
        _sweep(places, level.around, rest, pulls, is_due)
    if not len(pulls):
        make_room(places, level.around, rest, is_due)


def make_room(places: NDArray, around: Neighbors, rest: Rest, is_due: NDArray) -> None:
    """What hangs by a thin neck must widen it, or the vertices to come will find no room there."""
    budget = 30_000 + np.count_nonzero(is_due)
    while budget > 0 and is_due.any():
        budget -= 100 + _sweep(places, around, rest, NO_PULLS, is_due)
