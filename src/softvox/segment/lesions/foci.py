"""Fuzzy clustering of a FLAIR's bright voxels into gray matter, white matter and lesion, peak by peak."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.cluster.priors import PriorClusters
from softvox.segment.intensity.sample import FEWEST_SAMPLES
from softvox.segment.lesions.health import Health, off_the_lining
from softvox.segment.lesions.views import Priors, Views
from softvox.space.resample import resample, resample_points
from softvox.space.scan import Scan

# In spreads of healthy white matter: the least rise of a voxel and of a core, and two clusters' own spreads.
_LEAST_RISE, _LEAST_CORE, _WHITE_SPREAD, _LESION_SPREAD = 2, 4, 1.5, 2.25
_CORE_QUANTILE = 0.7  # of what the networks take for lesions
_DARKENING = 0.4  # a lesion's in the other scan, from white matter's 0 to gray matter's 1
_UNSEEN = 0.3  # the prior of a lesion that the networks do not see; they miss most small ones
_NEIGHBOR_MM = 2.9  # a thicker slice has foci of its own


class Foci(NamedTuple):
    """Of the voxels that are mostly lesion. A focus is those that lie under one peak."""

    voxels: NDArray  # (3, n)
    focus: NDArray  # numbered from 0
    memberships: NDArray
    healthy: NDArray  # the level that each would have without a lesion
    priors: Priors


def summits(voxels: NDArray, values: NDArray, scan: Scan) -> NDArray:
    """For each of the (3, n) voxels, the index of the one at which the steepest way uphill ends."""
    numbers = np.full(np.add(scan.data.shape, 2), -1, np.int32)
    at, best = np.ravel_multi_index(tuple(voxels + 1), numbers.shape), np.arange(len(values), dtype=np.int32)
    numbers.ravel()[at], heights, steepest = best, np.append(values, -np.inf), np.zeros(len(values))
    for step in map(np.array, product((-1, 0, 1), repeat=3)):
        if 0 < (length := np.linalg.norm(step * scan.spacing)) < max(_NEIGHBOR_MM, 1.5 * scan.spacing.min()):
            neighbors = numbers.take(at + step @ numbers.strides // numbers.itemsize)
            slope = (heights.take(neighbors) - values) / length
            best, steepest = np.where(slope > steepest, neighbors, best), np.maximum(slope, steepest)
    while (best[best] != best).any():
        best = best[best]
    return best


def _bright_voxels(views: Views, health: Health) -> tuple[NDArray, Priors]:
    scan, mask = views.brain.scan, views.brain.mask
    least = np.minimum(health.white.data, health.nuclei.data) + np.float32(_LEAST_RISE * health.spread)
    least = resample(Scan(least, health.white.affine), mask.shape, scan.affine, outside=np.inf)
    voxels = np.array(np.unravel_index(np.flatnonzero(mask & (views.smoothed > least)), mask.shape))
    priors = views.priors(voxels)
    possible = (priors.tissue > 0.3) & (priors.white + priors.nuclei > 0.1)
    return voxels[:, possible], priors.where(possible)


def _clusters(views: Views, health: Health) -> PriorClusters:
    """The other scan's spreads are doubled, since it is never quite aligned. Without one they are moot."""
    gray, white = health.clusters.spreads
    own = gray[0], _WHITE_SPREAD * health.spread, _LESION_SPREAD * health.spread
    other = (2 * gray[1], 2 * white[1], 4 * white[1]) if views.other else (1e3,) * 3
    return PriorClusters(np.array([[0, 1], [0, 0], [0, _DARKENING]]), np.transpose([own, other]), np.ones(3))


def find_foci(views: Views, health: Health) -> Foci:
    scan, (voxels, priors) = views.brain.scan, _bright_voxels(views, health)

    def read(field: Scan) -> NDArray:
        return resample_points(field, voxels, scan.affine)

    values, peaks = views.denoised(voxels), summits(voxels, views.smoothed[tuple(voxels)], scan)
    seats, seen = priors.white + priors.nuclei, read(health.lesion)
    healthy = (priors.white * read(health.white) + priors.nuclei * read(health.nuclei)) / seats
    # A focus that is fainter than the scan's plain lesions is its own core, and ends at half its height.
    likely = values[priors.lesion > 0.5]
    core = np.quantile(likely, _CORE_QUANTILE) if len(likely) >= FEWEST_SAMPLES else np.inf
    core = np.maximum(np.minimum(values[peaks], core), healthy + _LEAST_CORE * health.spread)
    darkening = (1 - views.other_values(voxels) / read(health.other_white)) / health.other_contrast

    centers = np.zeros((3, 2, len(values)), np.float32)
    centers[:, 0] = read(health.gray), healthy, core
    centers[1:, 1] = darkening * priors.nuclei / seats  # each nucleus has a level of its own there
    unseen = _UNSEEN * seats * off_the_lining(read(health.to_ventricle))
    memberships = _clusters(views, health).weigh(
        np.array([np.minimum(values, core), darkening], np.float32),
        np.array([1 - seats, np.maximum(seats - seen, 0.05 * seats), 2 * seen + unseen]),
        centers,
    )[2]
    held = memberships > 0.5
    focus = np.unique(peaks[held], return_inverse=True)[1]
    return Foci(voxels[:, held], focus, memberships[held], healthy[held], priors.where(held))
