"""A FLAIR, and any other scan of that head, read at the FLAIR's voxels."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import (
    ALL_WHITE,
    CEREBELLAR_CORTEX,
    CORTEX,
    DEEP_GRAY,
    LIMBIC,
    WHITE_MATTER_LESION,
)
from softvox.anatomy.posteriors import Posteriors
from softvox.segment.brain.subject import Brain
from softvox.segment.tissue.guided import GuidedFit
from softvox.space.blur import blur
from softvox.space.resample import resample_points

_LESION = (WHITE_MATTER_LESION.number,)
_SMOOTHING_MM = 0.7  # which suits the smallest lesions, of 3 mm


class Priors(NamedTuple):
    """The networks' probabilities. The first three are the mean of both scans'."""

    white: NDArray  # with its lesions, and the brain stem
    nuclei: NDArray
    gray: NDArray
    lesion: NDArray  # as the FLAIR shows it
    other_lesion: NDArray

    @property
    def tissue(self) -> NDArray:
        return self.white + self.nuclei + self.gray

    def where(self, chosen: NDArray) -> "Priors":
        return Priors(*(each[chosen] for each in self))


def _grouped(posteriors: Posteriors) -> NDArray:
    gray = CORTEX + CEREBELLAR_CORTEX + LIMBIC
    return np.array([posteriors.of(numbers) for numbers in (ALL_WHITE, DEEP_GRAY, gray, _LESION)])


class Views:
    """`other` is the second scan's brain, and the affine that places the FLAIR's window on it."""

    def __init__(self, brain: Brain, fit: GuidedFit, other: tuple[Brain, NDArray] | None = None) -> None:
        self.brain, self.fit, self.other = brain, fit, other
        self.white_level = np.float32(fit.model.means[2])

    @cached_property
    def smoothed(self) -> NDArray:
        """With white matter at about 1. Denoising keeps edges, but flattens the faintest lesions."""
        scan = self.brain.scan
        return blur(scan.data * self.brain.mask / self.fit.model.gain, _SMOOTHING_MM / scan.spacing) / (
            self.white_level
        )

    def denoised(self, voxels: NDArray) -> NDArray:
        return self.fit.model.smooth[tuple(voxels)] / self.white_level

    def other_values(self, voxels: NDArray) -> NDArray:
        """As they are stored; all 1 if the FLAIR is alone."""
        if not self.other:
            return np.ones(voxels.shape[1], np.float32)
        return resample_points(self.other[0].scan, voxels, self.other[1])

    def priors(self, voxels: NDArray) -> Priors:
        own = _grouped(self.brain.posteriors(voxels))
        other = _grouped(self.other[0].anatomy.reader(self.other[1])(voxels)) if self.other else own
        return Priors._make([*(own[:-1] + other[:-1]) / 2, own[-1], other[-1]])
