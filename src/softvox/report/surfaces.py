"""Drawing a mesh as seen from one side."""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel


@kernel(fastmath=True, _nrt=False)
def _rasterize(points: NDArray, triangles: NDArray, light: NDArray, buffers: tuple) -> None:
    depths, vertices, shades = buffers
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ay, by, cy, ax, bx, cx = (
            points[a, 0],
            points[b, 0],
            points[c, 0],
            points[a, 2],
            points[b, 2],
            points[c, 2],
        )
        area = (by - ay) * (cx - ax) - (cy - ay) * (bx - ax)
        if area == 0:
            continue
        for i in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 1, depths.shape[0])):
            for k in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 1, depths.shape[1])):
                v = ((i - ay) * (cx - ax) - (cy - ay) * (k - ax)) / area
                w = ((by - ay) * (k - ax) - (i - ay) * (bx - ax)) / area
                u = 1 - v - w
                depth = u * points[a, 1] + v * points[b, 1] + w * points[c, 1]
                if min(u, v, w) >= 0 and depth > depths[i, k]:
                    depths[i, k], shades[i, k] = depth, u * light[a] + v * light[b] + w * light[c]
                    vertices[i, k] = a if u >= max(v, w) else b if v >= w else c


def seen_from_front(
    points: NDArray, triangles: NDArray, light: NDArray, shape: tuple[int, int]
) -> tuple[NDArray, NDArray]:
    """At each pixel, the vertex of greatest depth and its `light`, which is 0 where there is none."""
    buffers = np.full(shape, -1e9, np.float32), np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    _rasterize(points, triangles, light, buffers)
    return buffers[1:]
