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
_CORE = 0.9  # a posterior; the edge of their masses is rough, so it is left to the clustering


class Witness(NamedTuple):
    """Masks, of what is more likely than not."""

    mass: NDArray
    core: NDArray  # of that mass, where they are sure
    lesion: NDArray
    cortex: NDArray
    brain: NDArray  # without the membranes, sinuses and fluid around it


def ask_networks(anatomy: Anatomy | None, inside: NDArray, affine: NDArray) -> Witness:
    maps = np.zeros((len(_KINDS), *inside.shape), np.float32)
    if anatomy is not None:
        posteriors = anatomy.reader(affine)(np.array(np.nonzero(inside)))
        maps[:, inside] = [posteriors.of(numbers) for numbers in _KINDS]
    mass, lesion, cortex, around = maps > 0.5
    closed = erode(dilate(np.pad(inside & ~around, _SULCI), _SULCI), _SULCI - 1)[
        (slice(_SULCI, -_SULCI),) * 3
    ]
    return Witness(mass, maps[0] > _CORE, lesion, cortex, closed & inside)
