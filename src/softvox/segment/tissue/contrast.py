"""Recognizing T1, T2 and PD scans by where their bright and dark tissues lie."""

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError, Option
from softvox.segment.intensity.sample import Sample
from softvox.segment.tissue.levels import three_classes

CONTRASTS = ("t1", "t2", "pd")
_T2_CSF_TO_WM = 1.6
_UNDECIDED = (0.38, 0.68)  # ranks of white matter


def check_contrast(contrast: str | None) -> None:
    if contrast not in (None, *CONTRASTS):
        raise InputError(
            f"expected one of the contrasts {', '.join(CONTRASTS)}, got {contrast!r}", parameter="contrast"
        )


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


def _bright_by_layers(values: NDArray, depths: NDArray) -> bool | None:
    """In plain layers, such as a phantom's, white matter is the class that starts below the cortex."""
    centers = three_classes(values)
    classes = np.searchsorted((centers[1:] + centers[:-1]) / 2, values)[np.argsort(depths, kind="stable")]
    shares = np.array([np.bincount(layer, minlength=3) / len(layer) for layer in np.array_split(classes, 25)])
    cortex = int(np.argmax(shares[:, 1] > 0.6))
    below = next((layer.argmax() for layer in shares[cortex:] if layer.argmax() != 1), None)
    if shares[cortex, 1] <= 0.6 or below is None or shares[: cortex + 1, below].mean() > 0.02:
        return None
    return True if below == 2 else (False if centers[0] > 0.35 * centers[1] else None)


def csf_is_dark(values: NDArray, roughness: NDArray, depths: NDArray, stated: str | None) -> bool:
    """Whether to fit the sample as a T1, checked against what the user `stated`."""
    found = _bright_by_layers(values, depths)
    if found is None:
        rank = white_matter_rank(values, roughness, depths)
        found = None if _UNDECIDED[0] < rank < _UNDECIDED[1] else rank > 0.5
    if stated is None:
        if found is None:
            raise InputError(
                "expected a T1, T2 or PD scan, but its white matter is neither the brightest nor the darkest "
                "tissue, as in a FLAIR",
                ("if it is one of the three, say which with ", Option("contrast")),
                parameter="contrast",
            )
        return found
    if found is not None and found != (stated == "t1"):
        raise InputError(
            f"expected a {stated.upper()} scan, but its white matter is {'bright' if found else 'dark'}, "
            f"as in a {'T1' if found else 'T2 or PD'}",
            ("correct ", Option("contrast"), " or leave it out"),
            parameter="contrast",
        )
    return stated == "t1"


def name_contrast(levels: NDArray, values: NDArray, roughness: NDArray, depths: NDArray) -> str:
    """The contrast that the fitted CSF, GM and WM `levels` show, given the corrected sample."""
    csf, gm, wm = levels
    if csf < wm:
        return "t1"
    darkest_is_white = white_matter_rank(values, roughness, depths) < np.mean(values < (gm + wm) / 2)
    darkest_is_white |= _bright_by_layers(values, depths) is False
    if not darkest_is_white or np.mean(values[depths > np.median(depths)] < 0.65 * wm) > 0.015:
        raise InputError(
            "expected a T1, T2 or PD scan, but its fluid is darker than its white matter, and that "
            "darker than its cortex, as in a FLAIR",
            "give another scan",
        )
    return "t2" if csf > _T2_CSF_TO_WM * wm else "pd"
