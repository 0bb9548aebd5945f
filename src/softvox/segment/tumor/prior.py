"""How far a voxel's place speaks for or against a tumor, before its own brightness is seen."""

import numpy as np
from numpy.typing import NDArray

from softvox.segment.tumor.foci import BRIGHTEST, Focus
from softvox.segment.tumor.shapes import mirror
from softvox.segment.tumor.witness import Witness
from softvox.space.blur import blur_within
from softvox.space.morphology import MAX_RADIUS, dilate, squared_distance

# In spreads, as are the results. So they decide a faint border, and hardly move a bright one.
_IN_MASS, _IN_DISEASE, _PER_RADIUS_AWAY = 0.6, -1.5, -1.5
_MIRRORED_SHARE = 0.4  # of the other side's brightness; the sides are only roughly alike


def spatial_prior(focus: Focus, excess: NDArray, witness: Witness) -> NDArray:
    """The FLAIR brightness that each voxel of the symmetric grid is credited or charged with."""
    radius = (int(np.count_nonzero(focus.guess)) * 3 / (4 * np.pi)) ** (1 / 3)
    away = np.sqrt(squared_distance(focus.guess, MAX_RADIUS), dtype=np.float32) / radius
    # Across the midline a tumor is its own mirror image, which must not count against it.
    healthy = witness.brain & ~dilate(focus.guess, 3)
    twin = mirror(blur_within(np.clip(excess, 0, BRIGHTEST), healthy, 2))
    otherwise = _IN_DISEASE * witness.disease - _MIRRORED_SHARE * twin
    mass = witness.mass_posterior
    return (_PER_RADIUS_AWAY * away + mass * _IN_MASS + (1 - mass) * otherwise).astype(np.float32)
