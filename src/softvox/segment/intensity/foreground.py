"""Telling a scan's subject from its background, and refusing what is no MRI."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.space.morphology import dilate, erode, fill_holes, large_parts

_PROBES = 100_000
_BLANK_BORDER = 0.1  # share of the border that a blank background fills at least


@dataclass(frozen=True, eq=False)
class Foreground:
    mask: NDArray  # everything but a constant background
    zero: float  # the value that stands for no signal
    has_blank_background: bool


def spread_values(data: NDArray, mask: NDArray) -> NDArray:
    """Evenly spread values of the masked voxels, enough for any statistic."""
    step = max(1, round((np.count_nonzero(mask) / _PROBES) ** (1 / 3))) if min(data.shape) > 16 else 1
    return data[::step, ::step, ::step][mask[::step, ::step, ::step]]


def _border(data: NDArray) -> NDArray:
    faces = [np.moveaxis(data, axis, 0)[[0, -1]] for axis in range(3) if data.shape[axis] > 2]
    return np.concatenate([face.ravel() for face in faces or [data]])


def _no_signal_value(background: float, values: NDArray) -> float:
    """Where the intensities' own zero lies: a bias field multiplies them only when counted from there."""
    low, darkish, high = np.quantile(values, [0.0005, 0.1, 0.99]).tolist()
    is_centered = abs(values.mean()) < 0.1 * values.std()
    is_near = background == 0 or low - background < 0.5 * (high - background)
    if background < darkish and is_near and not is_centered:
        return background
    return 0.0 if darkish > 0 else low - 0.1 * (high - low)  # rescaled within the brain alone


def find_foreground(data: NDArray) -> Foreground:
    border = _border(data)
    kinds, counts = np.unique(border[np.isfinite(border)], return_counts=True)
    blank = 1 - counts.sum() / len(border)
    mask, background = np.isfinite(data), 0.0
    if counts.max(initial=0) > 0.03 * len(border):
        mask &= data != kinds[counts.argmax()]
        blank, background = blank + counts.max() / len(border), float(kinds[counts.argmax()])
    values = spread_values(data, mask)
    if not len(values) or values.min() == values.max():
        raise InputError(
            "expected an MR image, but this one is empty, constant or two-valued", "is it a mask?"
        )
    low, high = np.quantile(values, [0.03, 0.995]).tolist()
    # Resampling leaves faint ripples of either sign around a stripped brain, or all over its background.
    ripple = min(-2 * float(values.min()), 0.05 * high)
    is_rippled = ripple > 0 and low > -0.2 * high and abs(background) <= ripple
    if is_rippled:
        solid = large_parts(mask & (data > ripple), 0.01)
        dark_fluid = dilate(erode(fill_holes(solid) & ~solid, 1), 2)
        mask &= solid | dark_fluid
        return Foreground(mask, 0.0, bool(np.mean(~(np.abs(border) > ripple)) > _BLANK_BORDER))
    if blank < _BLANK_BORDER:
        return Foreground(np.isfinite(data), min(0.0, float(np.quantile(values, 0.01))), False)
    return Foreground(mask, _no_signal_value(background, values), True)


def check_is_mri(data: NDArray, mask: NDArray) -> None:
    values = spread_values(data, mask)
    kinds = len(np.unique(values))
    planes = np.s_[:: max(1, len(data) // 16)]
    lines = [(np.moveaxis(data[planes], axis, 0), np.moveaxis(mask[planes], axis, 0)) for axis in (1, 2)]
    repeats = min(
        np.sum((line[1:] == line[:-1]) & inside[1:]) / max(inside[1:].sum(), 1) for line, inside in lines
    )
    if kinds <= 12 or (repeats > 0.7 and kinds < 1000 and np.all(values == np.round(values))):
        raise InputError(
            f"expected an MR image, but this one is patches of only {kinds} values", "is it a label map?"
        )
    has_air = np.mean((data[planes] > -1100) & (data[planes] < -900)) > 0.02
    if has_air and np.mean((values > 0) & (values < 80)) > 0.3 * np.mean(values > -500):
        raise InputError(
            "expected an MR image, but air near −1000 and tissue near 40 make this a CT", "give an MRI"
        )


def tame_outliers(data: NDArray, mask: NDArray) -> None:
    """Give voxels far brighter than any tissue their neighbors' value, in place."""
    middle, high = np.quantile(spread_values(data, mask), [0.5, 0.95])
    fence = max(2 * high, 5 * middle)
    outliers = (data > fence) & mask
    if outliers.any():
        voxels = np.argwhere(outliers)
        steps = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
        around = tuple(np.clip(voxels[:, None] + steps, 0, np.array(data.shape) - 1).T)
        usable = mask[around] & ~outliers[around]
        count = usable.sum(axis=0)
        data[outliers] = np.where(count, (data[around] * usable).sum(axis=0) / np.maximum(count, 1), middle)
