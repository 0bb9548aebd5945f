"""A mass or cavity that is too large to count as tissue."""

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import MASS_OR_CAVITY
from softvox.anatomy.result import Anatomy
from softvox.space.morphology import dilate, erode, fill_holes, large_parts
from softvox.space.scan import LabelImage

LARGE_MASS_ML = 6  # sound brains, also old ones with lesions, get under 2
_LESSER_PART = 0.2  # of the largest
_GAP = 2  # in cells


def mass_ml(anatomy: Anatomy) -> float:
    return anatomy.volumes()[MASS_OR_CAVITY.name]


def large_mass(anatomy: Anatomy) -> LabelImage | None:
    """Its mask on the networks' cells, made solid."""
    cells = anatomy.cells
    if mass_ml(anatomy) < LARGE_MASS_ML:
        return None
    seen: NDArray = cells.data == MASS_OR_CAVITY.number
    solid = fill_holes(large_parts(erode(dilate(seen, _GAP), _GAP) | seen, _LESSER_PART))
    return LabelImage(solid, cells.affine) if np.any(solid) else None
