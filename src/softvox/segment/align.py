"""Placing the template on a stripped brain or on a whole head."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from softvox.scan import Scan
from softvox.segment.register import AFFINE, RADIUS_MM, RIGID, SCALED, Registration, pose_matrices
from softvox.segment.resample import coarsen, resample
from softvox.segment.template import Template
from softvox.threads import thread_map

_SCALP_TO_CENTER_MM = 85
_SCALE_RANGE = (0.6, 1.25)
# Real T1 scans reach 0.45 to 0.6. In T2 and PD scans the pattern is inverted, and weaker.
_UNLIKE = (-0.15, 0.35)


def _pose(center: NDArray, degrees: tuple[float, ...], scale: float) -> NDArray:
    return np.concatenate([center, RADIUS_MM * np.radians(degrees), [RADIUS_MM * np.log(scale)] * 3, [0] * 3])


def _likeness(scan: Scan, template: Template, to_scan: NDArray) -> float:
    """The correlation of gray and white matter's pattern with the template's; negative for T2 and PD."""
    expected = template.t1.data[::3, ::3, ::3]
    found = resample(scan, expected.shape, to_scan @ template.t1.affine @ np.diag([3, 3, 3, 1]))
    both = (expected > 0.6) & (found > 0)
    if both.sum() < 100:
        return 0.0
    typical = np.median(found[both])
    both &= (found > 0.6 * typical) & (found < 1.6 * typical)
    # Each loses its linear trend, which in the scan is mostly the bias field.
    pair, trend = np.column_stack([expected[both], found[both]]), np.argwhere(both[..., None]) + 1.0
    pair = pair - trend @ np.linalg.lstsq(trend, pair)[0]
    return float(pair[:, 0] @ pair[:, 1] / (np.linalg.norm(pair, axis=0).prod() + 1e-30))


def resembles_template(scan: Scan, template: Template, to_scan: NDArray) -> bool:
    return not _UNLIKE[0] < _likeness(scan, template, to_scan) < _UNLIKE[1]


def _if_head_sized(pose: NDArray, template: Template) -> NDArray | None:
    scales = np.exp(pose[6:9] / RADIUS_MM)
    is_sized = _SCALE_RANGE[0] < scales.min() and scales.max() < _SCALE_RANGE[1]
    return pose_matrices(pose[None], template.center)[0] if is_sized else None


def align_to_brain(brain: Scan, template: Template, is_whole: bool) -> NDArray | None:
    """The matrix from the template's millimeters to a brain-only scan's, or None if it does not fit."""
    fine = coarsen(brain, 2)
    rough = coarsen(fine, 4)
    top = float(np.quantile(rough.data[rough.data > 0], 0.98))
    points = rough.world_points(rough.data > 0.25 * top)
    scale = (len(points) * rough.voxel_ml / template.volume_ml) ** (1 / 3) if is_whole else 0.92
    landmarks = template.landmarks((6,), 6000)
    search = Registration(rough, landmarks.first(1500), top, is_whole)
    turns = product((-30, -15, 0, 15, 30), (-20, 0, 20), (-20, 0, 20))
    starts = np.array([_pose(points.mean(axis=0), degrees, scale) for degrees in turns])
    pose, _ = search.improve(starts[search.scores(starts).argmax()], SCALED, 4, 2)
    pose, _ = Registration(fine, landmarks, top, is_whole).improve(pose, AFFINE, 2, 1)
    return _if_head_sized(pose, template)


def align_to_head(head: Scan, template: Template) -> NDArray | None:
    """The same for a scan with skull and scalp, in which air is about 0."""
    fine = coarsen(head, 2)
    rough = coarsen(fine, 4)
    top = float(np.quantile(rough.data[rough.data > rough.data.mean()], 0.95))
    points = rough.world_points(rough.data > 0.2 * top)
    crown = np.quantile(points[:, 2], 0.998)
    center = points[points[:, 2] > crown - 1.3 * _SCALP_TO_CENTER_MM].mean(axis=0)
    center[2] = crown - _SCALP_TO_CENTER_MM
    landmarks = template.landmarks((3, 6, 10, 15), 20000)
    search = Registration(rough, landmarks.first(2500), top)
    shifts = np.array(list(product((-10, 0, 10), (-15, 0, 15), (-12, 0, 12, 24))))

    def climb(degrees: tuple[int, ...]) -> tuple[NDArray, float]:
        starts = np.array(
            [_pose(center + shift, degrees, scale) for shift in shifts for scale in (0.8, 0.94)]
        )
        pose, _ = search.improve(starts[search.scores(starts).argmax()], RIGID, 6, 6)
        return search.improve(pose, SCALED, 4, 2)

    sideways = ((0, 0), (-25, 0), (25, 0), (0, -25), (0, 25))
    climbs = thread_map(climb, [(pitch, *other) for pitch in (-25, 0, 25) for other in sideways])
    # The shells find the head, but fit it at any size: bone's darkness can pass for the fluid's.
    # So the brain's own pattern settles the size.
    leaders = [pose for pose, _ in sorted(climbs, key=lambda found: -found[1])]
    rival = max(leaders[:6], key=lambda pose: np.abs(pose - leaders[0]).max())
    resized = [
        np.r_[pose[:6], pose[6:9] + change, pose[9:]]
        for pose in (leaders[0], rival)
        for change in (-10, -4, 3)
    ]
    landmarks = template.landmarks((3,), 20000)
    sizing = Registration(fine, landmarks.first(8000), top)
    pose, _ = max(
        thread_map(lambda pose: sizing.improve(pose, SCALED, 2, 2), resized), key=lambda found: found[1]
    )
    pose, _ = Registration(fine, landmarks, top).improve(pose, AFFINE, 2, 0.5)
    return _if_head_sized(pose, template)
