"""A user's mask, against the brain that the networks see."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import TISSUE_REGIONS
from softvox.anatomy.result import Anatomy
from softvox.anatomy.usual import usual_anatomy
from softvox.segment.brain.coverage import shares_kept
from softvox.space.morphology import dilate
from softvox.space.resample import resample
from softvox.space.scan import LabelImage

_SLACK = 2  # in cells of about 2 mm: other tools' masks take in some bone


class MaskFit(NamedTuple):
    missed: float  # the share of the brain's tissue that it leaves out
    beyond: float  # the share of it that lies outside the skull
    displaced: float  # how far it both leaves out tissue and, as it was given, lies outside the skull
    regions: dict[str, float]  # the share of each region and lobe that it holds


def fit_of_mask(anatomy: Anatomy, mask: LabelImage, as_given: LabelImage) -> MaskFit:
    """`mask` is the one in use, which may have been trimmed to a stripped scan."""
    cells, within = anatomy.cells, anatomy.inside.data > 0.5
    masked = resample(mask, cells.data.shape, cells.affine)
    tissue = np.isin(cells.data, TISSUE_REGIONS) & within
    near = dilate(within, _SLACK)

    def beyond(image: LabelImage, on_cells: NDArray) -> float:
        held = np.count_nonzero(on_cells & near) * cells.voxel_ml
        return max(1 - float(held / (np.count_nonzero(image.data) * image.voxel_ml)), 0.0)

    regions = shares_kept(cells.data, usual_anatomy()[1], within & ~masked, within)
    missed = float(np.mean(~masked[tissue]))
    displaced = min(missed, beyond(as_given, resample(as_given, cells.data.shape, cells.affine)))
    return MaskFit(missed, beyond(mask, masked), displaced, regions)
