"""The volume inside the skull."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import OUTER_FLUID
from softvox.anatomy.result import Anatomy
from softvox.segment.brain.subject import Brain
from softvox.space.morphology import dilate, erode

_LEAST_COVERED = 0.85
_SPAN = 5  # in cells of about 2 mm: the half width of the gaps that a skull spans
# Of `hull_volumes`, as benchmarks/tissue/intracranial.py fits them to heads and their stripped twins.
_ESTIMATE = (1.039, 0.435)


class Intracranial(NamedTuple):
    ml: float
    is_estimate: bool


def hull_volumes(anatomy: Anatomy) -> NDArray:
    """Of the brain closed over its sulci, and of those sulci, which widen as the gap to the skull does.

    Neither depends on how much bone a stripping has left, which is as dark as fluid.
    """
    tissue = (anatomy.cells.data > 0) & (anatomy.cells.data != OUTER_FLUID.number)
    hull = np.count_nonzero(erode(dilate(tissue, _SPAN), _SPAN))
    return np.array([hull, hull - np.count_nonzero(tissue)]) * anatomy.cells.voxel_ml


def intracranial_volume(brain: Brain) -> Intracranial | None:
    """None where too much of the head is cut off to tell."""
    anatomy, covered = brain.anatomy, brain.coverage.intracranial
    if covered < _LEAST_COVERED:
        return None
    if not brain.has_skull:
        seen = hull_volumes(anatomy) @ _ESTIMATE
    elif brain.mask_source == "extracted":
        seen = np.count_nonzero(brain.mask) * brain.scan.voxel_ml
    else:
        seen = np.count_nonzero(anatomy.inside.data > 0.5) * anatomy.inside.voxel_ml
    return Intracranial(float(seen / covered), brain.is_partial or not brain.has_skull)
