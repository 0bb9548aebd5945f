"""The images of `mri/`."""

from typing import NamedTuple

import numpy as np
from nibabel.affines import from_matvec
from numpy.typing import NDArray

from softvox.anatomy.labels import CORTEX, OUTER_FLUID, WHITE_MATTER
from softvox.cortex.find import Cortex
from softvox.io.freesurfer.conform import Conformed
from softvox.segment.stages import Segmentation
from softvox.space.scan import LabelImage, Scan
from softvox.threads import thread_map

_WHITE_LEVEL = 110  # where FreeSurfer puts white matter
_GAIN_MM = 8  # a bias field is smooth, so it is read this coarsely


class Volumes(NamedTuple):
    """On the conformed grid."""

    orig: NDArray
    t1: NDArray
    brain: NDArray
    aseg: NDArray
    parcels: NDArray
    ribbon: NDArray


def _gain(segmentation: Segmentation) -> Scan:
    """The bias field, carried on beyond the brain's box and kept near the values that it has in the brain."""
    model, scan = segmentation.fit.model, segmentation.brain.scan
    steps, margin = np.ceil(_GAIN_MM / scan.spacing).astype(int), 200 // _GAIN_MM
    low, high = model.gain_range
    coarse = model.gain[:: steps[0], :: steps[1], :: steps[2]].clip(low / 1.1, high * 1.1)
    return Scan(np.pad(coarse, margin, "edge"), scan.affine @ from_matvec(np.diag(steps), -margin * steps))


def _as_bytes(values: NDArray, result: NDArray) -> None:
    np.copyto(result, np.fmin(np.fmax(values + np.float32(0.5), 0), 255), "unsafe")  # NaN becomes 0


def _intensities(scan: Scan, segmentation: Segmentation, grid: Conformed) -> tuple[NDArray, NDArray]:
    """The whole head in 8 bits: as it came, and without its bias."""
    head, gain = grid.intensities(scan), grid.coronal_planes(_gain(segmentation), _GAIN_MM)
    some = head[::4, ::4, ::4]
    brightest = (
        255 if scan.data.dtype == np.uint8 else np.quantile(some[np.isfinite(some) & (some > 0)], 0.999)
    )
    to_orig, to_t1 = 255 / float(brightest), _WHITE_LEVEL / float(segmentation.fit.model.means[2])
    orig, t1 = (np.empty_like(head, np.uint8) for _ in range(2))

    def fill(plane: int) -> None:
        before, beyond = divmod(plane, _GAIN_MM)
        between = gain[before] + beyond / _GAIN_MM * (gain[before + 1] - gain[before])
        _as_bytes(head.T[plane] * to_orig, orig.T[plane])
        _as_bytes(head.T[plane] * to_t1 / between, t1.T[plane])

    thread_map(fill, range(head.shape[2]))
    return orig, t1


def _labels(segmentation: Segmentation, cortex: Cortex, grid: Conformed) -> tuple[NDArray, NDArray]:
    """The regions, without and with the parcels. FreeSurfer leaves the fluid around the brain unlabelled."""
    image = cortex.image * (cortex.image != OUTER_FLUID.number)
    parcels = grid.labels(LabelImage(image, segmentation.brain.scan.affine))
    regions = np.concatenate([np.arange(1000), np.repeat(CORTEX, 1000)]).astype(np.uint8)
    return regions[parcels.T].T, parcels


def conformed_volumes(scan: Scan, segmentation: Segmentation, cortex: Cortex, grid: Conformed) -> Volumes:
    brain, sides = segmentation.brain, (cortex.left, cortex.right)
    orig, t1 = _intensities(scan, segmentation, grid)
    aseg, parcels = _labels(segmentation, cortex, grid)
    meshes = dict(zip(CORTEX + WHITE_MATTER, [s.pial for s in sides] + [s.white for s in sides], strict=True))
    mask = grid.labels(LabelImage(brain.mask, brain.scan.affine))
    return Volumes(orig, t1, t1 * mask, aseg, parcels, grid.filled(meshes))
