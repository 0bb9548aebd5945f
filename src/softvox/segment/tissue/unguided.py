"""Tissues by intensity alone, where there is no human anatomy to find."""

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.sample import LocalStatistics, Sample
from softvox.segment.tissue.contrast import contradiction
from softvox.segment.tissue.fractions import PARTS
from softvox.segment.tissue.intensity_model import IntensityModel, Smoothed
from softvox.segment.tissue.levels import cluster_histogram, cluster_pure, flattest

_ROUNDS, _STRIDE = 10, 1.6
_BELOW_CORTEX = 0.3  # the shallowest share of what lies deeper than gray matter
_BONE = 0.6  # in a T2 or PD, of the lower quartile: what is darker is no tissue
_PUREST, _FLUID_BAND = 0.003, 0.3  # the quantile that is surely CSF, and how far toward GM CSF reaches
# The flattest share of each tissue stands for it. Cortex is never flat, but mixes to both sides alike.
_FLAT_CSF, _FLAT_GM, _FLAT_WM, _UNIFORM_WM = 0.5, 0.8, 0.25, 0.5
_LEAST_FLUID_GAP = 0.8  # of the gap between GM and WM; a CSF level that is nearer is only GM's tail
_T1_FLUID, _NO_T1_FLUID = 0.42, 0.6  # of GM's level: typical, and too bright
_T2_FLUID_GAPS = 2.5  # typical, in those gaps above GM
_T2_FLUID = 1.6  # of white matter's level; a PD's is darker
_DARKEST_WHITE = 0.35  # of GM's level
_NOISE_LEFT = 0.3  # the share of the noise that smoothing leaves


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


def _three_classes(values: NDArray) -> NDArray:
    """Plain fuzzy c-means from centers spread over the range, whatever the classes' sizes."""
    low, high = np.quantile(values, [0.002, 0.97])
    return cluster_histogram(np.clip(values, low, high), None, np.linspace(low, high, 3))


def _nearest(levels: NDArray, values: NDArray) -> NDArray:
    return np.abs(values - levels[:, None]).argmin(axis=0)


def _white_is_bright(values: NDArray, depths: NDArray, noise: float) -> bool:
    """White matter is the extreme class that comes first below the middle one."""
    levels = _three_classes(values)
    classes = _nearest(levels, values)
    classes[np.abs(levels - levels[1])[classes] < noise] = 1  # one tissue, split for want of a third
    below = (classes != 1) & (depths >= np.median(depths[classes == 1] if (classes == 1).any() else depths))
    return bool(classes[flattest(below, depths, _BELOW_CORTEX)].mean() > 1)


def _fit_levels(
    local: LocalStatistics, bias: BiasField, sign: int, method: str, correct_bias: bool
) -> NDArray:
    """The levels after correction, refining `bias` on the way. Times `sign`, CSF < GM < WM."""
    start = local.value / bias.at_sample
    levels = _three_classes(sign * (start if sign > 0 else start[start >= _BONE * np.quantile(start, 0.25)]))
    for rounds_left in range(_ROUNDS, -1, -1):
        corrected, around = sign * local.value / bias.at_sample, sign * local.mean / bias.at_sample
        roughness = np.where(local.is_inner, local.spread / bias.at_sample, np.inf)
        csf_edge, wm_edge = (levels[1:] + levels[:-1]) / 2
        is_gm, is_wm = (corrected >= csf_edge) & (corrected < wm_edge), corrected >= wm_edge
        purest = np.quantile(around[local.is_inner], _PUREST)  # the edge may be blended with the background
        is_csf = local.is_inner & (around <= purest + _FLUID_BAND * abs(levels[1] - purest))
        pure = [
            flattest(is_csf, local.spread, _FLAT_CSF),
            flattest(is_gm, roughness, _FLAT_GM),
            flattest(is_wm, roughness, _FLAT_WM),
        ]
        levels = np.sort(cluster_pure([corrected[index] for index in pure], "fcm" if rounds_left else method))
        if correct_bias and rounds_left:
            uniform = [np.flatnonzero(is_gm), flattest(is_wm, roughness, _UNIFORM_WM)]
            bias.refine(local.value, uniform, stride=_STRIDE if 1 < rounds_left < _ROUNDS else 1)
    return sign * levels


def _with_plausible_csf(levels: NDArray, contrast: str) -> NDArray:
    """With no pure fluid in the mask, a typical level stands in."""
    csf, gm, wm = levels
    if abs(gm - csf) < _LEAST_FLUID_GAP * abs(wm - gm):
        if contrast == "t1" and csf > _NO_T1_FLUID * gm:
            csf = _T1_FLUID * gm
        elif contrast == "t2":
            csf = gm + _T2_FLUID_GAPS * (gm - wm)
    return np.array([csf, gm, wm])


def fit_unguided(
    smoothed: Smoothed, mask: NDArray, spacing: NDArray, stated: str | None, method: str, correct_bias: bool
) -> tuple[IntensityModel, list[NDArray]]:
    local, depths = smoothed.local, _sample_depths(mask, smoothed.sample, spacing)
    bias = BiasField(smoothed.sample.positions)
    if correct_bias:
        bias.fit_slope(local.value)
    is_t1 = _white_is_bright(local.value / bias.at_sample, depths, smoothed.noise)
    levels = _fit_levels(local, bias, 1 if is_t1 else -1, method, correct_bias)
    tissues = _nearest(levels, local.value / bias.at_sample)
    gray_depth, white_depth = (np.median(depths[tissues == k]) if k in tissues else 0 for k in (1, 2))
    if stated == "flair" or white_depth < gray_depth or levels[2] < _DARKEST_WHITE * levels[1]:
        raise InputError(
            "expected a T1, T2 or PD scan, as no human anatomy was found to guide it, but its white matter "
            "is neither the brightest nor the darkest tissue, as in a FLAIR",
            "give another scan",
        )
    if stated and is_t1 != (stated == "t1"):
        raise contradiction(stated, "t1" if is_t1 else "t2")
    contrast = stated or ("t1" if is_t1 else "t2" if levels[0] > _T2_FLUID * levels[2] else "pd")
    model = IntensityModel.of(smoothed, bias, contrast, _with_plausible_csf(levels, contrast))
    csf, wm = split_unguided(model, mask)
    return model, [csf, mask * np.int16(PARTS) - csf - wm, wm]


def _parts_toward(model: IntensityModel, end: float, mask: NDArray) -> NDArray:
    """How far each value lies from gray matter to `end`. One within the noise of either is pure."""
    start = float(model.means[1])
    margin = float(np.copysign(min(_NOISE_LEFT * model.noise, abs(end - start) / 4), end - start))
    scaled = (model.smooth - (start + margin)) * (PARTS / (end - start - 2 * margin)) + 0.5
    return np.clip(scaled, 0, PARTS, out=scaled).astype(np.int16) * mask


def split_unguided(model: IntensityModel, mask: NDArray) -> tuple[NDArray, NDArray]:
    """The parts of CSF and of white matter: a mixed voxel's intensity is linear in its fractions."""
    csf_level, gm_level, wm_level = model.means.tolist()
    csf, wm = _parts_toward(model, csf_level, mask), _parts_toward(model, wm_level, mask)
    if model.contrast != "t1":  # bone, dura and flowing blood count as CSF, as they do in a T1
        voids = mask & (model.smooth < min(_BONE * wm_level, 2 * wm_level - gm_level))
        csf[voids], wm[voids] = PARTS, 0
    return csf, wm
