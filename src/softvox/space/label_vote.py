"""Resampling a map of many labels, by a vote of the eight voxels around each position."""

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.space.interpolate import bracket
from softvox.space.scan import LabelImage
from softvox.threads import thread_map


@kernel()
def _winner(
    labels: NDArray, i: float, j: float, k: float, outside: int, found: NDArray, weights: NDArray
) -> int:
    """The label with the most trilinear weight at a voxel position. `found` and `weights` are scratch."""
    rows, columns, depth = labels.shape
    if (min(i, j, k) < -0.5) | (i > rows - 0.5) | (j > columns - 0.5) | (k > depth - 0.5):
        return outside
    (i0, i1, u), (j0, j1, v), (k0, k1, w) = bracket(i, rows), bracket(j, columns), bracket(k, depth)
    count = 0
    for corner in range(8):
        label = labels[i1 if corner & 4 else i0, j1 if corner & 2 else j0, k1 if corner & 1 else k0]
        slot = 0
        while slot < count and found[slot] != label:
            slot += 1
        if slot == count:
            found[slot], weights[slot] = label, 0
            count += 1
        weights[slot] += (
            (u if corner & 4 else 1 - u) * (v if corner & 2 else 1 - v) * (w if corner & 1 else 1 - w)
        )
    best = 0
    for slot in range(1, count):
        if (weights[slot], found[slot]) > (weights[best], found[best]):
            best = slot
    return found[best]


@kernel()
def _vote_plane(labels: NDArray, to_source: NDArray, i: int, outside: int, plane: NDArray) -> None:
    m, found, weights = to_source, np.empty(8, np.int64), np.empty(8)
    for j in range(plane.shape[0]):
        for k in range(plane.shape[1]):
            a = m[0, 0] * i + m[0, 1] * j + m[0, 3] + m[0, 2] * k
            b = m[1, 0] * i + m[1, 1] * j + m[1, 3] + m[1, 2] * k
            c = m[2, 0] * i + m[2, 1] * j + m[2, 3] + m[2, 2] * k
            plane[j, k] = _winner(labels, a, b, c, outside, found, weights)


def vote(image: LabelImage, shape: tuple[int, ...], affine: NDArray, outside: int) -> NDArray:
    labels, to_source = np.ascontiguousarray(image.data), np.linalg.solve(image.affine, affine)
    result = np.empty(shape, labels.dtype)
    thread_map(lambda i: _vote_plane(labels, to_source, i, outside, result[i]), range(shape[0]))
    return result
