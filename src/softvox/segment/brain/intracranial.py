"""The volume inside the skull."""

from typing import NamedTuple

import numpy as np

from softvox.anatomy.labels import OUTER_FLUID
from softvox.segment.brain.find import Brain
from softvox.space.morphology import dilate, erode

_LEAST_COVERED = 0.85
# In cells of about 2 mm: the half width of the gaps that a skull spans, and of the fluid that lines it.
_SPAN, _LINING = 5, 1


class Intracranial(NamedTuple):
    ml: float
    is_estimate: bool


def intracranial_volume(brain: Brain) -> Intracranial | None:
    """None where the anatomy is unknown, or too much of it is cut off to tell."""
    anatomy, covered = brain.anatomy, brain.coverage.intracranial
    if anatomy is None or covered < _LEAST_COVERED:
        return None
    if not brain.has_skull:
        tissue = (anatomy.cells.data > 0) & (anatomy.cells.data != OUTER_FLUID.number)
        lined = dilate(erode(dilate(tissue, _SPAN), _SPAN), _LINING)
        seen = np.count_nonzero(lined | (anatomy.inside.data > 0.5)) * anatomy.cells.voxel_ml
        seen = max(seen, np.count_nonzero(brain.mask) * brain.scan.voxel_ml * (brain.mask_source != "given"))
    elif brain.mask_source == "extracted":
        seen = np.count_nonzero(brain.mask) * brain.scan.voxel_ml
    else:
        seen = np.count_nonzero(anatomy.inside.data > 0.5) * anatomy.inside.voxel_ml
    return Intracranial(float(seen / covered), brain.is_partial or not brain.has_skull)
