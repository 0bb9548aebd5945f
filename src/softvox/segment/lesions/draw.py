"""Drawing white-matter lesions on a FLAIR's own grid."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import (
    BRAIN_STEM,
    CEREBELLAR_WHITE,
    DIENCEPHALON,
    WHITE_MATTER,
    WHITE_MATTER_LESION,
)
from softvox.anatomy.posteriors import Reader
from softvox.cluster.fitting import fit_fcm
from softvox.segment.brain.subject import Brain
from softvox.segment.intensity.denoise import robust_spread
from softvox.segment.intensity.sample import FEWEST_SAMPLES
from softvox.segment.lesions.places import ventricle_distances
from softvox.segment.tissue.guided import GuidedFit
from softvox.space.resample import resample_points

_SURE, _LIKELY, _POSSIBLE = 0.75, 0.5, 0.3  # the networks' posteriors
_LEAST_SPREAD = 0.05  # of white matter's level; a smaller change is no disease, however clean the scan
# In spreads of white matter: a lesion's faintest edge, and a seed's least rise over white and gray matter.
_EDGE, _SEED_OVER_WHITE, _SEED_OVER_GRAY = 3, 5, 2.5
_BESIDE_MM, _CORE_MM = 1, 4
_LINING_MM = 4  # the ventricles' lining is bright in health, so a lesion must reach farther
_LEAST_SEED_ML = 0.003


def _stem_excess(fit: GuidedFit) -> float:
    """The brain stem holds gray matter, so it is brighter than other white matter."""
    own = fit.sample.values(fit.model.smooth)[fit.posteriors.of(BRAIN_STEM) > _SURE]
    return max(float(np.median(own) / fit.model.means[2]) - 1, 0) if len(own) >= FEWEST_SAMPLES else 0.0


def _core_level(likely: NDArray) -> float:
    """Fuzzy c-means splits what the networks take for lesions into halo and core."""
    if len(likely) < FEWEST_SAMPLES:
        return np.inf
    return float(fit_fcm(likely[:, None], np.quantile(likely, [[0.25], [0.75]])).centers.max())


def draw_lesions(brain: Brain, fit: GuidedFit, others: Sequence[Reader] = ()) -> NDArray:
    """The mask, in the FLAIR's window. `others` read other scans' anatomy at its voxels."""
    from scipy import ndimage

    scan, anatomy, white_level = brain.scan, brain.anatomy, float(fit.model.means[2])
    spread = max(
        robust_spread(fit.sample.values(fit.model.smooth)[fit.is_white]) / white_level, _LEAST_SPREAD
    )
    faintest = 1 + _EDGE * spread
    seed_level = max(1 + _SEED_OVER_WHITE * spread, fit.limbic / white_level + _SEED_OVER_GRAY * spread)
    voxels = np.array(np.nonzero(fit.model.smooth > faintest * white_level))
    own = brain.posteriors(voxels)
    possible = (WHITE_MATTER_LESION.number, *WHITE_MATTER, *BRAIN_STEM, *CEREBELLAR_WHITE, *DIENCEPHALON)
    white = np.mean([own.of(possible), *(other(voxels).of(possible) for other in others)], axis=0)
    lesion, stem = own.of((WHITE_MATTER_LESION.number,)), own.of(BRAIN_STEM)
    voxels, white, lesion, stem = (each[..., white > _POSSIBLE] for each in (voxels, white, lesion, stem))
    drift = resample_points(fit.white_drift, voxels, scan.affine)
    levels = (fit.model.smooth[tuple(voxels)] - drift) / white_level / (1 + stem * _stem_excess(fit))

    def image(values: NDArray) -> NDArray:
        whole = np.zeros(brain.mask.shape, values.dtype)
        whole[tuple(voxels)] = values
        return whole

    def highest_within(millimeters: float, values: NDArray) -> NDArray:
        sizes = 1 + 2 * (millimeters / scan.spacing + 0.25).astype(int)
        return ndimage.maximum_filter(image(values), sizes)[tuple(voxels)]

    is_seed = (levels > seed_level) & (white > _SURE)
    beside_seed = highest_within(_BESIDE_MM, is_seed)
    # The edge is where the memberships of health and of the core are equal. A faint lesion is its own core.
    core = np.minimum(
        highest_within(_CORE_MM, levels), max(_core_level(levels[lesion > _LIKELY]), seed_level)
    )
    within = levels > np.maximum((1 + core) / 2, faintest)
    # What is only as bright as cortex needs the networks' word, or a lesion would run on along a gyrus.
    within &= (white > _LIKELY) & (beside_seed | (lesion > _POSSIBLE)) | beside_seed & (levels > seed_level)
    parts, count = ndimage.label(image(within))
    part_of = parts[tuple(voxels)]
    is_seed &= within & (ventricle_distances(anatomy, voxels, scan.affine) > _LINING_MM)
    seeded = np.bincount(part_of[is_seed], minlength=count + 1) * scan.voxel_ml >= _LEAST_SEED_ML
    return image(seeded[part_of])
