"""A triangulated surface."""

from typing import NamedTuple

from numpy.typing import NDArray


class Mesh(NamedTuple):
    vertices: NDArray  # (n, 3) float32, in millimeters
    triangles: NDArray  # (m, 3) int32, wound outwards
