"""Taking out of two aligned scans' difference what the scanner put there: bias, contrast and sharpness."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.change.gain import Gain
from softvox.segment.intensity.denoise import MAD_TO_SIGMA

_PICKS = np.s_[1:-1:2]
_INNER = np.s_[1:-1, 1:-1, 1:-1]
_STEPS = np.eye(3, dtype=int)
_AXIS_PAIRS = tuple(combinations_with_replacement(range(3), 2))
_FAINT_RISE = 0.05  # of the brain's share, over two voxels
_OUTLIER = 4  # spreads at which a voxel counts half


class Difference(NamedTuple):
    """Later less earlier, in units of white matter's level."""

    left: NDArray  # what the scanner does not explain
    by_contrast: NDArray  # and two parts that it does
    by_sharpness: NDArray
    gain: NDArray  # the third, as a share of the mean
    noise: float


def _beside(image: NDArray, offset: NDArray, stride: int | None) -> NDArray:
    """The inner voxels' neighbors."""
    ends = zip(offset, image.shape, strict=True)
    return image[tuple(slice(1 + at, side - 1 + at, stride) for at, side in ends)]


def _bend(image: NDArray, axes: tuple[int, ...], stride: int | None = None) -> NDArray:
    """A second derivative at the inner voxels."""
    first, second = _STEPS[list(axes)]
    offsets = (first, 0 * first) if axes[0] == axes[1] else (first + second, first - second)
    outer, inner = (_beside(image, each, stride) + _beside(image, -each, stride) for each in offsets)
    return outer - inner


def _slopes(image: NDArray, chosen: NDArray) -> NDArray:
    return np.array(
        [(_beside(image, s, _PICKS.step) - _beside(image, -s, _PICKS.step))[chosen] for s in _STEPS]
    )


def _by_movement(slopes: NDArray, rises: NDArray, chosen: NDArray) -> NDArray:
    """What the difference would be if the brain's surface moved evenly, or the whole of it affinely."""
    places = np.argwhere(chosen).T / np.array(chosen.shape)[:, None] - 0.5
    affine = slopes[:, None] * np.vstack([places, np.ones(places.shape[1])]).astype(np.float32)
    outwards = np.sum(slopes * rises, axis=0) / np.sqrt(np.sum(rises**2, axis=0) + _FAINT_RISE**2)
    return np.vstack([outwards, *affine])


def match(
    mean: NDArray, gap: NDArray, core: NDArray, brain: NDArray, gray: float, voxel: float
) -> Difference:
    """From the scans' `mean` and their `gap`, in the `core` that both show, and the `brain`'s share there.

    Darker cortex and a narrower cortex look much alike, so movement is fitted too, and then left in.
    """
    chosen = core[(_PICKS,) * 3]
    values, gaps = (image[(_PICKS,) * 3][chosen] for image in (mean, gap))
    slopes = _slopes(mean, chosen)
    # With the gain, the first two map the three tissues' levels freely.
    terms = [np.ones_like(values), np.abs(values - np.float32(gray))]
    terms += [_bend(mean, axes, _PICKS.step)[chosen] for axes in _AXIS_PAIRS]
    rows = np.vstack([*terms, _by_movement(slopes, _slopes(brain, chosen), chosen), gaps])
    steepness, field = np.sum(slopes**2, axis=0), Gain(mean.shape, voxel, _PICKS, chosen)
    weights = flatness = 1 / (1 + steepness / (np.median(steepness) + 1e-12))
    for _ in range(2):
        gains, products = field.fit(rows, values, weights)
        fitted = np.linalg.lstsq(products[:-1, :-1], products[-1, :-1], rcond=1e-9)[0].astype(np.float32)
        gain = gains[-1] - np.tensordot(fitted, gains[:-1], 1)
        misses = gaps - fitted @ rows[:-1] - field.at_chosen(gain) * values
        noise = MAD_TO_SIGMA * float(np.median(np.abs(misses)))
        weights = flatness / (1 + (misses / (_OUTLIER * noise + 1e-9)) ** 2)
    at_white = fitted[0] + fitted[1] * np.float32(abs(1 - gray))
    by_contrast = fitted[0] + fitted[1] * np.abs(mean - np.float32(gray)) - at_white * mean
    by_sharpness, gain = np.zeros_like(mean), field.on_grid(gain) + at_white
    for amount, axes in zip(fitted[2:], _AXIS_PAIRS, strict=False):
        by_sharpness[_INNER] += amount * _bend(mean, axes)
    return Difference(gap - gain * mean - by_contrast - by_sharpness, by_contrast, by_sharpness, gain, noise)
