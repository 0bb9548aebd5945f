"""The pial surface."""

import numpy as np
from numpy.typing import NDArray

from softvox.cortex.surfaces.guide import Guide
from softvox.cortex.surfaces.outward import arrival
from softvox.cortex.surfaces.sampling import profiles, values_at
from softvox.cortex.surfaces.white import relaxed
from softvox.jit import kernel
from softvox.space.blur import blur
from softvox.space.mesh import Mesh, Neighbors, smooth, vertex_normals
from softvox.space.resample import resample
from softvox.space.vectors import plus, row, set_row, times


@kernel(fastmath=True, forceinline=True, _nrt=False)
def _between(a: tuple, b: tuple, share: float) -> tuple:
    return plus(times(a, np.float32(1) - share), times(b, share))


@kernel(fastmath=True, _nrt=False)
def _read_vectors(field: NDArray, shape: tuple, points: NDArray, result: NDArray) -> None:
    line, plane = shape[2], shape[1] * shape[2]
    for vertex in range(len(points)):
        x, y, z = row(points, vertex)
        i, j, k = (
            min(max(int(x), 0), shape[0] - 2),
            min(max(int(y), 0), shape[1] - 2),
            min(max(int(z), 0), shape[2] - 2),
        )
        u, v, w, at = x - np.float32(i), y - np.float32(j), z - np.float32(k), i * plane + j * line + k
        a = _between(row(field, at), row(field, at + 1), w)
        b = _between(row(field, at + line), row(field, at + line + 1), w)
        c = _between(row(field, at + plane), row(field, at + plane + 1), w)
        d = _between(row(field, at + plane + line), row(field, at + plane + line + 1), w)
        set_row(result, vertex, _between(_between(a, b, v), _between(c, d, v), u))


def dots(a: NDArray, b: NDArray) -> NDArray:
    return np.einsum("vi,vi->v", a, b)


def place_pial(white: Mesh, around: Neighbors, guide: Guide, solid: NDArray, is_cortex: NDArray) -> Mesh:
    shade = resample(guide.outer, solid.shape, np.eye(4)) / np.float32(guide.gray)
    slowness = np.clip(1 + 2.0 * (1 - shade), 0.5, 5)
    T = np.minimum(arrival(np.where(solid, np.float32(0), np.float32(30)), slowness, 10), 30)
    T = blur(T - 1.0 * blur(solid, 1) - 30, 0.7)
    flow = np.stack(np.gradient(T), -1) / blur(slowness, 0.7)[..., None].clip(0.5)
    flow = flow.reshape(-1, 3)

    def direction(points: NDArray) -> NDArray:
        out = np.empty_like(points)
        _read_vectors(flow, solid.shape, points, out)
        return out

    free = smooth(is_cortex, around, 2, 1) * is_cortex
    mesh = white
    g = guide.gray

    def advance(mesh: Mesh, level: NDArray | float, n: int) -> Mesh:
        for _ in range(n):
            d = direction(mesh.vertices)
            size = np.sqrt(dots(d, d))
            d /= np.maximum(size, 0.5)[:, None]
            here = values_at(guide.outer, mesh.vertices) / g
            speed = np.clip((here - level) * 1.5, -0.35, 0.35)
            moved = mesh.vertices + (speed * free)[:, None] * d
            mesh = mesh._replace(vertices=moved)
            mesh = mesh._replace(vertices=relaxed(mesh, around, vertex_normals(mesh), 0.3, 0.3))
        return mesh

    mesh = advance(mesh, 0.7, 14)
    offsets = np.arange(-1.5, 1.6, 0.5, dtype=np.float32)
    middles = (offsets[1:] + offsets[:-1]) / 2
    for _ in range(2):
        normals = vertex_normals(mesh)
        shades = profiles(guide.outer, mesh.vertices, normals, offsets) / g
        falls = np.maximum(shades[:-1] - shades[1:], 0)
        mids = (shades[:-1] + shades[1:]) / 2
        weights = falls**2 * np.clip((1.1 - mids) / 0.2, 0, 1) * np.exp(-0.5 * (middles / 1.0) ** 2)[:, None]
        level = smooth((weights * mids).sum(0) + 1e-6 * 0.8, around, 2, 1) / smooth(
            weights.sum(0) + 1e-6, around, 2, 1
        )
        mesh = advance(mesh, level + 0.0, 3)
    return mesh._replace(vertices=np.where(is_cortex[:, None], mesh.vertices, white.vertices))
