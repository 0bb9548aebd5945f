"""A FLAIR or T2 at its own resolution, and on the symmetric grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.segment.tumor.midplane import STEP_MM
from softvox.space.resample import coarsen, resample
from softvox.space.scan import Scan


def _signal_on_grid(signal: Scan, cover: Scan, shape: tuple[int, ...], affine: NDArray) -> Scan:
    """Resampled without the dark rim that a blank background would leave. NaN where there is no data."""
    share = resample(cover, shape, affine)
    return Scan(resample(signal, shape, affine) / np.where(share > 0.5, share, np.float32("nan")), affine)


@dataclass(frozen=True, eq=False)
class Channel:
    fine: Scan  # 0 where there is no data, and positive elsewhere
    coarse: Scan  # NaN where there is no data

    @classmethod
    def of(cls, fine: Scan, shape: tuple[int, ...], affine: NDArray) -> "Channel":
        signal, cover = (coarsen(Scan(data, fine.affine), STEP_MM) for data in (fine.data, fine.data > 0))
        return cls(fine, _signal_on_grid(signal, cover, shape, affine))

    def on_grid(self, shape: tuple[int, ...], affine: NDArray) -> Scan:
        return _signal_on_grid(self.fine, Scan(self.fine.data > 0, self.fine.affine), shape, affine)
