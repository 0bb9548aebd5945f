"""Gaussian smoothing, several times quicker than SciPy's and without its import."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softvox.jit import kernel
from softvox.threads import share_out

_REACH = 2.7  # standard deviations


@kernel(fastmath=True, _nrt=False)
def _add_scaled(target: NDArray, source: NDArray, weight: float) -> None:
    for n in range(len(target)):
        target[n] += weight * source[n]


@kernel(fastmath=True, _nrt=False)
def _convolve(source: NDArray, taps: NDArray, stride: int, target: NDArray) -> None:
    reach, length = len(taps) // 2, len(target)
    target[:] = 0
    for tap in range(len(taps)):
        shift = (tap - reach) * stride
        if abs(shift) < length:
            _add_scaled(target[max(-shift, 0) : length - max(shift, 0)], source[max(shift, 0) :], taps[tap])


@kernel(fastmath=True, _nrt=False)
def _blur_planes(
    planes: NDArray, taps: tuple, channels: int, line: int, part: tuple, scratch: NDArray, result: NDArray
) -> None:
    reach = len(taps[0]) // 2
    for i in range(part[0], part[1]):
        scratch[0] = 0
        for other in range(max(i - reach, 0), min(i + reach + 1, len(planes))):
            _add_scaled(scratch[0], planes[other], taps[0][other - i + reach])
        _convolve(scratch[0], taps[1], line, scratch[1])
        for start in range(0, planes.shape[1], line):
            _convolve(scratch[1, start : start + line], taps[2], channels, result[i, start : start + line])


def _taps(sigma: float) -> NDArray:
    reach = round(_REACH * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 1e-3)) ** 2)
    return (weights / weights.sum()).astype(np.float32)


def blur(data: NDArray, sigma: ArrayLike) -> NDArray:
    """Smooth along the first three axes, as if zeros lay around. `sigma` is in voxels, for all or each."""
    planes = np.ascontiguousarray(data, np.float32).reshape(len(data), -1)
    result, line = np.empty_like(planes), planes.shape[1] // data.shape[1]
    taps = tuple(map(_taps, np.broadcast_to(sigma, 3).tolist()))

    def fill(parts: Iterator[slice]) -> None:
        scratch = np.empty((2, planes.shape[1]), np.float32)
        for part in parts:
            _blur_planes(planes, taps, line // data.shape[2], line, (part.start, part.stop), scratch, result)

    share_out(fill, len(data))
    return result.reshape(data.shape)


def blur_within(data: NDArray, mask: NDArray, sigma: ArrayLike) -> NDArray:
    """The same from the mask's voxels alone, so that its edge darkens nothing."""
    return blur(data * mask, sigma) / np.maximum(blur(mask, sigma), np.float32(1e-3))
