"""Each lesion that a FLAIR shows."""

import numpy as np
from numpy.typing import NDArray

from softvox.segment.stages import Segmentation


def each_lesion(segmentation: Segmentation) -> list[tuple[float, NDArray]]:
    """Its milliliters and the millimeters of one of its voxels, the largest first."""
    if not segmentation.lesions.count:
        return []
    from scipy import ndimage

    scan, parts = segmentation.brain.scan, ndimage.label(segmentation.lesions.mask, np.ones((3, 3, 3)))[0]
    points = (
        scan.to_world(np.transpose(each)) for each in ndimage.value_indices(parts, ignore_value=0).values()
    )
    return [
        (len(each) * scan.voxel_ml, each[np.linalg.norm(each - each.mean(axis=0), axis=1).argmin()])
        for each in sorted(points, key=len, reverse=True)
    ]
