"""Three-vectors as tuples, which a kernel keeps in registers."""

import math

import numpy as np
from numpy.typing import NDArray

from softvox.jit import kernel

Vector = tuple[float, float, float]

_inlined = kernel(fastmath=True, forceinline=True, _nrt=False)


@_inlined
def row(points: NDArray, index: int) -> Vector:
    at = np.uint32(index)  # spares the test for a negative one
    return points[at, 0], points[at, 1], points[at, 2]


@_inlined
def set_row(points: NDArray, index: int, a: Vector) -> None:
    at = np.uint32(index)
    points[at, 0], points[at, 1], points[at, 2] = a


@_inlined
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@_inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@_inlined
def times(a: Vector, factor: float) -> Vector:
    single = np.float32(factor)
    return a[0] * single, a[1] * single, a[2] * single  # type: ignore[return-value]


@_inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_inlined
def unit(a: Vector) -> Vector:
    """Zero stays zero."""
    return times(a, np.float32(1) / math.sqrt(dot(a, a) + np.float32(1e-30)))
