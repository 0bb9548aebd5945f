"""Unsigned intensities that were stored as signed, so that the brightest have wrapped to below zero."""

import numpy as np
from numpy.typing import NDArray


def _leaps(lines: NDArray, half: int) -> int:
    return int(np.count_nonzero(np.abs(np.diff(lines.astype(np.int32), axis=0)) > half))


def unwrapped(data: NDArray) -> NDArray:
    """The unsigned view of `data`, if far fewer neighbors then leap over half of the range; else `data`."""
    if data.dtype not in (np.int8, np.int16):
        return data
    lines, half = data[:, ::4, ::4], -np.iinfo(data.dtype).min
    unsigned = np.dtype(f"u{data.itemsize}")
    if lines.min() < -half // 2 and _leaps(lines, half) > 2 * _leaps(lines.view(unsigned), half):
        return data.view(unsigned)
    return data
