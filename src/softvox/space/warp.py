"""Fields of displacements, and reading images through them.

Arrays here have four float32 channels a voxel, which one instruction interpolates together.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel
from softvox.simd import load_four, store
from softvox.space.interpolate import interpolate
from softvox.space.scan import Scan
from softvox.space.transform import Transform
from softvox.threads import share_out

CHANNELS = 4


@kernel(fastmath=True, forceinline=True)
def _split(position: np.float32, length: int) -> tuple[int, np.float32]:
    clamped: Any = min(max(position, np.float32(0)), np.float32(length - 1.001))
    lower = np.int32(clamped)
    return int(lower), clamped - np.float32(lower)


@kernel(fastmath=True, forceinline=True)
def _read(rows: NDArray, shape: tuple, x: np.float32, y: np.float32, z: np.float32) -> Any:
    """The trilinear value of all channels. Beyond the grid it is that of the edge."""
    (i, u), (j, v), (k, w) = _split(x, shape[0]), _split(y, shape[1]), _split(z, shape[2])
    line, plane = shape[2], shape[1] * shape[2]
    at = i * plane + j * line + k
    a, b = load_four(rows, at, 0), load_four(rows, at + line, 0)
    c, d = load_four(rows, at + plane, 0), load_four(rows, at + plane + line, 0)
    a += (load_four(rows, at + 1, 0) - a) * w
    b += (load_four(rows, at + line + 1, 0) - b) * w
    c += (load_four(rows, at + plane + 1, 0) - c) * w
    d += (load_four(rows, at + plane + line + 1, 0) - d) * w
    near, far = a + (b - a) * v, c + (d - c) * v
    return near + (far - near) * u


@kernel(fastmath=True, forceinline=True)
def _place(m: NDArray, axis: int, i: int, j: int, k: int) -> np.float32:
    return m[axis, 0] * np.float32(i) + m[axis, 1] * np.float32(j) + m[axis, 3] + m[axis, 2] * np.float32(k)


@kernel(fastmath=True, _nrt=False)
def _displace(rows: NDArray, shape: tuple, moves: NDArray, adds: bool, part: tuple, result: NDArray) -> None:
    for i in range(part[0], part[1]):
        for j in range(shape[1]):
            for k in range(shape[2]):
                at = (i * shape[1] + j) * shape[2] + k
                x, y = np.float32(i) + moves[at, 0], np.float32(j) + moves[at, 1]
                found = _read(rows, shape, x, y, np.float32(k) + moves[at, 2])
                store(result, at, 0, found + load_four(moves, at, 0) if adds else found)


@kernel(fastmath=True, _nrt=False)
def _regrid(rows: NDArray, shape: tuple, m: NDArray, new: tuple, part: tuple, result: NDArray) -> None:
    for i in range(part[0], part[1]):
        for j in range(new[1]):
            for k in range(new[2]):
                found = _read(
                    rows, shape, _place(m, 0, i, j, k), _place(m, 1, i, j, k), _place(m, 2, i, j, k)
                )
                store(result, (i * new[1] + j) * new[2] + k, 0, found)


@kernel(fastmath=True, _nrt=False)
def _pull(
    data: NDArray, rows: NDArray, shape: tuple, m: NDArray, part: tuple, line: NDArray, result: NDArray
) -> None:
    """`rows` hold positions in the voxels of `data`."""
    for i in range(part[0], part[1]):
        for j in range(result.shape[1]):
            for k in range(result.shape[2]):
                found = _read(
                    rows, shape, _place(m, 0, i, j, k), _place(m, 1, i, j, k), _place(m, 2, i, j, k)
                )
                store(line, k, 0, found)
            for k in range(result.shape[2]):
                result[i, j, k] = interpolate(data, line[k, 0], line[k, 1], line[k, 2], 0.0)


@kernel(fastmath=True, _nrt=False)
def _transform(moves: NDArray, linear: NDArray, m: NDArray, result: NDArray) -> None:
    for i in range(moves.shape[0]):
        for j in range(moves.shape[1]):
            for k in range(moves.shape[2]):
                x, y, z = moves[i, j, k, 0], moves[i, j, k, 1], moves[i, j, k, 2]
                for axis in range(3):
                    turned = linear[axis, 0] * x + linear[axis, 1] * y + linear[axis, 2] * z
                    result[i, j, k, axis] = turned + _place(m, axis, i, j, k)
                result[i, j, k, 3] = 0


@kernel(fastmath=True, forceinline=True)
def _slopes(places: NDArray, low: tuple, high: tuple, span: int) -> tuple:
    (a, b, c), (p, q, r), scale = low, high, np.float32(1) / np.float32(span)
    x, y = places[p, q, r, 0] - places[a, b, c, 0], places[p, q, r, 1] - places[a, b, c, 1]
    return x * scale, y * scale, (places[p, q, r, 2] - places[a, b, c, 2]) * scale


@kernel(fastmath=True, _nrt=False)
def _determinants(places: NDArray, result: NDArray) -> None:
    for i in range(result.shape[0]):
        i0, i1 = max(i - 1, 0), min(i + 1, result.shape[0] - 1)
        for j in range(result.shape[1]):
            j0, j1 = max(j - 1, 0), min(j + 1, result.shape[1] - 1)
            for k in range(result.shape[2]):
                k0, k1 = max(k - 1, 0), min(k + 1, result.shape[2] - 1)
                a, b, c = _slopes(places, (i0, j, k), (i1, j, k), i1 - i0)
                d, e, f = _slopes(places, (i, j0, k), (i, j1, k), j1 - j0)
                g, h, m = _slopes(places, (i, j, k0), (i, j, k1), k1 - k0)
                result[i, j, k] = a * (e * m - f * h) - b * (d * m - f * g) + c * (d * h - e * g)


def as_rows(array: NDArray) -> NDArray:
    return array.reshape(-1, CHANNELS)


def displace(image: NDArray, moves: NDArray, result: NDArray, *, adds: bool = False) -> NDArray:
    """Fill `result` with `image` at each voxel plus its move, in voxels. If it `adds`, two moves compose."""

    def fill(parts: Iterator[slice]) -> None:
        for part in parts:
            planes = part.start, part.stop
            _displace(as_rows(image), image.shape[:3], as_rows(moves), adds, planes, as_rows(result))

    share_out(fill, len(image))
    return result


def regrid(image: NDArray, shape: tuple[int, ...], to_source: NDArray) -> NDArray:
    """`image` on a grid of this shape, whose voxels `to_source` takes to its own."""
    result, matrix = np.empty((*shape, CHANNELS), np.float32), to_source.astype(np.float32)

    def fill(parts: Iterator[slice]) -> None:
        for part in parts:
            planes = part.start, part.stop
            _regrid(as_rows(image), image.shape[:3], matrix, result.shape[:3], planes, as_rows(result))

    share_out(fill, shape[0])
    return result


def transformed(moves: NDArray, linear: NDArray, of_voxel: NDArray) -> NDArray:
    """`linear` times each move, plus the affine `of_voxel` applied to its voxel's indices."""
    result = np.empty_like(moves)
    _transform(moves, linear.astype(np.float32), of_voxel.astype(np.float32), result)
    return result


