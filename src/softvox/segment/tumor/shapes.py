"""Mirroring and connecting on the symmetric grid. Lengths are in its voxels."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from softvox.space.morphology import dilate, erode
from softvox.space.scan import bounding_box


def mirror(array: NDArray) -> NDArray:
    return array[..., ::-1]


def box_around(mask: NDArray, margin: int) -> tuple[slice, ...]:
    return tuple(slice(max(part.start - margin, 0), part.stop + margin) for part in bounding_box(mask))


def attached(mask: NDArray, seed: NDArray) -> NDArray:
    """The connected parts of `mask` that meet `seed`."""
    parts, count = ndimage.label(mask)
    return (np.bincount(parts[seed & mask], minlength=count + 1) > 0)[parts]


def enclosed(mask: NDArray) -> NDArray:
    """The mask and what it surrounds in any axial, coronal or sagittal slice."""
    result = mask.copy()
    for axis in range(3):
        in_slice = ndimage.generate_binary_structure(3, 1)
        np.moveaxis(in_slice, axis, 0)[[0, 2]] = False
        parts, count = ndimage.label(np.pad(~mask, 1, constant_values=True), in_slice)
        is_enclosed = np.ones(count + 1, bool)
        is_enclosed[np.moveaxis(parts, axis, 0)[:, 0, 0]] = False
        result |= is_enclosed[parts[1:-1, 1:-1, 1:-1]]
    return result


def solid_body(candidates: NDArray, seed: NDArray, brain: NDArray) -> NDArray:
    """The candidates that hold on to the seed by more than a thread, and the dark core that they surround."""
    body = attached(erode(candidates | ~brain, 1) & candidates, seed)
    body = np.pad(dilate(body, 1.5) & candidates, 3)
    return enclosed(erode(dilate(body, 2), 2)[3:-3, 3:-3, 3:-3]) & brain
