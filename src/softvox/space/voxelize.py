"""The voxels that a closed mesh encloses."""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.mesh import Mesh, transformed

_ASIDE = np.array([math.pi, math.e, 0]) * 1e-5  # so that no line of voxels runs through an edge


@kernel(_nrt=False)
def _mark_crossings(vertices: NDArray, triangles: NDArray, steps: NDArray) -> None:
    """Along the last axis: 1 at the first voxel after the mesh is entered, and -1 after it is left."""
    rows, columns, depth = steps.shape
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        xs = vertices[a, 0], vertices[b, 0], vertices[c, 0]
        ys = vertices[a, 1], vertices[b, 1], vertices[c, 1]
        for i in range(max(math.ceil(min(xs)), 0), min(math.ceil(max(xs)), rows)):
            for j in range(max(math.ceil(min(ys)), 0), min(math.ceil(max(ys)), columns)):
                u = (xs[1] - i) * (ys[2] - j) - (ys[1] - j) * (xs[2] - i)
                v = (xs[2] - i) * (ys[0] - j) - (ys[2] - j) * (xs[0] - i)
                w = (xs[0] - i) * (ys[1] - j) - (ys[0] - j) * (xs[1] - i)
                if u * v > 0 and v * w > 0:
                    height = (u * vertices[a, 2] + v * vertices[b, 2] + w * vertices[c, 2]) / (u + v + w)
                    if height <= depth - 1:
                        steps[i, j, max(math.ceil(height), 0)] += 1 if u < 0 else -1


def voxelize(mesh: Mesh, shape: tuple[int, ...], affine: NDArray) -> NDArray:
    """The mask of those voxels of a grid whose centers lie inside."""
    vertices, triangles = transformed(mesh, np.linalg.inv(affine))
    steps = np.zeros(shape, np.int8)
    _mark_crossings(vertices + _ASIDE, triangles, steps)
    return np.cumsum(steps, axis=2, out=steps) > 0
