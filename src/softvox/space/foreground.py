"""Telling a scan's subject from its background."""

from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.space.morphology import dilate, erode, fill_holes, large_parts
from softvox.space.scan import Scan, Window

_PROBES = 100_000
_BLANK_BORDER = 0.1  # share of the border that a blank background fills at least
_FAINT = 0.05  # of the brightest tissue
_BLANK_VALUE = 0.03  # and that one value fills, if it is padding
# Air that is noise as bright as tissue: its level and its steps, of the brightest; and those, of the brain's.
_BRIGHT_AIR, _ROUGH_AIR, _TIMES_ROUGHER = 0.2, 0.06, 2.0
_STILL_AIR = 0.5  # of its roughness
_PROBE_SIDE = 6
_FAINTEST, _BRIGHTEST = 1e-9, 1e14
_SPIKE, _SPIKE_SHARE = 3, 0.005  # a spike is that many times as bright as all but this share of the rest


class Cutout(NamedTuple):
    window: Window
    scan: Scan  # float32, with 0 for no signal
    mask: NDArray


@dataclass(frozen=True, eq=False)
class Foreground:
    mask: NDArray  # everything but a constant background
    zero: float  # the value that stands for no signal
    has_blank_background: bool

    def cut_out(self, scan: Scan, region: NDArray | None = None) -> Cutout:
        """The box around the subject, or around a `region` of it. Padding and axis order leave no trace."""
        window = Window.around(self.mask if region is None else region, scan.affine, scan.is_oriented)
        data, has_signal = window.take(scan.data, np.float32), window.take(self.mask)
        if region is not None and not self.has_blank_background:  # what looked like noise is wanted too
            has_signal |= window.take(region)
        if self.zero:
            data -= np.float32(self.zero)
        np.copyto(data, 0, where=~has_signal)
        _tame_spikes(data)
        return Cutout(
            window, Scan(data, window.affine), has_signal if region is None else window.take(region)
        )


def spread_values(data: NDArray, mask: NDArray) -> NDArray:
    """Evenly spread values of the masked voxels, enough for any statistic."""
    step = max(1, round((np.count_nonzero(mask) / _PROBES) ** (1 / 3))) if min(data.shape) > 16 else 1
    return data[::step, ::step, ::step][mask[::step, ::step, ::step]]


def _tame_spikes(data: NDArray) -> None:
    """Give the voxels that are far brighter than any tissue their neighbors' value, in place."""
    sample = data[::3, ::3, ::3]
    fence = _SPIKE * np.quantile(sample[sample > 0], 1 - _SPIKE_SHARE) if (sample > 0).any() else np.inf
    if data.max() > fence:
        voxels = np.argwhere(data > fence)
        steps = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
        around = data[tuple(np.clip(voxels[:, None] + steps, 0, np.array(data.shape) - 1).T)]
        usable = (around > 0) & (around <= fence)
        count = usable.sum(axis=0)
        means = (around * usable).sum(axis=0) / np.maximum(count, 1)
        data[tuple(voxels.T)] = np.where(count, means, fence / _SPIKE)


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


def _steps(cube: NDArray) -> float:
    return float(np.mean([np.abs(np.diff(cube.astype(np.float32), axis=axis)).mean() for axis in range(3)]))


def _beside_bright_noise(data: NDArray) -> Foreground | None:
    """An MP2RAGE is a ratio, so its air and bone are noise over the whole range. None for other scans."""
    if min(data.shape) < 4 * _PROBE_SIDE:
        return None
    ends = (np.s_[:_PROBE_SIDE], np.s_[-_PROBE_SIDE:])
    corners = [data[corner] for corner in product(ends, repeat=3)]
    middle = data[tuple(np.s_[side * 3 // 8 : side * 5 // 8] for side in data.shape)]
    if not all(np.isfinite(each).all() for each in (*corners, middle)):
        return None
    zero, top = np.quantile(data[::5, ::5, ::5], [0.001, 0.98]).tolist()
    level, steps = np.median([(corner.mean(), _steps(corner)) for corner in corners], axis=0)
    is_noise = level - zero > _BRIGHT_AIR * (top - zero) and steps > _ROUGH_AIR * (top - zero)
    if not (is_noise and steps > _TIMES_ROUGHER * _steps(middle)):
        return None
    from scipy import ndimage

    values = np.nan_to_num(data.astype(np.float32), posinf=0, neginf=0)
    # Noise is rough along every axis, and an edge mostly along one.
    bends = (np.abs(ndimage.correlate1d(values, [1, -2, 1], axis)) for axis in range(3))
    roughness = reduce(np.minimum, (ndimage.uniform_filter(bend, 3) for bend in bends))
    air = np.median([roughness[corner].mean() for corner in product(ends, repeat=3)])
    return Foreground(~large_parts(roughness > _STILL_AIR * air, 0.001), min(zero, 0.0), False)


def _check_scale(data: NDArray) -> None:
    """The work is done in single precision, which must also hold the values' squares."""
    values = np.abs(data[::3, ::3, ::3]) if data.dtype.kind == "f" else np.ones(1)
    values = values[(values > 0) & (values < np.inf)]
    if len(values) and not _FAINTEST < (level := np.quantile(values, 0.99)) < _BRIGHTEST:
        raise InputError(
            f"expected intensities of {_FAINTEST:g} to {_BRIGHTEST:g}, but they reach {level:.1g}",
            "rescale them, or check the file's data type",
        )


def find_foreground(data: NDArray) -> Foreground:
    _check_scale(data)
    if found := _beside_bright_noise(data):
        return found
    border = _border(data)
    kinds, counts = np.unique(border[np.isfinite(border)], return_counts=True)
    blank = 1 - counts.sum() / len(border)
    mask, background = np.isfinite(data), 0.0
    if counts.max(initial=0) > _BLANK_VALUE * len(border):
        mask &= data != kinds[counts.argmax()]
        blank, background = blank + counts.max() / len(border), float(kinds[counts.argmax()])
    values = spread_values(data, mask)
    if not len(values) or values.min() == values.max():
        raise InputError(
            "expected an MR image, but this one is empty, constant or two-valued", "is it a mask?"
        )
    low, high = np.quantile(values, [0.03, 0.995]).tolist()
    if (
        0 <= values.min() < background < _FAINT * high
    ):  # not padding, but the commonest step of the air's noise
        return Foreground(np.isfinite(data), 0.0, False)
    # Resampling leaves faint ripples of either sign around a stripped brain, or all over its background.
    ripple = min(-2 * float(values.min()), _FAINT * high)
    is_rippled = ripple > 0 and low > -0.2 * high and abs(background) <= ripple
    if is_rippled:
        solid = large_parts(mask & (data > ripple), 0.01)
        dark_fluid = dilate(erode(fill_holes(solid) & ~solid, 1), 2)
        mask &= solid | dark_fluid
        return Foreground(mask, 0.0, bool(np.mean(~(np.abs(border) > ripple)) > _BLANK_BORDER))
    if blank < _BLANK_BORDER:
        return Foreground(np.isfinite(data), min(0.0, float(np.quantile(values, 0.01))), False)
    return Foreground(mask, _no_signal_value(background, values), True)
