"""Any number of classes in one or several channels, with no knowledge of which tissues they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.cluster import memberships
from softvox.errors import InputError
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.classes import search_classes
from softvox.segment.intensity.denoise import denoise, estimate_noise
from softvox.segment.intensity.sample import Sample
from softvox.segment.tissue.fractions import ORDER, whole_parts
from softvox.segment.tissue.tissues import Tissues, as_fraction


@dataclass(frozen=True, eq=False)
class Classes:
    """Values of the voxels in a mask, in the order in which the mask picks them."""

    labels: NDArray  # from 0
    fractions: NDArray  # (classes, voxels)
    centers: NDArray  # (classes, channels), as corrected intensities
    gains: list[NDArray]  # each channel's bias field
    names: tuple[str, ...] | None = None

    @classmethod
    def of_tissues(cls, tissues: Tissues) -> "Classes":
        mask = tissues.subject.mask
        fractions = np.array([tissues.fraction(name)[mask] for name in ORDER])
        labels = tissues.labels[mask] % len(ORDER)  # CSF is the last label, and the first class
        return cls(labels, fractions, tissues.model.means[:, None], [tissues.model.gain[mask]], ORDER)

    def reordered(self, order: NDArray) -> "Classes":
        labels = np.argsort(order).astype(np.uint8)[self.labels]
        names = self.names and tuple(self.names[index] for index in order)
        return Classes(labels, self.fractions[order], self.centers[order], self.gains, names)

    def memberships(self) -> NDArray:
        """(classes, voxels) fuzzy memberships by fractions: by intensity, an outlier's would be flat."""
        return memberships(self.fractions.T, np.eye(len(self.fractions))).T


def find_classes(
    channels: Sequence[NDArray], mask: NDArray, spacing: NDArray, count: int, correct_bias: bool = True
) -> Classes:
    """Segment the voxels in `mask` of aligned float32 `channels`, in which 0 means no signal."""
    sample = Sample(mask, spacing)
    smooth, local, units = [], [], []
    for channel in channels:
        data = channel * mask
        smooth.append(denoise(data, mask, spacing, estimate_noise(data, sample)))
        local.append(sample.local_statistics(smooth[-1]))
        # In units of its own graininess, a noisy channel counts for less, whatever its scale.
        grain = np.median(sample.local_statistics(data).spread)
        units.append(max(grain, 0.01 * np.ptp(np.quantile(local[-1].value, [0.001, 0.999]))))
    if min(units) <= 0:
        raise InputError(
            "expected tissues, but an image is uniform in the region to segment", "check the scans"
        )
    scale = np.array(units, np.float32)
    values = np.array([statistics.value for statistics in local]) / scale[:, None]
    roughness = np.linalg.norm([statistics.roughness for statistics in local] / scale[:, None], axis=0)

    fields = [BiasField(sample.positions) for _ in channels]
    clusters = search_classes(values, roughness, fields, count, correct_bias)

    gains = [field.on_grid(mask.shape)[mask] for field in fields]
    voxels = np.array(
        [data[mask] / (gain * unit) for data, gain, unit in zip(smooth, gains, scale, strict=True)]
    )
    fractions = as_fraction(whole_parts(clusters.memberships(voxels.T).T))
    return Classes(fractions.argmax(axis=0).astype(np.uint8), fractions, clusters.centers * scale, gains)
