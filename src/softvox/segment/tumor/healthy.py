"""What each place in the brain would look like without a tumor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.denoise import MAD_TO_SIGMA
from softvox.segment.intensity.sample import Sample
from softvox.segment.tumor.shapes import mirror
from softvox.space.blur import blur
from softvox.space.resample import coarsen, resample
from softvox.space.scan import Scan

_REGION_MM = 20.0
# Below this share of the tissue level, a difference is no sign of disease, however clean the scan.
_LEAST_SPREAD = 0.04


@dataclass(frozen=True, eq=False)
class Healthy:
    level: Scan
    spread: float  # of healthy tissue about that level, as a share of it

    def excess(self, scan: Scan) -> NDArray:
        """By how many spreads each voxel of a scan, on any grid, is brighter than healthy tissue there."""
        level = resample(self.level, scan.data.shape, scan.affine, outside=1e30)
        return (scan.data / level - 1) / np.float32(self.spread)


def _regional_level(flat: Scan, tissue: NDArray) -> NDArray:
    """The tissue's mean around each voxel and around its mirror image, which fills in for a tumor."""
    total, mass = (
        coarsen(Scan(part + mirror(part), flat.affine), _REGION_MM / 2)
        for part in (flat.data * tissue, tissue.astype(np.float32))
    )
    sigma = _REGION_MM / total.spacing
    # Where there is no tissue to go by, this tends to the whole brain's level of 1.
    level = (blur(total.data, sigma) + 0.02) / (blur(mass.data, sigma) + 0.02)
    return resample(Scan(level, total.affine), tissue.shape, flat.affine, outside=1.0)


def fit_healthy(scan: Scan, tissue: NDArray, sample: Sample) -> Healthy:
    """Fit the bias field and the regional level to the voxels marked as `tissue`, on the symmetric grid."""
    values, members = sample.values(scan.data), np.flatnonzero(sample.values(tissue))
    bias = BiasField(sample.positions)
    for _ in range(2):
        bias.refine(values, [members])
    level = bias.on_grid(tissue.shape) * np.median((values / bias.at_sample)[members])
    level *= _regional_level(Scan(scan.data / level, scan.affine), tissue)
    ratios = (values / sample.values(level))[members]
    middle = np.median(ratios)
    spread = MAD_TO_SIGMA * float(np.median(np.abs(ratios / middle - 1)))
    return Healthy(Scan(level * middle, scan.affine), max(spread, _LEAST_SPREAD))
