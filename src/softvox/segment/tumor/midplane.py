"""The plane about which a brain is most nearly symmetric, and a grid that lies square to it."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.segment.brain.align import own_landmarks
from softvox.space.mutual_information import RADIUS_MM, RIGID, Landmarks
from softvox.space.register import Climb, Stage, best, leader, register
from softvox.space.resample import coarsen
from softvox.space.scan import Scan
from softvox.space.transform import SCAN, Transform

STEP_MM = 2.0
_MIRROR = Transform(SCAN, "mirror image", np.diag([-1.0, 1.0, 1.0, 1.0]))
_TRIED_DEGREES = range(-40, 41, 10)


def _mirror_pose(center: NDArray, roll: float, yaw: float) -> NDArray:
    """The pose that lays a mirror image on a brain that is tilted and turned by those degrees."""
    normal = np.array([1, *np.tan(np.radians([yaw, roll]))])
    turn = (np.eye(3) - 2 * np.outer(normal, normal) / (normal @ normal)) @ _MIRROR.matrix[:3, :3]
    # A pose turns about y, then x, then z.
    angles = np.arcsin(turn[2, 1]), np.arctan2(-turn[2, 0], turn[2, 2]), np.arctan2(-turn[0, 1], turn[1, 1])
    return np.concatenate([center, RADIUS_MM * np.array(angles), np.zeros(6)])


def find_midplane(brain: Scan) -> tuple[NDArray, float]:
    """The unit normal, pointing right, and the offset along it, for a scan that is 0 outside the brain.

    The brain's mirror image is registered to the brain, from the best of many turned and tilted starts.
    """
    fine = coarsen(brain, STEP_MM)
    top = float(np.quantile(fine.data[fine.data > 0], 0.95))
    landmarks = own_landmarks(fine, 8000)
    center = landmarks.center
    mirrored = Landmarks(
        _MIRROR.apply(landmarks.points), landmarks.classes, _MIRROR.apply(center), _MIRROR.target
    )

    starts = np.array([_mirror_pose(center, *degrees) for degrees in product(_TRIED_DEGREES, repeat=2)])
    stages = [
        Stage(coarsen(fine, 4), mirrored.first(2000), best(3), [Climb(RIGID, 4, 2)]),
        Stage(fine, mirrored, leader, [Climb(RIGID, 2, 0.5)]),
    ]
    reflection = (register(starts, stages, top, is_whole=True).transform @ _MIRROR).matrix
    normal = np.linalg.eigh(reflection[:3, :3] + reflection[:3, :3].T).eigenvectors[:, 0]
    normal *= np.sign(normal[0])
    return normal, float(normal @ (center + reflection[:3, :3] @ center + reflection[:3, 3])) / 2


def symmetric_grid(brain: Scan) -> tuple[tuple[int, ...], NDArray]:
    """The shape and affine of a grid around the brain, whose last axis crosses the midplane at its middle."""
    right, offset = find_midplane(brain)
    front = np.cross([0.0, 0.0, 1.0], right)
    front /= np.linalg.norm(front)
    axes = np.column_stack([np.cross(right, front), front, right])
    rough = coarsen(brain, 2 * STEP_MM)
    places = rough.world_points(rough.data > 0) @ axes
    margin = 2 * rough.spacing.max()
    low, high = places.min(axis=0) - margin, places.max(axis=0) + margin
    low[2], high[2] = offset + np.array([-1, 1]) * max(offset - low[2], high[2] - offset)
    shape = np.ceil((high - low) / STEP_MM).astype(int)
    affine = np.eye(4)
    affine[:3, :3] = STEP_MM * axes
    affine[:3, 3] = axes @ ((low + high) / 2 - STEP_MM * (shape - 1) / 2)
    return tuple(shape.tolist()), affine
