"""Where each region usually lies: the labeller's own reading of the MNI152 template, on its cells."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.weights import SHIPPED
from softvox.anatomy.layout import CELL_SHAPE
from softvox.anatomy.result import Anatomy

USUAL_FILE = "usual.npz"


def usual_arrays(template: Anatomy) -> dict[str, NDArray]:
    """What that file holds."""
    regions, lobes = template.labels(CELL_SHAPE, template.inside.affine)
    return {"regions": regions.data, "lobes": lobes.data}


@cache
def usual_anatomy() -> tuple[NDArray, NDArray]:
    """The regions and the lobes, on the grid of any `Anatomy.inside`."""
    with np.load(SHIPPED / USUAL_FILE) as arrays:
        return arrays["regions"], arrays["lobes"]
