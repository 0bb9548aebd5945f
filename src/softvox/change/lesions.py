"""Lesions that are new or have grown, in the difference of two FLAIRs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import ENLARGED_LESION, NEW_LESION
from softvox.change.flairs import FlairPair, pair_flairs
from softvox.change.overlay import Overlay
from softvox.change.shift import Change
from softvox.space.morphology import number_parts

KINDS = NEW_LESION, ENLARGED_LESION
_LEAST_ML, _USUAL_ML = 0.014, 8  # a ball 3 mm wide, and all of a scan's lesions
_LEAST_RISE, _LEAST_LEVEL, _TISSUE_LEVEL = 0.08, 1.12, 0.8  # of white matter's level
# The least z of a lesion's edge; of its core, where the scan by itself shows a lesion; and of any other core.
_EDGE_Z, _DRAWN_Z, _UNDRAWN_Z = 2, 2.8, 6
_OF_PEAK = 0.4  # at the edge, of a rise that smoothing has lowered
_LEAST_ERROR, _CHANGE_ERROR = 0.02, 0.2  # of the lesions' volume, and of its change


class Lesion(NamedTuple):
    kind: str
    volume_ml: float  # what is new of it
    place: NDArray  # in the later scan's millimeters
    voxel: list[int]  # one of its own, on the halfway grid


@dataclass(frozen=True, eq=False)
class LesionChange:
    total: Change
    found: list[Lesion]  # the largest first
    kinds: NDArray  # these on the halfway grid
    flairs: list[NDArray]
    metrics: dict[str, float]  # of how well the FLAIRs match

    @property
    def counts(self) -> dict[str, int]:
        return {kind.name: sum(lesion.kind == kind.name for lesion in self.found) for kind in KINDS}


def _brighter_parts(pair: FlairPair, drawn: list[NDArray], now: int) -> list[tuple[NDArray, bool]]:
    """The (n, 3) voxels that each lesion has only at the visit `now`, and whether the other shows it."""
    sign, other = 2 * now - 1, 1 - now
    chosen = np.flatnonzero((sign * pair.rise > _LEAST_RISE / 2) & (pair.levels[now] > 1))
    z = sign * pair.z(chosen)
    chosen, z = chosen[z > _EDGE_Z], z[z > _EDGE_Z]
    voxels, rise, before = pair.voxels[:, chosen], sign * pair.rise[chosen], pair.levels[other, chosen]
    is_drawn, was_drawn = (drawn[visit][tuple(voxels)] for visit in (now, other))
    # What lay within half a slice is not new.
    nearby = np.maximum(pair.across_slices(other, chosen).max(axis=(0, 1)) - before, 0)
    in_white = (pair.white[chosen] > 0.6) & (before > _TISSUE_LEVEL)
    voxel_ml = pair.halfway.voxel**3 / 1000
    # The more lesion there is to search, the higher noise reaches in it.
    least_z = np.sqrt(_DRAWN_Z**2 + 2 * np.log(max(np.count_nonzero(drawn[now]) * voxel_ml / _USUAL_ML, 1)))
    is_core = (is_drawn & (z > least_z)) | (in_white & (z > _UNDRAWN_Z))
    is_core &= (rise - nearby > _LEAST_RISE) & (pair.levels[now, chosen] > _LEAST_LEVEL)

    parts, found = number_parts(voxels), []
    for number in np.flatnonzero(np.bincount(parts, is_core) > 1):
        own = parts == number
        gained = voxels[:, own & ~was_drawn & (rise > _OF_PEAK * rise[own].max())].T
        if len(gained) * voxel_ml >= _LEAST_ML:
            around = (gained[:, None] + np.argwhere(np.ones((3, 3, 3))) - 1).T
            found.append((gained, bool(drawn[other][tuple(around)].any())))
    return found


def compare_lesions(overlay: Overlay) -> LesionChange:
    pair, halfway = pair_flairs(overlay), overlay.halfway
    voxel_ml, probabilities = (
        halfway.voxel**3 / 1000,
        [each.segmentation.lesions.drawn for each in overlay.visits],
    )
    drawn = [
        (each > 0.5) & pair.shared for each in pair.halfway.read([each for each in probabilities if each])
    ]
    found, kinds = [], np.zeros(halfway.shape, np.uint8)
    for voxels, is_old in _brighter_parts(pair, drawn, now=1):
        kind, middle = KINDS[is_old], voxels.mean(axis=0)
        own, place = (
            voxels[np.linalg.norm(voxels - middle, axis=1).argmin()],
            halfway.later_affine[:3] @ [*middle, 1],
        )
        kinds[tuple(voxels.T)] = kind.number
        found.append(Lesion(kind.name, len(voxels) * voxel_ml, place, own.tolist()))
    found.sort(key=lambda lesion: -lesion.volume_ml)
    lost = sum(len(voxels) for voxels, _ in _brighter_parts(pair, drawn, now=0)) * voxel_ml
    before, after = (int(np.count_nonzero(each)) * voxel_ml for each in drawn)
    change = sum(lesion.volume_ml for lesion in found) - lost
    mean = max(before + after, abs(change)) / 2
    uncertainty = float(
        np.linalg.norm([after - before - change, _CHANGE_ERROR * change, _LEAST_ERROR * mean])
    )
    total = Change(mean - change / 2, mean + change / 2, uncertainty)
    return LesionChange(total, found, kinds, pair.images, pair.metrics)
