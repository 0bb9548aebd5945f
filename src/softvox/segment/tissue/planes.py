"""Every voxel's tissues and region, a plane at a time, so that its priors stay in the cache."""

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.posteriors import Posteriors, plane_voxels
from softvox.jit import kernel
from softvox.segment.brain.subject import Brain
from softvox.segment.tissue.drift import drift_in_plane
from softvox.segment.tissue.fractions import ORDER
from softvox.segment.tissue.guided import GuidedFit
from softvox.segment.tissue.regions import (
    Regions,
    divide_voxels,
    named_volumes,
    with_lesions,
    without_other_lesions,
)
from softvox.space.scan import Scan
from softvox.threads import thread_count, thread_limit, thread_map


def read_planes(brain: Brain, mask: NDArray) -> list[Posteriors]:
    """The networks' word on each plane's voxels. It leaves one thread to the fit, which runs beside it."""
    read = brain.anatomy.reader(brain.scan.affine)
    with thread_limit(max(thread_count() - 1, 1)):
        return thread_map(lambda j: read(plane_voxels(mask, j)), range(mask.shape[1]))


@kernel(_nrt=False)
def _put(values: NDArray, voxels: NDArray, images: NDArray) -> None:
    for image in range(len(images)):
        for n in range(voxels.shape[1]):
            images[image, voxels[0, n], voxels[1, n], voxels[2, n]] = values[image, n]


def split_planes(
    fit: GuidedFit, planes: list[Posteriors], mask: Scan, lesions: NDArray | None
) -> tuple[NDArray, Regions]:
    """The parts of CSF, GM and WM, and the regions."""
    shape = mask.data.shape
    parts, labels = np.zeros((len(ORDER), *shape), np.int16), np.zeros((2, *shape), np.uint8)

    gray, white = drift_in_plane(fit.gray_drift, mask), drift_in_plane(fit.white_drift, mask)

    def split_plane(j: int) -> NDArray:
        inside, voxels, posteriors = mask.data[:, j], plane_voxels(mask.data, j), planes[j]
        if lesions is not None:
            posteriors = with_lesions(posteriors, lesions[:, j][inside])
        found = fit.tissues.split(
            fit.model.smooth[:, j][inside], posteriors, (gray(j, voxels), white(j, voxels))
        )
        if lesions is not None:
            posteriors = without_other_lesions(posteriors, lesions[:, j][inside])
        regions, lobes, totals = divide_voxels(posteriors, found)
        _put(found, voxels, parts)
        _put(np.stack([regions, lobes]), voxels, labels)
        return totals

    totals = np.sum(thread_map(split_plane, range(shape[1])), axis=0)
    return parts, Regions(labels[0], labels[1], named_volumes(totals, mask.voxel_ml))
