"""Refusing what is no MRI of anything head-sized."""

import numpy as np
from numpy.typing import NDArray

from softvox.errors import InputError
from softvox.space.foreground import spread_values
from softvox.space.scan import Scan

_FIELD_OF_VIEW_MM = (10, 4000)
_FEWEST_VALUES = 13
_MOST_LABELS, _LABEL_REPEATS = 1000, 0.7  # in an atlas, at least this share of voxels equal their neighbor
_CT_AIR, _CT_BRAIN, _CT_BODY = (-1100, -900), (0, 80), -500  # Hounsfield units
_CT_AIR_SHARE, _CT_BRAIN_SHARE = 0.02, 0.3  # of the grid, and of the body


def check_size(scan: Scan) -> None:
    extent = float((scan.spacing * scan.data.shape).max())
    if not _FIELD_OF_VIEW_MM[0] <= extent <= _FIELD_OF_VIEW_MM[1]:
        raise InputError(
            f"expected a head's size, but the scan is {extent:g} mm wide", "correct its voxel size or units"
        )


def _share_within(values: NDArray, limits: tuple[int, int]) -> float:
    return float(np.mean((values > limits[0]) & (values < limits[1])))


def check_is_mri(data: NDArray, mask: NDArray) -> None:
    values = spread_values(data, mask)
    kinds = len(np.unique(values))
    planes = np.s_[:: max(1, len(data) // 16)]
    lines = [(np.moveaxis(data[planes], axis, 0), np.moveaxis(mask[planes], axis, 0)) for axis in (1, 2)]
    repeats = min(
        np.sum((line[1:] == line[:-1]) & inside[1:]) / max(inside[1:].sum(), 1) for line, inside in lines
    )
    if kinds < _FEWEST_VALUES or (
        repeats > _LABEL_REPEATS and kinds < _MOST_LABELS and np.all(values == np.round(values))
    ):
        raise InputError(
            f"expected an MR image, but this one is patches of only {kinds} values", "is it a label map?"
        )
    has_air = _share_within(data[planes], _CT_AIR) > _CT_AIR_SHARE
    if has_air and _share_within(values, _CT_BRAIN) > _CT_BRAIN_SHARE * np.mean(values > _CT_BODY):
        raise InputError(
            "expected an MR image, but air near −1000 and tissue near 40 make this a CT", "give an MRI"
        )
