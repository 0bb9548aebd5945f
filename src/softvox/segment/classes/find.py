"""Any number of classes in one or several channels, with no knowledge of which tissues they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import TISSUES
from softvox.cluster import memberships
from softvox.errors import InputError
from softvox.segment.classes.centers import fit_bias, fit_centers, settle_centers
from softvox.segment.classes.mixing import unmix
from softvox.segment.intensity.bias import BiasField
from softvox.segment.intensity.denoise import denoise, estimate_noise
from softvox.segment.intensity.sample import Sample
from softvox.segment.tissue.tissues import Tissues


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
        names, mask = ("CSF", "GM", "WM"), tissues.subject.mask
        numbers = np.zeros(max(label.number for label in TISSUES.values()) + 1, np.uint8)
        numbers[[TISSUES[name].number for name in names]] = range(3)
        fractions = np.array([tissues.fraction(name)[mask] for name in names])
        centers, gains = tissues.model.means[:, None], [tissues.model.gain[mask]]
        return cls(numbers[tissues.labels[mask]], fractions, centers, gains, names)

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
    roughness = np.linalg.norm([statistics.spread for statistics in local] / scale[:, None], axis=0)

    fields = [BiasField(sample.positions) for _ in channels]
    if correct_bias:
        fit_bias(values, roughness, sample.is_inner, fields)
    points = (values / [field.at_sample for field in fields]).T
    centers = fit_centers(points, roughness, sample.is_inner, count)
    if count > 2:  # one of only two classes spans two tissues, and belongs between them
        centers = settle_centers(points, centers, roughness, sample.is_inner)

    gains = [field.on_grid(mask.shape)[mask] for field in fields]
    voxels = np.array(
        [data[mask] / (gain * unit) for data, gain, unit in zip(smooth, gains, scale, strict=True)]
    )
    fractions = unmix(voxels, centers)
    return Classes(fractions.argmax(axis=0).astype(np.uint8), fractions, centers * scale, gains)
