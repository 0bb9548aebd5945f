"""Placing the template on a stripped brain or on a whole head."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.space.mutual_information import AFFINE, RADIUS_MM, RIGID, SCALED, Match
from softvox.space.register import Climb, Registration, Stage, best, best_of_each, leader, register
from softvox.space.resample import coarsen, resample
from softvox.space.scan import Scan
from softvox.space.template import Template
from softvox.space.transform import SCAN, Transform

_SCALP_TO_CENTER_MM = 85
_SCALE_RANGE = (0.6, 1.25)
# Real T1 scans reach 0.45 to 0.6. In T2 and PD scans the pattern is inverted, and weaker.
_UNLIKE = (-0.15, 0.35)


def _pose(center: NDArray, degrees: tuple[float, ...], scale: float) -> NDArray:
    return np.concatenate([center, RADIUS_MM * np.radians(degrees), [RADIUS_MM * np.log(scale)] * 3, [0] * 3])


def _likeness(scan: Scan, template: Template, to_scan: Transform) -> float:
    """The correlation of gray and white matter's pattern with the template's; negative for T2 and PD."""
    expected = template.t1.data[::3, ::3, ::3]
    found = resample(
        scan, expected.shape, to_scan.affine_in(SCAN, template.t1.affine) @ np.diag([3, 3, 3, 1])
    )
    both = (expected > 0.6) & (found > 0)
    if both.sum() < 100:
        return 0.0
    typical = np.median(found[both])
    both &= (found > 0.6 * typical) & (found < 1.6 * typical)
    # Each loses its linear trend, which in the scan is mostly the bias field.
    pair, trend = np.column_stack([expected[both], found[both]]), np.argwhere(both[..., None]) + 1.0
    pair = pair - trend @ np.linalg.lstsq(trend, pair)[0]
    return float(pair[:, 0] @ pair[:, 1] / (np.linalg.norm(pair, axis=0).prod() + 1e-30))


def resembles_template(scan: Scan, template: Template, to_scan: Transform) -> bool:
    return not _UNLIKE[0] < _likeness(scan, template, to_scan) < _UNLIKE[1]


def _if_head_sized(found: Registration) -> Transform | None:
    scales = np.exp(found.pose[6:9] / RADIUS_MM)
    is_sized = _SCALE_RANGE[0] < scales.min() and scales.max() < _SCALE_RANGE[1]
    return found.transform if is_sized else None


def align_to_brain(brain: Scan, template: Template, is_whole: bool) -> Transform | None:
    """The transform from the template to a brain-only scan, or None if it does not fit."""
    fine = coarsen(brain, 2)
    rough = coarsen(fine, 4)
    top = float(np.quantile(rough.data[rough.data > 0], 0.98))
    points = rough.world_points(rough.data > 0.25 * top)
    scale = (len(points) * rough.voxel_ml / template.volume_ml) ** (1 / 3) if is_whole else 0.92
    landmarks = template.landmarks((6,), 6000)
    turns = product((-30, -15, 0, 15, 30), (-20, 0, 20), (-20, 0, 20))
    starts = np.array([_pose(points.mean(axis=0), degrees, scale) for degrees in turns])
    stages = [
        Stage(rough, landmarks.first(1500), best(1), [Climb(SCALED, 4, 2)]),
        Stage(fine, landmarks, leader, [Climb(AFFINE, 2, 1)]),
    ]
    return _if_head_sized(register(starts, stages, top, is_whole=is_whole))


def _resized(poses: NDArray, _: Match) -> NDArray:
    """The leader and the least alike of its rivals, each in three sizes."""
    rival = max(poses[:6], key=lambda pose: np.abs(pose - poses[0]).max())
    return np.array(
        [
            np.r_[pose[:6], pose[6:9] + change, pose[9:]]
            for pose in (poses[0], rival)
            for change in (-10, -4, 3)
        ]
    )


def align_to_head(head: Scan, template: Template) -> Transform | None:
    """The same for a scan with skull and scalp, in which air is about 0."""
    fine = coarsen(head, 2)
    rough = coarsen(fine, 4)
    top = float(np.quantile(rough.data[rough.data > rough.data.mean()], 0.95))
    points = rough.world_points(rough.data > 0.2 * top)
    crown = np.quantile(points[:, 2], 0.998)
    center = points[points[:, 2] > crown - 1.3 * _SCALP_TO_CENTER_MM].mean(axis=0)
    center[2] = crown - _SCALP_TO_CENTER_MM
    shifts = np.array(list(product((-10, 0, 10), (-15, 0, 15), (-12, 0, 12, 24))))
    sideways = ((0, 0), (-25, 0), (25, 0), (0, -25), (0, 25))
    starts = [
        [_pose(center + shift, (pitch, *other), scale) for shift in shifts for scale in (0.8, 0.94)]
        for pitch, other in product((-25, 0, 25), sideways)
    ]
    # The shells find the head, but fit it at any size: bone's darkness can pass for the fluid's.
    # So the brain's own pattern settles the size.
    shells, pattern = template.landmarks((3, 6, 10, 15), 20000), template.landmarks((3,), 20000)
    stages = [
        Stage(rough, shells.first(2500), best_of_each, [Climb(RIGID, 6, 6), Climb(SCALED, 4, 2)]),
        Stage(fine, pattern.first(8000), _resized, [Climb(SCALED, 2, 2)]),
        Stage(fine, pattern, leader, [Climb(AFFINE, 2, 0.5)]),
    ]
    return _if_head_sized(register(np.array(starts), stages, top))
