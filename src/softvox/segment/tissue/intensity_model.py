"""The intensity model of one brain: its noise, contrast, bias field and class means."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.denoise import denoise, estimate_noise
from softvox.segment.intensity.sample import LocalStatistics, Sample
from softvox.space.scan import Scan
from softvox.threads import by_slabs

_LEAST_NOISE = 0.04  # of the median; interpolation hides noise from its estimate without removing it
_STEPS = 256  # up to the brightest tissue
_LEAST_RANGE = 2.5  # of the smoothed intensities, in units of the noise


class Smoothed(NamedTuple):
    data: NDArray
    noise: float
    sample: Sample
    local: LocalStatistics


@dataclass(frozen=True, eq=False)
class IntensityModel:
    contrast: str
    means: NDArray  # pure CSF, GM and WM, after correction
    noise: float
    gain: NDArray  # the bias field at every voxel
    gain_range: tuple[float, float]  # its 1st and 99th percentile in the brain
    smooth: NDArray  # denoised and corrected, within the mask

    @property
    def white_point(self) -> float:
        """What a picture shows as white. A T2's fluid may pass it, or its tissues would be too dark."""
        if self.contrast == "flair":  # room for its lesions
            return 1.9 * float(self.means[2])
        return float(min(1.15 * self.means.max(), 2 * self.means[1:].max()))

    @property
    def step(self) -> float:
        """What a corrected scan is stored in whole numbers of: a power of two, well below its noise."""
        return 2.0 ** round(np.log2(np.abs(self.means).max() / _STEPS))

    @classmethod
    def of(cls, smoothed: Smoothed, bias: BiasField, contrast: str, means: NDArray) -> "IntensityModel":
        """Corrects `smoothed.data` in place."""
        smooth, gain = smoothed.data, bias.on_grid(smoothed.data.shape)
        low, high = np.quantile(bias.at_sample, [0.01, 0.99]).tolist()
        by_slabs(np.divide, smooth, gain, smooth)
        return cls(contrast, means, smoothed.noise, gain, (low, high), smooth)


def smooth_brain(scan: Scan, mask: NDArray) -> Smoothed:
    """Denoise and sample the voxels in `mask` of a float32 scan in which 0 means no signal."""
    data = scan.data * mask
    sample = Sample(mask, scan.spacing)
    noise = estimate_noise(data, sample)
    smooth = denoise(
        data, mask, scan.spacing, max(noise, _LEAST_NOISE * float(np.median(sample.values(data))))
    )
    local = sample.local_statistics(smooth)
    if np.ptp(np.quantile(local.value, [0.02, 0.98])) <= _LEAST_RANGE * noise:
        raise InputError(
            "expected three tissues, but the brain is uniform or only noise", "check the scan and mask"
        )
    return Smoothed(smooth, noise, sample, local)
