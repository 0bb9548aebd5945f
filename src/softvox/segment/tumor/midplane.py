"""The plane about which a brain is most nearly symmetric, and a grid that lies square to it."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.scan import Scan
from softvox.segment.register import RADIUS_MM, RIGID, Landmarks, Registration, pose_matrices
from softvox.segment.resample import coarsen
from softvox.segment.tumor.match import own_landmarks

STEP_MM = 2.0
_MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])
_TRIED_DEGREES = range(-40, 41, 10)


def _mirror_pose(center: NDArray, roll: float, yaw: float) -> NDArray:
    """The pose that lays a mirror image on a brain that is tilted and turned by those degrees."""
    normal = np.array([1, *np.tan(np.radians([yaw, roll]))])
    turn = (np.eye(3) - 2 * np.outer(normal, normal) / (normal @ normal)) @ _MIRROR[:3, :3]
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
    mirrored = Landmarks(landmarks.points @ _MIRROR[:3, :3], landmarks.classes, center @ _MIRROR[:3, :3])

    starts = np.array([_mirror_pose(center, *degrees) for degrees in product(_TRIED_DEGREES, repeat=2)])
    search = Registration(coarsen(fine, 4), mirrored.first(2000), top, is_whole=True)
    climbs = [search.improve(start, RIGID, 4, 2) for start in starts[np.argsort(-search.scores(starts))[:3]]]
    pose, _ = max(climbs, key=lambda climb: climb[1])
    pose, _ = Registration(fine, mirrored, top, is_whole=True).improve(pose, RIGID, 2, 0.5)

    reflection = pose_matrices(pose[None], mirrored.center)[0] @ _MIRROR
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
