"""Clustering voxels that look pure into the levels of CSF, gray matter and white matter."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from softvox import cluster
from softvox.errors import InputError

METHODS = ("fcm", "kmeans", "fbacn", "dmga")
_BINS = 512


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


def flattest(members: NDArray, roughness: NDArray, share: float) -> NDArray:
    """The indices of that share of the members whose neighborhoods vary least."""
    index = np.flatnonzero(members)
    if not len(index):
        raise InputError("expected three tissues, but the scan's intensities hold fewer", "give a brain MRI")
    rough = roughness[index]
    rank = int(share * (len(index) - 1))
    return index[rough <= np.partition(rough, rank)[rank]]


def cluster_pure(tissues: Sequence[NDArray], method: str) -> NDArray:
    """A center for each tissue's pure values, in their order.

    Clustering all voxels would pull the centers toward the mixed ones, and lose CSF where it is scarce.
    So the middle half of each tissue's values is clustered, with the same total weight for each.
    """
    halves = [np.sort(values)[len(values) // 4 : len(values) - len(values) // 4] for values in tissues]
    middles = np.array([half[len(half) // 2] for half in halves])
    weights = np.concatenate([np.full(len(half), 1 / len(half)) for half in halves])
    centers = cluster_histogram(np.concatenate(halves), weights, np.sort(middles), method)
    centers = centers[np.argsort(np.argsort(middles))]
    # Two tissues of one level share a center, and the spare one splits the third.
    strayed = np.abs(centers - middles).max() > np.ptp(middles) / 4
    return middles if strayed else centers
