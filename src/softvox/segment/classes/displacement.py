"""How far apart two channels lie that claim one grid."""

from itertools import product

import numpy as np

from softvox.segment.brain.align import own_landmarks
from softvox.segment.brain.subject import Subject
from softvox.space.mutual_information import RIGID, Landmarks, Match
from softvox.space.register import Climb, Stage, best, register
from softvox.space.resample import coarsen
from softvox.space.scan import Scan

_THINNEST_MM = 40
_SHIFTS_MM = (-20, -10, 0, 10, 20)
_LEAST_GAIN = 0.02  # of mutual information, in nats; below it, a channel shows too little to be placed


def displacement_mm(brain: Subject, other: Subject) -> float:
    """The typical move of the brain's voxels that makes them match `other` best; 0 if that is unknowable."""
    if (brain.scan.spacing * brain.mask.shape).min() < _THINNEST_MM:
        return 0.0
    found = own_landmarks(coarsen(Scan(brain.scan.data * brain.mask, brain.scan.affine), 2), 12000)
    # One mask may have stripped both, and its outline would then match where they lie: so only the core.
    radii = np.linalg.norm((found.points - found.center) / found.points.std(axis=0), axis=1)
    core = (found.classes > 0) & (radii < np.median(radii))
    landmarks = Landmarks(found.points[core], found.classes[core], found.center, found.frame)
    fine = coarsen(other.scan, 2)
    top = float(np.quantile(fine.data[fine.data > 0], 0.98))
    stated = np.concatenate([landmarks.center, np.zeros(9)])
    starts = stated + np.pad(list(product(_SHIFTS_MM, repeat=3)), [(0, 0), (0, 9)])
    stages = [
        Stage(coarsen(fine, 4), landmarks.first(2500), best(3), [Climb(RIGID, 4, 2)]),
        Stage(fine, landmarks, best(1), [Climb(RIGID, 2, 0.5)]),
    ]
    transform, pose = register(starts, stages, top, frame="other")
    here, there = Match(fine, landmarks, top).scores(np.array([stated, pose]))
    if there - here < _LEAST_GAIN:
        return 0.0
    moves = landmarks.points @ (transform.matrix - np.eye(4))[:3, :3].T + transform.matrix[:3, 3]
    return float(np.linalg.norm(moves, axis=1).mean())
