"""Tissues by intensity alone, where there is no human anatomy to find."""

import numpy as np
from numpy.typing import NDArray

from softvox.cluster.fitting import fit_fcm
from softvox.errors import InputError
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.classes import fit_classes
from softvox.segment.intensity.sample import Sample, flattest
from softvox.segment.tissue.contrast import contradiction
from softvox.segment.tissue.fractions import ORDER, PARTS, whole_parts
from softvox.segment.tissue.intensity_model import IntensityModel, Smoothed

_BELOW_CORTEX = 0.3  # the shallowest share of what lies deeper than gray matter
_BONE = 0.6  # in a T2 or PD, of white matter's mean: what is darker is no tissue
_T2_FLUID = 1.6  # of that mean; a PD's is darker
_DARKEST_WHITE = 0.35  # of gray matter's mean


def _sample_depths(mask: NDArray, sample: Sample, spacing: NDArray) -> NDArray:
    """Millimeters from each sampled voxel to the mask's outer surface, along the nearest axis."""
    depths = np.full(len(sample.index), np.inf)
    for axis in np.flatnonzero(sample.has_neighbors):
        lines, line = np.moveaxis(mask, axis, -1), tuple(np.delete(sample.voxels, axis, 0))
        for side, along in (
            (lines, sample.voxels[axis]),
            (lines[..., ::-1], mask.shape[axis] - 1 - sample.voxels[axis]),
        ):
            is_cut = 3 * side[..., 0].sum() > side.any(axis=-1).sum()
            if not is_cut:
                depths = np.minimum(depths, (along - side.argmax(axis=-1)[line]) * spacing[axis])
    return depths


def _nearest(means: NDArray, values: NDArray) -> NDArray:
    return np.abs(values - means[:, None]).argmin(axis=0)


def _three_means(values: NDArray) -> NDArray:
    """Plain fuzzy c-means from centers spread over the range, whatever the classes' sizes."""
    low, high = np.quantile(values, [0.002, 0.97])
    return np.sort(fit_fcm(np.clip(values, low, high)[:, None], np.linspace([low], [high], 3)).centers[:, 0])


def _white_is_bright(values: NDArray, depths: NDArray, noise: float) -> bool:
    """White matter is the extreme class that comes first below the middle one."""
    means = _three_means(values)
    classes = _nearest(means, values)
    classes[np.abs(means - means[1])[classes] < noise] = 1  # one tissue, split for want of a third
    below = (classes != 1) & (depths >= np.median(depths[classes == 1] if (classes == 1).any() else depths))
    return bool(classes[flattest(below, depths, _BELOW_CORTEX)].mean() > 1)


def _named_contrast(means: NDArray, values: NDArray, depths: NDArray, stated: str | None) -> str:
    (csf, gm, wm), tissues = means, _nearest(means, values)
    gray_depth, white_depth = (np.median(depths[tissues == k]) if k in tissues else 0 for k in (1, 2))
    if stated == "flair" or white_depth < gray_depth or wm < _DARKEST_WHITE * gm:
        raise InputError(
            "expected a T1, T2 or PD scan, as no human anatomy was found to guide it, but its white matter "
            "is neither the brightest nor the darkest tissue, as in a FLAIR",
            "give another scan",
        )
    if stated and (wm > csf) != (stated == "t1"):
        raise contradiction(stated, "t1" if wm > csf else "t2")
    return stated or ("t1" if wm > csf else "t2" if csf > _T2_FLUID * wm else "pd")


def fit_unguided(
    smoothed: Smoothed, mask: NDArray, spacing: NDArray, stated: str | None, correct_bias: bool
) -> tuple[IntensityModel, NDArray]:
    """The model, and the parts of CSF, GM and WM."""
    local, depths = smoothed.local, _sample_depths(mask, smoothed.sample, spacing)
    bias = BiasField(smoothed.sample.positions)
    if correct_bias:
        bias.fit_slope(local.value)
    values = local.value / bias.at_sample
    is_t1 = _white_is_bright(values, depths, smoothed.noise)
    is_tissue = is_t1 | (values >= _BONE * np.quantile(values, 0.25))
    roughness, start = np.where(is_tissue, local.roughness, np.inf), _three_means(values[is_tissue])[:, None]
    start[0 if is_t1 else -1] = np.quantile(values, 0.002 if is_t1 else 0.998)  # else it shares gray matter
    clusters = fit_classes(local.value[None], roughness, [bias], start, correct_bias)
    order = np.argsort(clusters.centers[:, 0])[:: 1 if is_t1 else -1]
    csf, gm, wm = means = clusters.centers[order, 0]
    contrast = _named_contrast(means, local.value / bias.at_sample, depths, stated)
    model = IntensityModel.of(smoothed, bias, contrast, means)
    values, parts = model.smooth[mask], np.zeros((len(ORDER), *mask.shape), np.int16)
    priors = np.ones(len(ORDER))
    priors[order[0]] = abs(gm - csf) > smoothed.noise  # in a mask with no fluid, that cluster is gray too
    found = whole_parts(clusters.memberships(values[:, None], priors).T[order])
    if not is_t1:  # bone, dura and flowing blood count as CSF, as they do in a T1
        found[:, values < min(_BONE * wm, 2 * wm - gm)] = [[PARTS], [0], [0]]
    for image, own in zip(parts, found, strict=True):
        image[mask] = own
    return model, parts
