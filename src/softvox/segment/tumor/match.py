"""Registering a brain to another picture of itself."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError, Option
from softvox.segment.brain.screen import check_is_mri
from softvox.space.foreground import find_foreground
from softvox.space.morphology import dilate
from softvox.space.mutual_information import RADIUS_MM, RIGID, Landmarks, Match
from softvox.space.register import Climb, Stage, best, register
from softvox.space.resample import coarsen
from softvox.space.scan import Scan, Window
from softvox.space.transform import SCAN

_CLASS_EDGES = (0.05, 0.12, 0.25, 0.45, 0.65, 0.85, 0.95)
_STILL_MM = 1.0  # a smaller move is within the registration's own error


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


def _signal(scan: Scan) -> Scan:
    """The scan's subject, as float32 with 0 for no signal."""
    try:
        foreground = find_foreground(scan.data)
        check_is_mri(scan.data, foreground.mask)
    except InputError as error:
        raise error.about(Option("t2")) from error
    window = Window.around(foreground.mask, scan.affine)
    data = np.maximum(window.take(scan.data).astype(np.float32) - np.float32(foreground.zero), 0)
    return Scan(np.where(window.take(foreground.mask), data, np.float32(0)), window.affine)


def align_t2(t2: Scan, flair: Scan) -> Scan:
    """The T2, with or without its skull, placed on a FLAIR that is 0 outside the brain.

    One search starts where the headers say, and others as if they said nothing of the head's place.
    """
    t2 = _signal(t2)
    fine = coarsen(t2, 2)
    rough = coarsen(fine, 4)
    top = float(np.quantile(rough.data[rough.data >= rough.data.mean()], 0.98))
    landmarks = own_landmarks(coarsen(flair, 2), 12000)
    stated = np.concatenate([landmarks.center, np.zeros(9)])
    center = rough.world_points(rough.data > 0.2 * top).mean(axis=0)
    guesses = np.array(
        [
            [*center[:2], center[2] + lift, *RADIUS_MM * np.radians(degrees), *np.zeros(6)]
            for lift in (0, 15, 30)  # a neck pulls the center down
            for degrees in product((-20, 0, 20), repeat=3)
        ]
    )

    def stated_and_likeliest(poses: NDArray, match: Match) -> NDArray:
        return np.vstack([stated, best(2)(poses, match)])

    stages = [
        Stage(rough, landmarks.first(2500), stated_and_likeliest, [Climb(RIGID, 4, 2)]),
        Stage(fine, landmarks, best(1), [Climb(RIGID, 2, 0.25)]),
    ]
    to_t2, pose = register(guesses, stages, top, is_whole=True, frame="T2")
    if np.abs(pose - stated).max() < _STILL_MM:
        return t2
    return Scan(t2.data, to_t2.affine_in(SCAN, t2.affine))
