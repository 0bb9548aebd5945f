"""How far a focus reaches: fuzzy clustering of its surroundings into tumor and healthy tissue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.cluster.fitting import fit_fcm, memberships
from softvox.cluster.seeding import search_centers
from softvox.cluster.seeding.search import SEARCHES
from softvox.errors import InputError
from softvox.segment.tumor.foci import Focus
from softvox.segment.tumor.midplane import STEP_MM
from softvox.segment.tumor.shapes import box_around, solid_body
from softvox.space.blur import blur_within
from softvox.space.morphology import dilate

METHODS = ("fcm", *SEARCHES)
# The two constants that benchmarks/tumor/constants.py chooses leave-one-out
T2_WEIGHT = 0.5  # in squared distances, against the FLAIR's 1
HEALTHY_WEIGHT = 2.0  # of the surroundings, against the tumor's 1

_SURROUNDINGS_MM = 16
_DARKEST = -0.5  # so that fluid counts as healthy, and draws no center to itself
_FAINTEST_LEVEL = 3.0  # in spreads; scaled up from less, healthy tissue would split into two clusters
_ROUNDS = 2


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(
            f"expected one of the methods {', '.join(sorted(METHODS))}, got {method!r}", parameter="method"
        )


def _features(
    excesses: Sequence[NDArray], levels: Sequence[float], brain: NDArray, spacing: NDArray
) -> NDArray:
    """Each scan's local brightness, from 0 in healthy tissue to 1 at the seed's level, along a last axis."""
    flair, *others = (
        np.clip(excess / level, _DARKEST, 1) for excess, level in zip(excesses, levels, strict=True)
    )
    flair = np.nan_to_num(flair)
    # Where the T2 does not reach, the FLAIR speaks for both.
    scaled = [flair, *(T2_WEIGHT**0.5 * np.where(np.isnan(t2), flair, t2) for t2 in others)]
    sigma = STEP_MM / 2 / spacing  # so that a finer grid is about as smooth as the symmetric one
    return np.stack([blur_within(feature, brain, sigma) for feature in scaled], axis=-1)


@dataclass(frozen=True, eq=False)
class Extent:
    """One focus on the symmetric grid, and the clusters that drew it."""

    body: NDArray
    core: NDArray  # the part that belongs by lying within the tumor, and not by its own look
    levels: list[float]
    centers: NDArray  # healthy, then tumor

    def membership(self, excesses: Sequence[NDArray], brain: NDArray, spacing: NDArray) -> NDArray:
        """Every voxel's membership in the tumor's cluster, on any grid."""
        return _membership(_features(excesses, self.levels, brain, spacing), self.centers, brain)


def _membership(features: NDArray, centers: NDArray, region: NDArray) -> NDArray:
    # FCM's memberships fall back toward a half beyond a center, so stop each voxel at the centers.
    axis = centers[1] - centers[0]
    along = np.clip(((features[region] - centers[0]) * axis).sum(axis=1) / (axis @ axis + 1e-12), 0, 1)
    result = np.zeros(region.shape, np.float32)
    result[region] = memberships(along[:, None], np.array([[0.0], [1.0]]), 2.0)[:, 1]
    return result


def _cluster(rows: NDArray, is_tumor: NDArray, method: str) -> NDArray:
    """Two centers, the darker first. FCM favors equal clusters, so a small tumor needs weight to get one."""
    balance = HEALTHY_WEIGHT * int(is_tumor.sum()) / max(int((~is_tumor).sum()), 1)
    rows, weights = rows.astype(float), np.where(is_tumor, 1.0, balance)
    if method == "fcm":
        centers = fit_fcm(rows, np.quantile(rows, [0.25, 0.75], axis=0), weights=weights).centers
    else:
        centers = search_centers(rows, 2, weights=weights, search=method, seed=0)
    return centers[np.argsort(centers[:, 0])]


def grow_focus(focus: Focus, excesses: Sequence[NDArray], brain: NDArray, method: str) -> Extent:
    """`excesses` are those of the FLAIR and of any T2, which is NaN where it has no data."""
    reach = int(_SURROUNDINGS_MM / STEP_MM)
    box = box_around(focus.guess, _ROUNDS * reach)
    seed, body, mass, inside = focus.seed[box], focus.guess[box], focus.mass[box], brain[box]
    levels = [
        max(float(np.median(np.nan_to_num(excess[focus.seed]))), _FAINTEST_LEVEL) for excess in excesses
    ]
    features = _features([excess[box] for excess in excesses], levels, inside, np.full(3, STEP_MM))
    for _ in range(_ROUNDS):
        near = dilate(body, reach) & inside
        told = near & (seed | ~mass)  # a dark or fluid core would only blur what the tumor looks like
        centers = _cluster(features[told], body[told], method)
        alike = (_membership(features, centers, near) > 0.5) | seed
        body = solid_body(alike | mass, seed, inside) | seed
    whole, core = np.zeros((2, *brain.shape), bool)
    whole[box], core[box] = body, body & ~alike
    return Extent(whole, core, levels, centers)
