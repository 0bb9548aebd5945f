"""Refusing scans that are not the FLAIR and T2 that they were given as."""

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError, Option
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.sample import Sample
from softvox.segment.tissue.contrast import sample_depths, white_matter_rank
from softvox.segment.tumor.shapes import mirror
from softvox.space.morphology import erode
from softvox.space.scan import Scan

FLUID_LEVEL = 0.65  # of the brain's median: on a FLAIR, what is darker is fluid
_T1_RANK = 0.76
_T2_RANK = 0.42
# Against white matter's level. Real T1 scans give at most 0.76, and real T2 and PD scans at least 1.14.
_T1_CORTEX = 0.9
_T2_CENTER = 1.08


def check_flair(scan: Scan, brain: NDArray, sample: Sample) -> None:
    """On the symmetric grid. Where tissue is all alike, its rank says nothing, so contrast is needed too."""
    local, depths = sample.local_statistics(scan.data), sample_depths(brain, sample, scan.spacing)
    bias = BiasField(sample.positions)
    bias.fit_slope(local.value)
    values = local.value / bias.at_sample
    rank = white_matter_rank(values, local.spread, depths)
    dark_share = np.mean(values[depths > np.median(depths)] < 0.5 * np.median(values))
    white, cortex = np.quantile(values, [rank, 0.35])
    on_both_sides = np.minimum(local.value, sample.values(mirror(scan.data))) / bias.at_sample
    center = np.quantile(on_both_sides[depths >= np.quantile(depths, 0.8)], 0.99)
    if rank > _T1_RANK and cortex < _T1_CORTEX * white:
        raise InputError(
            "expected a FLAIR, but its white matter is the brightest tissue, as in a T1",
            "give the FLAIR scan",
            parameter="flair",
        )
    if rank < _T2_RANK and dark_share < 0.002 and center > _T2_CENTER * white:
        raise InputError(
            "expected a FLAIR, but its fluid is not dark, as in a T2 or PD",
            ("give the FLAIR first, and a T2 with ", Option("t2")),
            parameter="flair",
        )


def check_t2(t2: NDArray, flair: NDArray, brain: NDArray) -> None:
    """Aligned to the FLAIR, a T2 covers most of the brain and is bright where the FLAIR's fluid is dark."""
    inner = erode(brain, 5)  # nearer the surface, bone is as dark as fluid
    seen = inner & np.isfinite(t2)
    if np.count_nonzero(seen) < 0.5 * np.count_nonzero(inner):
        raise InputError(
            "expected the T2 to cover the FLAIR's brain, but it misses most of it",
            ("give another, or leave out ", Option("t2")),
            parameter="t2",
        )
    # A large tumor can squeeze out the fluid, and leave only blood and iron, which are dark in both scans.
    fluid = t2[seen & (flair < FLUID_LEVEL * np.median(flair[seen]))]
    if len(fluid) > 0.005 * np.count_nonzero(seen) and np.quantile(fluid, 0.75) < 0.9 * np.median(t2[seen]):
        raise InputError(
            "expected a T2 of the same head, but it is not bright where the FLAIR shows fluid",
            ("give another, or leave out ", Option("t2")),
            parameter="t2",
        )
