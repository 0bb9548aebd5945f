"""Rigid registration of a brain to another picture of itself, of any contrast."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.space.morphology import dilate
from softvox.space.mutual_information import RADIUS_MM, RIGID, Landmarks, Match
from softvox.space.register import Climb, Stage, best, register
from softvox.space.resample import coarsen
from softvox.space.scan import Scan
from softvox.space.transform import MOVING, SCAN, Transform, nearest_rotation

_CLASS_EDGES = (0.05, 0.12, 0.25, 0.45, 0.65, 0.85, 0.95)
_STILL_MM = 1.0  # a smaller move is within the registration's own error
_LIFTS_MM, _TILTS = (0, 15, 30), (-20, 0, 20)  # a neck pulls a head's center down
_SHIFTS_MM = (-20, -10, 0, 10, 20)  # from where the headers say, along each axis
_LEAST_GAIN = 0.02  # of mutual information, in nats; below it, a scan shows too little to be placed
_POINTS, _ROUGH_POINTS = 12000, 2500


def _landmarks(brain: Scan) -> Landmarks:
    """Points classed by intensity, in a scan that is 0 outside the brain, and just around it."""
    brain = coarsen(brain, 2)
    inside = brain.data > 0
    candidates = np.flatnonzero(dilate(inside, 2))
    rng = np.random.default_rng(0)
    index = rng.choice(candidates, min(_POINTS, len(candidates)), replace=False)
    values = brain.data.take(index)
    classes = np.searchsorted([0, *np.quantile(values[values > 0], _CLASS_EDGES)], values)
    points = brain.to_world(np.column_stack(np.unravel_index(index, inside.shape)))
    return Landmarks(points, classes, brain.world_points(inside).mean(axis=0), SCAN)


def _as_pose(transform: Transform, center: NDArray) -> NDArray:
    """The nearest rigid one. A pose turns about y, then x, then z."""
    turn = nearest_rotation(transform.matrix[:3, :3])
    angles = np.arcsin(turn[2, 1]), np.arctan2(-turn[2, 0], turn[2, 2]), np.arctan2(-turn[0, 1], turn[1, 1])
    return np.concatenate([transform.apply(center), RADIUS_MM * np.array(angles), np.zeros(6)])


def _blind_guesses(rough: Scan, top: float) -> NDArray:
    x, y, z = rough.world_points(rough.data > 0.2 * top).mean(axis=0)
    return np.array(
        [
            [x, y, z + lift, *RADIUS_MM * np.radians(degrees), *np.zeros(6)]
            for lift, degrees in product(_LIFTS_MM, product(_TILTS, repeat=3))
        ]
    )


def align(moving: Scan, brain: Scan, guess: Transform | None = None) -> Transform:
    """From a `moving` scan, with or without its skull, to a stripped `brain`: from `MOVING` to `SCAN`.

    Air is 0 in both. One search starts where the headers say; others from the `guess`, or blindly.
    """
    fine = coarsen(moving, 2)
    rough = coarsen(fine, 4)
    top = float(np.quantile(rough.data[rough.data >= rough.data.mean()], 0.98))
    landmarks = _landmarks(brain)
    unmoved = Transform.identity(MOVING, SCAN)
    stated = _as_pose(unmoved, landmarks.center)
    guesses = (
        _blind_guesses(rough, top) if guess is None else _as_pose(guess.inverse(), landmarks.center)[None]
    )

    def stated_and_likeliest(poses: NDArray, match: Match) -> NDArray:
        return np.vstack([stated, best(2)(poses, match)])

    stages = [
        Stage(rough, landmarks.first(_ROUGH_POINTS), stated_and_likeliest, [Climb(RIGID, 4, 2)]),
        Stage(fine, landmarks, best(1), [Climb(RIGID, 2, 0.25)]),
    ]
    to_moving, pose = register(guesses, stages, top, is_whole=True, frame=MOVING)
    return unmoved if np.abs(pose - stated).max() < _STILL_MM else to_moving.inverse()


def core_landmarks(brain: Scan) -> Landmarks:
    """Away from its outline: one mask may have stripped two scans, and would then match where they lie."""
    found = _landmarks(brain)
    radii = np.linalg.norm((found.points - found.center) / found.points.std(axis=0), axis=1)
    core = (found.classes > 0) & (radii < np.median(radii))
    return Landmarks(found.points[core], found.classes[core], found.center, found.frame)


def align_nearby(landmarks: Landmarks, moving: Scan) -> Transform:
    """From the landmarks' frame to `MOVING`, where the headers are about right. No move, unless one helps."""
    fine, unmoved = coarsen(moving, 2), Transform.identity(landmarks.frame, MOVING)
    top = float(np.quantile(fine.data[fine.data > 0], 0.98))
    stated = _as_pose(unmoved, landmarks.center)
    starts = stated + np.pad(list(product(_SHIFTS_MM, repeat=3)), [(0, 0), (0, 9)])
    stages = [
        Stage(coarsen(fine, 4), landmarks.first(_ROUGH_POINTS), best(3), [Climb(RIGID, 4, 2)]),
        Stage(fine, landmarks, best(1), [Climb(RIGID, 2, 0.5)]),
    ]
    to_moving, pose = register(starts, stages, top, frame=MOVING)
    here, there = Match(fine, landmarks, top).scores(np.array([stated, pose]))
    return unmoved if there - here < _LEAST_GAIN else to_moving
