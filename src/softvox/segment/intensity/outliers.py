"""Voxels far brighter than any tissue, such as vessels and fat."""

import numpy as np
from numpy.typing import NDArray

from softvox.space.foreground import spread_values

_TIMES_BRIGHT, _TIMES_MEDIAN = 2, 5  # an outlier passes both: the 95th percentile, and the median


def tame_outliers(data: NDArray, mask: NDArray) -> None:
    """Give the outliers their neighbors' value, in place."""
    middle, high = np.quantile(spread_values(data, mask), [0.5, 0.95])
    fence = max(_TIMES_BRIGHT * high, _TIMES_MEDIAN * middle)
    outliers = (data > fence) & mask
    if outliers.any():
        voxels = np.argwhere(outliers)
        steps = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
        around = tuple(np.clip(voxels[:, None] + steps, 0, np.array(data.shape) - 1).T)
        usable = mask[around] & ~outliers[around]
        count = usable.sum(axis=0)
        data[outliers] = np.where(count, (data[around] * usable).sum(axis=0) / np.maximum(count, 1), middle)
