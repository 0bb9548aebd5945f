"""How far a focus reaches: fuzzy clustering of its surroundings into tumor and healthy tissue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softvox.cluster.fitting import fit_fcm, memberships
from softvox.cluster.seeding import search_centers
from softvox.cluster.seeding.search import SEARCHES
from softvox.errors import InputError
from softvox.segment.tumor.foci import Focus
from softvox.segment.tumor.midplane import STEP_MM
from softvox.segment.tumor.prior import spatial_prior
from softvox.segment.tumor.shapes import attached, box_around, mirror, solid_body
from softvox.segment.tumor.witness import Witness
from softvox.space.blur import blur_within
from softvox.space.morphology import dilate, erode

METHODS = ("fcm", *SEARCHES)
# The two constants that benchmarks/tumor/constants.py chooses leave-one-out
T2_WEIGHT = 0.5  # in squared distances, against the FLAIR's 1
HEALTHY_WEIGHT = 6.0  # of the surroundings, against the tumor's 1

_SURROUNDINGS_MM = 16
_SMOOTHING_MM = 0.7
_FLUID = -2.0  # in spreads: on the FLAIR, what is darker is fluid
_FAINTEST_LEVEL = 3.0  # in spreads; scaled up from less, healthy tissue would split into two clusters
_CORE_DEPTH = 3  # voxels; the edge of the networks' mass is rough, so it is left to the clustering


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(
            f"expected one of the methods {', '.join(sorted(METHODS))}, got {method!r}", parameter="method"
        )


def _features(
    excesses: Sequence[NDArray], levels: Sequence[float], brain: NDArray, sigma: ArrayLike
) -> NDArray:
    """Each scan's local brightness, from 0 in healthy tissue to 1 at the tumor's level, along a last axis.

    What is darker counts as healthy. Otherwise ventricles and wide sulci would draw the healthy center, and
    with it the border, down into normal tissue.
    """
    flair, *others = (np.clip(excess / level, 0, 1) for excess, level in zip(excesses, levels, strict=True))
    flair = np.nan_to_num(flair)
    # Where the T2 does not reach, or shows fluid, the FLAIR speaks for both.
    t2s = [np.where((t2 >= 0) & (excesses[0] > _FLUID), t2, flair) for t2 in others]
    scaled = [flair, *(T2_WEIGHT**0.5 * t2 for t2 in t2s)]
    return np.stack([blur_within(feature, brain, sigma) for feature in scaled], axis=-1)


@dataclass(frozen=True, eq=False)
class Extent:
    """One focus on the symmetric grid, and the clusters that drew it."""

    body: NDArray
    core: NDArray  # the part that belongs by lying within the tumor, and not by its own look
    prior: NDArray
    levels: list[float]
    centers: NDArray  # healthy, then tumor

    def membership(
        self, excesses: Sequence[NDArray], prior: NDArray, brain: NDArray, spacing: NDArray
    ) -> NDArray:
        """Every voxel's membership in the tumor's cluster, on any grid."""
        features = _features(excesses, self.levels, brain, _SMOOTHING_MM / spacing)
        return _membership(features, self.centers, prior / self.levels[0], brain)


def _membership(features: NDArray, centers: NDArray, shift: NDArray, region: NDArray) -> NDArray:
    """`shift` moves each voxel toward the tumor's center, by a share of the way between the two."""
    # FCM's memberships fall back toward a half beyond a center, so stop each voxel at the centers.
    axis = centers[1] - centers[0]
    along = ((features[region] - centers[0]) * axis).sum(axis=1) / (axis @ axis + 1e-12)
    along = np.clip(along + shift[region], 0, 1)
    result = np.zeros(region.shape, np.float32)
    result[region] = memberships(along[:, None], np.array([[0.0], [1.0]]), 2.0)[:, 1]
    return result


def _cluster(rows: NDArray, is_tumor: NDArray, start: NDArray, method: str) -> NDArray:
    """Two centers, the darker first. FCM favors equal clusters, so a small tumor needs weight to get one."""
    balance = HEALTHY_WEIGHT * int(is_tumor.sum()) / max(int((~is_tumor).sum()), 1)
    rows, weights = rows.astype(float), np.where(is_tumor, 1.0, balance)
    if method == "fcm":
        centers = fit_fcm(rows, start, weights=weights).centers
    else:
        centers = search_centers(rows, 2, weights=weights, search=method, seed=0)
    return centers[np.argsort(centers[:, 0])]


def grow_focus(focus: Focus, excesses: Sequence[NDArray], witness: Witness, method: str) -> Extent:
    """`excesses` are those of the FLAIR and of any T2, which is NaN where it has no data."""
    reach = int(_SURROUNDINGS_MM / STEP_MM)
    box = box_around(focus.guess, 2 * reach)
    prior = spatial_prior(focus, np.nan_to_num(excesses[0]), witness)
    seed, body, mass, inside = focus.seed[box], focus.guess[box], witness.mass[box], witness.brain[box]
    # A halo on both sides may be healthy. If it set the level, each round would lower that and spread.
    sets_level = ((excesses[0] > 1) & (focus.guess | (mirror(excesses[0]) < 1)))[box]
    excesses = [excess[box] for excess in excesses]
    core = erode(mass & body, _CORE_DEPTH)
    core |= attached(mass & (excesses[0] < _FLUID), core)  # a cyst can reach up to a thin wall
    centers = np.outer([0.0, 1.0], np.ones(len(excesses)))
    for each_method in (method, "fcm", "fcm"):  # later rounds start from the last centers, and need no search
        bright = seed | body & sets_level
        levels = [max(float(np.median(np.nan_to_num(each[bright]))), _FAINTEST_LEVEL) for each in excesses]
        features = _features(excesses, levels, inside, 0.5)
        near = dilate(body, reach) & inside
        told = near & (bright | ~mass)  # a dark or fluid core would only blur what the tumor looks like
        centers = _cluster(features[told], body[told], centers, each_method)
        alike = _membership(features, centers, prior[box] / levels[0], near) > 0.5
        body = solid_body(alike | core, seed, inside) | seed
    whole, unlike = np.zeros((2, *prior.shape), bool)
    whole[box], unlike[box] = body, body & ~alike
    return Extent(whole, unlike, prior, levels, centers)
