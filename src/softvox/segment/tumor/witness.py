"""What the networks say of each voxel of the symmetric grid."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import MASS_OR_CAVITY, OUTER_FLUID, VENTRICLES, WHITE_MATTER_LESION, numbers_of
from softvox.anatomy.result import Anatomy
from softvox.segment.tumor.shapes import mirror
from softvox.space.morphology import dilate, erode

_KINDS = (
    (MASS_OR_CAVITY.number,),
    (WHITE_MATTER_LESION.number,),
    numbers_of("Cerebral-Cortex", "Cerebellum-Cortex", "Hippocampus", "Amygdala"),
    VENTRICLES,
    (0, OUTER_FLUID.number),
)
_SULCI = 3  # voxels: the half width of the gaps that still count as brain
_TWINS = 3  # voxels: how near to a lesion's mirror image another must lie to be its twin


class Witness(NamedTuple):
    """A posterior; then masks, of what is more likely than not."""

    mass_posterior: NDArray
    mass: NDArray
    lesion: NDArray
    disease: NDArray  # lesions with a twin on the other side; one without may be a tumor's edema
    cortex: NDArray
    ventricle: NDArray
    brain: NDArray  # without the membranes, sinuses and fluid around it


def ask_networks(anatomy: Anatomy | None, inside: NDArray, affine: NDArray) -> Witness:
    maps = np.zeros((len(_KINDS), *inside.shape), np.float32)
    if anatomy is not None:
        posteriors = anatomy.reader(affine)(np.array(np.nonzero(inside)))
        maps[:, inside] = [posteriors.of(numbers) for numbers in _KINDS]
    mass, lesion, cortex, ventricle, around = maps > 0.5
    closed = erode(dilate(np.pad(inside & ~around, _SULCI), _SULCI), _SULCI - 1)[
        (slice(_SULCI, -_SULCI),) * 3
    ]
    disease = lesion & dilate(mirror(lesion), _TWINS)
    return Witness(maps[0], mass, lesion, disease, cortex, ventricle, closed & inside)
