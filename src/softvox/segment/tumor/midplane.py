"""The plane about which a brain is symmetric, and a grid that lies square to it."""

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.result import Anatomy
from softvox.space.resample import coarsen
from softvox.space.scan import Scan

STEP_MM = 2.0


def find_midplane(anatomy: Anatomy | None, points: NDArray) -> tuple[NDArray, float]:
    """The unit normal, pointing right, and the offset along it. With no anatomy, the header's word stands."""
    if anatomy is None:
        return np.array([1.0, 0, 0]), float(points[:, 0].mean())
    across = anatomy.pose.to_template.matrix[0]
    across = across / np.linalg.norm(across[:3])
    return across[:3], -float(across[3])


def symmetric_grid(brain: Scan, anatomy: Anatomy | None) -> tuple[tuple[int, ...], NDArray]:
    """The shape and affine of a grid around the brain, whose last axis crosses the midplane at its middle."""
    rough = coarsen(brain, 2 * STEP_MM)
    points = rough.world_points(rough.data > 0)
    right, offset = find_midplane(anatomy, points)
    front = np.cross(np.eye(3)[2 if abs(right[2]) < 0.9 else 0], right)
    front /= np.linalg.norm(front)
    axes = np.column_stack([np.cross(right, front), front, right])
    places = points @ axes
    margin = 2 * rough.spacing.max()
    low, high = places.min(axis=0) - margin, places.max(axis=0) + margin
    low[2], high[2] = offset + np.array([-1, 1]) * max(offset - low[2], high[2] - offset)
    shape = np.ceil((high - low) / STEP_MM).astype(int)
    affine = np.eye(4)
    affine[:3, :3] = STEP_MM * axes
    affine[:3, 3] = axes @ ((low + high) / 2 - STEP_MM * (shape - 1) / 2)
    return tuple(shape.tolist()), affine
