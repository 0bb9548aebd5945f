"""Recognizing a scan that still has its skull."""

import numpy as np
from numpy.typing import NDArray

from softvox.scan import Scan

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
    rough = scan.data[::2, ::2, ::2]
    top = np.quantile(rough[rough > 0], 0.9)
    center = 2 * np.argwhere(rough > 0.2 * top).mean(axis=0)
    # Each ray is a bundle, so that noise and narrow sulci average out.
    bundle = np.array([(0, 0, 0), (1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) / scan.spacing
    bundle = bundle * (np.array(scan.data.shape) > 4) * 0.8
    rays = center + np.arange(150.0, 0, -1)[:, None] * _directions(scan)[:, None]
    profiles, in_view = np.zeros(rays.shape[:2]), np.ones(rays.shape[:2], bool)
    for shift in bundle:
        voxels = np.moveaxis(np.round(rays + shift).astype(np.int32), -1, 0)
        seen = np.all((voxels >= 0) & (voxels < np.array(scan.data.shape)[:, None, None]), axis=0)
        in_view &= seen
        profiles += (
            scan.data.take(np.ravel_multi_index(tuple(voxels), scan.data.shape, mode="clip"))
            * seen
            / len(bundle)
        )
    entry = np.minimum((profiles > 0.25 * top).argmax(axis=1), profiles.shape[1] - _SCALP_AND_BONE_MM - 10)
    outer = np.take_along_axis(profiles, entry[:, None] + np.arange(_SCALP_AND_BONE_MM + 10), axis=1)
    before = np.maximum.accumulate(outer, axis=1)
    after = np.maximum.accumulate(outer[:, ::-1], axis=1)[:, ::-1]
    # Bone is darker than the tissue beside it, and than any tissue: white matter in a T2 is only the first.
    is_gap = outer < np.minimum(
        0.45 * np.minimum(before, after), 0.65 * np.quantile(rough[rough > 0.2 * top], 0.2)
    )
    meets_gap = is_gap[:, :_SCALP_AND_BONE_MM].any(axis=1)
    # A ray that enters through a cut in the field of view says nothing.
    from_outside = in_view[np.arange(_RAYS), np.maximum(entry - 1, 0)] | meets_gap
    return float(meets_gap.sum() / max(from_outside.sum(), 1))


def has_skull(scan: Scan) -> bool:
    """For a scan whose background is 0."""
    volume = int(np.count_nonzero(scan.data > 0)) * scan.voxel_ml
    return volume > LARGEST_BRAIN_ML or skull_share(scan) > 0.35
