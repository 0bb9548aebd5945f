"""Where lesions lie, and how many there are."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import HINDBRAIN, VENTRICLES
from softvox.anatomy.result import Anatomy
from softvox.anatomy.usual import usual_anatomy
from softvox.space.morphology import squared_distance
from softvox.space.resample import resample_points
from softvox.space.scan import Scan

_PERIVENTRICULAR_MM = 10
_REACH = 8  # cells
_CELL_TO_WALL = 0.25  # how far a ventricle reaches, on average, beyond its outer cells' centers


@dataclass(frozen=True, eq=False)
class Lesions:
    mask: NDArray
    volumes: dict[str, float]  # in mL: the "total", and its parts by place
    count: int | None  # known only from a FLAIR


def ventricle_distances(anatomy: Anatomy, voxels: NDArray, affine: NDArray) -> NDArray:
    """Millimeters from (3, n) voxels of a grid to the nearest ventricle; exact only up to about 15."""
    cells = anatomy.cells
    steps = np.sqrt(squared_distance(np.isin(cells.data, VENTRICLES), _REACH), dtype=np.float32)
    return (resample_points(Scan(steps, cells.affine), voxels, affine) - _CELL_TO_WALL) * cells.spacing.mean()


def place_lesions(mask: Scan, anatomy: Anatomy, total_ml: float, from_flair: bool) -> Lesions:
    voxels = np.array(np.unravel_index(np.flatnonzero(mask.data), mask.data.shape))
    hindbrain = Scan(np.isin(usual_anatomy()[0], HINDBRAIN).astype(np.float32), anatomy.inside.affine)
    is_low = resample_points(hindbrain, voxels, mask.affine) > 0.5
    is_near = ventricle_distances(anatomy, voxels, mask.affine) <= _PERIVENTRICULAR_MM
    places = {"periventricular": is_near & ~is_low, "deep": ~is_near & ~is_low, "infratentorial": is_low}
    volumes = {name: total_ml * int(part.sum()) / max(len(part), 1) for name, part in places.items()}
    count = None
    if from_flair:
        from scipy import ndimage

        count = ndimage.label(mask.data, np.ones((3, 3, 3)))[1]
    return Lesions(mask.data, {"total": total_ml, **volumes}, count)
