"""Registering a brain to another picture of itself."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.segment.brain.subject import Brain
from softvox.space.morphology import dilate
from softvox.space.mutual_information import RADIUS_MM, RIGID, Landmarks, Match
from softvox.space.register import Climb, Stage, best, register
from softvox.space.resample import coarsen
from softvox.space.scan import Scan
from softvox.space.transform import SCAN

_CLASS_EDGES = (0.05, 0.12, 0.25, 0.45, 0.65, 0.85, 0.95)
_STILL_MM = 1.0  # a smaller move is within the registration's own error
_LIFTS_MM, _TILTS = (0, 15, 30), (-20, 0, 20)  # a neck pulls a head's center down


def own_landmarks(brain: Scan, count: int) -> Landmarks:
    """Points classed by intensity, in a scan that is 0 outside the brain, and just around it."""
    inside = brain.data > 0
    candidates = np.flatnonzero(dilate(inside, 2))
    rng = np.random.default_rng(0)
    index = rng.choice(candidates, min(count, len(candidates)), replace=False)
    values = brain.data.take(index)
    classes = np.searchsorted([0, *np.quantile(values[values > 0], _CLASS_EDGES)], values)
    points = brain.to_world(np.column_stack(np.unravel_index(index, inside.shape)))
    return Landmarks(points, classes, brain.world_points(inside).mean(axis=0), SCAN)


def _as_pose(affine: NDArray, center: NDArray) -> NDArray:
    """The nearest rigid one. A pose turns about y, then x, then z."""
    left, _, right = np.linalg.svd(affine[:3, :3])
    turn = left @ right
    angles = np.arcsin(turn[2, 1]), np.arctan2(-turn[2, 0], turn[2, 2]), np.arctan2(-turn[0, 1], turn[1, 1])
    return np.concatenate([affine[:3] @ [*center, 1], RADIUS_MM * np.array(angles), np.zeros(6)])


def _blind_guesses(rough: Scan, top: float) -> NDArray:
    x, y, z = rough.world_points(rough.data > 0.2 * top).mean(axis=0)
    return np.array(
        [
            [x, y, z + lift, *RADIUS_MM * np.radians(degrees), *np.zeros(6)]
            for lift, degrees in product(_LIFTS_MM, product(_TILTS, repeat=3))
        ]
    )


def align(scan: Scan, brain: Scan, guess: NDArray | None = None) -> NDArray:
    """The rigid move that lays a `scan`, with or without its skull, on a stripped `brain`.

    Air is 0 in both. One search starts where the headers say; others from the `guess`, or blindly.
    """
    fine = coarsen(scan, 2)
    rough = coarsen(fine, 4)
    top = float(np.quantile(rough.data[rough.data >= rough.data.mean()], 0.98))
    landmarks = own_landmarks(coarsen(brain, 2), 12000)
    stated = _as_pose(np.eye(4), landmarks.center)
    guesses = (
        _blind_guesses(rough, top)
        if guess is None
        else _as_pose(np.linalg.inv(guess), landmarks.center)[None]
    )

    def stated_and_likeliest(poses: NDArray, match: Match) -> NDArray:
        return np.vstack([stated, best(2)(poses, match)])

    stages = [
        Stage(rough, landmarks.first(2500), stated_and_likeliest, [Climb(RIGID, 4, 2)]),
        Stage(fine, landmarks, best(1), [Climb(RIGID, 2, 0.25)]),
    ]
    to_other, pose = register(guesses, stages, top, is_whole=True, frame="other")
    return np.eye(4) if np.abs(pose - stated).max() < _STILL_MM else to_other.inverse().matrix


def align_brains(moving: Brain, fixed: Brain) -> NDArray:
    """The same, from the networks' poses of both."""
    guess = fixed.anatomy.pose.to_template.inverse() @ moving.anatomy.pose.to_template
    return align(moving.scan, Scan(fixed.scan.data * fixed.mask, fixed.scan.affine), guess.matrix)
