"""An affine map that knows which two frames it joins."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A frame is any name for a system of millimeters. These two are shared.
TEMPLATE = "template"
SCAN = "scan"


@dataclass(frozen=True, eq=False)
class Transform:
    source: str
    target: str
    matrix: NDArray  # 4×4, from millimeters in `source` to millimeters in `target`

    def inverse(self) -> "Transform":
        return Transform(self.target, self.source, np.linalg.inv(self.matrix))

    def __matmul__(self, first: "Transform") -> "Transform":
        """`first`, and then this one."""
        if first.target != self.source:
            raise ValueError(f"cannot follow a transform to {first.target!r} by one from {self.source!r}")
        return Transform(first.source, self.target, self.matrix @ first.matrix)

    def apply(self, points: NDArray) -> NDArray:
        """Rows of millimeters in `source`, as millimeters in `target`."""
        return points @ self.matrix[:3, :3].T + self.matrix[:3, 3]

    def affine_in(self, frame: str, affine: NDArray) -> NDArray:
        """The affine that places a grid in `frame`, from the one that places it in the other frame."""
        if frame == self.target:
            return self.matrix @ affine
        if frame == self.source:
            return np.linalg.solve(self.matrix, affine)
        raise ValueError(f"expected the frame {self.source!r} or {self.target!r}, got {frame!r}")
