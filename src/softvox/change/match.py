"""Taking out of two scans' difference what the scanner put there: bias, contrast, sharpness and noise."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.change.gain import Gain
from softvox.segment.intensity.denoise import MAD_TO_SIGMA
from softvox.space.blur import blur

_PICKS = np.s_[1:-1:2]
_INNER = np.s_[1:-1, 1:-1, 1:-1]
_STEPS = np.eye(3, dtype=int)
_AXIS_PAIRS = tuple(combinations_with_replacement(range(3), 2))
_FAINT_RISE = 0.05  # of the brain's share, over two voxels
_SMOOTHING = 0.7  # voxels
_WHITE = 0.1  # how far from its level white matter may lie
_OUTLIER = 4  # spreads at which a voxel counts half


class Difference(NamedTuple):
    """Later less earlier, in units of white matter's level."""

    left: NDArray  # what the scanner does not explain
    by_contrast: NDArray  # and two parts that it does
    by_sharpness: NDArray
    gain: NDArray  # the third, as a share of the mean
    noise: float  # after the smoothing
    lean: float  # from -½ to ½, as the earlier or the later scan is the quieter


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


def _picked(image: NDArray, chosen: NDArray) -> NDArray:
    return image[(_PICKS,) * 3][chosen]


def _curvature(image: NDArray, chosen: NDArray) -> NDArray:
    return np.sum([_bend(image, (axis, axis), _PICKS.step)[chosen] for axis in range(3)], axis=0)


def _noise_lean(mean: NDArray, gap: NDArray, chosen: NDArray, steepness: NDArray) -> float:
    """The share of the gap to add to the mean, so that the two have no noise in common.

    That weighs each scan by the inverse of its noise's variance, as even white matter shows it.
    """
    is_even = (np.abs(_picked(mean, chosen) - 1) < _WHITE) & (steepness <= np.quantile(steepness, 0.25))
    of_mean, of_gap = (_curvature(image, chosen)[is_even].astype(float) for image in (mean, gap))
    return float(np.clip(-(of_mean @ of_gap) / (of_gap @ of_gap + 1e-12), -0.5, 0.5))


def _typical(values: NDArray) -> NDArray:
    """In units of their median."""
    return values / (np.median(values) + 1e-12)


def match(
    mean: NDArray, gap: NDArray, core: NDArray, brain: NDArray, gray: float, voxel: float
) -> Difference:
    """From the scans' `mean` and their `gap`, in the `core` that both show, and the `brain`'s share there.

    Darker cortex and a narrower cortex look much alike, so movement is fitted too, and then left in.
    Noise in the terms would pass for contrast and hide a blur. So they come from a mean that shares none with
    the gap, and both sides of the regression are smoothed alike.
    """
    chosen = core[(_PICKS,) * 3]
    field = Gain(mean.shape, voxel, _PICKS, chosen)
    soft, soft_gap = blur(mean, _SMOOTHING), blur(gap, _SMOOTHING)
    slopes = _slopes(soft, chosen)
    moves = _by_movement(slopes, _slopes(blur(brain, _SMOOTHING), chosen), chosen)
    steepness = _typical(np.sum(slopes**2, axis=0))

    def fit(bends: list[NDArray], weights: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The terms' amounts, and the gain, that best explain the gap as it stands; and what they miss."""
        kink = blur(np.abs(mean - np.float32(gray)), _SMOOTHING)
        values, kinks, gaps = (_picked(image, chosen) for image in (soft, kink, soft_gap))
        # With the gain, the first two map the three tissues' levels freely.
        rows = np.vstack([np.ones_like(values), kinks, *bends, moves, gaps])
        gains, products = field.fit(rows, values, weights)
        amounts = np.linalg.lstsq(products[:-1, :-1], products[-1, :-1], rcond=1e-9)[0].astype(np.float32)
        gain = gains[-1] - np.tensordot(amounts, gains[:-1], 1)
        return amounts, gain, gaps - amounts @ rows[:-1] - field.at_chosen(gain) * values

    amounts, _, misses = fit(
        [_bend(soft, axes, _PICKS.step)[chosen] for axes in _AXIS_PAIRS], 1 / (1 + steepness)
    )
    noise, by_sharpness = MAD_TO_SIGMA * float(np.median(np.abs(misses))), np.zeros_like(mean)
    for amount, axes in zip(amounts[2:], _AXIS_PAIRS, strict=False):
        by_sharpness[_INNER] += amount * _bend(mean, axes)
    gap, soft_gap = gap - by_sharpness, soft_gap - blur(by_sharpness, _SMOOTHING)

    lean = _noise_lean(soft, soft_gap, chosen, steepness)
    mean, soft = mean + lean * gap, soft + lean * soft_gap
    # Sharpness shows at edges, but levels only in even tissue: a narrow sulcus darkens as it widens.
    evenness = (1 + steepness + _typical(_curvature(soft, chosen) ** 2)) ** -2
    (offset, by_kink, *_), gain, _ = fit([], evenness / (1 + (misses / (_OUTLIER * noise + 1e-9)) ** 2))
    at_white = offset + by_kink * np.float32(abs(1 - gray))
    by_contrast = offset + by_kink * np.abs(mean - np.float32(gray)) - at_white * mean
    gain = field.on_grid(gain) + at_white
    left = gap - gain * mean - by_contrast
    return Difference(left, by_contrast, by_sharpness, gain / (1 - lean * gain), noise, lean)
