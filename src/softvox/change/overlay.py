"""Two visits laid on each other: first by their affines, and then by a deformation too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softvox.change.halfway import HALFWAY, LEAST_SHARED_ML, Halfway, NothingSharedError
from softvox.change.match import Difference, match
from softvox.change.visit import Visit
from softvox.space.blur import blur
from softvox.space.demons import Level, find_flow
from softvox.space.morphology import erode
from softvox.space.scan import Scan
from softvox.space.warp import CHANNELS, Warp

_LEVELS = (Level(2, 8, 1.5, 0.0), Level(1, 5, 2.0, 0.0))  # of every second voxel
# In voxels. Noise misleads the registration, while smoothing hides narrow sulci from the measurement.
_TO_REGISTER, _TO_MEASURE = 0.8, 0.3


@dataclass(frozen=True, eq=False)
class Overlay:
    """Its arrays lie on the halfway grid."""

    visits: Sequence[Visit]
    halfway: Halfway
    warps: Sequence[Warp]  # from halfway to each visit, in halfway's millimeters; none for the affines alone
    shade: NDArray  # the mean of the two bias fields
    inside: NDArray  # of both masks
    seen: NDArray  # usable in both
    mean: NDArray
    brain: NDArray  # its share of each voxel
    difference: Difference

    def read(self, of_visit: Callable[[Visit], NDArray]) -> list[NDArray]:
        return _read(self.visits, self.halfway, self.warps, of_visit)


def _read(
    visits: Sequence[Visit], halfway: Halfway, warps: Sequence[Warp], of_visit: Callable[[Visit], NDArray]
) -> list[NDArray]:
    return halfway.read([Scan(of_visit(visit), visit.affine) for visit in visits], warps)


def _lay(
    visits: Sequence[Visit], halfway: Halfway, warps: Sequence[Warp], shade: NDArray, inside: NDArray
) -> Overlay:
    seen = np.minimum(*_read(visits, halfway, warps, lambda visit: visit.usable)) > 0.99
    core, smoothing = erode(seen & inside, 1), _TO_MEASURE if warps else _TO_REGISTER
    if np.count_nonzero(core) * halfway.voxel**3 / 1000 < LEAST_SHARED_ML:
        raise NothingSharedError
    support, weights = np.maximum(blur(seen, smoothing), 1e-3), seen / shade
    earlier, later = (
        blur(image * weights, smoothing) / support
        for image in _read(visits, halfway, warps, lambda visit: visit.image)
    )
    brain = np.add(*_read(visits, halfway, warps, lambda visit: visit.is_tissue)) / 2
    mean, gray = (earlier + later) / 2, (visits[0].gray + visits[1].gray) / 2
    difference = match(
        mean, later - earlier, core, blur(brain * seen, smoothing) / support, gray, halfway.voxel
    )
    return Overlay(visits, halfway, warps, shade, inside, seen, mean, brain, difference)


def _register(rough: Overlay) -> tuple[Warp, Warp]:
    mean, left, weights = (
        blur(image, 0.8)[::2, ::2, ::2] for image in (rough.mean, rough.difference.left, erode(rough.seen, 1))
    )
    images = np.zeros((2, *mean.shape, CHANNELS), np.float32)
    images[..., 0] = mean - left / 2, mean + left / 2
    return find_flow(
        images[0], images[1], weights, rough.halfway.affine @ np.diag([2, 2, 2, 1]), HALFWAY, _LEVELS
    ).unfolded(0.5)


def overlay_visits(visits: Sequence[Visit], halfway: Halfway) -> Overlay:
    shade = np.sqrt(
        np.multiply(*halfway.read([Scan(visit.bias, visit.affine) for visit in visits], outside=1))
    )
    inside = np.minimum(*_read(visits, halfway, (), lambda visit: visit.brain.mask)) > 0.5
    return _lay(visits, halfway, _register(_lay(visits, halfway, (), shade, inside)), shade, inside)
