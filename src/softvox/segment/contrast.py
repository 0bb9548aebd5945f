"""Recognizing T1, T2 and PD scans by where their bright and dark tissues lie."""

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.segment.sample import Sample

CONTRASTS = ("t1", "t2", "pd")
_T2_CSF_TO_WM = 1.6


def check_contrast(contrast: str | None) -> None:
    if contrast not in (None, *CONTRASTS):
        raise InputError(f"expected one of the contrasts {', '.join(CONTRASTS)}, got {contrast!r}")


def sample_depths(mask: NDArray, sample: Sample, spacing: NDArray) -> NDArray:
    """Millimeters from each sampled voxel to the mask's outer surface, along the nearest axis."""
    depths = np.full(len(sample.index), np.inf)
    for axis in np.flatnonzero(sample.has_neighbors):
        # Every third line is enough for a depth, and a ninth of the work.
        lines = np.moveaxis(mask, axis, -1)[::3, ::3]
        line = tuple(
            np.minimum((np.delete(sample.voxels, axis, 0) + 1) // 3, np.array(lines.shape[:2])[:, None] - 1)
        )
        for side, along in (
            (lines, sample.voxels[axis]),
            (lines[..., ::-1], mask.shape[axis] - 1 - sample.voxels[axis]),
        ):
            is_cut = side[..., 0].sum() > 0.3 * side.any(axis=-1).sum()
            if not is_cut:
                surface = np.where(side.any(axis=-1), side.argmax(axis=-1), mask.shape[axis])
                depths = np.minimum(depths, (along - surface[line]) * spacing[axis])
    return depths


def white_matter_rank(values: NDArray, roughness: NDArray, depths: NDArray) -> float:
    """The share of the brain that is darker than its white matter: about 0.8 in T1, 0.5 in FLAIR, 0.2 in T2 and PD.

    White matter is the flat tissue that lies below the cortex and above the ventricles.
    """
    cortex, ventricles = np.quantile(depths, [0.5, 0.88], method="lower")
    band = (depths >= cortex) & (depths <= ventricles)
    white = np.median(values[band & (roughness <= np.quantile(roughness[band], 0.3))])
    return float(np.mean(values < white) + np.mean(values == white) / 2)


def csf_is_dark(rank: float, stated: str | None) -> bool:
    """Whether to fit the scan as a T1, checked against what the user `stated`."""
    found = None if 0.38 < rank < 0.68 else rank > 0.5
    if stated is None:
        if found is None:
            raise InputError(
                "expected a T1, T2 or PD scan, but its white matter is neither the brightest nor the darkest "
                "tissue, as in a FLAIR; if it is one of the three, say which with --contrast"
            )
        return found
    if found is not None and found != (stated == "t1"):
        raise InputError(
            f"expected a {stated.upper()} scan, but its white matter is {'bright' if found else 'dark'}, as in a "
            f"{'T1' if found else 'T2 or PD'}; correct --contrast or leave it out"
        )
    return stated == "t1"


def name_contrast(levels: NDArray, values: NDArray, depths: NDArray) -> str:
    """The contrast that the fitted CSF, GM and WM `levels` show, given the corrected sample."""
    csf, _, wm = levels
    if csf < wm:
        return "t1"
    if np.mean(values[depths > np.median(depths)] < 0.6 * wm) > 0.015:
        raise InputError(
            "expected a T1, T2 or PD scan, but both its fluid and its white matter are dark, as in a FLAIR; "
            "give another scan"
        )
    return "t2" if csf > _T2_CSF_TO_WM * wm else "pd"
