"""Drawing lesions on a FLAIR's own grid."""

import numpy as np
from numpy.typing import NDArray

from softvox.segment.brain.subject import Brain
from softvox.segment.lesions.foci import find_foci
from softvox.segment.lesions.health import find_health
from softvox.segment.lesions.signs import probabilities_of, signs_of
from softvox.segment.lesions.views import Views
from softvox.segment.tissue.guided import GuidedFit
from softvox.space.morphology import number_parts

LEAST_LESION_ML = 0.005  # the half-height core of a lesion 3 mm wide
_SPECK = 0.49  # its probability at most


def draw_lesions(brain: Brain, fit: GuidedFit, other: tuple[Brain, NDArray] | None = None) -> NDArray:
    """Each voxel's probability, in the FLAIR's window. A lesion's is over 0.5. `other` is as for `Views`."""
    views, probability = Views(brain, fit, other), np.zeros(brain.mask.shape, np.float32)
    health = find_health(views)
    foci = find_foci(views, health)
    if len(foci.focus):
        found = np.minimum(foci.memberships, probabilities_of(signs_of(foci, views, health))[foci.focus])
        drawn = np.flatnonzero(found > 0.5)
        parts = number_parts(foci.voxels[:, drawn])
        found[drawn[np.bincount(parts)[parts] * brain.scan.voxel_ml < LEAST_LESION_ML]] = _SPECK
        probability[tuple(foci.voxels)] = found
    return probability
