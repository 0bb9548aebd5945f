"""A user's mask, against the brain that the networks see."""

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


def fit_of_mask(
    anatomy: Anatomy, mask: LabelImage, as_given: LabelImage
) -> tuple[dict[str, float], dict[str, float]]:
    """Its quality metrics, and the share of each region and lobe that it holds.

    `mask` is the one in use, which may have been trimmed to a stripped scan.
    """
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
    shares = {"missed": missed, "beyond": beyond(mask, masked), "displaced": displaced}
    return {f"mask_{name}_percent": 100 * share for name, share in shares.items()}, regions
