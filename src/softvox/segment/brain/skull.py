"""Recognizing a scan that still has its skull."""

import numpy as np
from numpy.typing import NDArray

from softvox.space.scan import Scan

LARGEST_BRAIN_ML = 4000  # well above hydrocephalus
_RAYS = 300
_SCALP_AND_BONE_MM = 25


def _directions(scan: Scan) -> NDArray:
    """Even unit steps in all directions, or in the plane of a thin slab, in voxels per millimeter."""
    turn, height = np.arange(_RAYS) * np.pi * (3 - np.sqrt(5)), np.linspace(-1, 1, _RAYS)
    directions = np.column_stack(
        [height, np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn)]
    )
    directions = directions * (np.array(scan.data.shape) * scan.spacing > 30) + 1e-9
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) / scan.spacing


def skull_share(scan: Scan) -> float:
    """The share of rays from outside that meet something bright, then a dark gap, then brightness again."""
    step = max(1, round(4 / scan.spacing.max()))
    rough = scan.data[::step, ::step, ::step]
    top = np.quantile(rough[rough > 0] if (rough > 0).any() else scan.data, 0.9)
    is_body = rough >= 0.2 * top
    center = step * np.argwhere(is_body).mean(axis=0)
    rays = center[:, None, None] + _directions(scan).T[..., None] * np.arange(150.0, 0, -1)
    in_view = np.all((rays > -0.5) & (rays < np.array(scan.data.shape)[:, None, None] - 0.5), axis=0)
    # Each ray is a bundle, so that noise and narrow sulci average out.
    bundle = np.array([(0, 0, 0), (1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) * 0.8 / scan.spacing
    voxels = (rays[:, None, in_view] + bundle.T[..., None] + 0.5).astype(int)
    profiles = np.zeros(in_view.shape)
    profiles[in_view] = scan.data.take(
        np.ravel_multi_index(tuple(voxels), scan.data.shape, mode="clip")
    ).mean(axis=0)
    entry = np.minimum((profiles > 0.25 * top).argmax(axis=1), profiles.shape[1] - _SCALP_AND_BONE_MM - 10)
    outer = np.take_along_axis(profiles, entry[:, None] + np.arange(_SCALP_AND_BONE_MM + 10), axis=1)
    before = np.maximum.accumulate(outer, axis=1)
    after = np.maximum.accumulate(outer[:, ::-1], axis=1)[:, ::-1]
    # Bone is darker than the tissue beside it, and than any tissue: white matter in a T2 is only the first.
    is_gap = outer < np.minimum(0.45 * np.minimum(before, after), 0.65 * np.quantile(rough[is_body], 0.2))
    meets_gap = is_gap[:, :_SCALP_AND_BONE_MM].any(axis=1)
    # A ray that enters through a cut in the field of view says nothing.
    from_outside = in_view[np.arange(_RAYS), np.maximum(entry - 1, 0)] | meets_gap
    return float(meets_gap.sum() / max(from_outside.sum(), 1))


def has_skull(scan: Scan) -> bool:
    """For a scan whose background is 0."""
    volume = int(np.count_nonzero(scan.data > 0)) * scan.voxel_ml
    return volume > LARGEST_BRAIN_ML or skull_share(scan) > 0.35
