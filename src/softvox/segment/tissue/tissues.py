"""A subject's tissue fractions, labels and volumes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import EXCLUDED, TISSUES
from softvox.segment.brain.subject import Subject
from softvox.segment.tissue.fractions import PARTS
from softvox.segment.tissue.intensity_model import IntensityModel


def as_fraction(parts: NDArray) -> NDArray:
    return parts * np.float32(1 / PARTS)


def without_bias(data: NDArray, gain: NDArray, mask: NDArray) -> NDArray:
    return np.divide(data, gain, out=np.zeros_like(gain), where=mask)


@dataclass(frozen=True, eq=False)
class Tissues:
    """All arrays fill `subject.window`."""

    subject: Subject
    model: IntensityModel
    measured: NDArray  # the subject's mask, less what is excluded and any large mass
    parts: dict[str, NDArray]

    @cached_property
    def labels(self) -> NDArray:
        gm, wm, csf = (self.parts[tissue] for tissue in TISSUES)
        labels = (wm > gm).view(np.uint8) + self.measured
        np.copyto(labels, TISSUES["CSF"].number, where=(csf > gm) & (csf > wm))
        if self.has_left_out:
            labels[self.subject.mask & ~self.measured] = EXCLUDED.number
        return labels

    @cached_property
    def volumes(self) -> dict[str, float]:
        """In mL."""
        voxel_ml = self.subject.scan.voxel_ml
        ml = {name: int(self.parts[name].sum(dtype=np.int64)) / PARTS * voxel_ml for name in TISSUES}
        return ml | {"brain": ml["GM"] + ml["WM"], "mask": int(np.count_nonzero(self.measured)) * voxel_ml}

    @cached_property
    def has_left_out(self) -> bool:
        return bool(np.count_nonzero(self.measured) < np.count_nonzero(self.subject.mask))

    def fraction(self, tissue: str) -> NDArray:
        return as_fraction(self.parts[tissue])

    @property
    def corrected(self) -> NDArray:
        """The masked scan without its bias field, and not smoothed."""
        return without_bias(self.subject.scan.data, self.model.gain, self.subject.mask)
