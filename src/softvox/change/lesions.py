"""Lesions that are new or have grown. Two outlines differ by chance, so the FLAIRs must differ there too."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import ENLARGED_LESION, NEW_LESION
from softvox.change.overlay import Overlay
from softvox.change.shift import Change
from softvox.change.visit import Visit
from softvox.segment.intensity.denoise import robust_spread
from softvox.space.blur import blur
from softvox.space.morphology import dilate
from softvox.space.scan import Scan

KINDS = NEW_LESION, ENLARGED_LESION
_LEAST_ML = 0.014  # a ball 3 mm wide
_LEAST_RISE, _SPREADS = 0.1, 3  # of white matter's level, and of the difference within it
_OF_EXCESS = 0.4  # of a lesion's brightness over white matter, which must have come since
_BIAS_MM = 10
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

    @property
    def counts(self) -> dict[str, int]:
        return {kind.name: sum(lesion.kind == kind.name for lesion in self.found) for kind in KINDS}


def _flair(visit: Visit) -> Scan:
    flair = visit.segmentation.flair
    model, affine = (flair.fit.model, flair.affine) if flair else (visit.tissues.model, visit.affine)
    return Scan(model.smooth / np.float32(model.means[2]), affine)


def _lesions(visit: Visit) -> NDArray:
    return visit.segmentation.lesions.mask


def _brightened(before: NDArray, after: NDArray, drawn: NDArray, least: float, voxel_ml: float) -> NDArray:
    """Numbers for the parts of what is newly `drawn` that no misalignment by a voxel could explain."""
    from scipy import ndimage

    needed = np.maximum(np.float32(least), np.float32(_OF_EXCESS) * (after - 1))
    parts, count = ndimage.label(drawn & (after - before > needed))
    voxels = np.nonzero(parts)
    around = np.array(voxels)[:, None] + (np.argwhere(np.ones((3, 3, 3))).T - 1)[..., None]
    nearby = before.take(np.ravel_multi_index(tuple(around), before.shape, "clip")).max(axis=0)
    numbers = parts[voxels]
    is_kept = np.bincount(numbers, minlength=count + 1) * voxel_ml >= _LEAST_ML
    is_kept &= (
        np.bincount(numbers[after[voxels] - nearby > needed[voxels]], minlength=count + 1) * voxel_ml
        >= _LEAST_ML / 3
    )
    parts[voxels] *= is_kept[numbers]
    return parts


def compare_lesions(overlay: Overlay) -> LesionChange:
    halfway = overlay.halfway
    voxel_ml = halfway.voxel**3 / 1000
    earlier, later = halfway.read([_flair(visit) for visit in overlay.visits], overlay.warps)
    both = overlay.seen & (np.minimum(earlier, later) > 0)
    was, now = ((share > 0.5) & both for share in overlay.read(_lesions))
    sound = both & (np.abs(earlier + later - 2) < 0.4) & ~(was | now)
    gap, mass = (blur(each, _BIAS_MM / halfway.voxel) for each in ((later - earlier) * sound, sound))
    drift = gap / np.maximum(mass, 0.01) / 2
    earlier, later = earlier + drift, later - drift
    least = max(_LEAST_RISE, _SPREADS * robust_spread((later - earlier)[sound][::7]) if sound.any() else 0)
    grown = _brightened(earlier, later, now & ~was, least, voxel_ml)
    faded = _brightened(later, earlier, was & ~now, least, voxel_ml)

    voxels, found, kinds = np.argwhere(grown), [], np.zeros(grown.shape, np.uint8)
    numbers, touches = grown[grown > 0], dilate(was, 1.8)[grown > 0]
    for number in np.unique(numbers):
        own = numbers == number
        kind, part = ENLARGED_LESION if touches[own].any() else NEW_LESION, voxels[own]
        kinds[tuple(part.T)] = kind.number
        place = halfway.later_affine @ [*part.mean(axis=0), 1]
        found.append(Lesion(kind.name, len(part) * voxel_ml, place[:3], part[len(part) // 2].tolist()))
    before, after, gained, lost = (
        int(np.count_nonzero(each)) * voxel_ml for each in (was, now, grown, faded)
    )
    mean, change = (before + after) / 2, gained - lost
    uncertainty = float(
        np.linalg.norm([after - before - change, _CHANGE_ERROR * change, _LEAST_ERROR * mean])
    )
    found.sort(key=lambda lesion: -lesion.volume_ml)
    return LesionChange(
        Change(mean - change / 2, mean + change / 2, uncertainty), found, kinds, [earlier, later]
    )
