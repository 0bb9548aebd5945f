"""The intensity model of one brain: its noise, contrast, bias field and pure-tissue levels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.denoise import denoise, estimate_noise
from softvox.segment.intensity.foreground import tame_outliers
from softvox.segment.intensity.sample import LocalStatistics, Sample
from softvox.segment.tissue.contrast import csf_is_dark, name_contrast, sample_depths
from softvox.segment.tissue.levels import fit_levels, with_plausible_csf
from softvox.segment.tissue.priors import Priors
from softvox.space.scan import Scan


@dataclass(frozen=True, eq=False)
class IntensityModel:
    contrast: str
    levels: NDArray  # pure CSF, GM and WM, after correction
    noise: float
    gain: NDArray  # the bias field at every voxel
    gain_range: tuple[float, float]  # its 1st and 99th percentile in the brain
    smooth: NDArray  # denoised and corrected, within the mask


class Smoothed(NamedTuple):
    data: NDArray
    noise: float
    sample: Sample
    local: LocalStatistics
    depths: NDArray


def smooth_brain(scan: Scan, mask: NDArray) -> Smoothed:
    """Denoise and sample the voxels in `mask` of a float32 scan in which 0 means no signal."""
    data = scan.data * mask
    sample = Sample(mask, scan.spacing)
    tame_outliers(data, mask)
    noise = estimate_noise(data, sample)
    smooth = denoise(data, mask, scan.spacing, noise)
    local = sample.local_statistics(smooth)
    if np.ptp(np.quantile(local.value, [0.02, 0.98])) <= 2.5 * noise:
        raise InputError(
            "expected three tissues, but the brain is uniform or only noise", "check the scan and mask"
        )
    return Smoothed(smooth, noise, sample, local, sample_depths(mask, sample, scan.spacing))


def fit_model(
    smoothed: Smoothed,
    priors: Priors | None,
    contrast: str | None,
    method: str = "fcm",
    correct_bias: bool = True,
) -> IntensityModel:
    """Corrects `smoothed.data` in place."""
    smooth, noise, sample, local, depths = smoothed
    bias = BiasField(sample.positions)
    if correct_bias:
        bias.fit_slope(local.value)
    gray_chance = priors.gray_at(sample.voxels) if priors else np.zeros(len(depths))
    roughness = np.where(gray_chance < 0.5, local.spread, np.inf)
    is_t1 = csf_is_dark(local.value / bias.at_sample, roughness, depths, contrast)
    levels = fit_levels(local, bias, is_t1, gray_chance, method, correct_bias)
    found = name_contrast(levels, local.mean / bias.at_sample, roughness, depths)
    levels = with_plausible_csf(levels, contrast or found)

    gain = bias.on_grid(smooth.shape)
    low, high = np.quantile(bias.at_sample, [0.01, 0.99]).tolist()
    return IntensityModel(
        contrast or found, levels, noise, gain, (low, high), np.divide(smooth, gain, out=smooth)
    )
