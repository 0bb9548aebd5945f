"""The pure intensities of unnamed classes, and the bias fields that go with them, from sampled voxels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from softvox.cluster import fit_fcm, memberships
from softvox.cluster.seeding import search_centers
from softvox.errors import InputError
from softvox.segment.intensity.bias import BiasField

_CELLS_A_SIDE = 24
_RAREST = 1e-4  # the share of the voxels below which a cell's weight is no longer raised
_EVENING = 0.8  # 0 would weigh cells by their voxels, 1 all alike
_BIAS_ROUNDS = 10
_SETTLING_ROUNDS = 4
_ABUNDANT = 0.2  # of the voxels


def fit_centers(points: NDArray, roughness: NDArray, is_inner: NDArray, count: int) -> NDArray:
    """The best fuzzy c-means centers of a histogram of the (voxels, channels) `points`.

    Flat voxels weigh most, since they are pure. The histogram is then evened out: otherwise a large tissue
    would be split in two before scarce fluid or a lesion got a class.
    """
    points, roughness = points[is_inner], roughness[is_inner]
    low, high = np.quantile(points, [0.0005, 0.9995], axis=0)
    points = np.clip(points, low, high)
    side = (high - low).max() / max(_CELLS_A_SIDE, 4 * count) or 1
    cells = np.unique(((points - low) / side).astype(int), axis=0, return_inverse=True)[1].ravel()
    if cells.max() + 1 < count:
        raise InputError(f"expected {count} classes, but the intensities hold fewer", "check the scan")
    flatness = (1 + (roughness / max(np.median(roughness), 0.1)) ** 2) ** -2
    mass = np.bincount(cells, flatness)
    means = np.column_stack([np.bincount(cells, flatness * column) / mass for column in points.T])
    return search_centers(means, count, weights=mass / (mass + _RAREST * mass.sum()) ** _EVENING)


def _cores(points: NDArray, centers: NDArray, roughness: NDArray, is_inner: NDArray) -> list[NDArray]:
    """For each class that has any, the indices of the flatter half of its inner voxels."""
    labels = memberships(points, centers).argmax(axis=1)
    members = [np.flatnonzero(is_inner & (labels == number)) for number in range(len(centers))]
    return [index[roughness[index] <= np.median(roughness[index])] for index in members if len(index)]


def settle_centers(points: NDArray, centers: NDArray, roughness: NDArray, is_inner: NDArray) -> NDArray:
    """Move each abundant class onto the median of its flat voxels.

    Evening out draws such a center toward mixed voxels, as between gray matter and a T2's bright fluid.
    A scarce class stays: it is mostly mixed, so its median would slide into its neighbor.
    """
    points, roughness, centers = points[is_inner], roughness[is_inner], centers.copy()
    for _ in range(_SETTLING_ROUNDS):
        labels = memberships(points, centers).argmax(axis=1)
        for number in np.flatnonzero(np.bincount(labels) > _ABUNDANT * len(labels)):
            members, rough = points[labels == number], roughness[labels == number]
            centers[number] = np.median(members[rough <= np.median(rough)], axis=0)
    return centers


def fit_bias(values: NDArray, roughness: NDArray, is_inner: NDArray, fields: Sequence[BiasField]) -> None:
    """Refine the field of each of the (channels, voxels) `values`.

    Always on three classes: fewer are not uniform, and more would take up the field themselves.
    """

    def corrected() -> NDArray:
        return (values / [field.at_sample for field in fields]).T

    for channel, field in zip(values, fields, strict=True):
        field.fit_slope(channel)
    centers = fit_centers(corrected(), roughness, is_inner, 3)
    for _ in range(_BIAS_ROUNDS):
        points = corrected()
        cores = _cores(points, centers, roughness, is_inner)
        weights = np.concatenate([np.full(len(core), 1 / len(core)) for core in cores])
        centers = fit_fcm(points[np.concatenate(cores)], centers, weights=weights).centers
        for channel, field in zip(values, fields, strict=True):
            field.refine(channel, cores)
