"""An affine map that knows which two frames it joins."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# A frame is any name for a system of millimeters. These three are shared.
TEMPLATE = "template"
SCAN = "scan"
MOVING = "moving"  # a second scan, which is being laid on the first


def nearest_rotation(linear: NDArray) -> NDArray:
    """The 3×3 matrix without its scaling and shear."""
    left, _, right = np.linalg.svd(linear)
    return left @ right


@dataclass(frozen=True, eq=False)
class Transform:
    source: str
    target: str
    matrix: NDArray  # 4×4, from millimeters in `source` to millimeters in `target`

    @classmethod
    def identity(cls, source: str, target: str) -> "Transform":
        return cls(source, target, np.eye(4))

    @property
    def volume_ratio(self) -> float:
        """How many times larger anything is in `target`."""
        return abs(float(np.linalg.det(self.matrix)))

    def renamed(self, frame: str, name: str) -> "Transform":
        """With another name for one of its frames, as where two scans' own transforms meet."""
        if frame not in (self.source, self.target):
            raise ValueError(f"expected the frame {self.source!r} or {self.target!r}, got {frame!r}")
        source, target = (name if each == frame else each for each in (self.source, self.target))
        return Transform(source, target, self.matrix)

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
