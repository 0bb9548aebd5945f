"""Symmetric affine registration of two scans of one contrast, to about a hundredth of a millimeter."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softvox.space.blur import blur
from softvox.space.resample import coarsen, resample_points
from softvox.space.scan import Scan
from softvox.space.transform import Transform
from softvox.threads import thread_map

_POINTS, _FEWEST_POINTS = 30_000, 100
_DEGREE = 4  # of the gain; in the thin shell of a skull, what it misses looks like a change of scale
_LEAST_BLUR = 0.8  # voxels
_RADIUS_MM = 70.0
_OUTLIER = 4.45  # median misses, or three standard deviations, at which a point counts half
_WITH_DATA = 0.97  # of a point's surroundings
_SCALES = [0, 5, 10]  # among the twelve numbers of an affine


class Stage(NamedTuple):
    blur_mm: float
    steps: int


class Step(NamedTuple):
    move: NDArray  # 4×4: the logarithm of the affine that the later scan still lacks
    seen: float  # the share of the points that both scans show
    uncertainty: float  # of the logarithm of its change in volume


def _softened(scan: Scan, millimeters: float) -> Scan:
    """Blurred, and NaN near where it has no data, since a mask's edge is not the brain's."""
    coarse, has_data = (coarsen(Scan(each, scan.affine), millimeters) for each in (scan.data, scan.data != 0))
    sigma = millimeters / coarse.spacing
    soft = blur(coarse.data, sigma)
    soft[blur(has_data.data, sigma) < _WITH_DATA] = np.nan
    return Scan(soft, coarse.affine)


def _sample(points: NDArray, step: float, placed: tuple[Scan, Transform]) -> NDArray:
    """Values at (3, n) points, and their slopes and bends along the three axes."""
    (scan, to_scan), probes = placed, np.tile(np.eye(4), (7, 1, 1))
    probes[1:, :3, 3] = np.vstack([np.eye(3), -np.eye(3)]) * step
    values = np.array([resample_points(scan, points, probe) for probe in to_scan.matrix @ probes])
    values[values == 0] = np.nan
    here, ahead, behind = values[:1], values[1:4], values[4:]
    return np.vstack([here, (ahead - behind) / np.float32(2 * step), ahead + behind - 2 * here])


def _solve(products: NDArray) -> NDArray:
    """The amounts of the other rows that best cancel the last."""
    return np.linalg.lstsq(products[:-1, :-1], -products[-1, :-1], rcond=1e-10)[0]


def _step(samples: list[NDArray], points: NDArray) -> Step:
    """One of Gauss and Newton's, robust, with a smooth gain, an offset and a blur between the scans."""
    seen, move = np.isfinite(samples[0] + samples[1]).all(axis=0), np.zeros((4, 4))
    if np.count_nonzero(seen) < _FEWEST_POINTS:
        return Step(move, 0.0, 0.0)
    earlier, later = (each[:, seen] / each[0, seen].mean() for each in samples)
    mean, gap = (earlier + later) / 2, later[0] - earlier[0]
    places = np.vstack([points[:, seen] / _RADIUS_MM, np.ones(len(gap), np.float32)])
    gains = [
        reduce(np.multiply, factors, mean[0]) for factors in combinations_with_replacement(places, _DEGREE)
    ]
    rows = np.vstack([*(mean[1:4, None] * places), gains, places[3], mean[4:], gap], dtype=float)
    # Alternate patches, a few centimeters wide, give two estimates of the change in volume.
    patches = np.floor(places[:3] * 2).sum(axis=0) % 2 > 0
    halves = rows[:, patches], rows[:, ~patches]
    products = [half @ half.T for half in halves]
    for _ in range(2):
        misses = [np.append(_solve(np.add(*products)), 1) @ half for half in halves]
        reach = _OUTLIER * np.median(np.abs(np.concatenate(misses))) + 1e-6
        weighed = (half / np.hypot(1, miss / reach) for half, miss in zip(halves, misses, strict=True))
        products = [half @ half.T for half in weighed]
    one, other = (_solve(each)[_SCALES].sum() / _RADIUS_MM for each in products)
    move[:3] = _solve(np.add(*products))[:12].reshape(3, 4) / [_RADIUS_MM, _RADIUS_MM, _RADIUS_MM, 1]
    return Step(move, float(seen.mean()), abs(one - other) / 2)


def refine(
    scans: Sequence[Scan], to_scans: Sequence[Transform], region: Scan, stages: Sequence[Stage]
) -> tuple[list[Transform], Step]:
    """Better transforms from the `region`'s frame to each scan, and the last step. Each takes half a move."""
    found, between = list(to_scans), to_scans[0].source
    points = region.world_points(region.data)
    chosen = np.sort(np.random.default_rng(0).permutation(len(points))[:_POINTS])
    points = np.ascontiguousarray(points[chosen].T, np.float32)
    for stage in stages:
        blur_mm = max(stage.blur_mm, *(_LEAST_BLUR * (1000 * scan.voxel_ml) ** (1 / 3) for scan in scans))
        soft = thread_map(partial(_softened, millimeters=blur_mm), scans)
        for _ in range(stage.steps):
            samples = thread_map(partial(_sample, points, blur_mm), zip(soft, found, strict=True))
            step = _step(samples, points)
            ahead, back = (np.eye(4) + sign * step.move / 4 for sign in (1, -1))
            half = Transform(between, between, np.linalg.solve(back, ahead))
            found = [found[0] @ half.inverse(), found[1] @ half]
    return found, step
