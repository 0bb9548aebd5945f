"""Refusing scans that are not the FLAIR and T2 that they were given as."""

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError, Option
from softvox.segment.brain.align import align
from softvox.segment.brain.screen import check_is_mri
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.sample import Sample
from softvox.segment.tissue.unguided import sample_depths
from softvox.segment.tumor.shapes import mirror
from softvox.space.foreground import find_foreground
from softvox.space.morphology import erode
from softvox.space.scan import Scan

FLUID_LEVEL = 0.65  # of the brain's median: on a FLAIR, what is darker is fluid
_T1_RANK = 0.76
_T2_RANK = 0.42
# Against white matter's level. Real T1 scans give at most 0.76, and real T2 and PD scans at least 1.14.
_T1_CORTEX = 0.9
_T2_CENTER = 1.08


def _flat_deep_value(values: NDArray, roughness: NDArray, depths: NDArray) -> float:
    cortex, ventricles = np.quantile(depths, [0.5, 0.88], method="lower")
    band = (depths >= cortex) & (depths <= ventricles)
    return float(np.median(values[band & (roughness <= np.quantile(roughness[band], 0.3, method="lower"))]))


def white_matter_rank(values: NDArray, roughness: NDArray, depths: NDArray) -> float:
    """The share of the brain that is darker than its white matter.

    White matter is the flat tissue that lies below the cortex and above the ventricles. Real scans give
    0.79 to 0.9 for T1, 0.45 to 0.65 for FLAIR and 0.19 to 0.31 for T2 and PD.
    """
    flat, middle = _flat_deep_value(values, roughness, depths), np.quantile(values, 0.6)
    if not 0.6 * middle < flat < 1.9 * middle:  # so far from the rest, it may be huge ventricles
        tissue = values > (flat + middle) / 2 if flat < middle else values < (flat + middle) / 2
        if tissue.any():
            rank = np.mean(values < _flat_deep_value(values[tissue], roughness[tissue], depths[tissue]))
            if rank > 0.75 if flat < middle else rank < 0.25:
                return float(rank)
    return float(np.mean(values < flat) + np.mean(values == flat) / 2)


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


def align_t2(t2: Scan, flair: Scan) -> Scan:
    """The T2's subject, as float32 with 0 for no signal, placed on a FLAIR that is 0 outside the brain."""
    try:
        foreground = find_foreground(t2.data)
        check_is_mri(t2.data, foreground.mask)
    except InputError as error:
        raise error.about(Option("t2")) from error
    subject = foreground.cut_out(t2).scan
    np.maximum(subject.data, 0, out=subject.data)
    return Scan(subject.data, align(subject, flair) @ subject.affine)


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
