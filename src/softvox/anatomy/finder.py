"""Where the brain is in a field of view, how large, and how it is turned."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray

from softvox.anatomy.engine.body import CORNERS, run_body
from softvox.anatomy.engine.layer import on_rows
from softvox.anatomy.engine.weights import Network
from softvox.anatomy.layout import CELL_TO_VOXELS, Layout, centered_grid, head_level
from softvox.errors import InputError
from softvox.space.resample import coarsen, resample
from softvox.space.scan import Scan
from softvox.space.transform import SCAN, TEMPLATE, Transform
from softvox.threads import thread_map

_STRAIGHT_SHAPE = (64, 80, 64)
_MOST_LOOKS = 4
_SIGNS = tuple(product((1, -1), repeat=3))
_SETTLED = 0.06  # a look that turns or stretches the pose by less than this is the last
_WIDEST = 160  # voxels on a side; a larger field of view is seen more coarsely
_ANTIALIAS_MM = 2.2
_FEWEST_CELLS = 100  # about 20 mL
# A whole brain has 1.2 to 2, a thin slab of one about 3.5, and one that is read back to front 3 to 5.
_GOOD_MISFIT_MM, _WORST_MISFIT_MM = 2.8, 5.7
_FAR_BETTER = 0.8
SLAB_MM = 40
_OUTLIER_MM = 8.0  # a cell this far from where the pose puts it counts a quarter
_STRAY_MM = 25.0  # and one this far belongs to something else
# Along an axis on which the data spread less than this, the brain keeps its usual shape.
_SHAPE_PRIOR_MM = 10.0


@dataclass(frozen=True)
class Pose:
    to_template: Transform  # affine, from the scan's millimeters to MNI152's
    inside: (
        Scan  # for each 6 mm cell, the probability that it lies within the skull; in the scan's millimeters
    )
    misfit_mm: float  # the median distance from where the finder saw a cell to where the pose puts it

    @property
    def size(self) -> float:
        """The brain's length over the template's."""
        return float(np.linalg.det(self.to_template.matrix) ** (-1 / 3))

    @property
    def stretch(self) -> float:
        """Its greatest length over its least, each against the template's."""
        return float(np.linalg.cond(self.to_template.matrix[:3, :3]))

    @property
    def turn_degrees(self) -> float:
        """How far the brain is turned from upright, as its header has it."""
        left, _, right = np.linalg.svd(self.to_template.matrix[:3, :3])
        return float(np.degrees(np.arccos(np.clip((np.trace(left @ right) - 1) / 2, -1, 1))))


class NoBrainError(InputError):
    def __init__(self, problem: str = "expected an MRI of a human brain, but found no brain in it") -> None:
        super().__init__(problem, "check that this is the right file")


def is_slab(scan: Scan) -> bool:
    """Whether it is so thin that it may show too little for the networks."""
    return bool((scan.spacing * scan.data.shape).min() < SLAB_MM)


