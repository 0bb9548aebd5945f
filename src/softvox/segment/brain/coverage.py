"""How much of the brain, and of each region, the scan shows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import CEREBELLAR_WHITE, LOBES, OUTER_FLUID, REGIONS, VENTRICLES, WHITE_MATTER
from softvox.anatomy.result import Anatomy
from softvox.anatomy.usual import usual_anatomy
from softvox.space.morphology import dilate
from softvox.space.parts import Parts
from softvox.space.resample import resample, thinned
from softvox.space.scan import LabelImage, Window

# In cells of about 2 mm. A brain's surface may lie this far from the template's, so less proves no cut.
_SHAPE_SLACK = 3
WHOLE_REGION = 0.9  # with less of it in view, a region is called cut
_PARTIAL = 0.99  # of the brain's tissue
_MOST = 0.75
_BARE = 0.12  # of a face; cortex covers a brain's own surface
_FLAT, _FLAT_FACE = 0.6, 300  # a face is flat if this near a plane lie that many cells, or 15 cm²
_BEYOND_ANY_SHAPE = 0.05  # of the brain's tissue
# A brain that ends in a face of this share of its widest slice is cut: at the grid's edge, and elsewhere.
_FACE_AT_EDGE, _FACE_ANYWHERE = 0.07, 0.3


@dataclass(frozen=True)
class Coverage:
    """Shares from 0 to 1, of what the template puts there."""

    regions: Mapping[str, float]  # and lobes, by name
    tissue: float
    intracranial: float

    @property
    def is_partial(self) -> bool:
        return self.tissue < _PARTIAL

    @property
    def shows_shape(self) -> bool:
        """Less tells neither the brain's size, nor a mass from confluent lesions."""
        return self.tissue > _MOST


def shares_kept(regions: NDArray, lobes: NDArray, lost: NDArray, whole: NDArray) -> dict[str, float]:
    """By name, the share of each region's and lobe's cells in `whole` that are not `lost`."""
    shares: dict[str, float] = {}
    for labels, image in ((REGIONS, regions), (LOBES, lobes)):
        gone, every = (np.bincount(image[part], minlength=256) for part in (lost, whole))
        shares |= {
            label.name: 1 - float(gone[label.number] / max(every[label.number], 1)) for label in labels
        }
    return shares


def _flat_cells(surface: NDArray) -> int:
    """How many of its cells lie in one plane, which is fitted to ever fewer of them."""
    points = np.argwhere(surface).astype(float)
    near = np.ones(len(points), bool)
    for reach in (3, 2, 1.2, 0.8, _FLAT):
        if near.sum() < _FLAT_FACE:
            break
        centered = points - points[near].mean(axis=0)
        near = np.abs(centered @ np.linalg.eigh(np.cov(centered[near].T))[1][:, 0]) < reach
    return int(near.sum())


def _beyond_cuts(missing: NDArray, seen: NDArray, regions: NDArray, tissue: NDArray) -> NDArray:
    """Those parts that lie against a cut face: one that is flat, or lays white matter bare.

    A stripped brain that is merely unlike the template has none, unless a whole structure was taken off.
    """
    parts, is_inner = Parts(missing), np.isin(regions, WHITE_MATTER + CEREBELLAR_WHITE + VENTRICLES)
    is_cut, numbers = np.zeros(parts.count + 1, bool), parts.numbers()
    for number in range(1, parts.count + 1):
        part = numbers == number
        face = dilate(part, 1) & seen
        is_cut[number] = (
            np.mean(part[tissue]) > _BEYOND_ANY_SHAPE
            or np.count_nonzero(is_inner[face]) > _BARE * np.count_nonzero(face)
            or _flat_cells(face) >= _FLAT_FACE
        )
    return parts.image(is_cut)


def measure_coverage(anatomy: Anatomy, signal: LabelImage, is_head: bool) -> Coverage:
    """`signal` marks the voxels that hold data, so an oblique cut or a defacing counts too."""
    inside, (regions, lobes) = anatomy.inside, usual_anatomy()
    rough = thinned(signal, inside.spacing.min())  # a cell needs no finer voxels
    seen = (inside.data > 0.5) | resample(rough, regions.shape, inside.affine)
    tissue = (regions > 0) & (regions != OUTER_FLUID.number)
    lost = (regions > 0 if is_head else tissue) & ~dilate(seen, _SHAPE_SLACK)
    missing = dilate(lost, 2 * _SHAPE_SLACK) & ~seen if lost.any() else lost
    if missing.any() and not is_head:  # a head's scalp leaves room for any shape
        missing = _beyond_cuts(missing, seen, anatomy.cells.data, tissue)
    named = shares_kept(regions, lobes, missing, regions > 0)
    return Coverage(named, *(1 - float(missing[part].mean()) for part in (tissue, regions > 0)))


def ends_flat(window: Window, mask: NDArray) -> bool:
    """Whether a subject of unknown anatomy is cut off."""
    for axis, source in enumerate(window.axes):
        planes, box = np.moveaxis(mask, axis, 0), window.box[source]
        widest = max(np.count_nonzero(plane) for plane in planes[:: max(1, len(planes) // 8)])
        at_edge = (box.start == 0, box.stop == window.grid_shape[source])[
            :: -1 if axis in window.flipped else 1
        ]
        # A round brain's last slice is larger when slices are few.
        coarseness = min(2 / len(planes), _FACE_ANYWHERE)
        limits = [(_FACE_AT_EDGE if touches else _FACE_ANYWHERE) + coarseness for touches in at_edge]
        if any(
            np.count_nonzero(planes[end]) > limit * widest for end, limit in zip((0, -1), limits, strict=True)
        ):
            return True
    return False
