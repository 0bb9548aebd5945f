"""The intensities of pure CSF, gray matter and white matter, fitted together with the bias field."""

import numpy as np
from numpy.typing import NDArray

from softvox import cluster
from softvox.errors import InputError
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.sample import LocalStatistics

METHODS = ("fcm", "kmeans", "fbacn", "dmga")
_BINS = 512
_ROUNDS = 10


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(
            f"expected one of the methods {', '.join(METHODS)}, got {method!r}", parameter="method"
        )


def cluster_histogram(
    values: NDArray, weights: NDArray | None, start: NDArray, method: str = "fcm"
) -> NDArray:
    """The sorted centers of one feature, clustered by way of its histogram."""
    low, high = float(values.min()), float(values.max())
    bins = ((values - low) * ((_BINS - 1) / (high - low or 1)) + 0.5).astype(int)
    mass = np.bincount(bins, weights, _BINS).astype(float)
    points, centers = np.linspace(low, high, _BINS)[:, None], start.astype(float)[:, None]
    if method == "dmga":
        from softvox.cluster.seeding import search_centers

        centers = search_centers(points, len(start), weights=mass, search="dmga", seed=0)
    fit = getattr(cluster, {"kmeans": "fit_kmeans", "fbacn": "fit_fbacn"}.get(method, "fit_fcm"))
    return np.sort(fit(points, centers, weights=mass).centers[:, 0])


def three_classes(values: NDArray) -> NDArray:
    """Plain fuzzy c-means from centers spread over the range, whatever the classes' sizes."""
    low, high = np.quantile(values, [0.002, 0.97])
    return cluster_histogram(np.clip(values, low, high), None, np.linspace(low, high, 3))


def _flattest(members: NDArray, roughness: NDArray, share: float) -> NDArray:
    """The indices of that share of the members whose neighborhoods vary least."""
    index = np.flatnonzero(members)
    if not len(index):
        raise InputError("expected three tissues, but the scan's intensities hold fewer", "give a brain MRI")
    rough = roughness[index]
    rank = int(share * (len(index) - 1))
    return index[rough <= np.partition(rough, rank)[rank]]


def _middle_half(values: NDArray) -> NDArray:
    quarter = len(values) // 4
    return np.sort(values)[quarter : len(values) - quarter]


def fit_levels(
    local: LocalStatistics,
    bias: BiasField,
    csf_is_dark: bool,
    gray_chance: NDArray,
    method: str,
    correct_bias: bool,
) -> NDArray:
    """The pure intensities of CSF, GM and WM after correction; refines `bias` on the way.

    Clustering all voxels would pull the centers toward the mixed ones, and lose CSF where it is scarce.
    So only voxels that look pure are clustered, with the same total weight for each tissue.
    """
    sign = 1 if csf_is_dark else -1  # so that CSF < GM < WM
    start = local.value / bias.at_sample
    if not csf_is_dark:  # or bone inside the mask would start as white matter
        start = start[start >= 0.6 * np.quantile(start, 0.25)]
    levels = three_classes(sign * start)
    for rounds_left in range(_ROUNDS, -1, -1):
        corrected, around = sign * local.value / bias.at_sample, sign * local.mean / bias.at_sample
        roughness = np.where(local.is_inner, local.spread / bias.at_sample, np.inf)
        csf_edge, wm_edge = (levels[1:] + levels[:-1]) / 2
        is_gm, is_wm = (corrected >= csf_edge) & (corrected < wm_edge), corrected >= wm_edge
        deepest = np.quantile(around[local.is_inner], 0.003)  # the edge may be blended with the background
        is_csf = local.is_inner & (around <= deepest + 0.3 * abs(levels[1] - deepest))
        # Cortex is too thin to be flat, but it mixes to both sides alike, so most of it stands for GM.
        pure = [
            _flattest(is_csf, local.spread, 0.5),
            _flattest(is_gm, roughness, 0.8),
            _flattest(is_wm, roughness, 0.25),
        ]
        pure = [_middle_half(corrected[index]) for index in pure]
        weights = np.concatenate([np.full(len(part), 1 / len(part)) for part in pure])
        levels = cluster_histogram(np.concatenate(pure), weights, levels, "fcm" if rounds_left else method)
        # Taking the cerebellum's bright, even cortex for dim white matter would drag the field down.
        is_wm &= gray_chance < 0.5
        if correct_bias and rounds_left and is_wm.any():
            uniform = [np.flatnonzero(is_gm), _flattest(is_wm, roughness, 0.5)]
            bias.refine(local.value, uniform, stride=1.6 if 1 < rounds_left < _ROUNDS else 1)
    return sign * levels


def with_plausible_csf(levels: NDArray, contrast: str) -> NDArray:
    """With no pure fluid in the mask, the CSF level is gray matter's tail; a typical one replaces it."""
    csf, gm, wm = levels
    if abs(gm - csf) < 0.8 * abs(wm - gm):
        if contrast == "t1" and csf > 0.6 * gm:
            csf = 0.42 * gm
        elif contrast == "t2":
            csf = gm + 2.5 * (gm - wm)
    return np.array([csf, gm, wm])
