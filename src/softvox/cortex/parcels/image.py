"""The Desikan-Killiany parcels in the scan's voxels, as FreeSurfer's aparc+aseg."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.labels import CORTEX, Label
from softvox.cortex.fsaverage import SIDES, Side, average
from softvox.cortex.surfaces.reconstruct import Surfaces
from softvox.space.mesh import transformed
from softvox.space.nearest import nearest_points
from softvox.space.scan import LabelImage
from softvox.threads import thread_map

_BASES = {"left": 1000, "right": 2000}


@cache
def parcels_of(side: Side) -> tuple[Label, ...]:
    """The 34, such as 1001, "ctx-lh-bankssts". On a mesh, each has the last two digits of its number."""
    labels, names, colors = average(side).desikan_killiany
    return tuple(
        Label(
            _BASES[side] + index, f"ctx-{side[0]}h-{names[index]}", "#" + colors[index].tobytes().hex(), "GM"
        )
        for index in np.unique(labels[labels > 0]).tolist()
    )


def parcel_image(regions: LabelImage, sides: Mapping[Side, tuple[Surfaces, NDArray]]) -> LabelImage:
    """The regions, with each voxel of cortex in the parcel of the nearest point between the surfaces.

    `sides` holds each one's surfaces and `desikan_killiany` labels. One left out keeps its plain cortex.
    """
    image, to_voxels = regions.data.astype(np.int16, order="C"), np.linalg.inv(regions.affine)

    def paint(side: Side) -> None:
        surfaces, labels = sides[side]
        named = np.flatnonzero(labels)
        if len(named):
            white, pial = (
                transformed(mesh, to_voxels).vertices.take(named, axis=0)
                for mesh in (surfaces.white, surfaces.pial)
            )
            points = np.stack(
                [white + np.float32(depth) * (pial - white) for depth in (0.1, 0.5, 0.9)], axis=1
            )
            is_cortex = regions.data == CORTEX[SIDES.index(side)]
            nearest = nearest_points(is_cortex, regions.spacing, points.reshape(-1, 3))
            image[is_cortex] = _BASES[side] + labels[named][nearest // 3]

    thread_map(paint, sides)
    return LabelImage(image, regions.affine, regions.is_oriented)
