"""A mass or cavity that is too large to count as tissue."""

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import MASS_OR_CAVITY
from softvox.anatomy.result import Anatomy
from softvox.segment.brain.subject import Brain
from softvox.space.morphology import dilate, erode, fill_holes, large_parts
from softvox.space.resample import resample
from softvox.space.scan import LabelImage

LARGE_MASS_ML = 6  # sound brains, also old ones with lesions, get under 2
_LESSER_PART = 0.2  # of the largest
_EXCLUDED_RIM = 0.2  # of its volume: the networks take it for a cavity, and draw it a little wider
_GAP = 2  # in cells


def large_mass(anatomy: Anatomy) -> LabelImage | None:
    """Its mask on the networks' cells, made solid."""
    cells = anatomy.cells
    if anatomy.mass_ml < LARGE_MASS_ML:
        return None
    seen: NDArray = cells.data == MASS_OR_CAVITY.number
    solid = fill_holes(large_parts(erode(dilate(seen, _GAP), _GAP) | seen, _LESSER_PART))
    return LabelImage(solid, cells.affine) if np.any(solid) else None


def mass_to_leave_out(brain: Brain, measured: NDArray, on_flair: NDArray | None) -> NDArray | None:
    """Those of the `measured` voxels that this scan or its FLAIR shows as a large mass, if any."""
    own, masses = large_mass(brain.anatomy), [] if on_flair is None else [on_flair]
    masses += [resample(own, measured.shape, brain.scan.affine)] if own else []
    if not masses:
        return None
    mass, voxel_ml = np.any(masses, axis=0) & measured, brain.scan.voxel_ml
    excluded_ml = np.count_nonzero(brain.mask & ~measured) * voxel_ml
    least = LARGE_MASS_ML + _EXCLUDED_RIM * excluded_ml if excluded_ml else 0
    return mass if np.count_nonzero(mass) * voxel_ml > least else None
