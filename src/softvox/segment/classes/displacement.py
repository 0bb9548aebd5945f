"""How far apart two channels lie that claim one grid."""

import numpy as np

from softvox.anatomy.finder import is_slab
from softvox.segment.brain.subject import Subject
from softvox.space.rigid import align_nearby, core_landmarks
from softvox.space.scan import Scan


def displacement_mm(brain: Subject, other: Subject) -> float:
    """The typical move of the brain's voxels that makes them match `other` best; 0 if that is unknowable."""
    if is_slab(brain.scan):
        return 0.0
    landmarks = core_landmarks(Scan(brain.scan.data * brain.mask, brain.scan.affine))
    moved = align_nearby(landmarks, other.scan).apply(landmarks.points)
    return float(np.linalg.norm(moved - landmarks.points, axis=1).mean())
