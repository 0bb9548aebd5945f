"""The last voxel or two of an outline, drawn on the scan's own grid."""

from collections.abc import Sequence

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from numpy.typing import NDArray

from softvox.segment.tumor.channel import Channel
from softvox.segment.tumor.extent import Extent
from softvox.segment.tumor.healthy import Healthy
from softvox.segment.tumor.shapes import attached
from softvox.space.morphology import dilate, erode, fill_holes
from softvox.space.resample import resample
from softvox.space.scan import Scan


def draw_edge(
    soft: Scan, brain: NDArray, extent: Extent, channels: Sequence[Channel], models: Sequence[Healthy]
) -> None:
    """Raise `soft` to the focus's membership, held at 1 well inside its coarse body and 0 well outside."""
    grid = channels[0].coarse.affine
    reach = dilate(extent.body, 1.5)
    voxels = apply_affine(np.linalg.solve(soft.affine, grid), np.argwhere(reach))
    margin = channels[0].coarse.spacing.max() / soft.spacing + 1
    low = np.maximum(voxels.min(axis=0) - margin, 0).astype(int)
    box = tuple(map(slice, low, (voxels.max(axis=0) + margin + 1).astype(int)))
    inside, affine = brain[box], soft.affine @ from_matvec(np.eye(3), low)

    excesses = [
        model.excess(channel.on_grid(inside.shape, affine))
        for channel, model in zip(channels, models, strict=True)
    ]
    prior, floor, ceiling = (
        resample(Scan(coarse, grid), inside.shape, affine)
        for coarse in (extent.prior, erode(extent.body, 1) | extent.core, reach)
    )
    membership = extent.membership(excesses, prior, inside, soft.spacing)
    membership = np.clip(membership, floor, ceiling) * inside
    # Noise leaves specks outside the edge and pinholes within it.
    is_tumor = membership > 0.5
    body = fill_holes(attached(is_tumor, floor > 0.5)) & inside
    np.maximum(soft.data[box], np.where(body == is_tumor, membership, body), out=soft.data[box])
