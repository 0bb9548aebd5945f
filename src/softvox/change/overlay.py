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
_SMOOTHING = 1.1  # voxels; only for the registration, since it would hide narrow sulci from the measurement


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


def _read(
    visits: Sequence[Visit], halfway: Halfway, warps: Sequence[Warp], of_visit: Callable[[Visit], NDArray]
) -> list[NDArray]:
    return halfway.read([Scan(of_visit(visit), visit.affine) for visit in visits], warps)


def _lay(
    visits: Sequence[Visit], halfway: Halfway, warps: Sequence[Warp], shade: NDArray, inside: NDArray
) -> Overlay:
    seen = np.minimum(*_read(visits, halfway, warps, lambda visit: visit.usable)) > 0.99
    core = erode(seen & inside, 1)
    if np.count_nonzero(core) * halfway.voxel**3 / 1000 < LEAST_SHARED_ML:
        raise NothingSharedError
    weights = seen / shade
    earlier, later = (image * weights for image in _read(visits, halfway, warps, lambda visit: visit.image))
    shares = _read(visits, halfway, warps, lambda visit: visit.is_tissue)
    mean, gray = (earlier + later) / 2, (visits[0].gray + visits[1].gray) / 2
    difference = match(mean, later - earlier, core, np.add(*shares) / 2 * seen, gray, halfway.voxel)
    # An outline follows its scan's noise, and would then read that noise as a change.
    brain = (0.5 - difference.lean) * shares[0] + (0.5 + difference.lean) * shares[1]
    return Overlay(visits, halfway, warps, shade, inside, seen, mean, brain, difference)


def _register(rough: Overlay) -> tuple[Warp, Warp]:
    inner = erode(rough.seen, 1)
    mean, left, weights = (
        blur(image * inner, _SMOOTHING)[::2, ::2, ::2] for image in (rough.mean, rough.difference.left, inner)
    )
    # The edge of the data holds the flow still. That suits a cut face, but a stripped brain's must move.
    if not all(visit.has_skull for visit in rough.visits):
        mean, left = (image / np.maximum(weights, 1e-3) for image in (mean, left))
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
