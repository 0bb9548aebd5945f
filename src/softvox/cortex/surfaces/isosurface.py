"""Marching cubes, for a solid connected through faces, in surroundings connected through edges too."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Mesh

_MOST_TRIANGLES = 5  # in a cube
_LEAST_OFFSET = 0.15  # of a vertex from a voxel's center, so that thin sheets keep their sides apart

Edge = tuple[int, int]  # two corners of a cube, the solid one first. A corner's bits are its i, j and k.


def _segments(case: int) -> dict[Edge, Edge]:
    """On each face, a segment cuts off each run of solid corners."""
    segments = {}
    for axis, side in product(range(3), range(2)):
        u, v = 4 >> (axis + 1) % 3, 4 >> (axis + 2) % 3
        ring = [side * (4 >> axis) + corner for corner in (0, u, u + v, v)][:: 1 if side else -1]
        is_solid = [case >> corner & 1 for corner in ring]
        for first in range(4):
            if is_solid[first] and not is_solid[first - 1]:
                end = next(n % 4 for n in range(first, first + 4) if not is_solid[n % 4])
                segments[ring[first], ring[first - 1]] = ring[end - 1], ring[end]
    return segments


def _share_a_face(first: Edge, second: Edge) -> bool:
    return (first[0] ^ first[1] | first[0] ^ second[0] | first[0] ^ second[1]) != 7


@cache
def _cases() -> tuple[NDArray, NDArray]:
    """For each of the 256 cubes, its count of triangles, and their vertices as a lower corner and an axis."""
    counts, table = np.zeros(256, np.uint8), np.zeros((256, _MOST_TRIANGLES, 3, 2), np.uint8)
    for case in range(256):
        segments, triangles = _segments(case), []
        while segments:
            loop = [next(iter(segments))]
            while (following := segments.pop(loop[-1])) != loop[0]:
                loop.append(following)
            # A diagonal within a face could be the next cube's as well.
            turns = (loop[turn:] + loop[:turn] for turn in range(len(loop)))
            fan = next(fan for fan in turns if not any(_share_a_face(fan[0], edge) for edge in fan[2:-1]))
            triangles += [(fan[0], fan[n], fan[n + 1]) for n in range(1, len(fan) - 1)]
        counts[case] = len(triangles)
        for number, triangle in enumerate(triangles):
            table[case, number] = [(min(a, b), 3 - (a ^ b).bit_length()) for a, b in triangle]
    return counts, table


@kernel(_nrt=False)
def _join(
    cubes: NDArray, cases: NDArray, tables: tuple, corners: NDArray, numbers: NDArray, triangles: NDArray
) -> None:
    (counts, table), done = tables, 0
    for cube in cubes:
        case = cases[cube]
        for number in range(counts[case]):
            for n in range(3):
                triangles[done, n] = numbers[
                    table[case, number, n, 1], cube + corners[table[case, number, n, 0]]
                ]
            done += 1


def isosurface(solid: NDArray, field: NDArray) -> Mesh:
    """The surface of a solid that touches no side of its grid, in voxels, and near to where `field` is 0."""
    strides = np.array([solid.shape[1] * solid.shape[2], solid.shape[2], 1])
    flat, values = solid.ravel(), field.ravel()
    numbers, vertices, cases = np.empty((3, solid.size), np.int32), [], flat.view(np.uint8)
    count = 0
    for axis, stride in enumerate(strides.tolist()):
        lower = np.flatnonzero(flat[:-stride] != flat[stride:])
        numbers[axis, lower], count = np.arange(count, count + len(lower)), count + len(lower)
        sign = np.where(flat[lower], np.float32(1), np.float32(-1))
        near, far = np.maximum(sign * values[lower], 0.02), np.maximum(-sign * values[lower + stride], 0.02)
        points = np.stack(np.unravel_index(lower, solid.shape), axis=1).astype(np.float32)
        points[:, axis] += np.clip(near / (near + far), _LEAST_OFFSET, 1 - _LEAST_OFFSET)
        vertices.append(points)
    for stride, weight in zip(strides[::-1].tolist(), (2, 4, 16), strict=True):
        cases = cases[:-stride] + cases[stride:] * np.uint8(weight)
    cubes = np.flatnonzero((cases != 0) & (cases != 255))
    triangles = np.empty((int(_cases()[0][cases[cubes]].sum()), 3), np.int32)
    _join(cubes, cases, _cases(), np.argwhere(np.ones((2, 2, 2))) @ strides, numbers, triangles)
    return Mesh(np.concatenate(vertices), triangles)
