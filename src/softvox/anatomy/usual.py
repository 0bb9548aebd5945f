"""Where each region usually lies: the labeller's own reading of the MNI152 template, on its cells."""

import os
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.weights import SHIPPED
from softvox.anatomy.labels import numbers_of
from softvox.anatomy.result import Anatomy

USUAL_FILE = "usual.npz"
# Any ball with a rind passes for cortex around white matter. These are what only a brain has.
_LANDMARKS = (
    numbers_of("Cerebellum-Cortex", "Cerebellum-White-Matter"),
    numbers_of("Brain-Stem", "VentralDC", "Thalamus", "Caudate", "Putamen", "Pallidum"),
)
_FEWEST_LANDMARKS = 5000  # cells, or a fifth of them; the top of a head has only their fringe


def usual_arrays(template: Anatomy) -> dict[str, NDArray]:
    """What that file holds."""
    regions, lobes = template.labels(template.layout.cell_shape, template.inside.affine)
    return {"regions": regions.data, "lobes": lobes.data}


@cache
def usual_anatomy(weights: Path = SHIPPED) -> tuple[NDArray, NDArray]:
    """The regions and the lobes, on the grid of any `Anatomy.inside`."""
    with np.load(weights / USUAL_FILE) as arrays:
        return arrays["regions"], arrays["lobes"]


def likeness(anatomy: Anatomy, weights: str | os.PathLike[str] | None = None) -> float:
    """The share of the landmarks' usual cells that hold them, or 1 if too few lie within the skull."""
    groups = np.zeros(256, np.uint8)
    for group, numbers in enumerate(_LANDMARKS, 1):
        groups[list(numbers)] = group
    usual, found = groups.take(usual_anatomy(Path(weights or SHIPPED))[0]), anatomy.cells.data
    asked = (usual > 0) & (found > 0)
    return float(np.mean(groups[found[asked]] == usual[asked])) if asked.sum() >= _FEWEST_LANDMARKS else 1.0