def run_finder(finder: Network, image: NDArray) -> NDArray:
    """For each cell: the log odds of lying in the skull, and its place in the layout's units."""
    cells, layer = tuple(side // 2 for side in image.shape), finder.layers["answer"]
    features = run_body(finder, image, head_level(image), np.ones(cells, bool))
    return on_rows(layer, features.deep[features.level.rows])[:, :4].reshape(*cells, 4) / layer.unit


def _run_both_ways(finder: Network, image: NDArray) -> NDArray:
    """The mean over an upright image and its mirror image, so that neither side is favored."""
    plain, mirrored = thread_map(partial(run_finder, finder), (image, image[::-1].copy()))
    return (plain + mirrored[::-1] * (1, -1, 1, 1)) / 2


def _fit(places: NDArray, seen: NDArray, weights: NDArray) -> NDArray:
    """The affine from `places` to `seen`, drawn towards a rotation and one scale, and never a mirror."""
    weights = weights / weights.sum()
    places, seen = places.T.copy(), seen.T.copy()
    middle, seen_middle = (np.einsum("in,n", each, weights) for each in (places, seen))
    places -= middle[:, None]
    spread, shared = (np.einsum("in,jn", each, places * weights) for each in (places, seen))
    left, sizes, right = np.linalg.svd(shared)
    signs = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
    similar = left * signs @ right * (sizes @ signs) / np.trace(spread)
    prior = _SHAPE_PRIOR_MM**2
    affine = np.eye(4)
    affine[:3, :3] = (shared + prior * similar) @ np.linalg.inv(spread + prior * np.eye(3))
    affine[:3, 3] = seen_middle - affine[:3, :3] @ middle
    return affine


def _fit_pose(layout: Layout, answers: NDArray, grid: NDArray) -> Pose:
    inside = Scan(1 / (1 + np.exp(-answers[..., 0])), grid @ CELL_TO_VOXELS)
    found = inside.data > 0.5
    if np.count_nonzero(found) < _FEWEST_CELLS:
        raise NoBrainError
    seen, places = inside.world_points(found), answers[found, 1:] * layout.place_unit + layout.grid_center
    misses = np.zeros(len(seen))
    for _ in range(5):
        weights = inside.data[found] / (1 + (misses / _OUTLIER_MM) ** 2) ** 2
        pose = Transform(TEMPLATE, SCAN, _fit(places, seen, weights)).inverse()
        misses = np.linalg.norm(pose.apply(seen) - places, axis=1)
    inside.data[found] *= misses < _STRAY_MM
    return Pose(pose, inside, float(np.median(misses)))


def _first_look(finder: Network, coarse: Scan, corners: NDArray, turn: NDArray) -> Pose:
    """At the whole field of view, along the axes in the columns of `turn`."""
    corners = corners @ turn
    extent = np.ptp(corners, axis=0)
    voxel = max(finder.layout.finder_voxel, extent.max() / _WIDEST)
    shape = tuple(16 * max(int(side), 3) for side in np.ceil(extent / voxel / 16 - 1e-6))
    grid = centered_grid(shape, voxel, corners.mean(0))
    grid[:3] = turn @ grid[:3]
    return _fit_pose(finder.layout, run_finder(finder, resample(coarse, shape, grid)), grid)


def _settled(finder: Network, coarse: Scan, pose: Pose) -> Pose:
    """Look at the head set straight, until it stays so."""
    layout = finder.layout
    straight = centered_grid(_STRAIGHT_SHAPE, layout.finder_voxel * layout.grid_voxel, layout.grid_center)
    for _ in range(_MOST_LOOKS - 1):
        earlier, grid = pose, pose.to_template.affine_in(SCAN, straight)
        pose = _fit_pose(layout, _run_both_ways(finder, resample(coarse, _STRAIGHT_SHAPE, grid)), grid)
        change = (pose.to_template @ earlier.to_template.inverse()).matrix[:3, :3] - np.eye(3)
        if np.abs(change).max() < _SETTLED:
            break
    return pose


def _turned_pose(finder: Network, coarse: Scan, corners: NDArray) -> Pose:
    """Try every quarter turn: a header with swapped or reversed axes is one of them, perhaps mirrored."""
    axes = (np.eye(3)[:, order] * signs for order in permutations(range(3)) for signs in _SIGNS)
    poses = []
    for turn in (each for each in axes if np.linalg.det(each) > 0 and np.trace(each) < 3):
        with suppress(NoBrainError):
            poses.append(_first_look(finder, coarse, corners, turn))
            if poses[-1].misfit_mm < _GOOD_MISFIT_MM:
                break
    if not poses:
        raise NoBrainError
    return _settled(finder, coarse, min(poses, key=lambda pose: pose.misfit_mm))


def find_pose(finder: Network, scan: Scan) -> Pose:
    """For a scan whose air is 0. The brain may lie against its header, if only so does it fit well."""
    coarse, pose = coarsen(scan, _ANTIALIAS_MM), None
    corners = scan.to_world(np.array(CORNERS) * scan.data.shape - 0.5)
    with suppress(NoBrainError):
        pose = _settled(finder, coarse, _first_look(finder, coarse, corners, np.eye(3)))
    if (pose is None or pose.misfit_mm > _GOOD_MISFIT_MM) and not is_slab(scan):
        with suppress(NoBrainError):
            turned = _turned_pose(finder, coarse, corners)
            needed = min(_GOOD_MISFIT_MM, _FAR_BETTER * pose.misfit_mm if pose else np.inf)
            pose = turned if turned.misfit_mm < needed else pose
    if pose is None or pose.misfit_mm > _WORST_MISFIT_MM:
        raise NoBrainError
    return pose
