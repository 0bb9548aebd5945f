"""Symmetric registration of two scans of one contrast, to about a hundredth of a millimeter.

An affine comes first, and then a shift for each of some hundred patches.
"""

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
_DEGREE = 3  # of the gain
_LEAST_BLUR = 0.8  # voxels
_RADIUS_MM = 70.0
_OUTLIER = 4.45  # median misses, or three standard deviations, at which a point counts half
_WITH_DATA = 0.97  # of a point's surroundings
_PATCH_POINTS, _PATCH_STEPS = 300, 3  # at most
_TIED = 2  # points whose noise counts as one, after the blur


class Stage(NamedTuple):
    blur_mm: float
    steps: int


class Patches(NamedTuple):
    places: NDArray  # (n, 3), in the region's frame
    shifts: NDArray  # how much further on each lies in the later scan
    covariances: NDArray  # of those, by the noise


def _softened(scan: Scan, millimeters: float) -> Scan:
    """Blurred, and NaN near where it has no data, since a mask's edge is not the brain's."""
    coarse, has_data = (coarsen(Scan(each, scan.affine), millimeters) for each in (scan.data, scan.data != 0))
    sigma = millimeters / coarse.spacing
    soft = blur(coarse.data, sigma)
    soft[blur(has_data.data, sigma) < _WITH_DATA] = np.nan
    return Scan(soft, coarse.affine)


def _soften(scans: Sequence[Scan], least_mm: float) -> tuple[list[Scan], float]:
    blur_mm = max(least_mm, *(_LEAST_BLUR * (1000 * scan.voxel_ml) ** (1 / 3) for scan in scans))
    return thread_map(partial(_softened, millimeters=blur_mm), scans), blur_mm


def _points(region: Scan) -> NDArray:
    points = region.world_points(region.data)
    chosen = np.sort(np.random.default_rng(0).permutation(len(points))[:_POINTS])
    return np.ascontiguousarray(points[chosen].T, np.float32)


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


def _step(samples: list[NDArray], points: NDArray) -> NDArray:
    """The logarithm of the affine that the later scan still lacks.

    It is one of Gauss and Newton's steps, robust, with a smooth gain, an offset and a blur between the scans.
    """
    seen, move = np.isfinite(samples[0] + samples[1]).all(axis=0), np.zeros((4, 4))
    if np.count_nonzero(seen) < _FEWEST_POINTS:
        return move
    earlier, later = (each[:, seen] / each[0, seen].mean() for each in samples)
    mean, gap = (earlier + later) / 2, later[0] - earlier[0]
    places = np.vstack([points[:, seen] / _RADIUS_MM, np.ones(len(gap), np.float32)])
    gains = [
        reduce(np.multiply, factors, mean[0]) for factors in combinations_with_replacement(places, _DEGREE)
    ]
    rows = np.vstack([*(mean[1:4, None] * places), gains, places[3], mean[4:], gap], dtype=float)
    products = rows @ rows.T
    for _ in range(2):
        misses = np.append(_solve(products), 1) @ rows
        weighed = rows / np.hypot(1, misses / (_OUTLIER * np.median(np.abs(misses)) + 1e-6))
        products = weighed @ weighed.T
    move[:3] = _solve(products)[:12].reshape(3, 4) / [_RADIUS_MM, _RADIUS_MM, _RADIUS_MM, 1]
    return move


def refine(
    scans: Sequence[Scan], to_scans: Sequence[Transform], region: Scan, stages: Sequence[Stage]
) -> list[Transform]:
    """Better transforms from the `region`'s frame to each scan. Each takes half a move."""
    found, between, points = list(to_scans), to_scans[0].source, _points(region)
    for stage in stages:
        soft, blur_mm = _soften(scans, stage.blur_mm)
        for _ in range(stage.steps):
            move = _step(thread_map(partial(_sample, points, blur_mm), zip(soft, found, strict=True)), points)
            ahead, back = (np.eye(4) + sign * move / 4 for sign in (1, -1))
            half = Transform(between, between, np.linalg.solve(back, ahead))
            found = [found[0] @ half.inverse(), found[1] @ half]
    return found


def _in_patches(points: NDArray) -> NDArray:
    """(3, patches, points): compact groups of one size, from halving each along its longest side."""
    groups = points[:, None]
    while groups.shape[2] > _PATCH_POINTS:
        along = groups[groups.var(axis=2).argmax(axis=0), np.arange(groups.shape[1])]
        order = np.argsort(along, kind="stable")[None, :, : along.shape[1] // 2 * 2]
        groups = np.take_along_axis(groups, order, 2).reshape(3, 2 * len(along), -1)
    return groups


def _patch_steps(mean: NDArray, gap: NDArray, seen: NDArray, offsets: NDArray) -> tuple[NDArray, NDArray]:
    """As `_step`, for each patch's own shift; and that shift's covariance."""
    rows = np.stack([*mean[1:], mean[0], *(mean[0] * offsets), seen, gap], axis=1, dtype=float)
    weighed, spare = rows, np.maximum(seen.sum(axis=1) - rows.shape[1], 1)
    for _ in range(2):
        products = weighed @ rows.mT
        inverse = np.linalg.inv(products[:, :-1, :-1] + 1e-6 * np.eye(rows.shape[1] - 1))
        amounts = -np.matvec(inverse, products[:, -1, :-1])
        misses = np.vecmat(amounts, rows[:, :-1]) + gap
        spreads = (np.sqrt(np.pi / 2) * np.abs(misses).sum(axis=1) / spare + 1e-3)[:, None]
        weighed = rows / (1 + (misses / (3 * spreads)) ** 2)[:, None]
    return amounts[:, :3], _TIED * inverse[:, :3, :3] * spreads[..., None] ** 2


def _follow(placed: list[tuple[Scan, Transform]], blur_mm: float, region: Scan) -> tuple[Patches, float]:
    points = _in_patches(_points(region))
    offsets = (points - points.mean(axis=2, keepdims=True)) / _RADIUS_MM
    shifts = np.zeros((points.shape[1], 3), np.float32)
    for _ in range(_PATCH_STEPS):
        moved = [(points + half * shifts.T[..., None]).reshape(3, -1) for half in (-0.5, 0.5)]
        samples = np.array([_sample(at, blur_mm, each) for at, each in zip(moved, placed, strict=True)])
        seen = np.isfinite(samples).all(axis=(0, 1)).reshape(points.shape[1:])
        samples = np.where(seen, samples.reshape(2, -1, *seen.shape), 0)
        earlier, later = samples / (np.abs(samples[:, :1]).mean(axis=3, keepdims=True) + 1e-30)
        mean = (earlier + later) / 2
        steps, covariances = _patch_steps(mean, later[0] - earlier[0], seen, offsets)
        # Damped, or a patch would slide far along a direction in which it is even.
        shifts += np.matvec(np.linalg.inv(np.eye(3) + covariances / blur_mm**2), steps)
    steepness, kept = np.sum(mean[1:4] ** 2, axis=0) + 1e-12, seen.mean(axis=1) > 0.5
    places = (np.sum(points * steepness, axis=2) / steepness.sum(axis=1)).T
    return Patches(places[kept], shifts[kept], covariances[kept]), float(kept.mean())


def follow_patches(
    scans: Sequence[Scan], to_scans: Sequence[Transform], regions: Sequence[Scan], least_blur_mm: float
) -> list[tuple[Patches, float]]:
    """What the transforms leave of each region's movement, and the share of it that both scans show."""
    soft, blur_mm = _soften(scans, least_blur_mm)
    return thread_map(partial(_follow, list(zip(soft, to_scans, strict=True)), blur_mm), regions)