@dataclass(frozen=True, eq=False)
class Warp:
    """Takes each point of a grid to that point plus its move. Between the grid's points it is trilinear."""

    moves: NDArray  # in millimeters; the fourth channel is 0
    affine: NDArray  # places the grid in `source`
    source: str  # these two are frames, as for a `Transform`
    target: str

    def between(self, before: Transform, after: Transform, shape: tuple[int, ...], affine: NDArray) -> "Warp":
        """The affine `before`, this warp, and the affine `after`, as one warp on another grid."""
        unmoved = after @ Transform.identity(self.source, self.target) @ before
        moves = regrid(self.moves, shape, np.linalg.solve(self.affine, before.matrix @ affine))
        moves = transformed(moves, after.matrix, unmoved.matrix @ affine - affine)
        return Warp(moves, affine, unmoved.source, unmoved.target)

    @cached_property
    def jacobian(self) -> Scan:
        """How many times larger each voxel becomes."""
        result, to_voxels = np.empty(self.moves.shape[:3], np.float32), np.linalg.inv(self.affine)
        _determinants(transformed(self.moves, to_voxels, np.eye(4)), result)
        return Scan(result, self.affine)

    def pull(self, scan: Scan, shape: tuple[int, ...], affine: NDArray) -> NDArray:
        """The scan's trilinear values where the warp takes the voxels of a grid, which its own must cover."""
        data, to_voxels = np.ascontiguousarray(scan.data, np.float32), np.linalg.inv(scan.affine)
        places = transformed(self.moves, to_voxels, to_voxels @ self.affine)
        result, matrix = np.empty(shape, np.float32), np.linalg.solve(self.affine, affine).astype(np.float32)

        def fill(parts: Iterator[slice]) -> None:
            line = np.empty((shape[2], CHANNELS), np.float32)
            for part in parts:
                _pull(data, as_rows(places), places.shape[:3], matrix, (part.start, part.stop), line, result)

        share_out(fill, shape[0])
        return result
