"""Clustering sampled voxels into unnamed classes, and the bias fields that go with them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from softvox.cluster.fitting import memberships
from softvox.cluster.priors import PriorClusters, fit_prior_fcm
from softvox.errors import InputError
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.sample import even_weights, flattest

_CELLS_A_SIDE = 24
_RAREST = 1e-4  # the share of the voxels below which a cell's weight is no longer raised
_EVENING = 0.8  # 0 would weigh cells by their voxels, 1 all alike
_ROUNDS = 10
_SCARCE = 0.2  # of the voxels
_FARTHEST, _PURE_REACH = 0.997, 0.7  # the quantile that is surely pure, and how much of the way there is


def _search_start(points: NDArray, roughness: NDArray, count: int) -> NDArray:
    """The best fuzzy c-means centers of a histogram of the (voxels, channels) `points`.

    Flat voxels weigh most, since they are pure. The histogram is then evened out: otherwise a large tissue
    would be split in two before scarce fluid or a lesion got a class.
    """
    from softvox.cluster.seeding import search_centers  # which a brain's run need not import

    points, roughness = points[np.isfinite(roughness)], roughness[np.isfinite(roughness)]
    low, high = np.quantile(points, [0.0005, 0.9995], axis=0)
    points = np.clip(points, low, high)
    side = (high - low).max() / max(_CELLS_A_SIDE, 4 * count) or 1
    cells = np.unique(((points - low) / side).astype(int), axis=0, return_inverse=True)[1].ravel()
    if cells.max() + 1 < count:
        raise InputError(f"expected {count} classes, but the intensities hold fewer", "check the scan")
    flatness = (1 + (roughness / max(np.median(roughness), side / 100)) ** 2) ** -2
    mass = np.bincount(cells, flatness)
    means = np.column_stack([np.bincount(cells, flatness * column) / mass for column in points.T])
    return search_centers(means, count, weights=mass / (mass + _RAREST * mass.sum()) ** _EVENING)


def _blends(centers: NDArray) -> dict[tuple[int, int], float]:
    """The pairs with no third center between them, whose mixtures therefore look like no other class."""
    return {
        (a, b): 1.0
        for a, b in combinations(range(len(centers)), 2)
        if np.all(np.einsum("kc,kc->k", centers - centers[a], centers - centers[b]) >= 0)
    }


def _pure_voxels(points: NDArray, centers: NDArray, roughness: NDArray) -> list[NDArray]:
    """For each class, the indices of its flat voxels.

    A scarce class at the edge of the others, such as fluid, is mostly blends. Only its far end is pure.
    """
    is_inner, found = np.isfinite(roughness), []
    labels = np.square(points.T - centers[..., None]).sum(axis=1).argmin(axis=0)
    for number, center in enumerate(centers):
        members, gaps = is_inner & (labels == number), center - np.delete(centers, number, axis=0)
        away = gaps[np.square(gaps).sum(axis=1).argmin()]
        if np.count_nonzero(members) < _SCARCE * np.count_nonzero(is_inner) and (gaps @ away > 0).all():
            along = (points - center + away) @ away
            members &= along >= _PURE_REACH * np.quantile(along[is_inner], _FARTHEST)
        found.append(flattest(members, roughness) if members.any() else np.flatnonzero(members))
    return found


def _corrected(values: NDArray, fields: Sequence[BiasField]) -> NDArray:
    return (values / [field.at_sample for field in fields]).T


def fit_classes(
    values: NDArray, roughness: NDArray, fields: Sequence[BiasField], start: NDArray, correct_bias: bool
) -> PriorClusters:
    """Cluster (channels, voxels) `values`, finding their pure voxels and refining each `field` in turn."""
    centers = start.copy()
    for _ in range(_ROUNDS if len(start) > 2 else 1):  # one of only two spans two tissues, and stays between
        pure = _pure_voxels(points := _corrected(values, fields), centers, roughness)
        for center, index in zip(centers, pure, strict=True):
            center[:] = np.median(points[index], axis=0) if len(index) else center
        for channel, field in zip(values, fields, strict=True) if correct_bias else ():
            field.refine(channel, pure)
    points = _corrected(values, fields)
    members = [np.vstack([center, points[index]]) for center, index in zip(centers, pure, strict=True)]
    chosen, weights = np.concatenate(members), even_weights(members)
    priors = memberships(chosen, centers)
    clusters = fit_prior_fcm(chosen, centers, priors, blends=_blends(centers), weights=weights, tol=0.01)
    return replace(clusters, sizes=np.ones(len(start)))  # those of the pure voxels say nothing of the rest


def search_classes(
    values: NDArray, roughness: NDArray, fields: Sequence[BiasField], count: int, correct_bias: bool
) -> PriorClusters:
    """The same from a searched start.

    The fields are always fitted on three classes: fewer are not uniform, and more would take up the field.
    """

    def fitted(count: int, refines: bool) -> PriorClusters:
        start = _search_start(_corrected(values, fields), roughness, count)
        return fit_classes(values, roughness, fields, start, refines)

    if not correct_bias:
        return fitted(count, False)
    for channel, field in zip(values, fields, strict=True):
        field.fit_slope(channel)
    three = fitted(3, True)
    return three if count == 3 else fitted(count, False)
