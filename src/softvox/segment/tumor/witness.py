"""What the networks say of each voxel of the symmetric grid."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import MASS_OR_CAVITY, OUTER_FLUID, WHITE_MATTER_LESION, numbers_of
from softvox.anatomy.result import Anatomy
from softvox.space.morphology import dilate, erode

_KINDS = (
    (MASS_OR_CAVITY.number,),
    (WHITE_MATTER_LESION.number,),
    numbers_of("Cerebral-Cortex", "Cerebellum-Cortex", "Hippocampus", "Amygdala"),
    (0, OUTER_FLUID.number),
)
_SULCI = 3  # voxels: the half width of the gaps that still count as brain


class Witness(NamedTuple):
    """Posteriors, and last a mask."""

    mass: NDArray
    lesion: NDArray
    cortex: NDArray
    brain: NDArray  # without the membranes, sinuses and fluid around it


def ask_networks(anatomy: Anatomy | None, inside: NDArray, affine: NDArray) -> Witness:
    maps = np.zeros((len(_KINDS), *inside.shape), np.float32)
    if anatomy is None:
        return Witness(maps[0], maps[1], maps[2], inside)
    posteriors = anatomy.reader(affine)(np.array(np.nonzero(inside)))
    maps[:, inside] = [posteriors.of(numbers) for numbers in _KINDS]
    tissue = np.pad(inside & (maps[3] < 0.5), _SULCI)
    closed = erode(dilate(tissue, _SULCI), _SULCI - 1)[(slice(_SULCI, -_SULCI),) * 3]
    return Witness(maps[0], maps[1], maps[2], closed & inside)
