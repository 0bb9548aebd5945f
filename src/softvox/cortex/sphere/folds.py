"""The shape of a white surface: curvature, sulcal depth, and its inflated and spherical forms."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.space.mesh import Mesh, Neighbors, smooth, vertex_areas, vertex_normals
from softvox.space.sphere.embed import embedded, turned_to_match
from softvox.space.sphere.hierarchy import Level, hierarchy, interpolated, nearest_level

_COARSE = 7000  # vertices, about 4 mm apart


class Folds(NamedTuple):
    """FreeSurfer's `inflated`, `sphere`, `sulc` and `curv`, by softvox's own methods."""

    inflated: Mesh  # with the white surface's area, around the origin
    sphere: Mesh  # with the least distortion, and not registered
    sulcal_depth: NDArray
    curvature: NDArray


def z_scores(values: NDArray) -> NDArray:
    return (values - values.mean()) / max(values.std(), 1e-6)


def curvature(mesh: Mesh, around: Neighbors) -> NDArray:
    """The mean curvature in 1/mm, positive in sulci; smoothed over a few edges."""
    points, normals = mesh.vertices, smooth(vertex_normals(mesh), around, 1)
    rise = np.einsum("vi,vi->v", smooth(points, around, 1, 1) - points, normals)
    edges = points.take(around.indices, axis=0) - points.take(around.following, axis=0)
    squares = np.add.reduceat(np.einsum("ei,ei->e", edges, edges), around.starts[:-1]) / np.diff(
        around.starts
    )
    return 2 * smooth(rise, around, 4) / np.maximum(smooth(squares, around, 4), np.float32(1e-12))


def sulcal_depth(levels: list[Level]) -> NDArray:
    """How many mm each vertex of the first level moves outwards as the surface is smoothed; 0 on average."""
    coarse = nearest_level(levels, _COARSE)
    (points, triangles), around = levels[coarse].mesh, levels[coarse].around
    depth = np.zeros(len(points), np.float32)
    for _ in range(10):
        moved = smooth(points, around, 4, 0.7 * min(len(points) / _COARSE, 1.2))
        depth += np.einsum("vi,vi->v", moved - points, vertex_normals(Mesh(points, triangles)))
        points = moved
    depth = interpolated(depth[:, None] - depth.mean(), levels[: coarse + 1])[:, 0]
    return smooth(depth, levels[0].around)


def _inflated(white: Mesh, levels: list[Level]) -> Mesh:
    """Smoothing alone would wither the poles, so the shrinking that a wide area shares is given back."""
    coarse = nearest_level(levels, _COARSE)
    (points, triangles), around = levels[coarse].mesh, levels[coarse].around
    for _ in range(round(100 * len(points) / _COARSE)):
        moved, normals = smooth(points, around, 2, 0.8), vertex_normals(Mesh(points, triangles))
        along = np.einsum("vi,vi->v", moved - points, normals)
        points = moved - smooth(normals * along[:, None], around, 16, 0.85) * 0.95
    for finer in range(coarse - 1, -1, -1):
        points = smooth(interpolated(points, levels[finer : finer + 2]), levels[finer].around, 12, 0.8)
    growth = vertex_areas(white).sum() / vertex_areas(Mesh(points, white.triangles)).sum()
    return Mesh((points - points.mean(axis=0)) * np.sqrt(growth), white.triangles)


def folds_of(white: Mesh) -> Folds:
    levels = hierarchy(white)
    start = nearest_level(levels, 200)
    places = embedded(levels[start:])
    places = turned_to_match(places, levels[start].points, places, places)
    return Folds(
        _inflated(white, levels),
        Mesh(embedded(levels[: start + 1], places), white.triangles),
        smooth(sulcal_depth(levels), levels[0].around, 4),
        curvature(white, levels[0].around),
    )
