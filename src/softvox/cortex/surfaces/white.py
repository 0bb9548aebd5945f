"""The white surface: the border of the filled white matter, moved to where the scan changes fastest."""

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.surfaces.guide import Guide
from softvox.cortex.surfaces.isosurface import isosurface
from softvox.cortex.surfaces.remesh import remeshed
from softvox.cortex.surfaces.sampling import profiles, values_at
from softvox.cortex.surfaces.topology import ball_like
from softvox.space.blur import blur
from softvox.space.mesh import Mesh, Neighbors, smooth, vertex_normals
from softvox.space.scan import Scan


def first_mesh(guide: Guide) -> tuple[Mesh, NDArray]:
    white = guide.white
    field = white - np.float32(0.35)
    depth = blur(guide.white, 2)
    solid = ball_like(
        field * (0.5 + depth * np.sign(field) * 0.5 + (field < 0) * np.float32(0.5)),
        np.unravel_index(depth.argmax(), depth.shape),
    )
    return remeshed(isosurface(solid, field), 0.7), solid


def relaxed(mesh: Mesh, around: Neighbors, normals: NDArray, rate: float, stiffness: float) -> NDArray:
    pull = smooth(mesh.vertices, around, 1, 1) - mesh.vertices
    along = np.einsum("vi,vi->v", pull, normals)
    return (
        mesh.vertices
        + rate * pull
        + ((stiffness - rate) * along - stiffness * 1.0 * smooth(along, around, 1, 1))[:, None] * normals
    )


def place_white(mesh: Mesh, around: Neighbors, guide: Guide) -> Mesh:
    for _ in range(2):
        mesh = mesh._replace(vertices=relaxed(mesh, around, vertex_normals(mesh), 0.5, 0.5))
    free = 1 - np.clip(3 * values_at(Scan(guide.filled, np.eye(4)), mesh.vertices), 0, 1)
    offsets = np.arange(-1.5, 1.6, 0.5, dtype=np.float32)
    middles = (offsets[1:] + offsets[:-1]) / 2
    for n in range(4):
        normals = vertex_normals(mesh)
        shades = profiles(guide.inner, mesh.vertices, normals, offsets)
        falls = np.maximum(shades[:-1] - shades[1:], 0) / (1 - guide.gray)
        mids = (shades[:-1] + shades[1:]) / 2
        rel = (mids - guide.gray) / (1 - guide.gray)
        weights = falls**2 * np.clip((rel - -0.3) / 0.3, 0, 1) * np.exp(-0.5 * (middles / 1.0) ** 2)[:, None]
        total = weights.sum(0) + np.float32(1e-6)
        if n < 2:
            level = smooth((weights * mids).sum(0) + 1e-6 * (1 + guide.gray) / 2, around, 4, 1) / smooth(
                total, around, 4, 1
            )
            level = level + 0.0 * (1 - guide.gray)
        slope = np.maximum(shades[2] - shades[4], 0)
        step = (
            np.clip((shades[3] - level) * slope / (slope**2 + (0.15 * (1 - guide.gray)) ** 2), -0.5, 0.5)
            * free
        )
        step = smooth(step, around, 1, 0.5)
        mesh = mesh._replace(vertices=mesh.vertices + step[:, None] * normals)
        mesh = mesh._replace(vertices=relaxed(mesh, around, normals, 0.5, 0.5))
    return mesh
