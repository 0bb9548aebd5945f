"""Where lesions lie, and each one by itself."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import CORTEX, DEEP_GRAY, HINDBRAIN, LIMBIC, VENTRICLES, WHITE_MATTER_LESION
from softvox.anatomy.result import Anatomy
from softvox.anatomy.usual import usual_anatomy
from softvox.space.morphology import number_parts, squared_distance
from softvox.space.resample import resample, resample_points
from softvox.space.scan import Scan

# As the McDonald criteria name them, and then the rest. A lesion has the first that fits it.
PLACES = ("infratentorial", "deep gray", "periventricular", "juxtacortical", "deep white")
_PERIVENTRICULAR_MM = 10
_ABUTTING_MM = 3  # from a ventricle, whose lining is left out
_THICK_MM = 2.5  # a neighbor in a thicker slice may be far away
_JUST_IN = np.float32(0.51)
_REACH = 8  # cells
_CELL_TO_WALL = 0.25  # how far a ventricle reaches, on average, beyond its outer cells' centers


class Lesion(NamedTuple):
    volume_ml: float
    place: str
    center: NDArray  # in the scan's millimeters: of its own voxel that is nearest to its centroid


@dataclass(frozen=True, eq=False)
class Lesions:
    mask: NDArray
    volumes: dict[str, float]  # in mL: the "total", and its parts by where the voxels lie
    each: list[Lesion]  # the largest first; these two are known only from a FLAIR
    drawn: Scan | None  # the probabilities, on the FLAIR's grid as it lies on the scan

    @property
    def count(self) -> int | None:
        return len(self.each) if self.drawn else None

    @property
    def counts(self) -> dict[str, int]:
        return {place: sum(each.place == place for each in self.each) for place in PLACES if self.drawn}

    def probability(self, affine: NDArray) -> NDArray | None:
        """On the mask's grid. Resampling moves the two apart, so it is kept over 0.5 just within the mask."""
        if not self.drawn:
            return None
        found = resample(self.drawn, self.mask.shape, affine)
        return np.where(self.mask, np.maximum(found, _JUST_IN), np.minimum(found, 1 - _JUST_IN))


def ventricle_distances(anatomy: Anatomy) -> Scan:
    """Millimeters to the nearest ventricle; exact only up to about 15."""
    cells = anatomy.cells
    steps = np.sqrt(squared_distance(np.isin(cells.data, VENTRICLES), _REACH), dtype=np.float32)
    return Scan((steps - _CELL_TO_WALL) * np.float32(cells.spacing.mean()), cells.affine)


def _rims(regions: Scan, voxels: NDArray) -> NDArray:
    """The regions of each voxel's neighbors, a millimeter or a voxel away."""
    steps = np.diag(np.maximum(np.round(1 / regions.spacing), 1).astype(int))
    steps = steps[regions.spacing <= max(_THICK_MM, regions.spacing.min())]
    around = voxels[:, None] + np.vstack([steps, -steps]).T[..., None]
    return regions.data.take(np.ravel_multi_index(tuple(around), regions.data.shape, "clip"))


def _each_lesion(
    regions: Scan, voxels: NDArray, is_low: NDArray, distances: NDArray, ml: float
) -> list[Lesion]:
    parts, rims = number_parts(voxels), _rims(regions, voxels)
    sizes = np.bincount(parts)

    def total(values: NDArray) -> NDArray:
        return np.bincount(parts, values)

    rim = total((rims != WHITE_MATTER_LESION.number).sum(axis=0))
    fits = [
        total(is_low) > sizes / 2,
        total(np.isin(rims, DEEP_GRAY).sum(axis=0)) > rim / 2,
        total((distances <= _ABUTTING_MM) | np.isin(rims, VENTRICLES).any(axis=0)) > 0,
        total(np.isin(rims, CORTEX + LIMBIC).sum(axis=0)) > 0,
        sizes > 0,
    ]
    points = regions.to_world(voxels.T)
    centroids = np.column_stack([total(axis) / sizes for axis in points.T])
    nearest = np.lexsort([np.linalg.norm(points - centroids[parts], axis=1), parts])[np.cumsum(sizes) - sizes]
    found = zip((sizes * ml).tolist(), np.argmax(fits, axis=0), points[nearest], strict=True)
    return sorted((Lesion(ml, PLACES[at], mm) for ml, at, mm in found), key=lambda each: -each.volume_ml)


def place_lesions(regions: Scan, anatomy: Anatomy, total_ml: float, drawn: Scan | None) -> Lesions:
    mask = regions.data == WHITE_MATTER_LESION.number
    voxels = np.array(np.unravel_index(np.flatnonzero(mask), mask.shape))
    hindbrain = Scan(np.isin(usual_anatomy()[0], HINDBRAIN).astype(np.float32), anatomy.inside.affine)
    is_low = resample_points(hindbrain, voxels, regions.affine) > 0.5
    distances = resample_points(ventricle_distances(anatomy), voxels, regions.affine)
    is_near, ml = distances <= _PERIVENTRICULAR_MM, total_ml / max(len(is_low), 1)
    places = {"periventricular": is_near & ~is_low, "deep": ~is_near & ~is_low, "infratentorial": is_low}
    volumes = {"total": total_ml} | {name: ml * int(part.sum()) for name, part in places.items()}
    each = _each_lesion(regions, voxels, is_low, distances, ml) if drawn and len(is_low) else []
    return Lesions(mask, volumes, each, drawn)
