"""Coarse-to-fine affine registration of classed points to a scan."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from softvox.space.mutual_information import Landmarks, Match, pose_matrices
from softvox.space.scan import Scan
from softvox.space.transform import SCAN, Transform
from softvox.threads import thread_map

# Picks a stage's poses from the starts or, later, from the last stage's results, which come best first.
Choice: TypeAlias = Callable[[NDArray, Match], NDArray]


class Climb(NamedTuple):
    freedom: int  # RIGID or AFFINE
    first_step_mm: float
    last_step_mm: float


class Stage(NamedTuple):
    scan: Scan  # at this stage's resolution
    landmarks: Landmarks
    choose: Choice
    climbs: Sequence[Climb]  # made one after the other, from each chosen pose


class Registration(NamedTuple):
    transform: Transform  # from the landmarks' frame to the scan's
    pose: NDArray


def best(count: int) -> Choice:
    """The poses that score highest at this stage."""
    return lambda poses, match: poses[np.argsort(-match.scores(poses), kind="stable")[:count]]


def _ascend(match: Match, climbs: Sequence[Climb], pose: NDArray) -> tuple[NDArray, float]:
    for climb in climbs:
        pose, score = match.improve(pose, *climb)
    return pose, score


def register(
    starts: NDArray, stages: Sequence[Stage], top: float, *, is_whole: bool = False, frame: str = SCAN
) -> Registration:
    """The best pose that the `stages` reach from `starts`, in a scan that lies in `frame`.

    `top` and `is_whole` describe the scan, as for `Match`.
    """
    poses = starts
    for stage in stages:
        match = Match(stage.scan, stage.landmarks, top, is_whole)
        reached = thread_map(partial(_ascend, match, stage.climbs), stage.choose(poses, match))
        poses = np.array([pose for pose, _ in sorted(reached, key=lambda found: -found[1])])
    landmarks = stages[-1].landmarks
    matrix = pose_matrices(poses[:1], landmarks.center)[0]
    return Registration(Transform(landmarks.frame, frame, matrix), poses[0])
