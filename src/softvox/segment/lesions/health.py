"""What each place of a FLAIR would look like in health, and what lies around it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.cluster.priors import PriorClusters, fit_prior_fcm
from softvox.segment.intensity.denoise import robust_spread
from softvox.segment.lesions.places import ventricle_distances
from softvox.segment.lesions.views import Views
from softvox.space.blur import blur
from softvox.space.resample import resample_points
from softvox.space.scan import Scan

_LATTICE_MM = 2
_WIDE_MM, _LOCAL_MM, _AROUND_MM, _BESIDE_MM = 7, 4, 3, 1.5  # standard deviations
_SURE, _UNLIKELY = 0.75, 0.05  # probabilities
_SPARSE = 0.02  # where a tissue's share is less, its wider level takes over
_LEAST_SPREAD = 0.03  # of white matter's level; a smaller change is no disease, however clean the scan
_LEAST_CONTRAST = 0.1  # between gray and white matter in the other scan
_LINING_MM = 2.5  # the ventricles' lining is bright in health
_FITTED_VOXELS = 4000


class Health(NamedTuple):
    """Smooth fields, on a lattice of the FLAIR's voxels. White matter's level is about 1."""

    white: Scan
    nuclei: Scan
    gray: Scan
    around: Scan  # the mean of all tissue, lesions included
    excess: Scan  # the white matter's, over its healthy level
    lesion: Scan  # the networks' probability, spread a little, from all but the lining
    fluid: Scan  # its share nearby
    other_white: Scan  # these two in the other scan
    other_around: Scan
    to_ventricle: Scan  # in millimeters
    other_contrast: float  # white less gray matter, of white
    spread: float  # of healthy white matter
    clusters: PriorClusters  # gray and white matter, in their departures from these levels


def off_the_lining(distances: NDArray) -> NDArray:
    """From 0 at a ventricle's wall to 1."""
    return np.clip((distances - _LINING_MM) / _LATTICE_MM + 0.5, 0, 1)


def find_health(views: Views) -> Health:
    brain, fit = views.brain, views.fit
    steps = np.maximum(np.round(_LATTICE_MM / brain.scan.spacing), 1).astype(int)
    inside = np.ascontiguousarray(brain.mask[:: steps[0], :: steps[1], :: steps[2]])
    index, affine = np.flatnonzero(inside), brain.scan.affine @ np.diag([*steps, 1])
    voxels = np.array(np.unravel_index(index, inside.shape)) * steps[:, None]

    def image(values: NDArray) -> NDArray:
        whole = np.zeros(inside.shape, np.float32)
        whole.ravel()[index] = values
        return whole

    def nearby(values: NDArray, millimeters: float) -> NDArray:
        return blur(image(values), millimeters / (steps * brain.scan.spacing))

    def level(values: NDArray, weights: NDArray, millimeters: float, wider: NDArray | float) -> NDArray:
        return (nearby(values * weights, millimeters) + _SPARSE * wider) / (
            nearby(weights, millimeters) + _SPARSE
        )

    priors, values, smoothed = views.priors(voxels), views.denoised(voxels), views.smoothed[tuple(voxels)]
    is_white = (priors.white >= min(_SURE, priors.white.max())) & (priors.lesion < _UNLIKELY)
    is_gray = priors.gray >= min(_SURE, priors.gray.max())
    drift = resample_points(fit.white_drift, voxels, brain.scan.affine) / views.white_level
    white = level(values, is_white, _WIDE_MM, 1 + image(drift))
    # Lesions that the networks missed must not raise the level that they are held against.
    rise = values - white.take(index)
    white = level(values, is_white & (rise < 2 * robust_spread(rise[is_white])), _LOCAL_MM, white)
    excess = smoothed - white.take(index)
    gray = level(values, is_gray, _WIDE_MM, float(fit.model.means[1] / views.white_level))

    other = views.other_values(voxels)
    typical = float(np.median(other[is_white & (other > 0)]))
    other_white = level(other, is_white & (other > 0), _LOCAL_MM, typical)
    darkening = 1 - other / other_white.take(index)
    contrast = float(np.median(darkening[is_gray]))
    contrast = float(np.copysign(max(abs(contrast), _LEAST_CONTRAST), contrast))

    sure = np.flatnonzero(is_white | is_gray)
    sure = sure[:: len(sure) // _FITTED_VOXELS + 1]
    departures = np.where(is_gray, values - gray.take(index), values - white.take(index))
    clusters = fit_prior_fcm(
        np.column_stack([departures, darkening / contrast])[sure],
        [[0, 1], [0, 0]],
        np.column_stack([is_gray, is_white])[sure],
        tol=0.05,
    )
    to_ventricle = ventricle_distances(brain.anatomy)
    seen = priors.lesion * off_the_lining(resample_points(to_ventricle, voxels, brain.scan.affine))
    fields = {
        "white": white,
        "nuclei": level(values, priors.nuclei > _SURE, _LOCAL_MM, white),
        "gray": np.maximum(gray, np.float32(fit.limbic / views.white_level)),
        "around": level(values, priors.tissue, _AROUND_MM, 1),
        "excess": nearby(np.maximum(excess, 0) * priors.white, _BESIDE_MM),
        "lesion": nearby(seen, _BESIDE_MM),
        "fluid": 1 - nearby(priors.tissue, _LATTICE_MM),
        "other_white": other_white,
        "other_around": level(other, priors.tissue * (other > 0), _AROUND_MM, other_white),
    }
    return Health(
        **{name: Scan(field, affine) for name, field in fields.items()},
        to_ventricle=to_ventricle,
        other_contrast=contrast,
        spread=max(robust_spread(excess[is_white]), _LEAST_SPREAD),
        clusters=clusters,
    )
